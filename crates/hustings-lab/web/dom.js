// Building elements. Strings only ever become text nodes or attribute values.

/** @typedef {Record<string, string|number|boolean>} Attributes */

/**
 * Sets the attributes that differ.
 * @template {Element} T
 * @param {T} element
 * @param {Attributes} attributes
 * @returns {T}
 */
export function set(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (element.getAttribute(name) !== String(value)) element.setAttribute(name, String(value));
  }
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {Attributes} attributes
 * @param {...(Node|string)} children
 */
export function html(tag, attributes = {}, ...children) {
  const element = set(document.createElement(tag), attributes);
  element.append(...children);
  return element;
}

/**
 * @template {keyof SVGElementTagNameMap} K
 * @param {K} tag
 * @param {Attributes} attributes
 * @param {...(Node|string)} children
 */
export function svg(tag, attributes = {}, ...children) {
  const element = set(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes);
  element.append(...children);
  return element;
}

/**
 * The one element that a selector names.
 * @template {Element} T
 * @param {string} selector
 * @param {new () => T} type
 * @returns {T}
 */
export function find(selector, type) {
  const element = document.querySelector(selector);
  if (element instanceof type) return element;
  throw new Error(`the page has no ${selector}`);
}

/** @param {string} id */
export const byId = (id) => find(`#${id}`, HTMLElement);

/**
 * Sets the text if it differs, so that selections survive and screen readers hear only news.
 * @param {Element} element
 * @param {string} text
 */
export function say(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** @type {WeakMap<Element, string>} */
const drawn = new WeakMap();

/**
 * Rebuilds an element's children when the data behind them has changed.
 * @template T
 * @param {Element} element
 * @param {T[]} rows
 * @param {(row: T) => Node} build
 */
export function fill(element, rows, build) {
  const key = JSON.stringify(rows);
  if (drawn.get(element) === key) return;
  drawn.set(element, key);
  element.replaceChildren(...rows.map(build));
}

/**
 * Gives a select these options, and keeps its choice if that is still among them.
 * @param {HTMLSelectElement} select
 * @param {[string|number, string][]} options
 */
export function offer(select, options) {
  const chosen = select.value;
  fill(select, options, ([value, label]) => html('option', { value }, label));
  if (select.value !== chosen && options.some(([value]) => String(value) === chosen)) {
    select.value = chosen;
  }
}

/** Pixels in the root font size, which projector mode raises. */
export const rem = () => Number.parseFloat(getComputedStyle(document.documentElement).fontSize);

let toastTimer = 0;

/**
 * @param {string} text
 * @param {boolean} failed
 */
export function toast(text, failed = false) {
  const element = set(byId('toast'), { 'data-failed': failed });
  element.textContent = text;
  element.hidden = false;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => element.toggleAttribute('hidden', true), 6000);
}

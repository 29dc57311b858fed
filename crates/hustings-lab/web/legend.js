// The names of messages, with their counts, and the tip that explains whichever is pointed at.

import { byId, fill, html } from './dom.js';
import { countsOf, explain, isCounted, nameOf } from './kinds.js';

/** @import {Flight} from './types.js' */

/** @type {Record<string, [string, string]>} Entries of a legend that are no kind of message. */
const SUMS = {
  total: ['TOTAL', 'The messages to the left, together. Heartbeats and acks never count.'],
  uncounted: [
    'NOT COUNTED',
    'Drawn, but not in the total: acks, heartbeats and, where the books leave them out, sends that fail.',
  ],
};

/**
 * @param {string} kind
 * @param {number} [count]
 */
function entry(kind, count) {
  const text = `${SUMS[kind]?.[0] ?? nameOf(kind)} ${count ?? ''}`.trim();
  const attributes = { type: 'button', class: 'pill', 'aria-describedby': 'tip' };
  return html('li', {}, html('button', { ...attributes, 'data-kind': kind }, text));
}

/**
 * @param {Element} host
 * @param {string[]} kinds
 */
export const showKinds = (host, kinds) => fill(host, kinds, (kind) => entry(kind));

/**
 * @param {Element} host
 * @param {Flight[]} flights
 */
export function showCounts(host, flights) {
  const counted = flights.filter(isCounted);
  const counts = countsOf(counted);
  if (counts.length > 0) counts.push(['total', counted.length]);
  if (flights.length > counted.length) counts.push(['uncounted', flights.length - counted.length]);
  fill(host, counts, ([kind, count]) => entry(kind, count));
}

/** Explains any element with a `data-kind`, on hover, on focus and on a tap. */
export function bindTips() {
  const tip = byId('tip');
  const hide = () => tip.toggleAttribute('hidden', true);
  const point = (/** @type {Event} */ event) => {
    const target = event.target instanceof Element ? event.target.closest('[data-kind]') : null;
    if (!target) return hide();
    const kind = target.getAttribute('data-kind') ?? '';
    const algorithm = target.closest('[data-algorithm]')?.getAttribute('data-algorithm') ?? '';
    const [name, text] = SUMS[kind] ?? [nameOf(kind), explain(kind, algorithm)];
    tip.replaceChildren(html('b', {}, target.getAttribute('data-about') ?? name), text);
    tip.hidden = false;
    // An arrow's box is large, so there the tip goes by the pointer.
    const box =
      event instanceof MouseEvent && target instanceof SVGElement
        ? new DOMRect(event.clientX, event.clientY - 10, 0, 20)
        : target.getBoundingClientRect();
    const { clientWidth, clientHeight } = document.documentElement;
    const left = box.x + (box.width - tip.offsetWidth) / 2;
    const fitsBelow = box.bottom + tip.offsetHeight + 12 < clientHeight;
    tip.style.left = `${Math.max(6, Math.min(left, clientWidth - tip.offsetWidth - 6))}px`;
    tip.style.top = `${fitsBelow ? box.bottom + 6 : box.top - tip.offsetHeight - 6}px`;
    return true;
  };
  for (const name of ['pointerover', 'focusin', 'click']) document.addEventListener(name, point);
  for (const name of ['focusout', 'wheel', 'touchmove'])
    addEventListener(name, hide, { passive: true });
  addEventListener('keydown', ({ key }) => key !== 'Tab' && hide());
}

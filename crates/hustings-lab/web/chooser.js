// A list of lessons or exercises, with buttons for the one before and the next.

import { fill, html } from './dom.js';
import { go, quote } from './link.js';
import { load } from './source.js';

/** @import {Entry} from './types.js' */

export class Chooser {
  /** @type {Entry[]} */
  #entries = [];
  #view;
  #select;
  #buttons;

  /**
   * @param {Element} host
   * @param {string} view It also names the list on the server.
   * @param {string} noun
   */
  constructor(host, view, noun) {
    this.#view = view;
    this.#select = html('select', { 'aria-label': `The ${noun}` });
    this.#select.onchange = () => this.#open(this.#select.value);
    this.#buttons = [-1, 1].map((by) => {
      const name = `The ${by < 0 ? 'previous' : 'next'} ${noun}`;
      const button = html(
        'button',
        { type: 'button', title: name, 'aria-label': name },
        by < 0 ? '‹' : '›',
      );
      button.onclick = () => this.#open(this.#entries[this.#place + by].name);
      return button;
    });
    host.prepend(this.#buttons[0], this.#select, this.#buttons[1]);
  }

  get #place() {
    return this.#entries.findIndex(({ name }) => name === this.#select.value);
  }

  /** @param {string} name */
  #open(name) {
    // The arrow keys go back to stepping.
    this.#select.blur();
    go({ view: this.#view, name, values: {} });
  }

  /**
   * Marks an entry: the first if there is no name, and none for null.
   * @param {string|undefined|null} name
   * @param {AbortSignal} signal
   */
  async choose(name, signal) {
    if (this.#entries.length === 0) this.#entries = await load(this.#view, signal);
    const entries = this.#entries;
    const entry = name === undefined ? entries[0] : entries.find((it) => it.name === name);
    const option = (/** @type {Entry} */ it) => html('option', { value: it.name }, it.title);
    const none = html(
      'option',
      { value: '', hidden: true },
      name === null ? 'Your own' : 'Choose…',
    );
    fill(this.#select, [...new Set(entries.map(({ topic }) => topic))], (label) => {
      const options = entries.filter(({ topic }) => topic === label).map(option);
      return html('optgroup', { label }, ...options);
    });
    this.#select.querySelector(':scope > option')?.remove();
    if (!entry) this.#select.prepend(none);
    this.#select.value = entry?.name ?? '';
    this.#buttons[0].disabled = this.#place <= 0;
    this.#buttons[1].disabled = this.#place === entries.length - 1;
    if (name && !entry)
      throw new Error(
        `None of the ${this.#view} is named ${quote(name)}; choose one from the list.`,
      );
    return entry;
  }
}

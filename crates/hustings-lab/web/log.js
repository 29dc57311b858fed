// The story, newest line first, with its filters.

import { byId, find, html, offer } from './dom.js';

/** @import {Note} from './types.js' */

const MAX_LINES = 300;
const LEVELS = ['debug', 'info', 'warn', 'error'];

export class Log {
  #text = find('#log-text', HTMLInputElement);
  #member = find('#log-member', HTMLSelectElement);
  #level = find('#log-level', HTMLSelectElement);
  /** @type {Note[]} */
  #notes = [];
  /** @type {WeakMap<Note, HTMLElement>} */
  #lines = new WeakMap();
  /** @type {(time: number) => string} */
  #name = String;

  constructor() {
    for (const filter of [this.#text, this.#member, this.#level])
      filter.oninput = () => this.#draw();
  }

  /**
   * @param {Note[]} notes
   * @param {number[]} ids
   * @param {(time: number) => string} name
   */
  show(notes, ids, name) {
    offer(this.#member, [
      ['', 'All members'],
      ...ids.map((id) => /** @type {[number, string]} */ ([id, `Member ${id}`])),
    ]);
    if (notes === this.#notes) return;
    this.#notes = notes;
    this.#name = name;
    this.#draw();
  }

  #draw() {
    const words = this.#text.value.toLowerCase().split(/\s+/);
    const [member, least] = [this.#member.value, LEVELS.indexOf(this.#level.value)];
    const wanted = (/** @type {Note} */ note) =>
      LEVELS.indexOf(note.level) >= least &&
      (member === '' || String(note.member) === member) &&
      words.every((word) => note.text.toLowerCase().includes(word));
    const lines = this.#notes
      .filter(wanted)
      .slice(-MAX_LINES)
      .reverse()
      .map((note) => this.#line(note));
    // Lines that stay are not touched, so a reader keeps their place and their selection.
    const log = byId('log');
    const kept = new Set(/** @type {Element[]} */ (lines));
    for (const line of [...log.children]) if (!kept.has(line)) line.remove();
    let next = log.firstElementChild;
    for (const line of lines) {
      if (line === next) next = line.nextElementSibling;
      else log.insertBefore(line, next);
    }
  }

  /** @param {Note} note */
  #line(note) {
    const line =
      this.#lines.get(note) ??
      html(
        'li',
        { 'data-level': note.level, 'data-event': note.kind },
        html('time', {}, this.#name(note.at)),
        html('b', {}, String(note.member ?? 'lab')),
        html('span', { class: 'term' }, note.term === null ? '' : `term ${note.term}`),
        html('span', {}, note.text),
      );
    this.#lines.set(note, line);
    return line;
  }
}

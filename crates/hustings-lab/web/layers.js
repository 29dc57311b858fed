// The switches for the messages that are drawn only on request.

import { byId, html } from './dom.js';
import { LAYERS, layerOf } from './kinds.js';

export class Layers {
  #boxes = new Map(
    Object.keys(LAYERS).map((name) => [name, html('input', { type: 'checkbox', name })]),
  );

  /** @param {() => void} changed */
  constructor(changed) {
    for (const [name, title] of Object.entries(LAYERS)) {
      const box = this.#boxes.get(name) ?? '';
      byId('layers').append(html('label', { class: 'switch' }, box, title));
    }
    byId('layers').onchange = changed;
  }

  /** The names of the layers that are on. */
  get on() {
    return [...this.#boxes].filter(([, box]) => box.checked).map(([name]) => name);
  }

  set on(names) {
    const unknown = names.find((name) => !this.#boxes.has(name));
    if (unknown !== undefined) {
      const known = [...this.#boxes.keys()].join(', ');
      throw new Error(`There is no layer "${unknown}"; the layers are ${known}.`);
    }
    for (const [name, box] of this.#boxes) box.checked = names.includes(name);
  }

  /** @param {string} kind */
  shows(kind) {
    return this.#boxes.get(layerOf(kind) ?? '')?.checked ?? true;
  }

  /**
   * Offers only the switches that would change something.
   * @param {string[]} kinds
   */
  offer(kinds) {
    /** @type {Set<string|undefined>} */
    const used = new Set(kinds.map(layerOf));
    for (const [name, box] of this.#boxes) {
      box.parentElement?.toggleAttribute('hidden', !used.has(name));
    }
  }
}

// The view in which a student edits and plays a script. The script travels in the link.

import { byId, find } from './dom.js';
import { go } from './link.js';
import { dropsOf } from './own-run.js';
import { load } from './source.js';

/** @import {Link} from './link.js' */
/** @import {Recording, View} from './types.js' */

/** @implements {View} */
export class ScriptEditor {
  keys = ['text', 'drop', 'step', 'show'];
  #text = find('#script-text', HTMLTextAreaElement);

  constructor() {
    const play = () => go({ view: 'script', values: { text: this.#text.value } });
    byId('script-play').onclick = play;
    this.#text.onkeydown = (event) => {
      if (event.key === 'Enter' && (event.ctrlKey || event.metaKey)) play();
    };
  }

  /**
   * @param {Link} link
   * @param {AbortSignal} signal
   */
  async open(link, signal) {
    // With no script in the link, what the student was writing is still there.
    link.values = { text: this.#text.value, ...link.values };
    const script = link.values.text;
    if (this.#text.value !== script) this.#text.value = script;
    try {
      /** @type {Recording} */
      const recording = await load('run', signal, { script, drop: dropsOf(link.values) });
      return { recording, done: 0 };
    } catch (error) {
      const line = error instanceof Error && /^Line (\d+):/.exec(error.message)?.[1];
      if (line) this.#select(Number(line));
      throw error;
    }
  }

  /** @param {number} number */
  #select(number) {
    const lines = this.#text.value.split('\n');
    const end = lines.slice(0, number).join('\n').length;
    // The caret goes to the line's end: a selection would be lost to the next key.
    this.#text.setSelectionRange(end, end);
    this.#text.focus({ preventScroll: true });
  }
}

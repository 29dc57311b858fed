// The view of the narrated lessons.

import { Chooser } from './chooser.js';
import { byId, say } from './dom.js';
import { go } from './link.js';
import { load } from './source.js';

/** @import {Link} from './link.js' */
/** @import {Recording, View} from './types.js' */

/** @implements {View} */
export class Lessons {
  keys = ['step', 'show'];
  #chooser = new Chooser(byId('lesson-bar'), 'lessons', 'lesson');

  /**
   * @param {Link} link
   * @param {AbortSignal} signal
   */
  async open(link, signal) {
    say(byId('lesson-question'), '');
    const lesson = await this.#chooser.choose(link.name, signal);
    link.name = lesson?.name;
    /** @type {Recording} */
    const recording = await load(`lessons/${link.name}`, signal);
    const text = recording.script ?? '';
    say(byId('lesson-question'), lesson?.question ?? '');
    say(byId('lesson-script'), text);
    byId('lesson-edit').onclick = () => go({ view: 'script', values: { text } });
    return { recording, done: 0 };
  }
}

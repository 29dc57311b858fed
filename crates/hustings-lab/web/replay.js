// The card that holds one recording: its diagram, counts, caption and transport.

import { Diagram, showCounts } from './diagram.js';
import { byId, find, html } from './dom.js';
import { save } from './save.js';
import { sceneAfter, stepsOf } from './steps.js';
import { Transport } from './transport.js';
import { duration } from './words.js';

/** @import {Recording, Scene} from './types.js' */
/** @import {Step} from './steps.js' */

export class Replay {
  /** @type {Recording|undefined} */
  recording;
  /**
   * The cluster at the cursor, while there is one.
   * @type {Scene|undefined}
   */
  scene;
  /** @type {Step[]} */
  #steps = [];
  #diagram = new Diagram(byId('diagram'), (done) => this.transport.seek(done));
  transport = new Transport(byId('transport'), () => this.#moved());
  #changed;

  /** @param {() => void} changed */
  constructor(changed) {
    this.#changed = changed;
    byId('save').onclick = () => {
      if (this.recording) save(find('#diagram svg', SVGSVGElement), this.recording);
    };
    new ResizeObserver(() => this.#draw()).observe(byId('diagram'), { box: 'border-box' });
  }

  /** The step at the cursor. */
  get step() {
    return this.transport.done ? this.#steps[this.transport.done - 1] : undefined;
  }

  /**
   * @param {Recording|undefined} recording
   * @param {number|null} done
   */
  load(recording, done) {
    this.recording = recording;
    this.#steps = recording ? stepsOf(recording) : [];
    this.transport.load(this.#steps.length, recording ? done : null);
    this.#draw();
    this.#moved();
  }

  #draw() {
    if (this.recording) this.#diagram.draw(this.recording, this.#steps);
    else byId('diagram').replaceChildren();
    this.#diagram.mark(this.transport.done);
  }

  #moved() {
    const { recording, step } = this;
    const { done } = this.transport;
    const past = this.#steps.slice(0, done ?? undefined);
    this.scene = recording && done !== null ? sceneAfter(recording.opening, past) : undefined;
    this.#diagram.mark(done);
    showCounts(
      byId('counts'),
      past.flatMap(({ flights }) => flights),
    );
    const whole = [
      done === null ? recording?.summary : 'Press Play, or step with the arrow keys.',
      recording?.caveat,
    ];
    const caption = step
      ? [html('time', {}, duration(step.at - this.#steps[0].at)), step.text]
      : [html('span', { class: 'note' }, whole.filter(Boolean).join(' '))];
    byId('caption').replaceChildren(...caption);
    this.#changed();
  }
}

// One recording on show: its diagram, counts, narration, caption and transport.

import { Diagram } from './diagram.js';
import { byId, fill, find, html, set } from './dom.js';
import { Layers } from './layers.js';
import { showCounts } from './legend.js';
import { save } from './save.js';
import { isNarration, sceneAfter, stepsOf } from './steps.js';
import { Transport } from './transport.js';
import { duration } from './words.js';

/** @import {Recording, Scene} from './types.js' */
/** @import {Step} from './steps.js' */

/** While playing, narration stays for one step's time for each this many letters. */
const LETTERS_A_STEP = 25;

export class Replay {
  /** @type {Recording|undefined} */
  recording;
  /** @type {Scene|undefined} The cluster at the cursor, while there is one. */
  scene;
  /** @type {Step[]} */
  steps = [];
  /** @type {Step[]} All the narration. The first is on show before any step. */
  #narration = [];
  #diagram = new Diagram(byId('diagram'), (done) => this.transport.seek(done));
  layers = new Layers(() => this.#relayer());
  transport = new Transport(
    byId('transport'),
    () => this.#moved(),
    () => (isNarration(this.step) ? 1 + (this.step?.text.length ?? 0) / LETTERS_A_STEP : 1),
  );
  #changed;

  /** @param {() => void} changed */
  constructor(changed) {
    this.#changed = changed;
    byId('save').onclick = () => {
      const flights = this.steps.flatMap((step) => step.flights);
      if (this.recording) save(find('#diagram svg', SVGSVGElement), this.recording.title, flights);
    };
    new ResizeObserver(() => this.#draw()).observe(byId('diagram'), { box: 'border-box' });
  }

  /** @returns {Step|undefined} The step at the cursor. */
  get step() {
    return this.transport.done ? this.steps[this.transport.done - 1] : undefined;
  }

  /**
   * @param {Recording|undefined} recording
   * @param {number|null|((steps: Step[]) => number)} done Past the last step means the last.
   */
  load(recording, done) {
    this.recording = recording;
    const steps = recording ? stepsOf(recording, (kind) => this.layers.shows(kind)) : [];
    this.#narration = steps.filter(isNarration);
    this.steps = isNarration(steps[0]) ? steps.slice(1) : steps;
    const place = typeof done === 'function' ? done(this.steps) : done;
    const last = this.steps.length;
    this.transport.load(last, recording && place !== null ? Math.min(place, last) : null);
    // All of it is laid out at once, so that the page keeps its shape from step to step.
    fill(byId('narration'), this.#narration, ({ text }) => html('p', {}, text));
    set(byId('screen'), { 'data-shown': Boolean(recording) });
    this.#draw();
    this.#moved();
  }

  /** Stays at the same moment, though the steps are numbered anew. */
  #relayer() {
    const { step } = this;
    const isPast = (/** @type {Step} */ { at, order }) =>
      step !== undefined && (at < step.at || (at === step.at && order <= step.order));
    const { done } = this.transport;
    this.load(this.recording, done === null ? null : (steps) => steps.filter(isPast).length);
  }

  #draw() {
    if (this.recording) this.#diagram.draw(this.recording, this.steps);
    else byId('diagram').replaceChildren();
    this.#diagram.mark(this.transport.done);
  }

  #moved() {
    const { recording, step } = this;
    const { done } = this.transport;
    const past = this.steps.slice(0, done ?? undefined);
    this.scene = recording && done !== null ? sceneAfter(recording.opening, past) : undefined;
    this.#diagram.mark(done);
    showCounts(
      byId('counts'),
      past.flatMap(({ flights }) => flights),
    );
    const told = this.#narration.findLastIndex(
      (it) => past.includes(it) || !this.steps.includes(it),
    );
    for (const [index, line] of [...byId('narration').children].entries()) {
      set(line, { 'aria-hidden': index !== told });
    }
    byId('caption').replaceChildren(...this.#caption(step, done));
    this.#changed();
  }

  /**
   * @param {Step|undefined} step
   * @param {number|null} done
   */
  #caption(step, done) {
    const { summary, caveat, lockstep } = this.recording ?? {};
    if (step && !isNarration(step)) {
      const time = lockstep ? `t = ${step.at}` : duration(step.at - this.steps[0].at);
      return [html('time', {}, time), step.text];
    }
    const hint = done === 0 ? 'Press Play, or step with the arrow keys.' : '';
    const text = [done === null ? summary : hint, caveat].filter(Boolean).join(' ');
    return [html('span', { class: 'note' }, text)];
  }
}

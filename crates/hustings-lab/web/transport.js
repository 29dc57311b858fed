// Play, pause, step and scrub.

import { html, say, set } from './dom.js';

const STEP_MS = 1100;

export class Transport {
  /**
   * How many steps have happened; null while nothing is being replayed.
   * @type {number|null}
   */
  done = null;
  #length = 0;
  #timer = 0;
  #moved;
  #pace;
  #play = html('button', {
    type: 'button',
    class: 'primary',
    'data-do': 'play',
    title: 'Play or pause (Space)',
  });
  #slider = html('input', { type: 'range', min: 0, 'aria-label': 'Step' });
  #place = html('output');
  #speed = html(
    'select',
    { 'aria-label': 'Speed' },
    ...[0.5, 1, 2, 4, 10].map((value) => html('option', { value }, `${value}×`)),
  );

  /**
   * @param {Element} host
   * @param {() => void} moved
   * @param {() => number} pace For how many steps' time the present step stays while playing.
   */
  constructor(host, moved, pace = () => 1) {
    this.#pace = pace;
    this.#moved = moved;
    const back = html(
      'button',
      { type: 'button', 'data-do': 'back', title: 'A step back (←)' },
      '‹ Back',
    );
    const next = html(
      'button',
      { type: 'button', 'data-do': 'next', title: 'A step forward (→)' },
      'Next ›',
    );
    back.onclick = () => this.step(-1);
    next.onclick = () => this.step(1);
    this.#play.onclick = () => this.toggle();
    this.#slider.oninput = () => this.seek(this.#slider.valueAsNumber);
    this.#speed.value = '1';
    host.prepend(this.#play, back, next, this.#slider, this.#place, this.#speed);
    this.load(0, null);
  }

  /** How long a step lasts at the chosen speed. */
  get stepMs() {
    return STEP_MS / Number(this.#speed.value);
  }

  /**
   * @param {number} length
   * @param {number|null} done
   */
  load(length, done) {
    this.#length = length;
    this.done = done;
    this.#halt();
    this.#show();
  }

  /** @param {number|null} done */
  seek(done) {
    this.#halt();
    this.#go(done);
  }

  /** @param {1|-1} by */
  step(by) {
    this.seek((this.done ?? (by > 0 ? 0 : this.#length)) + by);
  }

  toggle() {
    if (this.#timer) this.seek(this.done);
    else this.#advance(this.done === null || this.done === this.#length ? 1 : this.done + 1);
  }

  /** @param {number} done */
  #advance(done) {
    this.done = done;
    const wait = this.stepMs * this.#pace();
    this.#timer = done < this.#length ? setTimeout(() => this.#advance(done + 1), wait) : 0;
    this.#go(done);
  }

  #halt() {
    clearTimeout(this.#timer);
    this.#timer = 0;
  }

  /** @param {number|null} done */
  #go(done) {
    if (this.#length === 0) return;
    this.done = done === null ? null : Math.max(0, Math.min(this.#length, done));
    this.#show();
    this.#moved();
  }

  #show() {
    say(
      this.#play,
      this.#timer ? 'Pause' : (this.done ?? this.#length) === this.#length ? 'Replay' : 'Play',
    );
    this.#play.disabled = this.#length === 0;
    set(this.#slider, { max: this.#length }).value = String(this.done ?? this.#length);
    say(
      this.#place,
      this.done === null ? `${this.#length} steps` : `${this.done} / ${this.#length}`,
    );
  }
}

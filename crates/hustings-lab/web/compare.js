// The three algorithms side by side, from one start, on one clock.

import { Diagram, showCounts } from './diagram.js';
import { byId, fill, find, html, say, toast } from './dom.js';
import { load } from './live.js';
import { Picture } from './picture.js';
import { countsOf, sceneAfter, stepsOf } from './steps.js';
import { Transport } from './transport.js';

/** @import {Recording} from './types.js' */

class Racer {
  #score = html('b', { class: 'tally' });
  #time = html('span', { class: 'note' });
  #bar = html('div', { class: 'bar' });
  #counts = html('ul', { class: 'counts' });
  #stage = html('div', { class: 'picture' });
  #sheet = html('div', { class: 'diagram' });
  #picture = new Picture(this.#stage);
  #diagram = new Diagram(this.#sheet);
  #recording;

  /** @param {Recording} recording */
  constructor(recording) {
    this.#recording = recording;
    this.steps = stepsOf(recording);
    const score = html('p', { class: 'score' }, this.#score, ' messages ', this.#time);
    this.element = html(
      'article',
      { class: 'card' },
      html('h2', {}, recording.title),
      score,
      this.#bar,
      this.#counts,
      this.#stage,
      this.#sheet,
    );
  }

  draw() {
    this.#diagram.draw(this.#recording, this.steps);
  }

  /**
   * @param {number|null} now The instant shown; null for the end.
   * @param {number} most The most messages that any racer sends.
   * @param {number} ms
   */
  show(now, most, ms) {
    const past = this.steps.filter(({ at }) => now === null || at <= now);
    const flights = past.flatMap((step) => step.flights);
    say(this.#score, String(flights.length));
    say(this.#time, past.length === this.steps.length ? this.#recording.summary : '');
    showCounts(this.#counts, flights);
    fill(this.#bar, countsOf(flights), ([kind, count]) => {
      const part = html('span', { 'data-kind': kind });
      part.style.width = `${(100 * count) / most}%`;
      return part;
    });
    this.#picture.show(sceneAfter(this.#recording.opening, past));
    this.#picture.packets.step(
      flights.filter(({ at }) => at === now),
      ms,
    );
    this.#diagram.mark(now === null ? null : past.length);
  }
}

export class Compare {
  /** @type {Racer[]} */
  #racers = [];
  /** @type {number[]} */
  #instants = [];
  #most = 1;
  #asked = 0;
  #form = find('#compare-form', HTMLFormElement);
  transport = new Transport(byId('race-transport'), () => this.#show());

  constructor() {
    this.#form.onchange = (event) => {
      if (event.target instanceof Element && event.target.hasAttribute('name')) this.open();
    };
    this.#form.onsubmit = (event) => event.preventDefault();
    new ResizeObserver(() => this.#draw()).observe(byId('racers'));
  }

  async open() {
    if (!this.#form.reportValidity()) return;
    const query = [...new FormData(this.#form)]
      .map(([name, value]) => `${name}=${value}`)
      .join('&');
    const asked = ++this.#asked;
    /** @type {Recording[]|void} */
    const recordings = await load(`compare?${query}`).catch((error) => toast(error.message, true));
    if (!recordings || asked !== this.#asked) return;
    this.#racers = recordings.map((recording) => new Racer(recording));
    this.#most = Math.max(...recordings.map(({ flights }) => flights.length));
    const instants = this.#racers.flatMap(({ steps }) => steps.map(({ at }) => at));
    this.#instants = [...new Set(instants)].sort((a, b) => a - b);
    byId('racers').replaceChildren(...this.#racers.map(({ element }) => element));
    this.transport.load(this.#instants.length, null);
    this.#draw();
  }

  #draw() {
    for (const racer of this.#racers) racer.draw();
    this.#show();
  }

  #show() {
    const { done, stepMs } = this.transport;
    const now = done === null ? null : (this.#instants[done - 1] ?? -1);
    for (const racer of this.#racers) racer.show(now, this.#most, stepMs * 0.7);
  }
}

// The three algorithms side by side, from one start, on one clock.

import { CROWD } from './circle.js';
import { Diagram } from './diagram.js';
import { byId, fill, find, html, offer, say } from './dom.js';
import { countsOf, isCounted } from './kinds.js';
import { showCounts } from './legend.js';
import { go } from './link.js';
import { Picture } from './picture.js';
import { has, load } from './source.js';
import { isNarration, sceneAfter, stepsOf } from './steps.js';
import { Transport } from './transport.js';
import { ALGORITHMS } from './words.js';

/** @import {Link} from './link.js' */
/** @import {Recording, View} from './types.js' */

const FIRST = { nodes: '6', starter: 'lowest', order: 'rising' };
const SIZES = Array.from({ length: 24 }, (_, at) => String(at + 2));

/** @param {Record<string, string>} values */
const pathOf = ({ nodes, starter, order }) =>
  `compare?${new URLSearchParams({ nodes, starter, order })}`;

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
    this.steps = stepsOf(recording, () => true).filter((step) => !isNarration(step));
    const { algorithm } = recording.opening;
    const title = html('h2', {}, ALGORITHMS[algorithm]);
    const score = html('div', { class: 'score' }, title, html('p', {}, this.#score, ' messages'));
    this.element = html(
      'article',
      { class: 'card', 'data-algorithm': algorithm },
      score,
      this.#bar,
      this.#time,
      this.#counts,
      this.#stage,
      this.#sheet,
    );
  }

  draw() {
    this.#stage.classList.toggle('crowded', this.#recording.opening.members.length > CROWD);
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
    const counted = flights.filter(isCounted);
    say(this.#score, String(counted.length));
    say(
      this.#time,
      past.length === this.steps.length ? this.#recording.summary : `t = ${Math.max(0, now ?? 0)}`,
    );
    showCounts(this.#counts, flights);
    fill(this.#bar, countsOf(counted), ([kind, count]) => {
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

/** @implements {View} */
export class Compare {
  keys = [...Object.keys(FIRST), 'step'];
  /** @type {Racer[]} */
  #racers = [];
  /** @type {number[]} */
  #instants = [];
  #most = 1;
  #fields = [...byId('compare-fields').querySelectorAll('select')];
  transport;

  /** @param {() => void} moved */
  constructor(moved) {
    this.transport = new Transport(byId('race-transport'), () => {
      this.#show();
      moved();
    });
    const sizes = SIZES.filter((nodes) => has(pathOf({ ...FIRST, nodes })));
    offer(
      find('#compare [name=nodes]', HTMLSelectElement),
      sizes.map((size) => [size, size]),
    );
    byId('compare-fields').onchange = () => {
      const values = Object.fromEntries(this.#fields.map(({ name, value }) => [name, value]));
      go({ view: 'compare', values: { ...FIRST, ...values } });
    };
    new ResizeObserver(() => this.#draw()).observe(byId('racers'));
  }

  /**
   * @param {Link} link
   * @param {AbortSignal} signal
   */
  async open(link, signal) {
    link.values = { ...FIRST, ...link.values };
    for (const field of this.#fields) {
      field.value = link.values[field.name];
      if (field.selectedIndex < 0) field.selectedIndex = 0;
    }
    /** @type {Recording[]} */
    const recordings = await load(pathOf(link.values), signal);
    this.#set(recordings);
    return undefined;
  }

  clear() {
    this.#set([]);
  }

  /** @param {Recording[]} recordings */
  #set(recordings) {
    this.#racers = recordings.map((recording) => new Racer(recording));
    this.#most = Math.max(1, ...recordings.map(({ flights }) => flights.filter(isCounted).length));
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

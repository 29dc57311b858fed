// Messages in flight across the picture.

import { set, svg } from './dom.js';
import { label } from './words.js';

/** @import {Flight} from './types.js' */
/** @typedef {{x: number, y: number}} Point */
/** @typedef {{element: SVGElement, from: Point, to: Point, start: number, ms: number, lost: boolean, rest: number}} Packet */

const MAX_PACKETS = 120;
/** With more than this many in the air, packets are dots with no name. */
const MAX_NAMED = 24;
const LIVE_MS = 520;
/** A chain of answers is drawn out over at most this long. */
const MAX_DELAY_MS = 2100;
const calm = matchMedia('(prefers-reduced-motion: reduce)');

export class Packets {
  element = svg('g', { 'aria-hidden': true });
  /** @type {Packet[]} */
  #flying = [];
  /**
   * When the last message to each member lands on screen.
   * @type {Map<number, number>}
   */
  #landing = new Map();
  #place;
  #frame = 0;

  /** @param {(id: number) => Point|undefined} place */
  constructor(place) {
    this.#place = place;
  }

  clear() {
    this.#flying = [];
    this.#landing.clear();
    this.element.replaceChildren();
  }

  /**
   * Shows real messages. They take microseconds, so each is slowed, and waits for its cause to land.
   * @param {Flight[]} flights
   */
  stream(flights) {
    if (document.hidden || calm.matches) return;
    const now = performance.now();
    const named = flights.length + this.#flying.length <= MAX_NAMED;
    for (const flight of flights) {
      if (flight.kind === 'renew') {
        this.#launch(flight, now, LIVE_MS * 1.4, false, 1);
        continue;
      }
      const start = Math.min(
        Math.max(now, this.#landing.get(flight.from) ?? 0),
        now + MAX_DELAY_MS,
      );
      this.#landing.set(flight.to, Math.max(start + LIVE_MS, this.#landing.get(flight.to) ?? 0));
      this.#launch(flight, start, LIVE_MS, named, 1);
    }
  }

  /**
   * Shows the messages of one step of a replay. They stop short, and stay until the next step.
   * @param {Flight[]} flights
   * @param {number} ms
   */
  step(flights, ms) {
    this.clear();
    for (const flight of flights) {
      const lost = flight.arrived === null;
      const named = flights.length <= MAX_NAMED / 2;
      this.#launch(flight, performance.now(), calm.matches ? 1 : ms, named, lost ? 0.5 : 0.62);
    }
  }

  /**
   * @param {Flight} flight
   * @param {number} start
   * @param {number} ms
   * @param {boolean} named
   * @param {number} rest How far along its link it comes to rest; at 1 it vanishes.
   */
  #launch(flight, start, ms, named, rest) {
    const [from, to] = [this.#place(flight.from), this.#place(flight.to)];
    if (!from || !to || this.#flying.length >= MAX_PACKETS) return;
    const lost = flight.arrived === null;
    const element = svg('g', { class: 'packet', 'data-kind': flight.kind, opacity: 0 });
    if (named) {
      const text = `${label(flight).replace(/^(.{21}).{2,}/, '$1…')}${lost ? ' ✕' : ''}`;
      const width = text.length * 8 + 14;
      element.append(
        svg('rect', { x: -width / 2, y: -10, width, height: 20, rx: 10 }),
        svg('text', { class: 'middle' }, text),
      );
    } else {
      element.append(svg('circle', { r: flight.kind === 'renew' ? 3.5 : 5.5 }));
    }
    this.element.append(element);
    this.#flying.push({ element, from, to, start, ms, lost, rest });
    if (this.#frame === 0) this.#frame = requestAnimationFrame(() => this.#move());
  }

  #move() {
    const now = performance.now();
    this.#flying = this.#flying.filter(({ element, from, to, start, ms, lost, rest }) => {
      const time = Math.min(1, (now - start) / ms);
      if (time < 0) return true;
      const way = time * (2 - time) * (lost ? Math.min(rest, 0.55) : rest);
      const [x, y] = [from.x + (to.x - from.x) * way, from.y + (to.y - from.y) * way];
      const opacity = rest < 1 ? (lost ? 0.6 : 1) : Math.min(1, (1 - time) * 4).toFixed(2);
      set(element, { transform: `translate(${x.toFixed(1)} ${y.toFixed(1)})`, opacity });
      if (time === 1 && rest === 1) element.remove();
      return time < 1;
    });
    this.#frame = this.#flying.length > 0 ? requestAnimationFrame(() => this.#move()) : 0;
  }
}

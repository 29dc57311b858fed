// Messages in flight across the picture.

import { arrowhead, cross, Space, trace } from './circle.js';
import { set, svg } from './dom.js';
import { isHeartbeat, label, nameOf } from './kinds.js';

/** @import {Circle, Point, Way} from './circle.js' */
/** @import {Flight} from './types.js' */

/**
 * @typedef {object} Packet
 * @property {SVGElement} element All that is drawn for it.
 * @property {SVGElement} body The part that moves.
 * @property {Way} way
 * @property {number} start
 * @property {number} ms
 * @property {number} fade How long it takes to vanish after that; Infinity if it stays.
 * @property {{width: number, height: number}} [name] The size of its name, unless it is a dot.
 */

const MAX_PACKETS = 120;
const LIVE_MS = 700;
/** A chain of answers is drawn out over at most this long. */
const MAX_DELAY_MS = 4200;
/** The longest line of ids on a packet, and the most lines. */
const [LINE, LINES] = [17, 5];
const calm = matchMedia('(prefers-reduced-motion: reduce)');

export class Packets {
  element = svg('g', { 'aria-hidden': true });
  /** @type {Packet[]} */
  #flying = [];
  /** @type {Map<number, number>} When the last message to each member lands on screen. */
  #landing = new Map();
  /** @type {Map<string, number>} When a heartbeat was last drawn on a link, or named for a leader. */
  #beats = new Map();
  /** @type {Flight[]} The messages of the step on show. */
  #resting = [];
  /** @type {Circle|undefined} */
  #circle;
  #ring = false;
  #frame = 0;

  /**
   * @param {Circle} circle
   * @param {boolean} ring
   */
  layOut(circle, ring) {
    this.#circle = circle;
    this.#ring = ring;
    this.step(this.#resting, 1);
  }

  clear() {
    this.#flying = [];
    this.#resting = [];
    this.#landing.clear();
    this.element.replaceChildren();
  }

  /**
   * Shows real messages. They take microseconds, so each is slowed, and waits for its cause to land.
   * @param {Flight[]} flights
   */
  stream(flights) {
    const circle = this.#circle;
    if (document.hidden || calm.matches || !circle) return;
    const now = performance.now();
    for (const flight of this.#drawable(flights, circle)) {
      let [start, ms, named] = [now, LIVE_MS * 1.3, true];
      if (isHeartbeat(flight.kind)) {
        if (!this.#isDue(`${flight.from} ${flight.to}`, now)) continue;
        // One heartbeat of each round has a name, and the others are dots like it.
        const isQuiet = [...this.#landing.values()].every((time) => time < now);
        named = isQuiet && flight.arrived !== null && this.#isDue(String(flight.from), now);
      } else {
        start = Math.min(Math.max(now, this.#landing.get(flight.from) ?? 0), now + MAX_DELAY_MS);
        ms = LIVE_MS;
        this.#landing.set(flight.to, Math.max(start + ms, this.#landing.get(flight.to) ?? 0));
      }
      const way = this.#way(flight, circle);
      const tagged = tag(flight, circle.em);
      const name = named && this.#hasRoom(way, tagged, start, ms) ? tagged : undefined;
      const body = name?.element ?? dot(flight, circle.em);
      const lost = flight.arrived === null;
      const marks = lost ? [failure(way, circle.em * (isHeartbeat(flight.kind) ? 0.7 : 1))] : [];
      // A name keeps to the middle of its way, so that it hides no member.
      const [first, last] = name ? [0.3, 0.7] : [0, lost ? 0.8 : 1];
      const part = (/** @type {number} */ time) => way(first + time * (last - first));
      this.#launch(flight, marks, { body, name, way: part, start, ms, fade: lost ? LIVE_MS : 120 });
    }
  }

  /**
   * Whether a name would be clear of the others that are in the air with it.
   * @param {Way} way
   * @param {{width: number, height: number}} size
   * @param {number} start
   * @param {number} ms
   */
  #hasRoom(way, { width, height }, start, ms) {
    const space = new Space();
    for (const other of this.#flying) {
      const meets = other.start < start + ms && start < other.start + other.ms;
      if (other.name && meets) space.hold(other.way(0.5), other.name.width, 2 * other.name.height);
    }
    return space.take(way(0.5), width, height);
  }

  /**
   * @param {string} key
   * @param {number} now
   */
  #isDue(key, now) {
    const isDue = now - (this.#beats.get(key) ?? -Infinity) > LIVE_MS;
    if (isDue) this.#beats.set(key, now);
    return isDue;
  }

  /**
   * Shows the messages of one step of a replay. They stop short, and stay until the next step.
   * @param {Flight[]} flights
   * @param {number} ms
   */
  step(flights, ms) {
    this.clear();
    this.#resting = flights;
    const circle = this.#circle;
    if (!circle) return;
    const space = new Space();
    for (const id of circle.ids) space.hold(circle.place(id), 1.8 * circle.disc, 1.8 * circle.disc);
    const timing = { start: performance.now(), ms: calm.matches ? 1 : ms, fade: Infinity };
    for (const flight of this.#drawable(flights, circle)) {
      const way = this.#way(flight, circle);
      const marks = [
        svg('path', { class: 'trail', d: trace(way) }),
        flight.arrived === null
          ? failure(way, circle.em)
          : svg('path', { class: 'tip', d: arrowhead(way(0.9), way(1), 0.8 * circle.em) }),
      ];
      space.hold(way(0.93), 1.4 * circle.em, 1.4 * circle.em);
      const { element, width, height } = tag(flight, circle.em);
      const rest = findRest(
        way,
        circle,
        (point) => space.take(point, width + 2, height + 2),
        width,
      );
      const body = rest ? element : dot(flight, circle.em);
      this.#launch(flight, marks, { body, way: rest ?? ((part) => way(part * 0.6)), ...timing });
    }
    // Names go over every trail.
    for (const { body } of this.#flying) this.element.append(body);
  }

  /**
   * @param {Flight[]} flights
   * @param {Circle} circle
   */
  #drawable(flights, { ids }) {
    const known = flights.filter(({ from, to }) => ids.includes(from) && ids.includes(to));
    return known.slice(0, Math.max(0, MAX_PACKETS - this.#flying.length));
  }

  /**
   * @param {Flight} flight
   * @param {Circle} circle
   */
  #way({ kind, from, to }, circle) {
    const isLap = this.#ring && (kind === 'election' || kind === 'coordinator');
    return isLap ? circle.around(from, to) : circle.across(from, to, 0.25 * circle.em);
  }

  /**
   * @param {Flight} flight
   * @param {SVGElement[]} marks
   * @param {Omit<Packet, 'element'>} packet
   */
  #launch(flight, marks, packet) {
    const lost = flight.arrived === null;
    const about = `${label(flight)}, from ${flight.from} to ${flight.to}${lost ? ': lost' : ''}`;
    const facts = { 'data-kind': flight.kind, 'data-lost': lost, 'data-about': about };
    const element = svg('g', { class: 'flight', ...facts, opacity: 0 }, ...marks);
    element.append(set(packet.body, facts));
    this.element.append(element);
    this.#flying.push({ element, ...packet });
    if (this.#frame === 0) this.#frame = requestAnimationFrame(() => this.#move());
  }

  #move() {
    const now = performance.now();
    this.#flying = this.#flying.filter(({ element, body, way, start, ms, fade }) => {
      if (now < start) return true;
      const time = Math.min(1, (now - start) / ms);
      const { x, y } = way(time * (2 - time));
      const opacity = 1 - Math.max(0, now - start - ms) / fade;
      set(body, { transform: `translate(${x.toFixed(1)} ${y.toFixed(1)})` });
      set(element, { opacity: opacity.toFixed(2), 'data-there': time > 0.7 });
      if (opacity <= 0) element.remove();
      return fade === Infinity ? time < 1 : opacity > 0;
    });
    this.#frame = this.#flying.length > 0 ? requestAnimationFrame(() => this.#move()) : 0;
  }
}

/**
 * The way to a place where a name hides nothing: on its trail, or else nearer the centre.
 * @param {Way} way
 * @param {Circle} circle
 * @param {(point: Point) => boolean} take
 * @param {number} width
 * @returns {Way|undefined}
 */
function findRest(way, circle, take, width) {
  for (const pull of [0, 0.12, 0.24, 0.36, 0.5, 0.65, 0.8, 1]) {
    for (const stop of [0.5, 0.62, 0.38, 0.74, 0.26]) {
      const rest = (/** @type {number} */ part) => {
        const [{ x, y }, by] = [way(part * stop), part * pull];
        return { x: x + (circle.centre.x - x) * by, y: y + (circle.centre.y - y) * by };
      };
      const point = rest(1);
      const isInside = Math.abs(point.x - circle.centre.x) + width / 2 <= circle.width / 2;
      if (isInside && take(point)) return rest;
    }
  }
  return undefined;
}

/**
 * A message's name, over what it carries.
 * @param {Flight} flight
 * @param {number} em
 */
function tag(flight, em) {
  const carried = flight.detail?.match(new RegExp(`.{1,${LINE}}(,|$)|.{${LINE}}`, 'g')) ?? [];
  const shown = carried.length > LINES ? ['…', ...carried.slice(1 - LINES)] : carried;
  const lines = [nameOf(flight.kind), ...shown];
  const width =
    Math.max(...lines.map((line, at) => line.length * (at ? 0.6 : 0.66))) * em + 0.7 * em;
  const height = (lines.length * 1.1 + 0.35) * em;
  const text = (/** @type {string} */ line, /** @type {number} */ at) => {
    const y = (at - (lines.length - 1) / 2) * 1.1 * em;
    return svg('text', { class: at ? 'carried middle' : 'middle', y }, line);
  };
  const box = svg('rect', { x: -width / 2, y: -height / 2, width, height, rx: 0.5 * em });
  return { element: svg('g', { class: 'packet' }, box, ...lines.map(text)), width, height };
}

/**
 * @param {Flight} flight
 * @param {number} em
 */
const dot = (flight, em) =>
  svg(
    'g',
    { class: 'packet' },
    svg('circle', { r: (isHeartbeat(flight.kind) ? 0.25 : 0.36) * em }),
  );

/**
 * The cross at the end of a message that never arrives.
 * @param {Way} way
 * @param {number} em
 */
const failure = (way, em) => svg('path', { class: 'failure', d: cross(way(0.97), 0.42 * em) });

// Where members stand and which way messages go, in pixels, so that type keeps its size.

/** @typedef {{x: number, y: number}} Point */
/** @typedef {(part: number) => Point} Way From the sender's edge at 0 to the receiver's at 1. */

/** Above this many members, idle links and captions are left out. */
export const CROWD = 10;
const TURN = 2 * Math.PI;

export class Circle {
  /**
   * @param {number[]} ids In ring order, which is clockwise. The last stands at the top.
   * @param {number} width
   * @param {number} height
   * @param {number} em
   */
  constructor(ids, width, height, em) {
    const count = ids.length;
    const sides = ids.map((_, index) => Math.abs(Math.sin((TURN * index) / count)));
    // With an odd count nobody stands at the bottom, so the members take less height than the ring.
    const depth = count % 2 && count > 3 ? Math.cos(Math.PI / count) : 1;
    const captions = count > CROWD ? 0 : 1.5 * em;
    const fit = (/** @type {number} */ disc) =>
      Math.min(
        (width / 2 - disc - 0.6 * em) / Math.max(0.9, ...sides),
        (height - 2.7 * disc - 2 * captions - 0.4 * em) / (1 + depth),
      );
    const share = 0.7 * Math.sin(Math.PI / Math.max(count, 9));
    this.ids = ids;
    this.em = em;
    this.width = width;
    this.height = height;
    /** The radius of a member. */
    this.disc = Math.max(4, Math.min(2.3 * em, share * fit(Math.min(1.6 * em, share * fit(0)))));
    this.radius = count > 1 ? Math.max(em, fit(this.disc)) : 0;
    const lift = (this.radius * (1 - depth) + 0.7 * this.disc) / 2;
    this.centre = { x: width / 2, y: height / 2 + lift };
  }

  /** @param {number} id */
  #angle(id) {
    return (TURN * (this.ids.indexOf(id) + 1)) / this.ids.length;
  }

  /**
   * @param {number} angle Clockwise from the top.
   * @param {number} radius
   * @returns {Point}
   */
  #polar(angle, radius) {
    const { x, y } = this.centre;
    return { x: x + radius * Math.sin(angle), y: y - radius * Math.cos(angle) };
  }

  /** @param {number} id */
  place(id) {
    return this.#polar(this.#angle(id), this.radius);
  }

  /**
   * Straight across, and a little to the right, so that an answer has a lane of its own.
   * @param {number} from
   * @param {number} to
   * @param {number} aside
   * @returns {Way}
   */
  across(from, to, aside = 0) {
    const [a, b] = [this.place(from), this.place(to)];
    const length = Math.hypot(b.x - a.x, b.y - a.y) || 1;
    const [dx, dy, edge] = [(b.x - a.x) / length, (b.y - a.y) / length, this.disc + 3];
    return (part) => {
      const along = edge + part * Math.max(1, length - 2 * edge);
      return { x: a.x + dx * along - dy * aside, y: a.y + dy * along + dx * aside };
    };
  }

  /**
   * Clockwise along the ring, and inside any member that is skipped.
   * @param {number} from
   * @param {number} to
   * @returns {Way}
   */
  around(from, to) {
    const count = this.ids.length;
    const hops = (this.ids.indexOf(to) - this.ids.indexOf(from) + count) % count;
    const dip = hops > 1 ? Math.min(0.6 * this.radius, (1.6 + 0.3 * hops) * this.disc) : 0;
    const edge = (this.disc + 2) / (this.radius || 1);
    return (part) => {
      const angle = this.#angle(from) + edge + part * ((TURN * hops) / count - 2 * edge);
      const inward = Math.sin(Math.PI * (0.04 + 0.92 * part)) ** 0.7;
      return this.#polar(angle, this.radius - dip * inward);
    };
  }
}

/**
 * The path data of a way.
 * @param {Way} way
 */
export function trace(way) {
  const points = Array.from({ length: 21 }, (_, index) => way(index / 20));
  return `M${points.map(({ x, y }) => `${x.toFixed(1)} ${y.toFixed(1)}`).join('L')}`;
}

/**
 * The path data of an arrowhead.
 * @param {Point} tail Any point behind it.
 * @param {Point} point
 * @param {number} size
 */
export function arrowhead(tail, point, size) {
  const turn = Math.atan2(point.y - tail.y, point.x - tail.x);
  const barb = (/** @type {number} */ side) =>
    `L${point.x - size * Math.cos(turn + side)} ${point.y - size * Math.sin(turn + side)}`;
  return `M${point.x} ${point.y}${barb(0.45)}${barb(-0.45)}z`;
}

/**
 * The path data of a cross.
 * @param {Point} point
 * @param {number} arm
 */
export const cross = ({ x, y }, arm) =>
  `M${x - arm} ${y - arm}l${2 * arm} ${2 * arm}m0 ${-2 * arm}l${-2 * arm} ${2 * arm}`;

/** Hands out boxes that do not overlap. */
export class Space {
  /** @type {(Point & {width: number, height: number})[]} */
  #taken = [];

  /**
   * Takes the box around a point, if it is free.
   * @param {Point} point
   * @param {number} width
   * @param {number} height
   */
  take({ x, y }, width, height) {
    const isFree = this.#taken.every(
      (box) =>
        2 * Math.abs(box.x - x) > box.width + width ||
        2 * Math.abs(box.y - y) > box.height + height,
    );
    if (isFree) this.hold({ x, y }, width, height);
    return isFree;
  }

  /**
   * Takes the box around a point, even if it is not free.
   * @param {Point} point
   * @param {number} width
   * @param {number} height
   */
  hold({ x, y }, width, height) {
    this.#taken.push({ x, y, width, height });
  }
}

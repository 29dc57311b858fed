// The members on a circle, with their links: every pair's for Bully, one directed ring otherwise.

import { arrowhead, Circle, CROWD, trace } from './circle.js';
import { rem, say, set, svg } from './dom.js';
import { Packets } from './packets.js';
import { isDown, isRing, LOOKS, leadersOf } from './words.js';

/** @import {Member, Scene} from './types.js' */

/**
 * @typedef {object} Handlers
 * @property {(id: number) => void} pick
 * @property {(a: number, b: number, cut: boolean) => void} link
 */

class Seat {
  role = svg('text', { class: 'role middle halo' });
  why = svg('text', { class: 'why middle halo' });
  title = svg('title');
  #circle;
  #place;

  /**
   * @param {number} id
   * @param {Circle} circle
   */
  constructor(id, circle) {
    const { disc, em } = circle;
    const { x, y } = circle.place(id);
    this.#circle = circle;
    this.#place = { x, y };
    const size = Math.min(
      Math.max(1.05 * disc, 0.88 * em),
      (2.5 * disc) / Math.max(2, String(id).length),
    );
    const side = 2 * disc + 0.5 * em;
    const ring = { class: 'lease', r: disc * 1.2, pathLength: 1, transform: 'rotate(-90)' };
    this.lease = svg('circle', { ...ring, 'stroke-width': disc / 9 });
    this.element = svg(
      'g',
      { class: 'seat', 'data-id': id, transform: `translate(${x} ${y})` },
      this.title,
      svg('rect', {
        class: 'program',
        x: -side / 2,
        y: -side / 2,
        width: side,
        height: side,
        rx: 6,
      }),
      svg('circle', { class: 'chosen', r: disc * 1.38 }),
      this.lease,
      svg('circle', { class: 'disc', r: disc }),
      svg('path', {
        class: 'crown',
        d: 'M-11-40l-3-14 8 6 6-10 6 10 8-6-3 14z',
        transform: `scale(${disc / 32})`,
      }),
      svg('text', { class: 'number middle', 'font-size': size }, String(id)),
      this.role,
      this.why,
    );
  }

  /** @param {Member} member */
  show(member) {
    const { disc, em, centre } = this.#circle;
    const [down, leads] = [isDown(member.look), member.look === 'leader'];
    const program = Boolean(member.program);
    set(this.element, { 'data-look': member.look, 'data-down': down, 'data-program': program });
    // An election by itself has no terms.
    const role = leads && member.term > 0 ? `leader · term ${member.term}` : LOOKS[member.look];
    const why = (down ? '' : (member.why ?? ''))
      .replace(/^it (is )?/, '')
      .replace(/^does not reach a majority.*/, 'no majority')
      .replace(/^(.{19}).{2,}/, '$1…');
    // The role stands on the side away from the centre, where no link runs.
    const [above, below] = [-disc * (leads ? 1.8 : 1.2) - 0.6 * em, disc * 1.2 + 0.65 * em];
    const isHigh = this.#place.y < centre.y - 1;
    this.#caption(this.role, role, isHigh ? above : below);
    this.#caption(this.why, program ? "student's node" : why, isHigh ? below : above);
    const more = [member.why, program && `runs ${member.program}`].filter(Boolean);
    say(this.title, [`Member ${member.id}: ${role}`, ...more].join('; '));
  }

  /**
   * @param {SVGElement} element
   * @param {string} text
   * @param {number} y
   */
  #caption(element, text, y) {
    const { em, width, centre, radius } = this.#circle;
    const half = text.length * 0.3 * em;
    const { x } = this.#place;
    // It leans outwards, clear of the ring.
    const middle = x + (0.75 * half * (x - centre.x)) / (radius || 1);
    say(set(element, { x: Math.max(half, Math.min(middle, width - half)) - x, y }), text);
  }
}

export class Picture {
  /** @type {Map<number, Seat>} */
  #seats = new Map();
  /** @type {{a: number, b: number, element: SVGElement, snip: SVGElement}[]} */
  #links = [];
  /** What the drawing was laid out for. */
  #layout = '';
  #root = svg('svg', { role: 'group' });
  #size = { width: 0, height: 0 };
  #again = () => {};
  #handlers;
  packets = new Packets();

  /**
   * @param {Element} host
   * @param {Handlers} [handlers]
   */
  constructor(host, handlers) {
    this.#handlers = handlers;
    host.append(this.#root);
    new ResizeObserver(([{ contentRect }]) => {
      this.#size = { width: contentRect.width, height: contentRect.height };
      this.#again();
    }).observe(host);
  }

  /**
   * @param {Scene} scene
   * @param {{pick?: boolean, cut?: boolean, chosen?: number}} controls What a click may do.
   */
  show(scene, controls = {}) {
    this.#again = () => this.show(scene, controls);
    if (this.#size.width === 0) return;
    const { pick = false, cut = false, chosen } = controls;
    const ids = scene.members.map((member) => member.id);
    const ring = isRing(scene.algorithm);
    const layout = JSON.stringify([ids, ring, this.#size]);
    if (layout !== this.#layout) this.#build(ids, ring);
    this.#layout = layout;
    const classes = this.#root.classList;
    classes.toggle('split', leadersOf(scene).length > 1);
    classes.toggle('leased', scene.quorum);
    classes.toggle('pickable', pick);
    classes.toggle('cuttable', cut);
    const members = new Map(scene.members.map((member) => [member.id, member]));
    for (const member of scene.members) {
      const seat = this.#seats.get(member.id);
      if (!seat) continue;
      seat.show(member);
      const [role, tabindex] = pick ? ['button', 0] : ['img', -1];
      set(seat.element, { role, tabindex, 'aria-pressed': pick && member.id === chosen });
    }
    const cuts = new Set(scene.cuts.map(String));
    for (const { a, b, element, snip } of this.#links) {
      const [there, back] = [cuts.has(`${a},${b}`), cuts.has(`${b},${a}`)];
      const state = there || back ? 'cut' : linkState(members.get(a), members.get(b));
      set(element, { 'data-state': state });
      // An arrow shows the direction that is dropped.
      const sign = there && back ? (ids.length > CROWD ? '' : '✕') : there ? '↛' : back ? '↚' : '';
      say(set(snip, { 'data-one-way': there !== back }), sign);
    }
  }

  /**
   * Draws how much of a leader's lease is left.
   * @param {number} id
   * @param {number} fraction
   */
  showLease(id, fraction) {
    const seat = this.#seats.get(id);
    if (seat) set(seat.lease, { 'stroke-dasharray': `${fraction.toFixed(3)} 1` });
  }

  /**
   * @param {number[]} ids
   * @param {boolean} ring
   */
  #build(ids, ring) {
    const circle = new Circle(ids, this.#size.width, this.#size.height, rem());
    this.#seats = new Map(ids.map((id) => [id, new Seat(id, circle)]));
    for (const [id, { element }] of this.#seats) {
      const pick = () => this.#root.classList.contains('pickable') && this.#handlers?.pick(id);
      element.addEventListener('click', pick);
      element.addEventListener('keydown', (event) => event.key === 'Enter' && pick());
    }
    const hops =
      ring && ids.length > 1 ? ids.map((id, at) => [id, ids[(at + 1) % ids.length]]) : [];
    const onRing = new Set(hops.flatMap(([a, b]) => [`${a},${b}`, `${b},${a}`]));
    const pairs = ids.flatMap((a) => ids.filter((b) => a < b).map((b) => [a, b]));
    this.#links = [
      ...pairs
        .filter((it) => !onRing.has(String(it)))
        .map(([a, b]) => this.#link(circle, a, b, false)),
      ...hops.map(([a, b]) => this.#link(circle, a, b, true)),
    ];
    this.#root.classList.toggle('crowd', ids.length > CROWD);
    this.#root.classList.toggle('ring', ring);
    const name = ring
      ? `A ring that runs clockwise: ${ids.join(', ')}`
      : 'The members and their links';
    set(this.#root, { 'aria-label': name }).replaceChildren(
      ...this.#links.map((link) => link.element),
      ...[...this.#seats.values()].map((seat) => seat.element),
      this.packets.element,
    );
    this.packets.layOut(circle, ring);
  }

  /**
   * @param {Circle} circle
   * @param {number} a
   * @param {number} b
   * @param {boolean} hop Whether `b` comes next after `a` in a ring.
   */
  #link(circle, a, b, hop) {
    const way = hop ? circle.around(a, b) : circle.across(a, b);
    const [from, middle, to] = [way(0.45), way(0.5), way(0.55)];
    const turn = (Math.atan2(to.y - from.y, to.x - from.x) * 180) / Math.PI;
    const snip = svg('text', { class: 'snip middle halo', transform: `rotate(${turn})` });
    const d = hop ? trace(way) : `M${way(0).x} ${way(0).y}L${way(1).x} ${way(1).y}`;
    const element = svg(
      'g',
      { class: hop ? 'link hop' : 'link', 'data-ends': `${a}-${b}` },
      ...['wire', 'grip'].map((name) => svg('path', { class: name, d })),
      svg('g', { transform: `translate(${middle.x} ${middle.y})` }, snip),
    );
    const head = arrowhead(way(0.9), way(1), Math.min(0.9 * circle.em, 0.55 * circle.disc));
    if (hop) element.append(svg('path', { class: 'direction', d: head }));
    element.addEventListener('click', () => {
      if (this.#root.classList.contains('cuttable'))
        this.#handlers?.link(a, b, element.dataset.state !== 'cut');
    });
    return { a, b, element, snip };
  }
}

/**
 * @param {Member|undefined} a
 * @param {Member|undefined} b
 */
function linkState(a, b) {
  if (!a || !b || isDown(a.look) || isDown(b.look)) return 'dead';
  const led =
    (a.look === 'leader' && b.follows === a.id) || (b.look === 'leader' && a.follows === b.id);
  return led ? 'led' : 'idle';
}

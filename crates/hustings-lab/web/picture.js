// The cluster as a ring of members, with the links between them.

import { say, set, svg } from './dom.js';
import { Packets } from './packets.js';
import { isDown, LOOKS, leadersOf } from './words.js';

/** @import {Member, Scene} from './types.js' */

/** Above this many members, idle links and captions are left out. */
export const CROWD = 10;
const RADIUS = 32;

/**
 * @typedef {object} Handlers
 * @property {(id: number) => void} pick
 * @property {(a: number, b: number, cut: boolean) => void} link
 */

class Seat {
  role = svg('text', { class: 'role middle halo' });
  why = svg('text', { class: 'why middle halo' });
  title = svg('title');
  lease = svg('circle', { class: 'lease', r: RADIUS + 7, pathLength: 1, transform: 'rotate(-90)' });

  /**
   * @param {number} id
   * @param {number} index
   * @param {number} count
   */
  constructor(id, index, count) {
    const crowd = count > CROWD;
    // The last member stands at the top, and the ring runs clockwise.
    const angle = (2 * Math.PI * (index + 1)) / count;
    const [wide, tall] = crowd ? [222, 205] : [182, count % 2 ? 182 : 166];
    this.x = count > 1 ? wide * Math.sin(angle) : 0;
    this.y = count > 1 ? -tall * Math.cos(angle) + (crowd || count % 2 === 0 ? 0 : 16) : 0;
    const scale = Math.min(1, (crowd ? 14 : 7.5) / count, crowd ? 0.7 : 1);
    set(this.role, { y: RADIUS + 22 });
    set(this.why, { y: RADIUS + 39 });
    this.element = svg(
      'g',
      { class: 'seat', 'data-id': id, transform: `translate(${this.x} ${this.y}) scale(${scale})` },
      this.title,
      svg('circle', { class: 'chosen', r: RADIUS + 12 }),
      this.lease,
      svg('circle', { class: 'disc', r: RADIUS }),
      svg('path', { class: 'crown', d: 'M-13-45l-3-17 9 7 7-12 7 12 9-7-3 17z' }),
      svg('text', { class: 'number middle' }, String(id)),
      this.role,
      this.why,
    );
  }

  /** @param {Member} member */
  show(member) {
    const down = isDown(member.look);
    set(this.element, { 'data-look': member.look, 'data-down': down });
    // A textbook election has no terms.
    const hasTerm = member.look === 'leader' && member.term > 0;
    const role = hasTerm ? `leader · term ${member.term}` : LOOKS[member.look];
    say(this.role, role);
    const why = down ? '' : (member.why ?? '');
    say(
      this.why,
      why
        .replace(/^it (is )?/, '')
        .replace(/^does not reach a majority.*/, 'no majority')
        .replace(/^(.{25}).{2,}/, '$1…'),
    );
    say(this.title, `Member ${member.id}: ${role}${member.why ? `; ${member.why}` : ''}`);
  }
}

export class Picture {
  /** @type {Map<number, Seat>} */
  #seats = new Map();
  /** @type {{a: number, b: number, element: SVGElement, snip: SVGElement}[]} */
  #links = [];
  #ids = '';
  #root = svg('svg', { role: 'group', 'aria-label': 'The members and their links' });
  #handlers;
  packets = new Packets((id) => this.#seats.get(id));

  /**
   * @param {Element} host
   * @param {Handlers} [handlers]
   */
  constructor(host, handlers) {
    this.#handlers = handlers;
    host.append(this.#root);
  }

  /**
   * @param {Scene} scene
   * @param {boolean} controls Whether members can be picked and links cut.
   * @param {number} [chosen]
   */
  show(scene, controls = false, chosen = undefined) {
    const ids = scene.members.map((member) => member.id);
    if (ids.join() !== this.#ids) this.#build(ids);
    const classes = this.#root.classList;
    classes.toggle('split', leadersOf(scene).length > 1);
    classes.toggle('pickable', controls);
    classes.toggle('cuttable', controls);
    const members = new Map(scene.members.map((member) => [member.id, member]));
    for (const member of scene.members) {
      const seat = this.#seats.get(member.id);
      if (!seat) continue;
      seat.show(member);
      const [role, tabindex] = controls ? ['button', 0] : ['img', -1];
      set(seat.element, { role, tabindex, 'aria-pressed': controls && member.id === chosen });
    }
    const cuts = new Set(scene.cuts.map(String));
    for (const { a, b, element, snip } of this.#links) {
      const [there, back] = [cuts.has(`${a},${b}`), cuts.has(`${b},${a}`)];
      const state = there || back ? 'cut' : linkState(members.get(a), members.get(b));
      set(element, { 'data-state': state });
      // An arrow shows the direction that is dropped.
      const sign = there && back ? (ids.length > CROWD ? '' : '✕') : there ? '↛' : back ? '↚' : '';
      say(snip, sign);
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

  /** @param {number[]} ids */
  #build(ids) {
    this.#ids = ids.join();
    this.#seats = new Map(ids.map((id, index) => [id, new Seat(id, index, ids.length)]));
    this.#links = [];
    const on = (/** @type {string} */ name) => this.#root.classList.contains(name);
    for (const [a, from] of this.#seats) {
      const pick = () => on('pickable') && this.#handlers?.pick(a);
      from.element.addEventListener('click', pick);
      from.element.addEventListener('keydown', (event) => event.key === 'Enter' && pick());
      for (const [b, to] of this.#seats) {
        if (a >= b) continue;
        const ends = { x1: from.x, y1: from.y, x2: to.x, y2: to.y };
        const turn = (Math.atan2(to.y - from.y, to.x - from.x) * 180) / Math.PI;
        const transform = `translate(${(from.x + to.x) / 2} ${(from.y + to.y) / 2}) rotate(${turn})`;
        const snip = svg('text', { class: 'snip middle halo', transform });
        const lines = ['wire', 'grip'].map((name) => svg('line', { class: name, ...ends }));
        const element = svg('g', { class: 'link', 'data-ends': `${a}-${b}` }, ...lines, snip);
        element.addEventListener('click', () => {
          if (on('cuttable')) this.#handlers?.link(a, b, element.dataset.state !== 'cut');
        });
        this.#links.push({ a, b, element, snip });
      }
    }
    const crowd = ids.length > CROWD;
    this.#root.classList.toggle('crowd', crowd);
    set(this.#root, { viewBox: crowd ? '-255 -250 510 490' : '-255 -236 510 484' });
    this.packets.clear();
    this.#root.replaceChildren(
      ...this.#links.map((link) => link.element),
      this.packets.element,
      ...[...this.#seats.values()].map((seat) => seat.element),
    );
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

// A recording as a space-time diagram: a line for each member, an arrow for each message.

import { arrowhead, cross, Space } from './circle.js';
import { rem, set, svg } from './dom.js';
import { duration, isDown, isRing, LOOKS } from './words.js';

/** @import {Flight, Note, Recording} from './types.js' */
/** @import {Step} from './steps.js' */

/** After a long wait, whole milliseconds would hide the steps. */
const FINE = new Intl.NumberFormat('en-GB', { maximumFractionDigits: 1 });

/** The least distance between two members' lines, in em. */
const LEAST_PITCH = 1.05;

/** @type {Record<string, [string, string]>} The notes that get a name on the diagram, and their tone. */
const TAGS = {
  leading: ['leads', 'leader'],
  nominated: ['I win', 'candidate'],
  no_answer: ['timeout', 'starting'],
  resigning: ['resigns', 'starting'],
  defeated: ['no majority', 'crashed'],
  shooting: ['fences', 'fenced'],
};

/**
 * Places times along the axis. An election mixes microseconds with seconds, so order is kept and
 * each gap is as wide as its logarithm.
 * @param {number[]} times
 * @param {number} left
 * @param {number} room
 * @param {number} least The least mean width of a gap, below which the diagram scrolls.
 */
function scale(times, left, room, least) {
  const sorted = [...new Set(times)].sort((a, b) => a - b);
  const gaps = sorted.slice(1).map((time, index) => time - sorted[index]);
  const weights = gaps.map(
    (gap) => 1 + 2.2 * Math.log10(1 + Math.min(gap, 3) * 8) + 0.7 * Math.log10(1 + gap / 3),
  );
  const total = weights.reduce((sum, weight) => sum + weight, 0) || 1;
  const unit = Math.max(room / total, least);
  const places = new Map([[sorted[0], left]]);
  let x = left;
  weights.forEach((weight, index) => {
    x += weight * unit;
    places.set(sorted[index + 1], x);
  });
  const of = (/** @type {number} */ time) => places.get(time) ?? left;
  return { sorted, of, right: Math.max(x, left + room) };
}

export class Diagram {
  /** @type {SVGElement[]} */
  #steps = [];
  /** @type {number[]} */
  #places = [];
  #cursor = svg('line', { class: 'cursor' });
  #veil = svg('rect', { class: 'veil', width: '100%' });
  #names = svg('g');
  #host;
  #seek;

  /**
   * @param {HTMLElement} host
   * @param {(step: number) => void} [seek]
   */
  constructor(host, seek) {
    this.#host = host;
    this.#seek = seek;
    host.addEventListener('scroll', () =>
      set(this.#names, { transform: `translate(${host.scrollLeft})` }),
    );
  }

  /**
   * @param {Recording} recording
   * @param {Step[]} steps
   */
  draw(recording, steps) {
    const em = rem();
    const { algorithm, members: ring } = recording.opening;
    const members = isRing(algorithm) ? ring.toReversed() : ring.toSorted((a, b) => b.id - a.id);
    const digits = Math.max(2, ...members.map(({ id }) => String(id).length));
    const [top, bottom, left] = [2.4 * em, 3 * em, (2.2 + 0.7 * digits) * em];
    // The card grows with the members, so that no line is out of sight.
    const least = (top + bottom) / em + LEAST_PITCH * (members.length - 1) + 1;
    this.#host.style.setProperty('--least', `${least}rem`);
    const room = this.#host.offsetHeight - top - bottom - em;
    const pitch = Math.max(LEAST_PITCH * em, room / Math.max(1, members.length - 1));
    const height = top + pitch * Math.max(1, members.length - 1) + bottom;
    const lanes = new Map(members.map(({ id }, index) => [id, top + index * pitch]));
    const y = (/** @type {number|null} */ id) => lanes.get(id ?? -1) ?? top;
    const notes = steps.flatMap(({ changes }) => changes.filter((note) => note.becomes));
    // In lockstep, a lost message is drawn to when it would have arrived.
    const due = (/** @type {Flight} */ it) => it.arrived ?? it.at + (recording.lockstep ? 1 : 0);
    const times = [
      ...[...steps, ...notes, ...steps.flatMap((step) => step.notes)].map(({ at }) => at),
      ...steps.flatMap(({ flights }) => flights.flatMap((it) => [it.at, due(it)])),
    ];
    const axis = scale(times, left, this.#host.clientWidth - left - 3 * em, 0.22 * em);
    const width = axis.right + 3 * em - 1;
    const root = svg('svg', {
      width,
      height,
      viewBox: `0 0 ${width} ${height}`,
      role: 'img',
      'aria-label': recording.title,
    });
    root.classList.toggle('tight', pitch < 1.4 * em);
    root.append(...(recording.lockstep ? delays : ruler)(axis, height, em));
    for (const { id, look } of members) {
      const changes = notes.flatMap((note) =>
        note.member === id && note.becomes ? [{ x: axis.of(note.at), look: note.becomes }] : [],
      );
      [{ x: left - em, look }, ...changes].forEach((change, index) => {
        const ends = {
          x1: change.x,
          x2: changes[index]?.x ?? width - em / 2,
          y1: y(id),
          y2: y(id),
        };
        root.append(
          svg('line', {
            class: 'lane',
            'data-look': change.look,
            'data-down': isDown(change.look),
            ...ends,
          }),
        );
      });
    }
    const space = new Space();
    this.#places = steps.map((step) => axis.of(step.at));
    this.#steps = steps.map((step, index) => {
      const element = svg('g', { class: 'step' });
      if (step.flights.length > 0) element.append(arrows(step, due, axis.of, y, space, em));
      else element.append(svg('title', {}, step.text));
      for (const note of step.notes.filter(({ member, cuts }) => member !== null || cuts)) {
        element.append(moment(note, axis.of(note.at), y(note.member), height - bottom, space, em));
      }
      element.addEventListener('click', () => this.#seek?.(index + 1));
      return element;
    });
    this.#names = svg('g', {}, svg('rect', { class: 'gutter', width: left - 1.2 * em, height }));
    for (const { id } of members) {
      this.#names.append(
        svg('text', { class: 'lane-name end', x: left - 1.7 * em, y: y(id) }, String(id)),
      );
    }
    set(this.#cursor, { y1: 0, y2: height - 1.5 * em });
    // Tags go over the arrows.
    const layer = (/** @type {boolean} */ told) =>
      this.#steps.filter((_, index) => steps[index].notes.length > 0 === told);
    root.append(
      set(this.#veil, { y: 1.2 * em, height: height - 2.7 * em }),
      ...layer(false),
      ...layer(true),
      this.#cursor,
      this.#names,
    );
    this.#host.replaceChildren(root);
    this.#host.scrollLeft = 0;
  }

  /**
   * Dims what has not happened yet.
   * @param {number|null} done How many steps have happened; null shows the whole.
   */
  mark(done) {
    this.#steps.forEach((element, index) => {
      const when =
        done === null || index < done - 1 ? 'past' : index === done - 1 ? 'now' : 'future';
      set(element, { 'data-when': when });
    });
    const x = done ? this.#places[done - 1] : -9;
    set(this.#cursor, { x1: x, x2: x });
    set(this.#veil, { x: done === null || done === this.#steps.length ? '100%' : x });
    const { scrollLeft, clientWidth } = this.#host;
    if (done !== null && (x < scrollLeft + 60 || x > scrollLeft + clientWidth - 90)) {
      this.#host.scrollLeft = x - clientWidth / 3;
    }
  }
}

/**
 * Real times under the axis, and a band over each long wait.
 * @param {ReturnType<typeof scale>} axis
 * @param {number} height
 * @param {number} em
 */
function ruler({ sorted, of }, height, em) {
  const parts = [];
  let free = 0;
  let named = '';

  for (const [index, time] of sorted.entries()) {
    const x = of(time);
    const gap = time - (sorted[index - 1] ?? time);
    if (gap >= 50) {
      const from = of(sorted[index - 1]);
      parts.unshift(
        svg('rect', {
          class: 'wait',
          x: from + 2,
          width: Math.max(1, x - from - 4),
          height: height - 1.5 * em,
          rx: 4,
        }),
      );
      if (x - from > 3 * em)
        parts.push(
          svg('text', { class: 'axis middle', x: (from + x) / 2, y: 0.55 * em }, duration(gap)),
        );
    }
    const elapsed = time - sorted[0];
    const text = elapsed < 100 ? duration(elapsed) : `${FINE.format(elapsed)} ms`;
    if (x < free || text === named) continue;
    free = x + 6.5 * em;
    named = text;
    parts.push(
      svg('line', { class: 'rule', x1: x, x2: x, y1: em, y2: height - 1.4 * em }),
      svg('text', { class: 'axis middle', x, y: height - 0.7 * em }, text),
    );
  }
  return parts;
}

/**
 * The axis of a run in which each message takes one delay.
 * @param {ReturnType<typeof scale>} axis
 * @param {number} height
 * @param {number} em
 */
function delays({ sorted, of }, height, em) {
  const space = new Space();
  const y = height - 0.7 * em;
  return sorted.flatMap((time) => {
    const [x, text] = [of(time), time === 0 ? 't = 0' : String(time)];
    if (!Number.isInteger(time) || !space.take({ x, y }, (0.6 * text.length + 0.8) * em, em))
      return [];
    return [
      svg('line', { class: 'rule', x1: x, x2: x, y1: em, y2: height - 1.4 * em }),
      svg('text', { class: 'axis middle', x, y }, text),
    ];
  });
}

/**
 * The arrows of one step, as a few paths however many there are: a large election has thousands.
 * @param {Step} step
 * @param {(flight: Flight) => number} due
 * @param {(time: number) => number} x
 * @param {(id: number) => number} y
 * @param {Space} space
 * @param {number} em
 */
function arrows({ flights, text }, due, x, y, space, em) {
  const paths = { arrow: '', 'arrow lost': '', tip: '', failure: '', grip: '' };
  const labels = [];
  for (const flight of flights) {
    const { at, arrived, from, to, detail } = flight;
    const start = { x: x(at), y: y(from) };
    const end = {
      x: arrived === null && due(flight) === at ? start.x + 1.6 * em : x(due(flight)),
      y: y(to) - Math.sign(y(to) - start.y) * (arrived === null ? 7 : 2),
    };
    const line = `M${start.x} ${start.y}L${end.x} ${end.y}`;
    paths[arrived === null ? 'arrow lost' : 'arrow'] += line;
    paths.grip += line;
    if (arrived === null) paths.failure += cross(end, 0.3 * em);
    else paths.tip += arrowhead(start, end, 0.6 * em);
    const carried = detail
      ?.replace(/^(\d+),.{9,},(\d+)$/, '$1,…,$2')
      .replace(/^(.{19}).{2,}/, '$1…');
    const width = (0.6 * (carried?.length ?? 0) + 0.3) * em;
    // On a short arrow they would hide it, so there the ids stand beside it.
    const aside = Math.hypot(end.x - start.x, end.y - start.y) < 3.5 * em ? width / 2 + 3 : 0;
    const place = [0.5, 0.3, 0.7]
      .map((part) => ({
        x: start.x + (end.x - start.x) * part - aside,
        y: start.y + (end.y - start.y) * part,
      }))
      .find((point) => carried && labels.length === 0 && space.take(point, width, em));
    if (carried && place)
      labels.push(svg('text', { class: 'carried middle halo', ...place }, carried));
  }
  const drawn = Object.entries(paths).filter(([, d]) => d);
  return svg(
    'g',
    { 'data-kind': flights[0].kind, 'data-about': text },
    ...drawn.map(([name, d]) => svg('path', { class: name, d })),
    ...labels,
  );
}

/**
 * @param {Note} note
 * @param {number} x
 * @param {number} y
 * @param {number} floor
 * @param {Space} space
 * @param {number} em
 */
function moment(note, x, y, floor, space, em) {
  const fault =
    note.becomes && isDown(note.becomes) ? [LOOKS[note.becomes], note.becomes] : undefined;
  const network = note.cuts && [note.cuts.length > 0 ? 'links cut' : 'healed', 'fenced'];
  const [tag, look] = fault ?? network ?? TAGS[note.kind] ?? ['', note.becomes ?? 'starting'];
  const element = svg('g', { 'data-look': look });
  const whole = note.member === null;
  if (whole) element.append(svg('line', { class: 'network', x1: x, x2: x, y1: y, y2: floor }));
  else element.append(svg('circle', { class: 'moment', cx: x, cy: y, r: tag ? 4.5 : 2.5 }));
  const half = tag.length * 0.3 * em;
  // A win is named below its line, where it meets no other name.
  const below = whole || note.kind === 'leading';
  const place = {
    x: Math.max(x, 2.5 * em + half),
    y: (whole ? floor : y) + (below ? 0.85 : -0.9) * em,
  };
  if (tag && (space.take(place, 2 * half, 0.9 * em) || note.kind === 'leading')) {
    element.append(svg('text', { class: 'tag middle halo', ...place }, tag));
  }
  return element;
}

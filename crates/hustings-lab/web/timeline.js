// Who ran the job and when, with faults, fencing, failovers and overlaps.

import { rem, svg } from './dom.js';
import { duration } from './words.js';

/** @import {Failover, Timeline} from './types.js' */

const TICKS = [
  1, 2, 5, 10, 20, 50, 100, 200, 500, 1e3, 2e3, 5e3, 1e4, 3e4, 6e4, 12e4, 3e5, 6e5, 18e5, 36e5,
  108e5, 216e5,
];
/** @type {Record<string, string>} The look that gives each kind of mark its colour. */
const TONES = { shot: 'fenced', missed: 'crashed', waiting: 'candidate' };

/** These marks are drawn over a reign, since their target may still be acting. */
const SHOTS = ['shot', 'missed'];

/** @param {Failover} failover */
export function took({ start, end, error_ms }) {
  if (error_ms === 0) return duration(end - start);
  return end - start < error_ms
    ? `under ${duration(Math.max(0, end - start) + error_ms)}`
    : `${duration(end - start)} ± ${duration(error_ms)}`;
}

/**
 * @typedef {object} Window
 * @property {number} from
 * @property {number} to
 * @property {number} now What has not ended is drawn up to this.
 * @property {number} [cursor] In a lesson, what lies after this is veiled.
 * @property {(time: number) => string} name
 * @property {number} zero Ticks fall on round multiples after this time.
 */

/**
 * @param {HTMLElement} host
 * @param {Timeline} timeline
 * @param {number[]} ids
 * @param {Window} window
 */
export function drawTimeline(host, timeline, ids, { from, to, now, cursor, name, zero }) {
  const em = rem();
  const visible = (/** @type {{start: number, end: number|null}} */ span) =>
    span.start <= to && (span.end ?? to) >= from;
  const [reigns, marks] = [timeline.reigns.filter(visible), timeline.marks.filter(visible)];
  // In a crowd, only the members to which something happened get a line.
  const busy = new Set([...reigns, ...marks].map(({ member }) => member));
  const rows = ids.filter((id) => ids.length <= 10 || busy.has(id)).sort((a, b) => b - a);
  const digits = Math.max(2, ...rows.map((id) => String(id).length));
  const [left, top, pitch, bar] = [(0.7 + 0.7 * digits) * em, 1.4 * em, 1.55 * em, 1.3 * em];
  const width = host.clientWidth;
  const floor = top + Math.max(1, rows.length) * pitch;
  const x = (/** @type {number|null} */ time) =>
    left + (width - left - 2) * Math.max(0, Math.min(1, ((time ?? now) - from) / (to - from)));
  const y = (/** @type {number} */ id) => top + rows.indexOf(id) * pitch;
  const root = svg('svg', {
    width,
    height: floor + 1.2 * em,
    role: 'img',
    'aria-label': 'Who ran the job, over time',
  });

  /**
   * @param {string} kind
   * @param {{member: number, start: number, end: number|null}} span
   * @param {string} text
   * @param {string} look
   */
  const block = (kind, { member, start, end }, text, look) => {
    const size = Math.max(2, x(end) - x(start));
    const box = svg('rect', {
      class: kind,
      x: x(start),
      y: y(member),
      width: size,
      height: bar,
      rx: 3,
    });
    const group = svg(
      'g',
      { 'data-look': look },
      svg('title', {}, `Member ${member}: ${text}, ${duration((end ?? now) - start)}`),
      box,
    );
    if (size > (text.length * 0.56 + 0.8) * em) {
      group.append(
        svg(
          'text',
          { class: `${kind.split(' ')[0]}-name`, x: x(start) + 0.45 * em, y: y(member) + bar / 2 },
          text,
        ),
      );
    }
    root.append(group);
  };

  for (const id of rows) {
    root.append(
      svg('text', { class: 'lane-name end', x: left - 0.6 * em, y: y(id) + bar / 2 }, String(id)),
      svg('rect', {
        class: 'track',
        x: left,
        y: y(id),
        width: Math.max(0, width - left - 2),
        height: bar,
        rx: 3,
      }),
    );
  }
  const tick = TICKS.find((ms) => ((width - left) * ms) / (to - from) > 6.5 * em) ?? 432e5;
  for (let time = Math.ceil((from - zero) / tick) * tick + zero; time <= to; time += tick) {
    root.append(svg('line', { class: 'rule', x1: x(time), x2: x(time), y1: top, y2: floor }));
    if (x(time) < width - 2.3 * em)
      root.append(
        svg('text', { class: 'axis middle', x: x(time), y: floor + 0.6 * em }, name(time)),
      );
  }
  for (const { member, start, end, kind, text } of marks) {
    if (member === null) {
      root.append(
        svg(
          'line',
          { class: 'network', x1: x(start), x2: x(start), y1: top, y2: floor },
          svg('title', {}, text),
        ),
      );
    } else if (rows.includes(member) && !SHOTS.includes(kind)) {
      block('outage', { member, start, end }, text, TONES[kind] ?? kind);
    }
  }
  for (const reign of reigns) {
    const { member, term, end, sure_until } = reign;
    if (sure_until !== null)
      block('reign unsure', { member, start: sure_until, end }, 'not seen', 'leader');
    block(
      'reign',
      { ...reign, end: sure_until ?? end },
      term > 0 ? `term ${term}` : 'leads',
      'leader',
    );
  }
  for (const { member, start, end, kind, text } of marks) {
    if (member !== null && SHOTS.includes(kind))
      block('shot', { member, start, end }, text, TONES[kind]);
  }
  for (const { members, start, end, certain, text } of timeline.overlaps.filter(visible)) {
    const [high, low] = members.map(y).sort((a, b) => a - b);
    const box = {
      x: x(start),
      y: high - 2,
      width: Math.max(3, x(end) - x(start)),
      height: low - high + bar + 4,
      rx: 3,
    };
    root.append(
      svg('rect', { class: certain ? 'clash' : 'clash unsure', ...box }, svg('title', {}, text)),
    );
  }
  let free = width + 9 * em;
  for (const failover of timeline.failovers.filter(visible).reverse()) {
    if (failover.end > (cursor ?? to) || !rows.includes(failover.from)) continue;
    const [x1, x2, text] = [x(failover.start), x(failover.end), took(failover)];
    const title = svg(
      'title',
      {},
      `From ${failover.from} to ${failover.to}: ${text} after ${failover.basis}`,
    );
    const d = `M${x1} ${y(failover.from) + bar / 2}V${top - 3}H${x2}V${y(failover.to) + bar}`;
    const group = svg('g', {}, title, svg('path', { class: 'handoff', d }));
    const half = text.length * 0.3 * em;
    const middle = Math.min((x1 + x2) / 2, width - half);
    // Where labels would collide, the later one wins.
    if (middle + half < free) {
      group.append(svg('text', { class: 'took middle', x: middle, y: 0.5 * em }, text));
      free = middle - half - 0.3 * em;
    }
    root.append(group);
  }
  if (cursor !== undefined) {
    root.append(
      svg('rect', {
        class: 'veil',
        x: x(cursor),
        y: top - 3,
        width: Math.max(0, width - x(cursor)),
        height: floor - top + 3,
      }),
      svg('line', { class: 'cursor', x1: x(cursor), x2: x(cursor), y1: top - 3, y2: floor }),
    );
  }
  host.replaceChildren(root);
}

// Times, lists and states as people read them.

/** @import {Look, Scene} from './types.js' */

/** @param {number} ms */
export function duration(ms) {
  const size = Math.abs(ms);
  if (size === 0) return '0 ms';
  if (size < 1) return `${ms.toFixed(2)} ms`;
  if (size < 100) return `${Number(ms.toFixed(1))} ms`;
  if (size < 999.5) return `${Math.round(ms)} ms`;
  if (size < 120_000) return `${Number((ms / 1000).toFixed(size < 10_000 ? 2 : 1))} s`;
  if (size < 7_200_000) return `${Math.round(ms / 60_000)} min`;
  return `${Number((ms / 3_600_000).toFixed(1))} h`;
}

const CLOCK = new Intl.DateTimeFormat('en-GB', {
  hour: '2-digit',
  minute: '2-digit',
  second: '2-digit',
  fractionalSecondDigits: 3,
});
const LIST = new Intl.ListFormat('en-GB');

/**
 * The local time of day, to the millisecond.
 * @param {number} unixMs
 */
export const clock = (unixMs) => CLOCK.format(unixMs);

/**
 * Ids in a sentence. More than six that follow one another are given as a range.
 * @param {number[]} ids
 */
export function listed(ids) {
  const sorted = ids.toSorted((a, b) => a - b);
  const isRange = ids.length > 6 && sorted.every((id, at) => id === sorted[0] + at);
  return isRange ? `${sorted[0]}–${sorted.at(-1)}` : LIST.format(sorted.map(String));
}

/** @type {Record<Look, string>} */
export const LOOKS = {
  starting: 'starting',
  follower: 'follower',
  candidate: 'candidate',
  leader: 'leader',
  crashed: 'crashed',
  killed: 'killed',
  frozen: 'frozen',
  lost: 'out of sight',
};

/** @type {Record<string, string>} */
export const ALGORITHMS = { bully: 'Bully', ring: 'Ring', 'chang-roberts': 'Chang-Roberts' };

/** @param {Look} look */
export const isDown = (look) => !['starting', 'follower', 'candidate', 'leader'].includes(look);

/** @param {Scene} scene */
export const leadersOf = (scene) => scene.members.filter((member) => member.look === 'leader');

/** @param {string} algorithm */
export const isRing = (algorithm) => algorithm === 'ring' || algorithm === 'chang-roberts';

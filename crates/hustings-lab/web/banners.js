// The two-leader alarm, and what the page cannot see.

import { byId, say, set } from './dom.js';
import { clock, duration, leadersOf, listed } from './words.js';

/** @import {Live} from './live.js' */
/** @import {Overlap} from './types.js' */

/** @type {Set<string>} The overlaps that the user has dismissed. */
let dismissed = new Set();

/** @param {Overlap} overlap */
const key = ({ members, start, certain }) => `${members} ${start} ${certain}`;

/**
 * An overlap stays on show after it ends, until it is dismissed.
 * @param {Live} live
 * @param {() => void} changed
 */
export function showBanners(live, changed) {
  const overlaps = live.timeline.overlaps.filter(
    (overlap) => !dismissed.has(key(overlap)) || overlap.end === null,
  );
  const worst =
    overlaps.findLast(({ end, certain }) => certain && end === null) ??
    overlaps.findLast(({ certain }) => certain) ??
    overlaps.at(-1);
  const alarm = byId('alarm');
  alarm.hidden = !worst;
  const ongoing = Boolean(worst?.certain && worst.end === null && !live.lost);
  if (worst) {
    set(alarm, { 'data-certain': worst.certain, 'data-ongoing': ongoing });
    const title = ongoing
      ? 'Two leaders'
      : worst.certain
        ? 'There were two leaders'
        : 'A job may have overlapped';
    const when = `${clock(live.epoch + worst.start)}${worst.end === null ? '' : `, for ${duration(worst.end - worst.start)}`}`;
    say(byId('alarm-title'), title);
    say(
      byId('alarm-text'),
      `${worst.text} From ${when}.${ongoing && !live.scene.quorum ? ' The textbook asks for no majority.' : ''}`,
    );
    byId('alarm-seen').hidden = worst.end === null;
    byId('alarm-seen').onclick = () => {
      dismissed = new Set(live.timeline.overlaps.map(key));
      changed();
    };
  }

  const unseen = live.scene.members.filter(({ look }) => look === 'lost').map(({ id }) => id);
  let blind = '';
  if (live.lost) {
    const shown = live.epoch
      ? ` This is the cluster as it was at ${clock(live.epoch + live.heard).slice(0, 8)}.`
      : '';
    blind = `The dashboard's stream is lost.${shown} Trying again…`;
  } else if (unseen.length > 0) {
    const [who, them] = unseen.length > 1 ? ['members', 'they do'] : ['member', 'it does'];
    blind = `No word from ${who} ${listed(unseen)}. What ${them} is unknown here, and the two-leader alarm cannot cover it.`;
  }
  byId('blind').hidden = !blind;
  say(byId('blind'), blind);

  say(byId('stream'), live.lost ? 'stream lost' : `live · ${live.mode}`);
  const leader = leadersOf(live.scene)[0];
  const state = live.lost
    ? 'stream lost'
    : ongoing
      ? 'TWO LEADERS'
      : leader
        ? `${leader.id} leads`
        : 'no leader';
  const title = `${state} · hustings`;
  if (document.title !== title) document.title = title;
}

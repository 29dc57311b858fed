// The harm that two leaders do: each one's job sells seats, to two stores at once.

import { byId, fill, html, say, set } from './dom.js';
import { stat } from './headline.js';

/** @import {Store, Write} from './types.js' */

const ROWS = 6;

/**
 * @param {number} count
 * @param {string} noun
 */
const counted = (count, noun) => `${count} ${noun}${count === 1 ? '' : 's'}`;

/** @param {Store|undefined} store */
export function showStores(store) {
  const sells = store !== undefined && store.writes.length > 0;
  set(document.body, { 'data-store': sells });
  if (!store || !sells) return;
  const { conflicts, refused, writes } = store;
  const detail = refused > 0 ? `a term check refused ${refused}` : "by the leader's job";
  stat('harm', counted(conflicts, 'seat'), detail, conflicts > 0 ? 'bad' : '');
  say(
    set(byId('plain-sum'), { 'data-bad': conflicts > 0 }),
    `${counted(conflicts, 'seat')} sold twice`,
  );
  say(byId('fenced-sum'), `${counted(refused, 'stale write')} refused`);
  fill(byId('writes'), writes.slice(-ROWS).reverse(), (write) =>
    html(
      'tr',
      {},
      html(
        'td',
        {},
        html('b', {}, `Seat ${write.seat}`),
        ` by ${write.member}, term ${write.term}`,
      ),
      outcome(write.plain, write),
      outcome(write.fenced, write),
    ),
  );
}

/**
 * @param {Write['fenced']} result
 * @param {Write} write
 */
function outcome(result, { rival }) {
  const text = {
    taken: 'sold',
    refused: 'refused: old term',
    conflict: `${rival ?? 'another'} sold it too`,
  };
  return html('td', {}, html('span', { class: 'pill', 'data-result': result }, text[result]));
}

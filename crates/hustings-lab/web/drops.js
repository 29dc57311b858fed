// Dropping a message of the step on show, and playing the run again without it.

import { byId, find, offer, say } from './dom.js';
import { label } from './kinds.js';
import { given, go, items } from './link.js';

/** @import {Link} from './link.js' */
/** @import {Step} from './steps.js' */

/**
 * @param {Link} link The present link, with its step.
 * @param {Step|undefined} step
 */
export function showDrops(link, step) {
  const select = find('#drop', HTMLSelectElement);
  const dropped = items(link.values.drop).map(Number);
  const again = (/** @type {number[]} */ places) =>
    go({ ...link, values: given({ ...link.values, drop: places.join() }) });
  const flights = step?.flights.filter((it) => it.arrived !== null && it.place != null) ?? [];
  offer(select, [
    ['', 'Drop a message…'],
    ...flights.map(
      (it) => /** @type {[number, string]} */ ([it.place, `${label(it)} to ${it.to}`]),
    ),
  ]);
  select.value = '';
  select.disabled = flights.length === 0;
  select.title = select.disabled ? 'Step to a message first' : '';
  select.onchange = () => {
    const place = Number(select.value);
    select.blur();
    // What came later may no longer be sent.
    again([...dropped.filter((other) => other < place), place]);
  };
  const undo = byId('undrop');
  undo.hidden = dropped.length === 0;
  say(undo, dropped.length > 1 ? `Undo 1 of ${dropped.length} drops` : 'Undo the drop');
  undo.onclick = () => again(dropped.slice(0, -1));
}

// The view in which a student sets up one election. All of its state is in the link.

import { byId, fill, find, html, toast } from './dom.js';
import { given, go, items, readIds, wholeNumber } from './link.js';
import { load } from './source.js';

/** @import {Link} from './link.js' */
/** @import {Replay} from './replay.js' */
/** @import {Recording, View} from './types.js' */
/** @typedef {Record<string, string>} Values */

export const ELECTION_KEYS = ['algorithm', 'ids', 'dead', 'notices', 'rules', 'counting', 'drop'];
const FIRST = { algorithm: 'bully', ids: '1,2,3,4,5', dead: '5', notices: '2' };

/** @param {Values} values */
export const dropsOf = ({ drop }) =>
  items(drop).map((it) => wholeNumber(it, 'the dropped messages'));

/**
 * What to ask of the simulator.
 * @param {Values} values
 */
export const requestOf = (values) => ({
  election: {
    algorithm: values.algorithm ?? 'bully',
    ids: readIds(values.ids, 'the ids'),
    dead: readIds(values.dead, 'the dead'),
    notices: readIds(values.notices, 'those who notice'),
    rules: items(values.rules),
    counting: values.counting ?? 'textbook',
  },
  drop: dropsOf(values),
});

/** @type {Record<string, (ids: number[]) => number[]>} */
const ORDERS = {
  rising: (ids) => ids.toSorted((a, b) => a - b),
  falling: (ids) => ids.toSorted((a, b) => b - a),
  shuffle: (ids) =>
    ids
      .map((id) => [Math.random(), id])
      .sort(([a], [b]) => a - b)
      .map(([, id]) => id),
};

/** @implements {View} */
export class OwnRun {
  keys = [...ELECTION_KEYS, 'step', 'show'];
  #form = find('#run-form', HTMLFormElement);
  #ids = find('#run-form [name=ids]', HTMLInputElement);
  #rules = [...byId('rules').querySelectorAll('input')];
  /** @type {Values} */
  #values = FIRST;

  /** @param {Replay} replay */
  constructor(replay) {
    this.#form.onsubmit = (event) => event.preventDefault();
    this.#form.onchange = ({ target }) => {
      // The timeout shows only after a loss, and renumbers no message before it.
      const isTimeout = target instanceof HTMLInputElement && target.value === 'single-timeout';
      this.#change(isTimeout ? given({ drop: items(this.#values.drop)[0] }) : {});
    };
    for (const [name, order] of Object.entries(ORDERS)) {
      find(`#run-form [data-order=${name}]`, HTMLElement).onclick = () =>
        this.#change({ ids: order(this.#read('ids')).join() || this.#ids.value });
    }
    byId('run-ask').onclick = () => {
      const pause = replay.step?.at ?? 0;
      if (replay.recording?.flights.some(({ at, kind }) => at > pause && kind !== 'ack')) {
        go({
          view: 'exercises',
          values: given({ ...this.#setup(), drop: this.#values.drop, pause: String(pause) }),
        });
      } else {
        toast('Step back first, to where the exercise should stop.', true);
      }
    };
  }

  /**
   * @param {Link} link
   * @param {AbortSignal} signal
   */
  async open(link, signal) {
    if (!ELECTION_KEYS.some((key) => key in link.values))
      link.values = { ...FIRST, ...link.values };
    this.#values = link.values;
    this.#show();
    /** @type {Recording} */
    const recording = await load('run', signal, requestOf(link.values));
    return { recording, done: Infinity };
  }

  /**
   * A click on a member in the picture kills or revives it.
   * @param {number} id
   */
  pick(id) {
    this.#toggle('dead', id);
  }

  /**
   * The ids under a key; none if they cannot be read, which the page has said already.
   * @param {string} key
   */
  #read(key, values = this.#values) {
    try {
      return readIds(values[key], key);
    } catch {
      return [];
    }
  }

  #show() {
    const values = this.#values;
    find('#run-form [name=algorithm]', HTMLSelectElement).value = values.algorithm ?? 'bully';
    find('#run-form [name=counting]', HTMLSelectElement).value = values.counting ?? 'textbook';
    this.#ids.value = items(values.ids).join(', ');
    for (const box of this.#rules) box.checked = items(values.rules).includes(box.value);
    const ids = [...new Set(this.#read('ids'))];
    for (const key of ['dead', 'notices']) {
      const host = byId(`run-${key}`);
      fill(host, ids, (id) => {
        const button = html('button', { type: 'button', 'data-id': id }, String(id));
        button.onclick = () => this.#toggle(key, id);
        return button;
      });
      const chosen = this.#read(key);
      ids.forEach((id, at) => {
        host.children[at].ariaPressed = String(chosen.includes(id));
      });
    }
  }

  /**
   * @param {string} key
   * @param {number} id
   */
  #toggle(key, id) {
    const other = key === 'dead' ? 'notices' : 'dead';
    const without = (/** @type {string} */ name) => this.#read(name).filter((it) => it !== id);
    const chosen = this.#read(key).includes(id) ? without(key) : [...this.#read(key), id];
    this.#change({ [key]: chosen.join(), [other]: without(other).join() });
  }

  /** The form as it stands. */
  #setup() {
    const data = new FormData(this.#form);
    const counting = String(data.get('counting') ?? '');
    return given({
      algorithm: String(data.get('algorithm') ?? 'bully'),
      ids: items(this.#ids.value).join(),
      dead: this.#values.dead,
      notices: this.#values.notices,
      rules: data.getAll('rule').join(),
      counting: counting === 'textbook' ? '' : counting,
    });
  }

  /**
   * Runs it afresh. Members that are gone are forgotten, and somebody always notices.
   * @param {Values} changes
   */
  #change(changes) {
    const values = { ...this.#setup(), ...changes };
    const ids = this.#read('ids', values);
    if (ids.length > 0) {
      const [dead, notices] = ['dead', 'notices'].map((key) =>
        this.#read(key, values).filter((id) => ids.includes(id)),
      );
      values.dead = dead.join();
      values.notices = notices.join() || String(ids.find((id) => !dead.includes(id)) ?? '');
    }
    go({ view: 'run', values: given(values) });
  }
}

// Which of the cluster's elections is on show.

import { find, offer, toast } from './dom.js';
import { load } from './source.js';
import { clock } from './words.js';

/** @import {Live} from './live.js' */
/** @import {Replay} from './replay.js' */
/** @import {Recording} from './types.js' */

/** An election that is under way is fetched again at most this often. */
const REFRESH_MS = 400;

export class Shelf {
  #select = find('#elections', HTMLSelectElement);
  /** Names what is on show or on its way, so that a late answer for something else is dropped. */
  #wanted = '';
  #fetched = -REFRESH_MS;
  #replay;

  /** @param {Replay} replay */
  constructor(replay) {
    this.#replay = replay;
    this.#select.onchange = () => {
      this.#fetched = -REFRESH_MS;
      replay.transport.seek(null);
    };
  }

  clear() {
    this.#wanted = '';
    this.#replay.load(undefined, null);
  }

  /**
   * Follows the latest election, unless the user has chosen one or is replaying.
   * @param {Live} live
   */
  showElections({ elections, epoch, lost }) {
    /** @type {[number, string][]} */
    const options = elections.map(({ id, start, title }) => [
      id,
      `${clock(epoch + start).slice(0, 8)}  ${title}`,
    ]);
    const latest = options.at(-1);
    offer(this.#select, [['', latest ? `Latest: ${latest[1]}` : 'None yet'], ...options.reverse()]);
    const election =
      elections.find(({ id }) => String(id) === this.#select.value) ?? elections.at(-1);
    if (!election || lost || this.#replay.scene || performance.now() - this.#fetched < REFRESH_MS)
      return;
    const wanted = `${election.id} ${election.size} ${election.open}`;
    if (wanted !== this.#wanted) this.#fetch(wanted, `elections/${election.id}`);
  }

  /**
   * @param {string} wanted
   * @param {string} path
   */
  async #fetch(wanted, path) {
    this.#wanted = wanted;
    this.#fetched = performance.now();
    /** @type {Recording|void} */
    const recording = await load(path).catch((error) => toast(error.message, true));
    if (this.#wanted !== wanted || document.body.dataset.view !== 'live') return;
    // A replay that began meanwhile keeps its recording.
    if (!recording || this.#replay.scene) this.#wanted = '';
    else this.#replay.load(recording, null);
  }
}

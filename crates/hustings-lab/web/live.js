// The page's copy of the cluster, kept up by the server's stream. Everything in it is bounded.

/** @import {Election, Flight, Note, Scene, Store, Timeline, Update} from './types.js' */

const MAX_NOTES = 2000;
/** The server sends four updates a second, so this much silence means that the stream is lost. */
const SILENCE_MS = 2000;
const RETRY_MS = 500;

export class Live {
  /** @type {Scene} */
  scene = { members: [], cuts: [], algorithm: '', quorum: true, classroom: false, lease_ms: 0 };
  /** @type {Timeline} */
  timeline = { reigns: [], failovers: [], marks: [], overlaps: [] };
  /** @type {Election[]} */
  elections = [];
  /** @type {Store|undefined} */
  store;
  /** @type {Note[]} */
  notes = [];
  /** @type {Update['mode']} */
  mode = 'monitor';
  epoch = 0;
  lost = false;
  /** The server's time in the last update. */
  heard = 0;
  #received = 0;
  #timer = 0;
  /** @type {EventSource|undefined} */
  #source;
  #changed;

  /** @param {(flights: Flight[], fresh: boolean) => void} changed */
  constructor(changed) {
    this.#changed = changed;
  }

  /**
   * Opens or closes the stream. A browser has six connections to a server for all its tabs, so
   * only a tab that shows the cluster may hold one.
   * @param {boolean} on
   */
  follow(on) {
    clearTimeout(this.#timer);
    this.#source?.close();
    if (on) this.#connect();
  }

  /** The server's time. It stands still while the stream is lost, as all else does. */
  get now() {
    return this.lost ? this.heard : this.heard + performance.now() - this.#received;
  }

  #connect() {
    this.#source = new EventSource('api/stream');
    this.#source.onmessage = (message) => this.#take(JSON.parse(message.data));
    this.#source.onerror = () => this.#lose();
    this.#after(SILENCE_MS, () => this.#lose());
  }

  /**
   * @param {number} ms
   * @param {() => void} action
   */
  #after(ms, action) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(action, ms);
  }

  #lose() {
    this.#source?.close();
    this.lost = true;
    this.#after(RETRY_MS, () => this.#connect());
    this.#changed([], false);
  }

  /** @param {Update} update */
  #take(update) {
    this.#after(SILENCE_MS, () => this.#lose());
    this.#received = performance.now();
    this.lost = false;
    this.heard = update.now;
    this.epoch = update.epoch;
    this.mode = update.mode;
    this.scene = update.scene;
    this.timeline = update.timeline ?? this.timeline;
    this.elections = update.elections ?? this.elections;
    this.store = update.store ?? (update.fresh ? undefined : this.store);
    if (update.fresh || update.notes.length > 0) {
      // Members' streams arrive in any order.
      const notes = [...(update.fresh ? [] : this.notes), ...update.notes];
      this.notes = notes.sort((a, b) => a.at - b.at).slice(-MAX_NOTES);
    }
    this.#changed(update.flights, update.fresh);
  }
}

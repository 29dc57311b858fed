// The view of the real cluster: its picture, figures, controls, elections and history.

import { showBanners } from './banners.js';
import { Controls } from './controls.js';
import { byId, find, say, set } from './dom.js';
import { showHeadline, showLease, showMembers, showStudents } from './headline.js';
import { isHeartbeat, kindsIn } from './kinds.js';
import { showKinds } from './legend.js';
import { Live } from './live.js';
import { Shelf } from './shelf.js';
import { showStores } from './stores.js';
import { drawTimeline } from './timeline.js';
import { clock, duration, leadersOf } from './words.js';

/** @import {Log} from './log.js' */
/** @import {Picture} from './picture.js' */
/** @import {Replay} from './replay.js' */
/** @import {View} from './types.js' */
/** @typedef {{picture: Picture, replay: Replay, log: Log, redraw: () => void}} Page */

/** A member reports at least this often, with a little to spare. */
const REPORT_MS = 750;
/** "Fit" shows no less than the first, and no more than the second. */
const FIT_MS = [15_000, 180_000];

const isOpen = () => document.body.dataset.view === 'live';

/** @implements {View} */
export class LiveView {
  keys = ['show'];
  #span = find('#span', HTMLSelectElement);
  #page;
  #controls;
  #shelf;
  #live;

  /** @param {Page} page */
  constructor(page) {
    const { picture, replay, redraw } = page;
    this.#page = page;
    this.#controls = new Controls(redraw);
    this.#shelf = new Shelf(replay);
    let epoch = 0;
    this.#live = new Live((flights) => {
      // A dashboard that was restarted numbers its elections afresh.
      if (epoch !== this.#live.epoch) this.#shelf.clear();
      epoch = this.#live.epoch;
      // A tab in the background draws no frames, and its title must still raise the alarm.
      showBanners(this.#live, redraw);
      const shown = flights.filter(({ kind }) => isHeartbeat(kind) || replay.layers.shows(kind));
      if (!replay.scene) picture.packets.stream(shown);
      redraw();
    });
    byId('to-live').onclick = () => this.escape();
    // A fault must be seen in the picture, so using a control ends a replay.
    byId('controls').addEventListener('click', () => replay.scene && this.escape());
    this.#span.onchange = redraw;
    setInterval(() => isOpen() && !document.hidden && this.#drawLease(), 50);
  }

  async open() {
    this.#shelf.clear();
    return undefined;
  }

  /** @param {boolean} on Whether this view is on show. */
  follow(on) {
    this.#live.follow(on);
  }

  /** @param {number|undefined} id */
  pick(id) {
    this.#controls.pick(id);
  }

  /** Ends a replay, or else lets go of the chosen member. */
  escape() {
    if (this.#page.replay.scene) this.#page.replay.transport.seek(null);
    else this.pick(undefined);
  }

  draw() {
    const { picture, replay, log, redraw } = this.#page;
    const live = this.#live;
    const { scene, timeline, now } = live;
    const ids = scene.members.map(({ id }) => id);
    const leased = replay.layers.shows('acquire');
    set(document.body, {
      'data-mode': live.mode,
      'data-lost': live.lost,
      'data-textbook': !scene.quorum,
      'data-leased': leased,
    });
    showBanners(live, redraw);
    const acts = !replay.scene && !live.lost && live.mode !== 'monitor';
    picture.show(replay.scene ?? scene, { pick: acts, cut: acts, chosen: this.#controls.chosen });
    const recorded = replay.recording?.flights.map(({ kind }) => kind) ?? [];
    replay.layers.offer([...recorded, ...(scene.quorum ? ['acquire'] : [])]);
    showKinds(byId('kinds'), [
      ...kindsIn(scene),
      ...(leased && scene.quorum ? ['acquire', 'grant'] : []),
    ]);
    showHeadline(scene, timeline.failovers.at(-1));
    showMembers(scene);
    showStudents(scene);
    showStores(live.store);
    this.#drawLease();
    this.#controls.show(scene, live.lost);
    this.#shelf.showElections(live);
    log.show(live.notes, ids, (at) => clock(live.epoch + at));
    const first = Math.min(0, timeline.reigns[0]?.start ?? 0);
    const length =
      Number(this.#span.value) || Math.min(FIT_MS[1], Math.max(FIT_MS[0], now - first));
    const from = Math.max(now - length, first);
    const name = (/** @type {number} */ at) => clock(Math.round(live.epoch + at)).slice(0, 8);
    drawTimeline(byId('timeline'), timeline, ids, {
      from,
      to: from + length,
      now,
      name,
      zero: -live.epoch,
    });
    const skews = scene.members.flatMap(({ skew_ms }) => skew_ms ?? []);
    const clocks =
      skews.length > 0
        ? `members' clocks are matched to within ${duration(Math.max(...skews))}`
        : "all times are from one host's clock";
    say(byId('history-note'), clocks);
    return replay.scene ?? scene;
  }

  /** A short lease is renewed several times between reports, so it counts down only when they stop. */
  #drawLease() {
    const { picture, replay } = this.#page;
    const { scene, now } = this.#live;
    let shown;
    for (const { id, lease_until, heard } of leadersOf(scene)) {
      if (lease_until === null || heard === null) continue;
      const held = scene.lease_ms < 4 * REPORT_MS && now - heard < REPORT_MS;
      shown = Math.max(0, lease_until - (held ? heard : now));
      picture.showLease(id, replay.scene ? 1 : Math.min(1, shown / scene.lease_ms));
    }
    showLease(shown, scene.lease_ms);
  }
}

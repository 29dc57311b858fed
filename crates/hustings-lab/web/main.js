// Joins the parts, and draws the page whenever something has changed.

import { showBanners } from './banners.js';
import { Compare } from './compare.js';
import { Controls, command } from './controls.js';
import { byId, find, say, set } from './dom.js';
import { showHeadline, showLease, showMembers } from './headline.js';
import { bindKeys, bindPreferences } from './keys.js';
import { Live } from './live.js';
import { Log } from './log.js';
import { CROWD, Picture } from './picture.js';
import { Replay } from './replay.js';
import { Shelf } from './shelf.js';
import { drawTimeline } from './timeline.js';
import { ALGORITHMS, clock, duration, leadersOf } from './words.js';

/** @import {Recording, Scene} from './types.js' */

/** A member reports at least this often, with a little to spare. */
const REPORT_MS = 750;
/** "Fit" shows no less than the first, and no more than the second. */
const FIT_MS = [15_000, 180_000];

let view = 'live';
let frame = 0;

function redraw() {
  cancelAnimationFrame(frame);
  frame = requestAnimationFrame(draw);
}

const log = new Log();
const compare = new Compare();
const controls = new Controls(redraw);
const span = find('#span', HTMLSelectElement);
const picture = new Picture(byId('picture'), {
  pick: (id) => controls.pick(id),
  link: (a, b, cut) => command(`${cut ? 'cut' : 'mend'}/${a}/${b}`),
});
const replay = new Replay(() => {
  if (replay.scene) picture.show(replay.scene);
  if (replay.scene || document.body.dataset.replay === 'true') {
    picture.packets.step(replay.step?.flights ?? [], replay.transport.stepMs * 0.7);
  }
  redraw();
});
const shelf = new Shelf(replay);
let epoch = 0;
const live = new Live((flights) => {
  // A dashboard that was restarted numbers its elections afresh.
  if (view === 'live' && epoch !== live.epoch) shelf.clear();
  epoch = live.epoch;
  if (view === 'live' && !replay.scene) picture.packets.stream(flights);
  // A tab in the background draws no frames, and its title must still raise the alarm.
  showBanners(live, redraw);
  redraw();
});

function draw() {
  const scene = replay.scene ?? live.scene;
  const replaying = replay.scene !== undefined;
  set(document.body, {
    'data-mode': live.mode,
    'data-lost': live.lost,
    'data-replay': replaying,
    'data-crowd': scene.members.length > CROWD,
  });
  showBanners(live, redraw);
  if (view === 'compare' || (view === 'lessons' && !replaying)) return;
  picture.show(scene, !replaying && !live.lost && live.mode !== 'monitor', controls.chosen);
  const timing = scene.classroom ? ' · classroom timing' : '';
  const source = view === 'lessons' ? 'simulated · ' : replaying ? 'replay · ' : '';
  say(byId('cluster-note'), `${source}${ALGORITHMS[scene.algorithm] ?? ''}${timing}`);
  say(byId('election-title'), view === 'lessons' ? (replay.recording?.title ?? '') : 'Election');
  byId('to-live').hidden = !replaying || view !== 'live';
  if (view === 'live') drawLive();
  else if (replay.recording) drawLesson(replay.recording, scene);
}

function drawLive() {
  const { scene, timeline, now } = live;
  const ids = scene.members.map(({ id }) => id);
  showHeadline(scene, timeline.failovers.at(-1));
  showMembers(scene);
  drawLease();
  controls.show(scene, live.lost);
  shelf.showElections(live);
  log.show(live.notes, ids, (at) => clock(live.epoch + at));
  const first = Math.min(0, timeline.reigns[0]?.start ?? 0);
  const length = Number(span.value) || Math.min(FIT_MS[1], Math.max(FIT_MS[0], now - first));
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
}

/** A short lease is renewed several times between reports, so it counts down only when they stop. */
function drawLease() {
  const { scene, now } = live;
  let shown;
  for (const { id, lease_until, heard } of leadersOf(scene)) {
    if (lease_until === null || heard === null) continue;
    const held = scene.lease_ms < 4 * REPORT_MS && now - heard < REPORT_MS;
    shown = Math.max(0, lease_until - (held ? heard : now));
    picture.showLease(id, replay.scene ? 1 : Math.min(1, shown / scene.lease_ms));
  }
  showLease(shown, scene.lease_ms);
}

/**
 * @param {Recording} recording
 * @param {Scene} scene
 */
function drawLesson({ notes, timeline }, scene) {
  const ids = scene.members.map(({ id }) => id);
  const cursor = replay.step?.at ?? 0;
  showHeadline(
    scene,
    timeline?.failovers.findLast(({ end }) => end <= cursor),
  );
  showMembers(scene);
  showLease(undefined, scene.lease_ms);
  for (const id of ids) picture.showLease(id, 1);
  log.show(
    notes.filter(({ at }) => replay.step && at <= cursor),
    ids,
    (at) => `${(at / 1000).toFixed(3)} s`,
  );
  const to = (notes.at(-1)?.at ?? 1) * 1.08;
  if (timeline)
    drawTimeline(byId('timeline'), timeline, ids, {
      from: 0,
      to,
      now: to,
      cursor,
      name: duration,
      zero: 0,
    });
  say(byId('history-note'), 'simulated time');
}

function route() {
  const [name, lesson] = location.hash.slice(1).split('/');
  view = ['lessons', 'compare'].includes(name) ? name : 'live';
  set(document.body, { 'data-view': view });
  for (const link of document.querySelectorAll('nav a')) {
    set(link, { 'aria-current': link.getAttribute('data-view') === view && 'page' });
  }
  shelf.clear();
  picture.packets.clear();
  compare.transport.seek(null);
  if (view === 'lessons') shelf.showLesson(lesson);
  if (view === 'compare') compare.open();
}

function backToLive() {
  if (view !== 'live') return;
  if (replay.scene) replay.transport.seek(null);
  else controls.pick(undefined);
}

bindPreferences();
bindKeys({
  transport: () => (view === 'compare' ? compare : replay).transport,
  pick: (id) => controls.pick(id),
  escape: backToLive,
});
byId('to-live').onclick = backToLive;
// A fault must be seen in the picture, so using a control ends a replay.
byId('controls').addEventListener('click', () => replay.scene && backToLive());
span.onchange = redraw;
addEventListener('hashchange', route);
addEventListener('resize', redraw);
setInterval(() => view === 'live' && !document.hidden && drawLease(), 50);
route();

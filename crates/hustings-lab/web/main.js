// Opens the view that the link names, and draws the page whenever something has changed.

import { CROWD } from './circle.js';
import { Compare } from './compare.js';
import { command } from './controls.js';
import { byId, say, set, toast } from './dom.js';
import { showDrops } from './drops.js';
import { Exercises } from './exercises.js';
import { bindKeys, bindPreferences } from './keys.js';
import { bindTips } from './legend.js';
import { Lessons } from './lessons.js';
import { given, items, quote, readLink, wholeNumber, writeLink } from './link.js';
import { LiveView } from './live-view.js';
import { Log } from './log.js';
import { OwnRun } from './own-run.js';
import { Picture } from './picture.js';
import { Replay } from './replay.js';
import { ScriptEditor } from './script.js';
import { isStatic } from './source.js';
import { drawTimeline } from './timeline.js';
import { ALGORITHMS, duration } from './words.js';

/** @import {Link} from './link.js' */
/** @import {View} from './types.js' */

/** Browsers limit how often the address may be rewritten. */
const ADDRESS_MS = 350;
const HOME = isStatic ? 'lessons' : 'live';

/** @type {Link} */
let link = { view: HOME, values: {} };
/** Whether the link has been opened without fault, so that the address may follow the step. */
let opened = false;
let opening = new AbortController();
let frame = 0;
let addressTimer = 0;

const log = new Log();
const picture = new Picture(byId('picture'), {
  pick: (id) => views[link.view].pick?.(id),
  link: (a, b, cut) => command(`${cut ? 'cut' : 'mend'}/${a}/${b}`),
});
const replay = new Replay(() => {
  const { scene, step, steps, recording, transport } = replay;
  if (scene) picture.show(scene, { pick: link.view === 'run' });
  if (scene || document.body.dataset.replay === 'true') {
    // Where an exercise stops, all that is on its way stays in the picture.
    const waits = recording?.pause !== undefined && transport.done === steps.length;
    const last = steps.findLast(({ flights }) => flights.length > 0)?.at;
    const sent = waits ? steps.filter(({ at }) => at === last) : step ? [step] : [];
    picture.packets.step(
      sent.flatMap(({ flights }) => flights),
      transport.stepMs * 0.7,
    );
  }
  moved();
});
const compare = new Compare(moved);
const live = isStatic ? undefined : new LiveView({ picture, replay, log, redraw });
/** @type {Record<string, View>} */
const views = {
  ...(live && { live }),
  lessons: new Lessons(),
  exercises: new Exercises(replay),
  compare,
  ...(live && { run: new OwnRun(replay), script: new ScriptEditor() }),
};

const transport = () => (link.view === 'compare' ? compare : replay).transport;

/** The link to what is on show now. */
function here() {
  const step = link.view === 'live' ? undefined : transport().done?.toString();
  const show = link.view === 'compare' ? '' : replay.layers.on.join();
  const { step: _step, show: _show, ...values } = link.values;
  return { ...link, values: { ...values, ...given({ show, step }) } };
}

function moved() {
  redraw();
  clearTimeout(addressTimer);
  const { hash } = location;
  const follow = () =>
    opened && location.hash === hash && history.replaceState(null, '', writeLink(here()));
  addressTimer = setTimeout(follow, ADDRESS_MS);
}

function redraw() {
  cancelAnimationFrame(frame);
  frame = requestAnimationFrame(draw);
}

function draw() {
  const isLive = link.view === 'live';
  set(document.body, { 'data-replay': replay.scene !== undefined });
  const scene = isLive ? live?.draw() : drawRecording();
  if (!scene) return;
  const { algorithm, members, quorum, classroom } = scene;
  set(byId('stage'), { 'data-algorithm': algorithm, 'data-crowd': members.length > CROWD });
  const engine = replay.recording?.lockstep ? '' : quorum ? 'safe protocol' : 'textbook';
  const facts = [
    isLive && replay.scene && 'replay',
    engine,
    isLive && quorum && classroom && 'slow',
  ];
  say(byId('cluster-title'), ALGORITHMS[algorithm] ?? 'Cluster');
  say(byId('cluster-note'), facts.filter(Boolean).join(' · '));
  say(
    byId('election-title'),
    isLive
      ? 'Election'
      : link.view === 'script'
        ? replay.recording?.title || 'Messages'
        : 'Messages',
  );
  byId('to-live').hidden = !isLive || !replay.scene;
}

function drawRecording() {
  const { recording, scene, step } = replay;
  set(document.body, { 'data-history': Boolean(recording?.timeline) });
  if (!recording || !scene) return undefined;
  const { notes, timeline, flights } = recording;
  const ids = scene.members.map(({ id }) => id);
  const cursor = step?.at ?? 0;
  replay.layers.offer(flights.map(({ kind }) => kind));
  showDrops(here(), step);
  for (const id of ids) picture.showLease(id, 1);
  if (timeline) {
    const told = notes.filter(({ at, kind }) => step && at <= cursor && kind !== 'remark');
    log.show(told, ids, (at) => `${(at / 1000).toFixed(3)} s`);
    const to = (notes.at(-1)?.at || 1) * 1.08;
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
  return scene;
}

/** @param {string} view */
function enter(view) {
  if (view !== document.body.dataset.view) {
    replay.load(undefined, null);
    picture.packets.clear();
    compare.transport.seek(null);
    live?.follow(view === 'live');
  }
  set(document.body, { 'data-view': view });
  for (const tab of document.querySelectorAll('nav a')) {
    const isOpen = tab.getAttribute('data-view') === view;
    set(tab, { 'aria-current': isOpen && 'page' });
    if (isOpen && view !== 'live') document.title = `${tab.textContent} · hustings`;
  }
}

/** @param {AbortSignal} signal */
async function open(signal) {
  const asked = readLink(location.hash);
  asked.view ||= HOME;
  if (!Object.hasOwn(views, asked.view)) {
    const needsServer = document.querySelector(`nav [data-view="${CSS.escape(asked.view)}"]`);
    throw new Error(
      needsServer
        ? 'This link needs the simulator or a cluster. Open it on the page of `hustings demo`.'
        : `The link names the view ${quote(asked.view)}; the views are ${Object.keys(views).join(', ')}.`,
    );
  }
  link = asked;
  enter(link.view);
  const view = views[link.view];
  const unknown = Object.keys(link.values).find((key) => !view.keys.includes(key));
  if (unknown !== undefined) {
    throw new Error(
      `The link has ${quote(unknown)}, but this view takes only ${view.keys.join(', ')}.`,
    );
  }
  const step =
    link.values.step === undefined ? undefined : wholeNumber(link.values.step, 'the step');
  // Steps are numbered by what is drawn, so a link to a step sets the layers even if it names none.
  if (step !== undefined || 'show' in link.values) replay.layers.on = items(link.values.show);
  const shown = await view.open(link, signal);
  signal.throwIfAborted();
  if (shown) replay.load(shown.recording, shown.done);
  if (step !== undefined) transport().seek(step);
  const last = transport().done ?? 0;
  // An exercise hides its later steps until it is answered.
  if (step !== undefined && step > last && link.view !== 'exercises') {
    complain(`The link names step ${step}, but this run has ${last}. This is its end.`);
  }
}

/** @param {string} text */
function complain(text) {
  say(byId('problem'), text);
  byId('problem').hidden = !text;
}

async function route() {
  opening.abort();
  opening = new AbortController();
  const { signal } = opening;
  opened = false;
  complain('');
  try {
    await open(signal);
    opened = true;
  } catch (error) {
    if (signal.aborted) return;
    enter(link.view);
    if (link.view !== 'live') replay.load(undefined, null);
    compare.clear();
    complain(error instanceof Error ? error.message : String(error));
  }
  moved();
}

async function share() {
  if (opened) history.replaceState(null, '', writeLink(here()));
  try {
    await navigator.clipboard.writeText(location.href);
    toast('The link to this step is copied.');
  } catch {
    toast("The link to this step is in the browser's address bar; copy it from there.");
  }
}

set(document.body, { 'data-static': isStatic });
bindPreferences();
bindTips();
bindKeys({
  transport,
  pick: (id) => link.view === 'live' && live?.pick(id),
  escape: () => link.view === 'live' && live?.escape(),
});
byId('share').onclick = share;
addEventListener('hashchange', route);
addEventListener('resize', redraw);
route();

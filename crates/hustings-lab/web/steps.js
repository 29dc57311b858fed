// A recording as a list of steps, and the cluster after any of them.

import { label } from './kinds.js';
import { isDown, isRing, listed } from './words.js';

/** @import {Flight, Note, Recording, Scene} from './types.js' */

/**
 * @typedef {object} Step One line that one or more members say, or one burst of messages.
 * @property {number} at
 * @property {string} text
 * @property {Note[]} notes
 * @property {Note[]} changes Those lines, and the unshown ones before them.
 * @property {Flight[]} flights
 * @property {number} order Where it comes among the steps of its instant.
 */

/** Lines that only repeat the message beside them, or that every member says in turn. */
const ECHOES = [
  'sent_election',
  'received_election',
  'sent_ok',
  'announcing',
  'passed_on',
  'member_up',
  'member_down',
  'eligibility',
  'tuned',
];
/** Lines that belong with the lease's messages. */
const OF_THE_LEASE = ['standing', 'elected'];
/** Messages from one member, and like lines from many, that are this close make one step. */
const BURST_MS = 5;

/**
 * @param {number} at
 * @param {number} order
 * @returns {Step}
 */
const newStep = (at, order) => ({ at, order, text: '', notes: [], changes: [], flights: [] });

/**
 * @param {Recording} recording
 * @param {(kind: string) => boolean} shows Whether a kind of message is drawn.
 * @returns {Step[]}
 */
export function stepsOf(recording, shows) {
  const hidden = [...ECHOES, ...(shows('acquire') ? [] : OF_THE_LEASE)];
  const lines = recording.notes.map((note, order) => ({
    ...newStep(note.at, order),
    notes: [note],
  }));
  const sorted = [...lines, ...bursts(recording, shows)].sort(
    (a, b) => a.at - b.at || a.order - b.order,
  );
  const together = recording.lockstep ? 0 : BURST_MS;
  /** @type {Step[]} */
  const steps = [];
  /** @type {Note[]} */
  const changes = [];
  for (const step of sorted) {
    const [last, [note]] = [steps.at(-1), step.notes];
    changes.push(...step.notes);
    if (note && (hidden.includes(note.kind) || note.level === 'debug')) continue;
    const repeats = note?.member != null && last?.notes[0]?.text === note.text;
    if (last && repeats && step.at - last.at <= together) last.notes.push(note);
    else steps.push(step);
    steps.at(-1)?.changes.push(...changes.splice(0));
  }
  for (const step of steps)
    step.text = step.notes.length > 0 ? tell(step.notes) : send(step.flights);
  return steps;
}

/**
 * @param {Recording} recording
 * @param {(kind: string) => boolean} shows
 */
function bursts({ notes, flights, lockstep, opening }, shows) {
  // The books count a ring's delivered hops. A run in lockstep has its own choice of convention.
  const skipsFailed = !lockstep && isRing(opening.algorithm);
  const drawn = flights
    .filter(({ kind }) => shows(kind))
    .map((it) => (skipsFailed && it.arrived === null ? { ...it, counted: false } : it));
  // At one instant a member answers, then tells what it does, then sends what follows from that.
  /** @type {Map<string, [number, number]>} The first and the last line of a member's instant. */
  const said = new Map();
  notes.forEach(({ at, member, kind }, index) => {
    const [first] = said.get(`${at} ${member}`) ?? [index];
    if (kind !== 'lab') said.set(`${at} ${member}`, [first, index]);
  });
  /** @type {Step[]} */
  const steps = [];
  /** @type {Map<number, Step>} */
  const latest = new Map();
  for (const flight of drawn) {
    const burst = latest.get(flight.from);
    const joins =
      burst &&
      flight.at - burst.at <= (lockstep ? 0 : BURST_MS) &&
      burst.flights.every((other) => label(other) === label(flight) && other.to !== flight.to);
    if (joins) {
      burst.flights.push(flight);
    } else {
      const [first, last] = said.get(`${flight.at} ${flight.from}`) ?? [Infinity, Infinity];
      const order = Math.min(flight.kind === 'ok' ? first - 0.5 : last + 0.5, notes.length);
      const step = { ...newStep(flight.at, order), flights: [flight] };
      latest.set(flight.from, step);
      steps.push(step);
    }
  }
  return steps;
}

/** @param {Note[]} notes */
function tell(notes) {
  const [{ member, kind, text }] = notes;
  if (member === null || ['lab', 'lost'].includes(kind)) return text;
  const members = [...new Set(notes.flatMap((note) => note.member ?? []))];
  return `${members.length > 1 ? 'Members' : 'Member'} ${listed(members)}: ${text}`;
}

/** @param {Flight[]} flights */
function send(flights) {
  const lost = flights.filter((flight) => flight.arrived === null).map((flight) => flight.to);
  const [{ from, kind, detail }] = flights;
  const what = label({
    ...flights[0],
    kind,
    detail: detail && `(${detail.replaceAll(',', ', ')})`,
  });
  const sent = `Member ${from} sends ${what} to ${listed(flights.map((flight) => flight.to))}`;
  return lost.length > 0 ? `${sent}; it never reaches ${listed(lost)}` : sent;
}

/** @param {Step|undefined} step */
export const isNarration = (step) => step?.notes[0]?.kind === 'remark';

/**
 * The cluster once these steps have happened.
 * @param {Scene} opening
 * @param {Step[]} steps
 * @returns {Scene}
 */
export function sceneAfter(opening, steps) {
  const scene = structuredClone(opening);
  for (const note of steps.flatMap(({ changes }) => changes)) {
    scene.cuts = note.cuts ?? scene.cuts;
    const member = scene.members.find(({ id }) => id === note.member);
    if (!member) continue;
    member.term = note.term ?? member.term;
    member.why = null;
    if (note.becomes) {
      member.look = note.becomes;
      member.follows = note.follows ?? null;
    }
  }
  const cuts = new Set(scene.cuts.map(String));
  const voters = scene.members.filter((member) => member.votes && !isDown(member.look));
  for (const member of scene.members) {
    const hears = voters.filter(
      ({ id }) => !cuts.has(`${id},${member.id}`) && !cuts.has(`${member.id},${id}`),
    );
    member.reaches = isDown(member.look) ? 0 : hears.length;
  }
  return scene;
}

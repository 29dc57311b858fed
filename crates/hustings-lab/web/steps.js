// A recording as a list of steps, and the cluster after any of them.

import { isDown, label, listed } from './words.js';

/** @import {Flight, Note, Recording, Scene} from './types.js' */
/** @typedef {{at: number, text: string, note?: Note, flights: Flight[]}} Step */

/** Lines that only repeat the message beside them, or that every member says in turn. */
const ECHOES = ['sent_election', 'passed_on', 'member_up', 'member_down', 'eligibility', 'tuned'];

/**
 * Each note is a step, and so is each burst of one kind of message from one member.
 * @param {Recording} recording
 * @returns {Step[]}
 */
export function stepsOf(recording) {
  /** @type {Step[]} */
  const sends = [];
  /** @type {Map<number, Step>} */
  const latest = new Map();
  for (const flight of recording.flights) {
    const burst = latest.get(flight.from);
    const joins =
      burst &&
      flight.at - burst.at < 5 &&
      burst.flights.every((other) => label(other) === label(flight) && other.to !== flight.to);
    if (joins) {
      burst.flights.push(flight);
    } else {
      const step = { at: flight.at, text: '', flights: [flight] };
      latest.set(flight.from, step);
      sends.push(step);
    }
  }
  for (const step of sends) step.text = describe(step.flights);
  const notes = recording.notes
    .filter((note) => !ECHOES.includes(note.kind) && note.level !== 'debug')
    .map((note) => {
      const text =
        note.member === null || ['lab', 'lost'].includes(note.kind)
          ? note.text
          : `Member ${note.member}: ${note.text}`;
      return { at: note.at, text, note, flights: [] };
    });
  return [...notes, ...sends].sort((a, b) => a.at - b.at);
}

/** @param {Flight[]} flights */
function describe(flights) {
  const lost = flights.filter((flight) => flight.arrived === null).map((flight) => flight.to);
  const sent = `Member ${flights[0].from} sends ${label(flights[0])} to ${listed(flights.map((flight) => flight.to))}`;
  return lost.length > 0 ? `${sent}; it never reaches ${listed(lost)}` : sent;
}

/**
 * The cluster once these steps have happened.
 * @param {Scene} opening
 * @param {Step[]} steps
 * @returns {Scene}
 */
export function sceneAfter(opening, steps) {
  const scene = structuredClone(opening);
  for (const { note } of steps) {
    if (!note) continue;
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

const ORDER = [
  'will',
  'release',
  'election',
  'ok',
  'coordinator',
  'ack',
  'acquire',
  'grant',
  'refuse',
];

/**
 * How many messages there are of each kind, in the order in which an election uses them.
 * @param {Flight[]} flights
 * @returns {[string, number][]}
 */
export function countsOf(flights) {
  /** @type {Map<string, number>} */
  const counts = new Map(ORDER.map((kind) => [kind, 0]));
  for (const { kind } of flights) counts.set(kind, (counts.get(kind) ?? 0) + 1);
  return [...counts].filter(([, count]) => count > 0);
}

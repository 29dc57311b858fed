// The kinds of message: their names, their layers, and what each is for.

/** @import {Flight, Scene} from './types.js' */
/** @typedef {'lease'|'acks'|'heartbeats'} Layer Messages that are drawn only on request. */

/** @type {Record<Layer, string>} */
export const LAYERS = { lease: 'Lease messages', acks: 'Acks', heartbeats: 'Heartbeats' };

/**
 * In the order in which an election uses them. `text` is one sentence, or one for each algorithm.
 * @type {Record<string, {layer?: Layer, text: string|Record<string, string>}>}
 */
const KINDS = {
  will: {
    layer: 'lease',
    text: "The leader's process has died. Its warden has stopped the job, so nobody need wait for the lease to run out.",
  },
  release: {
    layer: 'lease',
    text: 'The leader has stopped its job and gives the lease up, so that the next can start at once.',
  },
  election: {
    text: {
      bully: 'Asks each member that outranks the sender: are you alive? If none answers, it wins.',
      ring: 'Goes once round the ring. Each member adds its id, and skips a dead successor. The starter picks the winner from the list.',
      'chang-roberts':
        'Carries one id. A member passes a better id on, and replaces a worse one with its own, or drops it if it has taken part. The one whose id comes home wins.',
    },
  },
  ok: { text: 'Answers ELECTION: I am alive and outrank you, so stand down. I take it from here.' },
  coordinator: {
    text: {
      bully: 'The winner tells the others that it is the coordinator now.',
      ring: 'Carries the winner once more round the ring, so that every member learns it.',
      'chang-roberts': 'The winner sends its id once round the ring, to say that it has won.',
    },
  },
  ack: {
    layer: 'acks',
    text: 'Confirms one hop round the ring. With no ACK in time, the sender skips that successor. The books do not count it.',
  },
  acquire: {
    layer: 'lease',
    text: 'The winner asks each voter for a lease in a new term. It may act only once a majority agrees.',
  },
  grant: {
    layer: 'lease',
    text: 'A voter agrees, and promises to grant nobody else a lease until this one has run out.',
  },
  refuse: {
    layer: 'lease',
    text: 'A voter says no: it has promised the lease to another member, or has seen a later term.',
  },
  farewell: { layer: 'lease', text: 'The sender is shutting down, and runs no job.' },
  inquire: {
    layer: 'lease',
    text: 'A member with an empty disk asks the others what it may have promised before.',
  },
  inform: { layer: 'lease', text: 'Answers INQUIRE with the highest term that the sender knows.' },
  petition: { layer: 'lease', text: "Passes an operator's request on to the leader." },
  request: {
    text: 'A member asks the lock server for the lock, or tells a new server that it holds it.',
  },
  granted: { text: 'The lock server gives the lock to one member. The others wait in its queue.' },
  unlock: { text: 'The holder gives the lock back, so that the next in the queue may have it.' },
  write: { text: 'Carries a value to the primary, or from the primary to a backup or a store.' },
  stored: { text: 'Confirms that the value has been stored.' },
  refused: {
    text: 'The store turns a write down, since it has seen a later term than the sender has.',
  },
  poll: { text: 'The master asks a member for the time on its clock.' },
  time: { text: 'A member tells the master what its clock says.' },
  adjust: { text: 'The master tells a member how far to move its clock, to meet the average.' },
  heartbeat: {
    layer: 'heartbeats',
    text: 'The coordinator says that it is still alive. A member that hears none for a while starts an election. The books do not count it.',
  },
  renew: {
    layer: 'heartbeats',
    text: 'The leader says that it is still alive, and asks the voters to renew its lease. Without a majority of answers it stops.',
  },
};

/** @param {string} kind */
export const nameOf = (kind) => (kind === 'renew' ? 'HEARTBEAT' : kind.toUpperCase());

/** @param {string} kind */
export const layerOf = (kind) => KINDS[kind]?.layer;

/** @param {string} kind */
export const isHeartbeat = (kind) => layerOf(kind) === 'heartbeats';

/**
 * @param {string} kind
 * @param {string} algorithm
 */
export function explain(kind, algorithm) {
  const text = KINDS[kind]?.text ?? 'A message of the service that the leader runs.';
  return typeof text === 'string' ? text : (text[algorithm] ?? text.bully);
}

/**
 * A message's name, with what it carries.
 * @param {Flight} flight
 */
export const label = (flight) => `${nameOf(flight.kind)} ${flight.detail ?? ''}`.trim();

/** @param {Flight} flight */
export const isCounted = (flight) =>
  flight.counted ?? !(flight.kind === 'ack' || isHeartbeat(flight.kind));

/**
 * The kinds that nomination uses in a scene, and its heartbeat.
 * @param {Scene} scene
 */
export const kindsIn = ({ algorithm, quorum }) => [
  'election',
  ...(algorithm === 'bully' ? ['ok'] : []),
  'coordinator',
  quorum ? 'renew' : 'heartbeat',
];

/**
 * How many messages there are of each kind, in the order in which an election uses them.
 * @param {Flight[]} flights
 * @returns {[string, number][]}
 */
export function countsOf(flights) {
  const counts = new Map(Object.keys(KINDS).map((kind) => [kind, 0]));
  for (const { kind } of flights) counts.set(kind, (counts.get(kind) ?? 0) + 1);
  return [...counts].filter(([, count]) => count > 0);
}

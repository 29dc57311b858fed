// What the server sends. Times are milliseconds on the dashboard's clock, or the simulator's.

/** @typedef {'starting'|'follower'|'candidate'|'leader'|'crashed'|'killed'|'frozen'|'lost'} Look */
/** @typedef {[number, number]} Cut Messages from the first member to the second are dropped. */

/**
 * @typedef {object} Member
 * @property {number} id
 * @property {Look} look
 * @property {number|null} follows
 * @property {number} term
 * @property {boolean} votes
 * @property {string|null} why Why it cannot lead.
 * @property {string|null} remedy
 * @property {number|null} lease_until
 * @property {number|null} heard When it last reported.
 * @property {number} reaches How many voters it exchanges messages with, itself included.
 * @property {number|null} skew_ms How far its times may be off; null on the dashboard's own clock.
 * @property {string|null} [program] The command of a student's that runs in its place.
 * @property {string[]} [mistakes] What that program has done wrong.
 */

/**
 * @typedef {object} Scene
 * @property {Member[]} members In ring order.
 * @property {Cut[]} cuts
 * @property {string} algorithm
 * @property {boolean} quorum False under the textbook engine.
 * @property {boolean} classroom
 * @property {number} lease_ms
 */

/**
 * @typedef {object} Note A line of the story.
 * @property {number} at
 * @property {number|null} member
 * @property {number|null} term
 * @property {string} kind
 * @property {'debug'|'info'|'warn'|'error'} level
 * @property {string} text
 * @property {Look} [becomes]
 * @property {number} [follows]
 * @property {Cut[]} [cuts]
 */

/**
 * @typedef {object} Flight A message.
 * @property {number} at
 * @property {number|null} arrived
 * @property {number} from
 * @property {number} to
 * @property {string} kind
 * @property {string} [detail] What it carries, such as the ids `3,4,1`.
 * @property {number|null} [place] In a simulated run, the number by which it can be dropped.
 * @property {boolean} [counted] In a simulated run, whether it belongs in the total.
 */

/** @typedef {{member: number, term: number, start: number, end: number|null, sure_until: number|null}} Reign */
/** @typedef {{from: number, to: number, start: number, end: number, basis: string, error_ms: number}} Failover */
/** @typedef {{member: number|null, start: number, end: number|null, kind: string, text: string}} Mark */
/** @typedef {{members: [number, number], start: number, end: number|null, certain: boolean, text: string}} Overlap */
/** @typedef {{reigns: Reign[], failovers: Failover[], marks: Mark[], overlaps: Overlap[]}} Timeline */

/**
 * @typedef {object} Recording An election or a lesson.
 * @property {string} title
 * @property {string} summary
 * @property {Scene} opening
 * @property {Note[]} notes
 * @property {Flight[]} flights
 * @property {Timeline|null} timeline
 * @property {string|null} caveat
 * @property {boolean} [lockstep] Whether its times are whole message delays.
 * @property {string} [script] A lesson's source.
 * @property {number} [pause] An exercise shows what happens up to this time.
 */

/** @typedef {{name: string, title: string, topic: string, question?: string}} Entry A lesson or an exercise. */

/**
 * @typedef {object} View One tab of the page.
 * @property {string[]} keys The values that its links may have.
 * @property {(link: import('./link.js').Link, signal: AbortSignal) => Promise<{recording: Recording, done: number}|undefined>} open
 *   Sets the view up, fills in what the link leaves out, and gives what is to be replayed.
 * @property {(id: number) => void} [pick] A member was clicked.
 */

/**
 * @typedef {object} Write A seat that a leader's job has sold.
 * @property {number} member
 * @property {number} term
 * @property {number} seat
 * @property {'taken'|'conflict'} plain What the store that takes anything made of it.
 * @property {'taken'|'conflict'|'refused'} fenced What the store that checks the term did.
 * @property {number|null} rival Who had sold it before.
 */

/** @typedef {{conflicts: number, refused: number, writes: Write[]}} Store */

/** @typedef {{id: number, start: number, title: string, size: number, open: boolean}} Election */

/**
 * @typedef {object} Update
 * @property {number} now
 * @property {number} epoch The wall clock at time 0.
 * @property {boolean} fresh Whether it replaces all that came before.
 * @property {'demo'|'lab'|'monitor'} mode
 * @property {Scene} scene
 * @property {Timeline} [timeline]
 * @property {Election[]} [elections]
 * @property {Store} [store]
 * @property {Note[]} notes
 * @property {Flight[]} flights
 */

export {};

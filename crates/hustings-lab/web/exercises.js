// The view that stops an election and asks for the rest. Every answer is read off the real run.

import { Chooser } from './chooser.js';
import { byId, find, offer, say, set } from './dom.js';
import { countsOf, isCounted, kindsIn, label, nameOf } from './kinds.js';
import { items, wholeNumber } from './link.js';
import { ELECTION_KEYS, requestOf } from './own-run.js';
import { load } from './source.js';
import { isDown, isRing } from './words.js';

/** @import {Link} from './link.js' */
/** @import {Replay} from './replay.js' */
/** @import {Flight, Recording, View} from './types.js' */

/** @param {Flight} flight */
const tell = (flight) => `${flight.from} sends ${label(flight)} to ${flight.to}`;

/** @implements {View} */
export class Exercises {
  keys = [...ELECTION_KEYS, 'pause', 'step', 'show'];
  #chooser = new Chooser(byId('exercise-bar'), 'exercises', 'exercise');
  #next = find('#next-form', HTMLFormElement);
  #total = find('#total-form', HTMLFormElement);
  #replay;

  /** @param {Replay} replay */
  constructor(replay) {
    this.#replay = replay;
  }

  /**
   * @param {Link} link
   * @param {AbortSignal} signal
   */
  async open(link, signal) {
    const { pause: given, ids } = link.values;
    const isOwn = link.name === undefined && ids !== undefined;
    link.name = (await this.#chooser.choose(isOwn ? null : link.name, signal))?.name;
    /** @type {Recording} */
    const run = isOwn
      ? await load('run', signal, requestOf(link.values))
      : await load(`exercises/${link.name}`, signal);
    const pause = given === undefined ? (run.pause ?? 0) : wholeNumber(given, 'the pause');
    const later = run.flights.filter(({ at, kind }) => at > pause && kind !== 'ack');
    if (later.length === 0)
      throw new Error(
        `Nothing is sent after t = ${pause}, so there is nothing to ask. Pause earlier.`,
      );
    this.#ask(run, pause, later);
    const isShown = (/** @type {{at: number}} */ { at }) => at <= pause;
    const [notes, flights] = [run.notes.filter(isShown), run.flights.filter(isShown)];
    return { recording: { ...run, notes, flights, pause }, done: Infinity };
  }

  /**
   * @param {Recording} run
   * @param {number} pause
   * @param {Flight[]} later
   */
  #ask(run, pause, later) {
    const { opening } = run;
    const field = (/** @type {string} */ name) =>
      find(`#next-form [name=${name}]`, HTMLSelectElement);
    const ids = opening.members.map(({ id }) => id).sort((a, b) => a - b);
    /** @type {[string|number, string]} */
    const blank = ['', '?'];
    for (const name of ['from', 'to'])
      offer(field(name), [blank, ...ids.map((id) => option(id, String(id)))]);
    offer(field('kind'), [
      blank,
      ...kindsIn(opening)
        .slice(0, -1)
        .map((it) => option(it, nameOf(it))),
    ]);
    byId('carrying').hidden = !isRing(opening.algorithm);
    say(byId('next-question'), `What is sent next, after t = ${pause}?`);

    const next = later.filter(({ at }) => at === later[0].at);
    const counted = run.flights.filter(isCounted);
    const parts = countsOf(counted).map(([kind, count]) => `${count} ${nameOf(kind)}`);
    const answers = new Map([
      [
        this.#next,
        `At t = ${next[0].at}, ${next.slice(0, 6).map(tell).join('; ')}${next.length > 6 ? '; …' : '.'}`,
      ],
      [this.#total, `${counted.length} in all: ${parts.join(', ')}.`],
    ]);
    const reveal = () =>
      this.#replay.load(
        { ...run, pause: undefined },
        (steps) => steps.filter(({ at }) => at <= pause).length,
      );
    /** @type {[HTMLFormElement, (data: FormData) => string|undefined][]} */
    const judges = [
      [this.#next, (data) => faultOfNext(data, run, next, later)],
      [this.#total, (data) => faultOfTotal(Number(data.get('total')), counted.length)],
    ];
    for (const [form, judge] of judges) {
      form.reset();
      mark(form, '', '');
      form.onsubmit = (event) => {
        event.preventDefault();
        const fault = judge(new FormData(form));
        mark(form, fault ? 'wrong' : 'right', fault ?? `Right. ${answers.get(form)}`);
        if ([...answers.keys()].every(({ dataset }) => dataset.verdict === 'right')) reveal();
      };
    }
    byId('reveal').onclick = () => {
      for (const [form, answer] of answers) mark(form, 'shown', answer);
      reveal();
    };
  }
}

/**
 * @param {string|number} value
 * @param {string} text
 * @returns {[string|number, string]}
 */
const option = (value, text) => [value, text];

/**
 * @param {HTMLFormElement} form
 * @param {''|'right'|'wrong'|'shown'} verdict
 * @param {string} text
 */
function mark(form, verdict, text) {
  set(form, { 'data-verdict': verdict });
  say(find(`#${form.id} output`, HTMLElement), text);
}

/**
 * What is wrong with a guess at the next message, without giving the answer away.
 * @param {FormData} guess
 * @param {Recording} run
 * @param {Flight[]} next All that are sent at the next instant; any of them will do.
 * @param {Flight[]} later
 */
function faultOfNext(guess, { opening }, next, later) {
  const [from, to, kind] = [Number(guess.get('from')), Number(guess.get('to')), guess.get('kind')];
  const carried = isRing(opening.algorithm) ? items(String(guess.get('ids'))).join() : undefined;
  const goes = (/** @type {Flight} */ it) => it.from === from && it.to === to && it.kind === kind;
  if (next.some((it) => goes(it) && (carried === undefined || carried === it.detail)))
    return undefined;
  if (next.some(goes)) return 'Almost: that message is next, but it carries other ids.';
  if (later.some(goes)) return 'Not yet: that is sent, but something else comes first.';
  if (opening.members.some(({ id, look }) => id === from && isDown(look)))
    return `No: ${from} is dead, and sends nothing.`;
  if (next.some((it) => it.from === from)) return `No: ${from} does send next, but not that.`;
  return `No: ${from} is not the next to send.`;
}

/**
 * @param {number} guess
 * @param {number} total
 */
const faultOfTotal = (guess, total) =>
  guess === total ? undefined : `No: there are ${guess < total ? 'more' : 'fewer'}.`;

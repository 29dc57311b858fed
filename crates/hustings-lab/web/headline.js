// The figures at the top, the table of members, and the students' nodes.

import { byId, fill, find, html, say, set } from './dom.js';
import { took } from './timeline.js';
import { duration, isDown, LOOKS, leadersOf, listed } from './words.js';

/** @import {Failover, Scene} from './types.js' */

/**
 * @param {string} name
 * @param {string} figure
 * @param {string} detail
 * @param {''|'good'|'doubt'|'bad'} tone
 */
export function stat(name, figure, detail, tone = '') {
  set(byId(`stat-${name}`), { 'data-tone': tone, title: detail });
  say(find(`#stat-${name} b`, HTMLElement), figure);
  say(find(`#stat-${name} small`, HTMLElement), detail);
}

/**
 * @param {Scene} scene
 * @param {Failover|undefined} failover
 */
export function showHeadline(scene, failover) {
  const leaders = leadersOf(scene);
  const { members } = scene;
  const voters = members.filter((member) => member.votes).length;
  const needed = Math.floor(voters / 2) + 1;
  const reached = Math.max(
    0,
    ...(leaders.length > 0 ? leaders : members).map((member) => member.reaches),
  );
  const unseen = members.filter(({ look }) => look === 'lost');
  const hearsay = unseen.find(({ id }) => members.some((member) => member.follows === id));
  if (leaders.length > 1) {
    stat('leader', listed(leaders.map(({ id }) => id)), 'split brain', 'bad');
  } else if (leaders.length === 1) {
    const followers = members.filter(
      ({ id, follows }) => follows === leaders[0].id && id !== follows,
    );
    stat(
      'leader',
      `Member ${leaders[0].id}`,
      `followed by ${followers.length} of ${members.length - 1}`,
      'good',
    );
  } else if (hearsay) {
    stat('leader', `Member ${hearsay.id}?`, 'so others say; it is out of sight', 'doubt');
  } else if (unseen.length === members.length) {
    stat('leader', 'Unknown', 'no member is in sight', 'doubt');
  } else if (members.some(({ look }) => look === 'candidate')) {
    stat('leader', 'Electing…', 'an election is under way', 'doubt');
  } else if (members.every(({ look }) => look === 'starting' || look === 'lost')) {
    stat(
      'leader',
      'Starting…',
      scene.quorum ? 'a new member waits one lease' : 'each waits by its id',
      'doubt',
    );
  } else {
    const stuck = scene.quorum && reached < needed;
    stat(
      'leader',
      'Nobody',
      stuck
        ? 'no member reaches a majority'
        : `waiting for ${scene.quorum ? 'the lease to end' : 'a timeout'}`,
      stuck ? 'bad' : 'doubt',
    );
  }
  const terms =
    leaders.length > 0
      ? leaders.map(({ term }) => term)
      : [Math.max(0, ...members.map(({ term }) => term))];
  stat(
    'term',
    [...new Set(terms)].join(', '),
    scene.quorum ? 'the fencing token' : 'counts elections',
  );
  if (unseen.length === members.length) stat('quorum', '–', 'unknown');
  else if (scene.quorum)
    stat(
      'quorum',
      `${reached} of ${voters}`,
      `in reach; ${needed} needed`,
      reached < needed ? 'bad' : '',
    );
  else stat('quorum', 'None', 'one alone may win');
  if (failover)
    stat('failover', took(failover), `${failover.from} → ${failover.to}, from ${failover.basis}`);
  else stat('failover', '–', 'none yet');
}

/**
 * @param {number|undefined} left
 * @param {number} lease
 */
export function showLease(left, lease) {
  const figure = left === undefined ? '–' : `${(left / 1000).toFixed(lease > 2000 ? 1 : 2)} s`;
  stat(
    'lease',
    figure,
    lease > 0 ? `of a lease of ${duration(lease)}` : '',
    left !== undefined && left < lease / 4 ? 'doubt' : '',
  );
}

/** @param {Scene} scene */
export function showMembers(scene) {
  const rows = scene.members.map(({ id, look, follows, term, votes, why, remedy, program }) => ({
    isStudents: Boolean(program),
    id,
    look,
    follows,
    term,
    votes,
    why,
    remedy,
  }));
  fill(
    byId('members'),
    rows.sort((a, b) => b.id - a.id),
    ({ id, look, follows, term, votes, why, remedy, isStudents }) => {
      const verdict = why ?? (isDown(look) ? 'no' : votes ? 'yes' : 'yes, but it does not vote');
      return html(
        'tr',
        {},
        html(
          'td',
          {},
          html('b', {}, String(id)),
          isStudents ? html('small', { class: 'student' }, ' student') : '',
        ),
        html('td', {}, html('span', { class: 'pill', 'data-look': look }, LOOKS[look])),
        html('td', {}, follows === null || follows === id ? '–' : String(follows)),
        html('td', {}, String(term || '–')),
        html('td', {}, verdict, html('small', { class: 'remedy' }, remedy ?? '')),
      );
    },
  );
}

/**
 * Each member that is a student's program, with what it has done wrong.
 * @param {Scene} scene
 */
export function showStudents(scene) {
  const rows = scene.members.flatMap(({ id, program, mistakes = [] }) =>
    program ? [{ id, program, mistakes: mistakes.slice(-3), count: mistakes.length }] : [],
  );
  fill(byId('students'), rows, ({ id, program, mistakes, count }) =>
    html(
      'li',
      { class: 'card', 'data-wrong': count > 0 },
      html('b', { class: 'student' }, `Member ${id} is a student's node: `),
      html('code', {}, program),
      ...(count > 0 ? mistakes : ['No mistake seen so far.']).map((text) => html('p', {}, text)),
    ),
  );
}

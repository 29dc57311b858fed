// The keyboard, and the two preferences that the browser remembers.

import { byId, html, set } from './dom.js';

/** @import {Transport} from './transport.js' */

/** Keys that press a control, if it is on show: the key, the control's id, what it does. */
const BUTTONS = [
  ['c', 'crash', 'Crash the chosen member, or the leader'],
  ['k', 'kill', 'kill -9 it'],
  ['f', 'freeze', 'Freeze it'],
  ['r', 'recover', 'Recover it, or everyone'],
  ['e', 'elect', 'Start an election'],
  ['p', 'partition-open', 'Partition'],
  ['h', 'heal', 'Heal every link'],
  ['s', 'save', 'Save the diagram'],
  ['t', 'theme', 'Light or dark'],
  ['b', 'projector', 'Large type for a projector'],
  ['?', 'keys', 'This list'],
];
const OTHERS = [
  ['Space', 'Play or pause the replay'],
  ['← →', 'Step back or forward'],
  ['Esc', 'Back to live; choose no member'],
  ['/', 'Filter the log'],
];

/** @param {{transport: () => Transport, pick: (id: number) => void, escape: () => void}} page */
export function bindKeys(page) {
  const list = [
    ['1 to 9', 'Choose a member'],
    ...BUTTONS.map(([key, , what]) => [key.toUpperCase(), what]),
    ...OTHERS,
  ];
  byId('key-list').append(
    ...list.flatMap(([key, what]) => [html('dt', {}, html('kbd', {}, key)), html('dd', {}, what)]),
  );
  document.addEventListener('keydown', (event) => {
    const within = (/** @type {string} */ selector) =>
      event.target instanceof Element && event.target.matches(selector);
    if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector(':popover-open'))
      return;
    if (within('select, input[type=search], input[type=number]')) return;
    const { key } = event;
    const button = BUTTONS.find(([name]) => name === key.toLowerCase());
    if (button) {
      if (!event.repeat && byId(button[1]).checkVisibility()) byId(button[1]).click();
    } else if (/^\d$/.test(key)) page.pick(Number(key));
    else if (key === ' ' && !within('button, input[type=checkbox]')) page.transport().toggle();
    else if (key === 'ArrowRight' || key === 'ArrowLeft')
      page.transport().step(key === 'ArrowRight' ? 1 : -1);
    else if (key === 'Escape') page.escape();
    else if (key === '/') byId('log-text').focus();
    else return;
    event.preventDefault();
  });
}

export function bindPreferences() {
  const root = document.documentElement;
  const apply = () => {
    const projector = localStorage.getItem('projector') === 'true';
    set(root, { 'data-theme': localStorage.getItem('theme') ?? '', 'data-projector': projector });
    set(byId('projector'), { 'aria-pressed': projector });
  };
  byId('theme').onclick = () => {
    const dark = root.dataset.theme
      ? root.dataset.theme === 'dark'
      : matchMedia('(prefers-color-scheme: dark)').matches;
    localStorage.setItem('theme', dark ? 'light' : 'dark');
    apply();
  };
  byId('projector').onclick = () => {
    localStorage.setItem('projector', String(root.dataset.projector !== 'true'));
    apply();
  };
  apply();
}

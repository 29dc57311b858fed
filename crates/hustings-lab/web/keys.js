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
  ['m', 'safe', 'Switch between the textbook and the safe protocol'],
  ['l', 'share', 'Copy the link to this step'],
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
    if (within('select, textarea, input:not([type=range], [type=checkbox])')) return;
    const { key } = event;
    const button = BUTTONS.find(([name]) => name === key.toLowerCase());
    if (button) {
      if (!event.repeat && byId(button[1]).checkVisibility()) byId(button[1]).click();
    } else if (/^\d$/.test(key)) page.pick(Number(key));
    else if (key === ' ' && !within('button, summary, input[type=checkbox]'))
      page.transport().toggle();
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
  /**
   * @param {string} name
   * @param {string} [value] Without it, the remembered one.
   */
  const prefer = (name, value) => {
    root.dataset[name] = value ?? '';
    try {
      if (value === undefined) root.dataset[name] = localStorage.getItem(name) ?? '';
      else localStorage.setItem(name, value);
    } catch {
      // Some browsers give a page on disk no storage, and then the choice lasts until it is closed.
    }
    set(byId('projector'), { 'aria-pressed': root.dataset.projector === 'true' });
  };
  byId('theme').onclick = () => {
    const dark = root.dataset.theme
      ? root.dataset.theme === 'dark'
      : matchMedia('(prefers-color-scheme: dark)').matches;
    prefer('theme', dark ? 'light' : 'dark');
  };
  byId('projector').onclick = () => prefer('projector', String(root.dataset.projector !== 'true'));
  prefer('theme');
  prefer('projector');
}

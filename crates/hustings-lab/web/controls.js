// The lab's controls. Each is one request; what follows comes back on the stream.

import { byId, find, html, offer, toast } from './dom.js';
import { isDown, leadersOf } from './words.js';

/** @import {Scene} from './types.js' */

/**
 * Sends a command, and shows its answer if it is refused or takes a while.
 * @param {string} path
 * @param {boolean} narrate
 */
export async function command(path, narrate = false) {
  try {
    const response = await fetch(`api/${path}`, { method: 'POST' });
    const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
    for (let part = await reader?.read(); part?.value; part = await reader?.read()) {
      const line = part.value.trim().split('\n').at(-1) ?? '';
      if (narrate || !response.ok) toast(line, !response.ok || line.startsWith('failed'));
    }
  } catch {
    toast('The dashboard does not answer.', true);
  }
}

export class Controls {
  #target = find('#target', HTMLSelectElement);
  #algorithm = find('#algorithm', HTMLSelectElement);
  #classroom = find('#classroom', HTMLInputElement);
  #safe = find('#safe', HTMLInputElement);
  /** @type {Scene|undefined} */
  #scene;
  /** Settings being sent. Meanwhile the stream's older values must not flip the switches back. */
  #pending = 0;
  #changed;

  /** @param {() => void} changed */
  constructor(changed) {
    this.#changed = changed;
    this.#target.onchange = changed;
    const defaults = {
      crash: 'leader',
      kill: 'leader',
      freeze: 'leader',
      recover: 'all',
      elect: 'lowest',
    };
    for (const [name, fallback] of Object.entries(defaults)) {
      byId(name).onclick = () => command(`${name}/${this.chosen ?? fallback}`);
    }
    byId('heal').onclick = () => command('heal');
    this.#algorithm.onchange = () => this.#settle(`algorithm=${this.#algorithm.value}`);
    this.#classroom.onchange = () => this.#settle(`classroom=${this.#classroom.checked}`);
    this.#safe.onchange = () => this.#settle(`textbook=${!this.#safe.checked}`);
    this.#form(
      'cut',
      (data) => `cut/${data.get('from')}/${data.get('to')}?both=${data.get('both')}`,
      (scene) => offerEnds(scene),
    );
    this.#form(
      'partition',
      (data) => `partition?side=${data.getAll('side')}`,
      (scene) => offerSides(scene),
    );
    for (const button of byId('scenario-form').querySelectorAll('button')) {
      button.onclick = () => {
        byId('scenario-form').hidePopover();
        command(`scenario/${button.dataset.scenario}`, true);
      };
    }
  }

  /** The member that the user has picked, if any. */
  get chosen() {
    return this.#target.value === '' ? undefined : Number(this.#target.value);
  }

  /**
   * Picks a member, or lets go of it if it is picked already.
   * @param {number|undefined} id
   */
  pick(id) {
    const known = this.#scene?.members.some((member) => member.id === id);
    this.#target.value = known && id !== this.chosen ? String(id) : '';
    this.#changed();
  }

  /**
   * @param {Scene} scene
   * @param {boolean} lost
   */
  show(scene, lost) {
    this.#scene = scene;
    byId('controls').inert = lost;
    offer(this.#target, [['', 'The leader'], ...options(scene)]);
    const chosen = scene.members.find(({ id }) => id === this.chosen);
    const target = chosen ?? leadersOf(scene)[0];
    const up = target !== undefined && !isDown(target.look);
    const down = (chosen ? [chosen] : scene.members).some(({ look }) => isDown(look));
    const enabled = {
      crash: up,
      kill: up,
      freeze: up,
      recover: down,
      elect: up || !chosen,
      heal: scene.cuts.length > 0,
    };
    for (const [name, on] of Object.entries(enabled))
      find(`#${name}`, HTMLButtonElement).disabled = !on;
    if (this.#pending > 0) return;
    if (this.#algorithm.value !== scene.algorithm) this.#algorithm.value = scene.algorithm;
    this.#classroom.checked = scene.classroom;
    this.#safe.checked = scene.quorum;
  }

  /** @param {string} query */
  async #settle(query) {
    this.#pending += 1;
    await command(`settings?${query}&wait=true`);
    this.#pending -= 1;
  }

  /**
   * @param {string} name
   * @param {(data: FormData) => string} path
   * @param {(scene: Scene) => void} prepare
   */
  #form(name, path, prepare) {
    const form = find(`#${name}-form`, HTMLFormElement);
    form.addEventListener('beforetoggle', (event) => {
      if (event.newState === 'open' && this.#scene) prepare(this.#scene);
    });
    form.onsubmit = (event) => {
      event.preventDefault();
      form.hidePopover();
      command(path(new FormData(form)));
    };
  }
}

/**
 * @param {Scene} scene
 * @returns {[number, string][]}
 */
const options = (scene) =>
  scene.members.toSorted((a, b) => a.id - b.id).map(({ id }) => [id, `Member ${id}`]);

/** @param {Scene} scene */
function offerEnds(scene) {
  offer(find('#cut-form [name=from]', HTMLSelectElement), options(scene).reverse());
  offer(find('#cut-form [name=to]', HTMLSelectElement), options(scene));
}

/**
 * Ticks the largest minority around the leader.
 * @param {Scene} scene
 */
function offerSides(scene) {
  const voters = scene.members.filter(({ votes }) => votes);
  const others = voters.filter(({ look }) => look !== 'leader').reverse();
  const side = [...leadersOf(scene), ...others].slice(
    0,
    Math.max(1, Math.floor((voters.length - 1) / 2)),
  );
  const box = (/** @type {number} */ value) => {
    const input = html('input', { type: 'checkbox', name: 'side', value });
    input.checked = side.some(({ id }) => id === value);
    return html('label', {}, input, String(value));
  };
  byId('sides').replaceChildren(...scene.members.map(({ id }) => box(id)));
}

// The part of the address after `#`: a view, perhaps a name, and the values that set it up.

/** @typedef {{view: string, name?: string, values: Record<string, string>}} Link */

/** The most members that a student's election may have. The server has the same limit. */
const MAX_IDS = 25;
const MAX_ID = 2 ** 32 - 1;

/**
 * Quotes a student's text in a message, cut short.
 * @param {string} text
 */
export const quote = (text) => `"${text.length > 40 ? `${text.slice(0, 40)}…` : text}"`;

/** @param {string} text */
function decode(text) {
  try {
    return decodeURIComponent(text.replaceAll('+', ' '));
  } catch {
    throw new Error(
      'The link has a broken % escape, so it may have been cut short. Copy it again.',
    );
  }
}

/**
 * @param {string} hash
 * @returns {Link}
 */
export function readLink(hash) {
  const [, view, name, query = ''] = /^#?([^/?]*)(?:\/([^?]*))?(?:\?(.*))?$/s.exec(hash) ?? [];
  const pairs = query
    .split('&')
    .filter(Boolean)
    .map((pair) => pair.split(/=(.*)/s))
    .map(([key, value = '']) => [decode(key), decode(value)]);
  const twice = pairs.find(([key], at) => pairs.findIndex(([other]) => other === key) < at);
  if (twice) throw new Error(`The link gives ${quote(twice[0])} twice.`);
  return {
    view: decode(view),
    name: name ? decode(name) : undefined,
    values: Object.fromEntries(pairs),
  };
}

/** @param {Link} link */
export function writeLink({ view, name, values }) {
  const encode = (/** @type {string} */ text) =>
    encodeURIComponent(text.toWellFormed()).replaceAll('%2C', ',').replaceAll('%20', '+');
  const query = Object.entries(values).map(([key, value]) => `${key}=${encode(value)}`);
  return `#${view}${name ? `/${encode(name)}` : ''}${query.length > 0 ? '?' : ''}${query.join('&')}`;
}

/**
 * Goes to a link, even if it is the present one. The browser's Back button undoes that.
 * @param {Link} link
 */
export function go(link) {
  const hash = writeLink(link);
  if (hash === location.hash) dispatchEvent(new HashChangeEvent('hashchange'));
  else location.hash = hash;
}

/**
 * The values that are not empty.
 * @param {Record<string, string|undefined>} values
 * @returns {Record<string, string>}
 */
export const given = (values) =>
  Object.fromEntries(Object.entries(values).flatMap(([key, it]) => (it ? [[key, it]] : [])));

/**
 * The items between commas or spaces.
 * @param {string|undefined} text
 */
export const items = (text = '') => text.split(/[\s,]+/).filter(Boolean);

/**
 * @param {string} text
 * @param {string} what Its name, for a message.
 */
export function wholeNumber(text, what) {
  if (/^\d+$/.test(text) && Number(text) <= MAX_ID) return Number(text);
  throw new Error(`In ${what}, ${quote(text)} is not a whole number from 0 to ${MAX_ID}.`);
}

/**
 * Reads ids and ranges, such as `3, 32, 5` or `7..0`.
 * @param {string|undefined} text
 * @param {string} what Their name, for a message.
 */
export function readIds(text, what) {
  /** @type {number[]} */
  const ids = [];
  for (const item of items(text)) {
    const ends = /^(\d+)(?:\.\.|-)(\d+)$/.exec(item)?.slice(1) ?? [item, item];
    const [first, last] = ends.map((end) => wholeNumber(end, what));
    const length = Math.abs(last - first) + 1;
    if (ids.length + length > MAX_IDS) {
      throw new Error(
        `The page draws up to ${MAX_IDS} members; \`hustings sim count\` takes more.`,
      );
    }
    ids.push(...Array.from({ length }, (_, at) => first + at * Math.sign(last - first)));
  }
  return ids;
}

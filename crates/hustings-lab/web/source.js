// Where recordings come from: the server or, in the file that `sim site` writes, the page itself.

const recorded = new Map(
  [...document.querySelectorAll('script[data-request]')].map((block) => [
    block.getAttribute('data-request'),
    block,
  ]),
);
/** A busy or silent server is asked again this many times, since a class may press Play together. */
const RETRIES = 4;

/** Whether there is no server behind this page. */
export const isStatic = recorded.size > 0;

/** @param {string} path */
export const has = (path) => !isStatic || recorded.has(path);

/**
 * Gets JSON. With a body, it asks the simulator for a run.
 * @template T
 * @param {string} path
 * @param {AbortSignal} [signal]
 * @param {object} [body]
 * @returns {Promise<T>}
 */
export async function load(path, signal, body) {
  if (isStatic) {
    const json = recorded.get(path)?.textContent;
    if (json) return JSON.parse(json);
    throw new Error(
      'This copy has no such recording. The page of `hustings demo` can make new ones.',
    );
  }
  const request = { signal, ...(body && { method: 'POST', body: JSON.stringify(body) }) };
  for (let retries = 0; ; retries += 1) {
    const response = await fetch(`api/${path}`, request).catch(() => signal?.throwIfAborted());
    if (response?.ok) return response.json();
    const text = response ? await response.text() : 'the dashboard does not answer; is it running?';
    const isFinal = retries === RETRIES || (response && response.status !== 503);
    if (isFinal) throw new Error(text.trimEnd().replace(/^./, (first) => first.toUpperCase()));
    await new Promise((resume) => setTimeout(resume, (0.5 + Math.random()) * 150 * 2 ** retries));
  }
}

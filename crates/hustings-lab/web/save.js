// Saving a diagram as an SVG file that stands alone.

import { html, set, svg } from './dom.js';
import { countsOf, isCounted, nameOf } from './kinds.js';

/** @import {Flight} from './types.js' */

const STYLES =
  'fill stroke stroke-width stroke-dasharray stroke-linecap stroke-linejoin paint-order font-family font-size font-weight text-anchor dominant-baseline'.split(
    ' ',
  );
const HEAD = 58;

/**
 * @param {SVGSVGElement} drawing
 * @param {string} title
 * @param {Flight[]} flights
 */
export function save(drawing, title, flights) {
  const colour = (/** @type {Element|null} */ element) => getComputedStyle(element ?? drawing);
  const copy = /** @type {SVGSVGElement} */ (drawing.cloneNode(true));
  const copies = copy.querySelectorAll('*');
  drawing.querySelectorAll('line, path, rect, circle, text, g, title').forEach((element, index) => {
    if (element.matches('g, title')) return;
    const style = colour(element);
    for (const name of [...STYLES, 'opacity'])
      copies[index].setAttribute(name, style.getPropertyValue(name));
  });
  for (const aid of copy.querySelectorAll('.cursor, .grip')) aid.remove();
  copy.lastElementChild?.removeAttribute('transform');
  const { color, fontFamily } = colour(drawing);
  const [width, height] = [
    Math.max(760, drawing.width.baseVal.value),
    drawing.height.baseVal.value + HEAD,
  ];
  const legend = svg('text', { x: 12, y: 44, 'font-size': 13, 'font-weight': 600 });
  for (const [kind, count] of countsOf(flights.filter(isCounted))) {
    const fill = colour(drawing.querySelector(`[data-kind="${CSS.escape(kind)}"] .arrow`)).stroke;
    legend.append(
      svg('tspan', { fill, dx: legend.children.length > 0 ? 14 : 0 }, `${nameOf(kind)} ${count}`),
    );
  }
  const file = svg(
    'svg',
    { width, height, viewBox: `0 0 ${width} ${height}`, 'font-family': fontFamily },
    svg('rect', { width, height, fill: colour(drawing.closest('.card')).backgroundColor }),
    svg('text', { x: 12, y: 22, fill: color, 'font-size': 16, 'font-weight': 700 }, title),
    legend,
    set(copy, { y: HEAD }),
  );
  const href = URL.createObjectURL(
    new Blob([new XMLSerializer().serializeToString(file)], { type: 'image/svg+xml' }),
  );
  const name =
    title
      .toLowerCase()
      .replace(/[^a-z0-9]+/g, '-')
      .slice(0, 80) || 'election';
  html('a', { href, download: `${name}.svg` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 10_000);
}

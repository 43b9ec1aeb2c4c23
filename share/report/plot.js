// Areas and heat maps on a grid of cells, with a cursor that the pointer and the arrows move.
import { html, svg } from "./dom.js";

/** @typedef {import("./document").HeatRow} HeatRow */

const HEAT_STEPS = 16;
const MOST_ROW_NAMES = 16;

/**
 * @param {number} width
 * @param {number} height
 * @param {SVGElement[]} shapes
 */
function stretched(width, height, shapes) {
  const box = { viewBox: `0 0 ${width} ${height}`, preserveAspectRatio: "none" };
  return svg("svg", { ...box, "aria-hidden": true }, ...shapes);
}

/**
 * @param {string} outline
 * @param {string} colour
 */
function filled(outline, colour) {
  const path = svg("path", { d: outline });
  path.style.fill = colour;
  return path;
}

/**
 * Layers on top of each other. A null leaves a gap.
 * @param {{values: (number | null)[], colour: string}[]} layers
 * @param {number} least
 * @param {number} most
 */
export function areaPicture(layers, least, most) {
  /** @param {number} value */
  const y = (value) => (100 * (1 - (value - least) / (most - least || 1))).toFixed(1);
  const sums = layers[0].values.map(() => 0);
  const shapes = layers.map(({ values, colour }) => {
    const bars = values.map((value, at) => {
      if (!value) return "";
      const bottom = sums[at];
      sums[at] += value;
      return `M${at} ${y(bottom)}V${y(sums[at])}h1V${y(bottom)}z`;
    });
    return filled(bars.join(""), colour);
  });
  return stretched(sums.length, 100, shapes);
}

/** @param {number} share */
export function heatColour(share) {
  return `color-mix(in oklab, var(--heat) ${Math.round(100 * share)}%, var(--inset))`;
}

/**
 * One path for each shade, since an element for each cell would be slow.
 * @param {HeatRow[]} rows
 * @param {number} most
 */
export function heatPicture(rows, most) {
  const outlines = Array.from({ length: HEAT_STEPS + 1 }, () => "");
  rows.forEach(({ values }, row) => {
    const steps = values.map(
      (value) => value && Math.max(1, Math.round((HEAT_STEPS * value) / most)),
    );
    for (let start = 0, end = 1; start < steps.length; start = end++) {
      while (steps[end] === steps[start]) end++;
      outlines[steps[start]] += `M${start} ${row}H${end}v1H${start}z`;
    }
  });
  const shapes = outlines.map((outline, step) => filled(outline, heatColour(step / HEAT_STEPS)));
  return stretched(rows[0].values.length, rows.length, shapes);
}

/**
 * Names beside rows, or under columns: as many as there is room for.
 * @param {{name: string}[]} rows
 * @param {"rows" | "columns"} direction
 */
export function namesAlong(rows, direction) {
  const step = Math.ceil(rows.length / (direction === "rows" ? MOST_ROW_NAMES : 6));
  const names = rows.map(({ name }, at) => {
    if (at % step) return null;
    const element = html("span", {}, step > 1 ? name.split(" – ")[0] : name);
    element.style.setProperty("--at", `${(100 * (at + 0.5)) / rows.length}%`);
    return element;
  });
  return html("div", { class: `names ${direction}`, "aria-hidden": true }, ...names);
}

/**
 * @param {object} options
 * @param {string} options.label
 * @param {Element} options.picture
 * @param {number} options.columns
 * @param {number} options.rows
 * @param {(column: number, row: number) => string} options.describe
 */
export function plot({ label, picture, columns, rows, describe }) {
  const tip = html("div", { class: "tip", role: "status" });
  const cursor = html("div", { class: "cursor" });
  const element = html(
    "div",
    { class: "plot", tabindex: 0, role: "application", "aria-label": `${label}. Arrows move.` },
    picture,
    cursor,
    tip,
  );
  let [column, row] = [0, 0];

  /**
   * @param {number} x
   * @param {number} y
   */
  function point(x, y) {
    column = Math.max(0, Math.min(columns - 1, Math.floor(x)));
    row = Math.max(0, Math.min(rows - 1, Math.floor(y)));
    element.style.setProperty("--x", String(column / columns));
    element.style.setProperty("--y", String(row / rows));
    tip.textContent = describe(column, row);
  }

  element.style.setProperty("--columns", String(columns));
  element.style.setProperty("--rows", String(rows));
  element.addEventListener("focus", () => point(column, row));
  element.addEventListener("pointermove", ({ clientX, clientY }) => {
    const { left, top, width, height } = element.getBoundingClientRect();
    point((columns * (clientX - left)) / width, (rows * (clientY - top)) / height);
  });
  element.addEventListener("keydown", (event) => {
    const step = event.shiftKey ? 10 : 1;
    /** @type {Record<string, number[] | undefined>} */
    const moves = {
      ArrowLeft: [-step, 0],
      ArrowRight: [step, 0],
      ArrowUp: [0, -step],
      ArrowDown: [0, step],
      Home: [-columns, 0],
      End: [columns, 0],
    };
    const move = moves[event.key];
    if (!move || event.altKey) return;
    event.preventDefault();
    point(column + move[0], row + move[1]);
  });
  return element;
}

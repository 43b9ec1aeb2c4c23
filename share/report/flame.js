// A flame graph, root at the top, that zooms and searches. To a screen reader it is a tree.
import { button, html, note, searchBox } from "./dom.js";
import { counted, percent } from "./format.js";

/** @typedef {{name: string, depth: number, value: number}} Frame */

/**
 * @template {Frame} F
 * @typedef {object} Box
 * @property {F} frame
 * @property {number} start In the units of the values.
 * @property {Box<F> | null} parent
 * @property {Box<F>[]} children
 */

const THINNEST_SHARE = 0.001;
const MOST_BOXES = 1500;
const MOST_ROWS = 120;
const THINNEST_NAMED_SHARE = 0.015;
// More than fit across a wide window. Laying out what cannot be seen is slow.
const CHARACTERS_ACROSS = 300;
const MOST_ANCESTORS = 40;
let flameCount = 0;

/**
 * @template {Frame} F
 * @param {F[]} frames
 */
function layOut(frames) {
  /** @type {Box<F>[]} */
  const open = [];
  return frames.map((frame) => {
    const parent = open[frame.depth - 1] ?? null;
    const before = parent?.children.at(-1);
    const start = before ? before.start + before.frame.value : (parent?.start ?? 0);
    /** @type {Box<F>} */
    const box = { frame, start, parent, children: [] };
    parent?.children.push(box);
    open[frame.depth] = box;
    return box;
  });
}

/**
 * The nearest callers of `top`, itself, and what is wide enough to see below it, row by row.
 * @template {Frame} F
 * @param {Box<F>} top
 */
function boxesInView(top) {
  const above = [];
  for (let box = top.parent; box && above.length < MOST_ANCESTORS; box = box.parent)
    above.unshift(box);
  const below = [top];
  let isCut = false;
  for (const { frame, children } of below) {
    const wide = children.filter((child) => child.frame.value >= top.frame.value * THINNEST_SHARE);
    if (below.length < MOST_BOXES && frame.depth - top.frame.depth < MOST_ROWS) below.push(...wide);
    else isCut ||= wide.length > 0;
  }
  return { shown: [...above, ...below], isCut };
}

/**
 * @template {Frame} F
 * @param {Box<F>[]} boxes
 * @param {Set<Box<F>>} found
 */
function valueUnder(boxes, found) {
  let [sum, outerDepth] = [0, Infinity];
  for (const box of boxes) {
    if (box.frame.depth > outerDepth) continue;
    outerDepth = found.has(box) ? box.frame.depth : Infinity;
    if (found.has(box)) sum += box.frame.value;
  }
  return sum;
}

/**
 * @template {Frame} F
 * @param {object} options
 * @param {string} options.label
 * @param {F[]} options.frames Depth first. The first is the root, and alone has depth 0.
 * @param {(frame: F) => string} options.colour Any CSS colour on which `--text` can be read.
 * @param {(frame: F) => string} options.describe Its numbers, in a line.
 * @param {HTMLElement[]} [options.tools] More controls for its toolbar.
 */
export function flameGraph({ label, frames, colour, describe, tools = [] }) {
  const id = `flame${++flameCount}`;
  const graph = html("div", { class: "frames", role: "tree", tabindex: 0, "aria-label": label });
  const details = html("p", { class: "details" });
  const deeper = note("Zoom in on a frame to see the deeper ones.");
  const result = html("span", { class: "note", role: "status" });
  const reset = button("Reset zoom", () => zoomTo(boxes[0]));
  const input = searchBox("Search frames", (matcher) => {
    matches = matcher;
    search();
    draw();
  });
  let boxes = layOut(frames);
  let [top, current] = [boxes[0], boxes[0]];
  /** @type {((text: string) => boolean) | null} */
  let matches = null;
  /** @type {Set<Box<F>>} */
  let found = new Set();
  /** @type {Map<Box<F>, HTMLElement>} */
  const elements = new Map();
  /** @type {WeakMap<EventTarget, Box<F>>} */
  const boxAt = new WeakMap();

  /** @param {Box<F>} box */
  function tell({ frame }) {
    details.replaceChildren(html("b", {}, frame.name), html("span", {}, describe(frame)));
  }

  /** @param {Box<F>} box */
  function select(box) {
    const [before, element] = [elements.get(current), elements.get(box)];
    before?.removeAttribute("aria-selected");
    before?.removeAttribute("id");
    current = box;
    if (element) {
      element.id = `${id}-${boxes.indexOf(box)}`;
      element.setAttribute("aria-selected", "true");
      element.setAttribute("aria-label", `${box.frame.name}, ${describe(box.frame)}`);
      graph.setAttribute("aria-activedescendant", element.id);
    }
    tell(box);
  }

  function draw() {
    const { shown, isCut } = boxesInView(top);
    const firstDepth = shown[0].frame.depth;
    elements.clear();
    for (const box of shown) {
      const { frame } = box;
      const isAbove = frame.depth < top.frame.depth;
      const share = isAbove ? 1 : frame.value / top.frame.value;
      const element = html(
        "div",
        { role: "treeitem", "aria-level": frame.depth + 1, "aria-label": frame.name },
        share >= THINNEST_NAMED_SHARE && frame.name.slice(0, Math.ceil(share * CHARACTERS_ACROSS)),
      );
      element.style.left = isAbove ? "0" : `${(100 * (box.start - top.start)) / top.frame.value}%`;
      element.style.width = `${100 * share}%`;
      element.style.setProperty("--row", String(frame.depth - firstDepth));
      element.style.backgroundColor = colour(frame);
      element.classList.toggle("thin", share < THINNEST_NAMED_SHARE);
      element.classList.toggle("found", found.has(box));
      element.classList.toggle("faded", matches ? !found.has(box) : isAbove);
      elements.set(box, element);
      boxAt.set(element, box);
    }
    graph.style.setProperty("--rows", String(shown[shown.length - 1].frame.depth - firstDepth + 1));
    graph.replaceChildren(...elements.values());
    deeper.hidden = !isCut;
    reset.setAttribute("aria-disabled", String(top === boxes[0]));
    select(elements.has(current) ? current : top);
  }

  /** @param {Box<F>} box */
  function zoomTo(box) {
    top = current = box;
    draw();
  }

  /** @param {Box<F> | null | undefined} box */
  function moveTo(box) {
    if (!box) return;
    if (elements.has(box)) select(box);
    else zoomTo(box);
    elements.get(box)?.scrollIntoView({ block: "nearest" });
  }

  function search() {
    found = new Set(boxes.filter((box) => box.parent && matches?.(box.frame.name)));
    const share = percent(valueUnder(boxes, found) / boxes[0].frame.value);
    result.textContent = matches ? `${counted(found.size, "frame")}, ${share} of all` : "";
  }

  /** @param {number} step */
  function beside(step) {
    const row = [...elements.keys()].filter((box) => box.frame.depth === current.frame.depth);
    return row[row.indexOf(current) + step];
  }

  /** @type {Record<string, () => void>} */
  const keys = {
    ArrowUp: () => moveTo(current.parent),
    ArrowDown: () => moveTo([...current.children].sort((a, b) => b.frame.value - a.frame.value)[0]),
    ArrowLeft: () => moveTo(beside(-1)),
    ArrowRight: () => moveTo(beside(1)),
    Enter: () => zoomTo(current),
    Escape: () => zoomTo(boxes[0]),
    "/": () => input.focus(),
  };
  graph.addEventListener("keydown", (event) => {
    if (!Object.hasOwn(keys, event.key) || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    keys[event.key]();
  });
  graph.addEventListener("click", ({ target }) => {
    const box = target && boxAt.get(target);
    if (box) zoomTo(box);
  });
  graph.addEventListener("mouseover", ({ target }) =>
    tell((target && boxAt.get(target)) ?? current),
  );
  graph.addEventListener("mouseleave", () => tell(current));
  input.addEventListener("keydown", ({ key }) => {
    const widest = [...found].sort((a, b) => b.frame.value - a.frame.value);
    if (key === "Enter" && widest.length) zoomTo(widest[(widest.indexOf(top) + 1) % widest.length]);
  });

  draw();
  return {
    element: html(
      "div",
      { class: "flame" },
      html("div", { class: "tools" }, ...tools, input, reset, result),
      html("div", { class: "scroller" }, graph, deeper),
      details,
    ),
    /** @param {F[]} others Replace the frames. The search stays. */
    show(others) {
      boxes = layOut(others);
      search();
      zoomTo(boxes[0]);
    },
    /** @param {string} name Marks the frames of just this name, and brings the graph into view. */
    find(name) {
      input.value = name;
      matches = (text) => text === name;
      search();
      zoomTo(boxes[0]);
      input.focus({ preventScroll: true });
      input.scrollIntoView();
    },
  };
}

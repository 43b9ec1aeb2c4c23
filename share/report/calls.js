// The report's flame graphs, with a choice between them.
import { choice, html, legend, note } from "./dom.js";
import { flameGraph } from "./flame.js";
import { duration, percent } from "./format.js";
import { section } from "./shell.js";

/** @typedef {ReturnType<typeof callsSection>} Calls */

/** @type {Record<string, [title: string, meaning: string]>} */
const GRAPHS = {
  top_down: ["Top down", "Callees are below their callers."],
  inverted: ["Inverted", "Functions by their self time, with their callers below."],
  regions: [
    "With regions",
    "Regions have their exact time, and the functions between are sampled.",
  ],
  gpu: ["GPU launches", "Width is GPU time, under the calls that launched the work."],
};

/** @type {Record<string, [hue: number, saturation: number, meaning: string]>} */
const FRAME_KINDS = {
  program: [28, 1, "Program"],
  python: [145, 0.58, "Python"],
  library: [212, 0.9, "Library"],
  region: [272, 0.8, "Region"],
};

/** @param {{kind: string, name: string}} frame */
function frameColour({ kind, name }) {
  if (!(kind in FRAME_KINDS)) return "var(--neutral)";
  // Neighbours differ a little, and a name has one colour everywhere.
  let shift = 0;
  for (let at = 0; at < Math.min(name.length, 40); at++)
    shift = (shift * 7 + name.charCodeAt(at)) % 23;
  const [hue, saturation] = FRAME_KINDS[kind];
  const ownHue = hue + (name ? shift - 11 : 0);
  return `hsl(${ownHue} calc(${saturation} * var(--fill-saturation)) var(--fill-lightness))`;
}

/**
 * @param {import("./document").Flames} flames
 * @param {number} index
 */
function framesOf({ symbols, graphs }, index) {
  const graph = graphs[index];
  const frames = graph.frames.map(([symbol, depth, value]) => {
    const [name, place, kind] = symbols[symbol];
    return { name, place, kind, depth, value, self: value, share: value / graph.frames[0][2] };
  });
  /** @type {typeof frames} */
  const open = [];
  for (const frame of frames) {
    open[frame.depth] = frame;
    if (frame.depth) open[frame.depth - 1].self -= frame.value;
    if (graph.kind === "inverted" || frame.kind === "merged") frame.self = NaN;
  }
  return frames;
}

/** @param {ReturnType<typeof framesOf>[0]} frame */
function describeFrame({ value, share, self, place, kind }) {
  return [
    duration(value / 1e9),
    `${percent(share)} of all`,
    self > 0 && `${duration(self / 1e9)} self`,
    kind === "merged" ? "too small to keep apart in this file" : place,
  ]
    .filter(Boolean)
    .join(" · ");
}

/**
 * @param {import("./document").Flames} flames
 * @param {boolean} hasWaits
 */
export function callsSection(flames, hasWaits) {
  const { symbols, graphs } = flames;
  if (!graphs.length) return { section: null, has: () => false, find() {} };

  const names = graphs.map(({ frames }) => new Set(frames.map(([symbol]) => symbols[symbol][0])));
  const meaning = note(GRAPHS[graphs[0].kind][1]);
  let shown = 0;
  const views = choice(
    "View",
    graphs.map(({ kind }) => GRAPHS[kind][0]),
    (index) => {
      shown = index;
      meaning.textContent = GRAPHS[graphs[index].kind][1];
      flame.show(framesOf(flames, index));
    },
  );
  const flame = flameGraph({
    label: "Flame graph. Arrows move, Enter zooms, Escape resets.",
    frames: framesOf(flames, 0),
    colour: frameColour,
    describe: describeFrame,
    tools: [views],
  });
  const kinds = Object.keys(FRAME_KINDS).filter((kind) => symbols.some((each) => each[2] === kind));
  const key = legend(kinds.map((kind) => [frameColour({ kind, name: "" }), FRAME_KINDS[kind][2]]));

  return {
    section: section(
      "Flame graph",
      `Width is ${hasWaits ? "running and waiting " : ""}time, added up over all threads. ` +
        "Click to zoom, or use the arrows, Enter and Escape.",
      flame.element,
      html("div", { class: "caption" }, meaning, key),
    ),
    /** @param {string} name */
    has: (name) => names.some((each) => each.has(name)),
    /** @param {string} name Is marked, in a graph that has it. */
    find(name) {
      if (!names[shown].has(name))
        views.querySelectorAll("button")[names.findIndex((each) => each.has(name))]?.click();
      flame.find(name);
    },
  };
}

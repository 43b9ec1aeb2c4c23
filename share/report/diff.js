// The page of sonde diff: the verdict, a differential flame graph, the changes and the runs.
import { choice, html, legend, note } from "./dom.js";
import { flameGraph } from "./flame.js";
import { counted, duration, percent, whole } from "./format.js";
import { figures, readDocument, section, showPage } from "./shell.js";
import { table } from "./table.js";

/**
 * @typedef {object} Change
 * @property {number | null} a_s
 * @property {number | null} b_s
 * @property {number | null} change_s
 * @property {number | null} change_percent
 * @property {number | null} noise_s
 * @property {boolean | null} significant
 */
/**
 * @typedef {Change & {name: string, module?: string, category?: string, moved_s?: number,
 *   a_total_s: number, b_total_s: number, file?: string | null, line?: number | null,
 *   a_calls?: number, b_calls?: number}} ChangedItem
 */
/** @typedef {{name: string, depth: number, a: number, b: number, own: number}} ChangedFrame */
/**
 * @typedef {object} ComparedRun
 * @property {string} folder
 * @property {number | null} wall_s
 * @property {number | null} cpu_s
 * @property {string | null} left_out
 */
/** @typedef {{path: string, runs_used: number, runs: ComparedRun[]}} ComparedSide */
/**
 * @typedef {object} Comparison
 * @property {boolean} regression
 * @property {string[]} text
 * @property {string[]} warnings
 * @property {number} limit_percent
 * @property {Change} wall
 * @property {Change} cpu
 * @property {ComparedSide} a
 * @property {ComparedSide} b
 * @property {ChangedFrame[]} frames
 * @property {ChangedItem[]} functions
 * @property {ChangedItem[]} regions
 * @property {ChangedItem[]} kernels
 * @property {{functions: number, regions: number, kernels: number}} counts
 */

const SLOWER_HUE = 8;
const FASTER_HUE = 215;
// A change this large, as a share of all the time, has the full colour. Noise then stays pale.
const VIVID_SHARE = 0.05;
// A larger change reads better as a factor.
const MOST_PERCENT = 10000;

/**
 * @param {number | null} value
 * @param {(value: number | null) => string} format
 */
function signed(value, format) {
  return (value !== null && value > 0 ? "+" : "") + format(value);
}

/** @param {number | null} value */
function signedPercent(value) {
  if (value === Infinity) return "new";
  if (value !== null && value >= MOST_PERCENT) return `${whole(1 + value / 100)}×`;
  return signed(value === null ? null : value / 100, percent);
}

/** @param {number} strength From -1, for faster, to 1. */
function changeColour(strength) {
  const hue = strength > 0 ? SLOWER_HUE : FASTER_HUE;
  const vivid = `hsl(${hue} var(--fill-saturation) var(--fill-lightness))`;
  return `color-mix(in srgb, ${vivid} ${Math.round(Math.abs(strength) * 100)}%, var(--neutral))`;
}

/** @param {ChangedFrame[]} frames */
function changedStacks(frames) {
  const [root] = frames;
  if (!(root.a + root.b > 0)) return null;
  const sides = /** @type {("a" | "b")[]} */ (["b", "a"]).filter((side) => root[side] > 0);
  const scale = Math.max(VIVID_SHARE * root.a, ...frames.map((frame) => Math.abs(frame.own)));
  /** @param {"a" | "b"} side */
  const sizedBy = (side) =>
    frames.filter((frame) => frame[side] > 0).map((frame) => ({ ...frame, value: frame[side] }));
  const names = sides.map((side) => `Widths of ${side.toUpperCase()}`);
  /** @type {HTMLElement} */
  const widths = choice("Widths", names, (index) => graph.show(sizedBy(sides[index])));
  const graph = flameGraph({
    label: "Differential flame graph",
    frames: sizedBy(sides[0]),
    colour: (frame) => changeColour(frame.own / scale),
    describe: (frame) =>
      `${duration(frame.a)} in A, ${duration(frame.b)} in B: ` +
      `${signed(frame.b - frame.a, duration)}, of which ${signed(frame.own, duration)} in itself`,
    tools: [widths],
  });
  return section(
    "Flame graph",
    "Colour is the change in a frame's own time. Code that is gone shows with the widths of A.",
    graph.element,
    legend([
      [changeColour(1), "slower in B"],
      [changeColour(0), "the same"],
      [changeColour(-1), "faster in B"],
    ]),
  );
}

/** @param {ChangedItem} row */
function placeOf({ file, line, module }) {
  return file ? `${file.split("/").pop()}:${line}` : (module ?? null);
}

/**
 * @param {string} title
 * @param {ChangedItem[]} rows
 * @param {number} all
 */
function changedItems(title, rows, all) {
  if (!rows.length) return null;
  const isKernels = title === "Kernels";
  /** @type {import("./table.js").Column<ChangedItem>[]} */
  const columns = [
    { title: "Name", text: (row) => row.name },
    { title: "A", number: (row) => row.a_s, format: duration },
    { title: "B", number: (row) => row.b_s, format: duration },
    { title: "Change", number: (row) => row.change_s, format: (s) => signed(s, duration) },
    {
      title: "Relative",
      number: (row) => (!row.a_s && row.b_s && !row.moved_s ? Infinity : row.change_percent),
      format: signedPercent,
    },
    {
      title: "Noise",
      number: (row) => (row.a_s || row.b_s ? row.noise_s : null),
      format: duration,
    },
    { title: "Beyond it", text: (row) => (row.significant ? "yes" : null) },
    {
      title: "With callees",
      number: (row) => (isKernels ? null : row.b_total_s - row.a_total_s),
      format: (s) => signed(s, duration),
    },
    { title: "Moved", number: (row) => row.moved_s || null, format: (s) => signed(s, duration) },
    { title: "Calls in A", number: (row) => row.a_calls ?? null, format: whole },
    { title: "Calls in B", number: (row) => row.b_calls ?? null, format: whole },
    { title: "Where", text: placeOf },
    { title: "Category", text: (row) => (isKernels ? null : row.category) ?? null },
  ];
  return section(
    title,
    "Self time in one run, with the largest change first.",
    table({ label: title.toLowerCase(), rows, columns, leftOut: all - rows.length }),
  );
}

/** @param {Comparison} comparison */
function comparedRuns({ a, b }) {
  const rows = [
    ...a.runs.map((run) => ({ side: "A", ...run })),
    ...b.runs.map((run) => ({ side: "B", ...run })),
  ];
  /** @type {import("./table.js").Column<ComparedRun & {side: string}>[]} */
  const columns = [
    { title: "Run", text: (row) => row.folder },
    { title: "Side", text: (row) => row.side },
    { title: "Wall", number: (row) => row.wall_s, format: duration, hasBar: true },
    { title: "CPU", number: (row) => row.cpu_s, format: duration },
    { title: "Left out", text: (row) => row.left_out },
  ];
  return section("Runs", "", table({ label: "runs", rows, columns }));
}

/** @param {Comparison} comparison */
function showComparison(comparison) {
  const { a, b, wall, cpu, counts } = comparison;
  const [headline, ...reasons] = comparison.text;
  showPage(
    headline,
    [
      ...reasons.map((line) => html("p", { class: comparison.regression ? "bad" : "" }, line)),
      figures([
        ["A", `${a.path}, ${counted(a.runs_used, "run")}`],
        ["B", `${b.path}, ${counted(b.runs_used, "run")}`],
        ["Wall", `${duration(wall.a_s)} → ${duration(wall.b_s)}`],
        ["CPU", `${duration(cpu.a_s)} → ${duration(cpu.b_s)}`],
      ]),
      ...comparison.warnings.map((warning) => note(`Warning: ${warning}`)),
    ],
    [
      changedStacks(comparison.frames),
      changedItems("Functions", comparison.functions, counts.functions),
      changedItems("Regions", comparison.regions, counts.regions),
      changedItems("Kernels", comparison.kernels, counts.kernels),
      comparedRuns(comparison),
    ],
  );
}

showComparison(readDocument());

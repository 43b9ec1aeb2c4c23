// The overview in time: lanes for the CPU, threads, GPUs and counters over one axis.
import { html, legend, note } from "./dom.js";
import { amount, byteSize, counted, duration } from "./format.js";
import { areaPicture, heatPicture, namesAlong, plot } from "./plot.js";
import { section } from "./shell.js";

/** @typedef {import("./document").Timeline} Timeline */

const MOST_GPU_LANES = 4;
const MAIN_METRICS = /^(GPU power|GPU memory used|resident memory)$/i;

/**
 * Where a bin starts, in seconds as `--from` takes them.
 * @param {Timeline} timeline
 * @param {number} share
 * @param {number} steps How many such times must differ.
 */
function timeAt({ from_s, span_s }, share, steps) {
  const digits = Math.max(0, Math.min(9, Math.ceil(-Math.log10(span_s / steps))));
  return `${(from_s + share * span_s).toFixed(digits)} s`;
}

/** @param {Timeline} timeline */
export function timeAxis(timeline) {
  const { from_s, span_s } = timeline;
  const power = 10 ** Math.floor(Math.log10(span_s / 7));
  const step = power * ([1, 2, 5].find((each) => span_s / (each * power) <= 7) ?? 10);
  const ticks = [];
  for (let at = Math.ceil(from_s / step); at * step <= from_s + 0.97 * span_s; at++) {
    const share = (at * step - from_s) / span_s;
    const tick = html("span", {}, timeAt(timeline, share, (0.999 * span_s) / step));
    tick.style.setProperty("--at", `${100 * share}%`);
    ticks.push(tick);
  }
  const names = html("div", { class: "names columns" }, ...ticks);
  return html("div", { class: "lane axis", "aria-hidden": true }, html("div"), names);
}

/**
 * @param {Timeline} timeline
 * @param {object} options
 * @param {string} options.title
 * @param {string} options.scale
 * @param {Element} options.picture
 * @param {number} options.bins
 * @param {(bin: number, row: number) => string} options.describe
 * @param {{name: string}[]} [options.rows]
 * @param {string} [options.size]
 */
function lane(timeline, { title, scale, picture, bins, describe, rows, size = "" }) {
  const drawing = plot({
    label: `${title} over time, ${scale}`,
    picture,
    columns: bins,
    rows: rows?.length ?? 1,
    describe: (bin, row) => `${timeAt(timeline, bin / bins, bins)}: ${describe(bin, row)}`,
  });
  const heading = html("div", { class: "title" }, html("b", { title }, title), note(scale));
  return html(
    "div",
    { class: `lane ${size}` },
    html("div", { class: "side" }, heading, rows && namesAlong(rows, "rows")),
    drawing,
  );
}

/**
 * @param {Timeline} timeline
 * @param {import("./document").Activity} activity
 * @param {string} member
 * @param {string} doing
 */
export function activityLane(timeline, { rows, group_size }, member, doing) {
  const prefix = member === "Rank" ? "rank " : "";
  return lane(timeline, {
    title: `${member}s`,
    scale: group_size > 1 ? `${doing}, the busiest of each ${group_size}` : doing,
    picture: heatPicture(rows, 100),
    bins: rows[0].values.length,
    rows,
    size: "heat",
    describe: (bin, row) => `${prefix}${rows[row].name}, ${rows[row].values[bin]}% ${doing}`,
  });
}

/** @param {Timeline} timeline */
function cpuLanes(timeline) {
  if (!timeline.cpu.length) return [];
  const layers = timeline.cpu.map(({ name, values }, at) => ({
    name: name ?? "other functions",
    values,
    colour: name === null ? "var(--series-rest)" : `var(--series-${at + 1})`,
  }));
  const sums = layers[0].values.map((_, bin) =>
    layers.reduce((sum, { values }) => sum + values[bin], 0),
  );
  const most = Math.max(1, Math.ceil(Math.max(...sums) - 0.1));
  /** @param {number} bin */
  const describe = (bin) => {
    const top = layers.reduce((a, b) => (b.values[bin] > a.values[bin] ? b : a));
    return `${amount(sums[bin])} cores${sums[bin] ? `, ${amount(top.values[bin])} in ${top.name}` : ""}`;
  };
  const key = legend(layers.map(({ colour, name }) => [colour, name]));
  return [
    html("div", { class: "lane" }, html("div"), key),
    lane(timeline, {
      title: "CPU",
      scale: `0 to ${counted(most, "core")}`,
      picture: areaPicture(layers, 0, most),
      bins: sums.length,
      size: "tall",
      describe,
    }),
  ];
}

/** @param {Timeline} timeline */
function gpuLanes(timeline) {
  const { rows } = timeline.gpus;
  if (rows.length > MOST_GPU_LANES) return [activityLane(timeline, timeline.gpus, "GPU", "busy")];
  return rows.map(({ name, values }) =>
    lane(timeline, {
      title: name,
      scale: "kernels and copies, 0 to 100%",
      picture: areaPicture([{ values, colour: "var(--gpu)" }], 0, 100),
      bins: values.length,
      size: "tall",
      describe: (bin) => `${values[bin]}% busy`,
    }),
  );
}

/**
 * @param {Timeline} timeline
 * @param {import("./document").Counter} counter
 */
function counterLane(timeline, { name, unit, holders, values, is_formula }) {
  const known = values.filter((value) => value !== null);
  const [least, most] = [Math.min(0, ...known), Math.max(0, ...known)];
  /** @param {number} value */
  const text = (value) =>
    /^bytes(\/s)?$/.test(unit)
      ? byteSize(value) + unit.slice("bytes".length)
      : unit === "ns"
        ? duration(value / 1e9)
        : `${amount(value)} ${unit}`.trim();
  const range = least < 0 ? `${text(least)} to ${text(most)}` : `up to ${text(most)}`;
  // A formula may give a volume, which grows with the width of a bin.
  const width = is_formula ? `, over ${duration(timeline.span_s / values.length)}` : "";
  return lane(timeline, {
    title: name,
    scale: holders > 1 ? `mean of ${holders}, ${range}` : range + width,
    picture: areaPicture([{ values, colour: "var(--counter)" }], least, most),
    bins: values.length,
    describe: (bin) => (values[bin] === null ? "no value" : text(values[bin])),
  });
}

/** @param {Timeline} timeline */
export function timelineSection(timeline) {
  const { counters, threads, counters_left_out } = timeline;
  const main = counters.filter(({ name, is_own }) => is_own || MAIN_METRICS.test(name)).slice(0, 8);
  const others = counters.filter((counter) => !main.includes(counter));
  const hasThreads = threads.rows.length > 1 && !timeline.ranks.rows.length;
  const lanes = [
    ...cpuLanes(timeline),
    ...(hasThreads ? [activityLane(timeline, threads, "Thread", "running")] : []),
    ...gpuLanes(timeline),
    ...main.map((counter) => counterLane(timeline, counter)),
  ];
  if (!lanes.length && !others.length) return null;

  const more = html("details", {}, html("summary", {}, counted(others.length, "more metric")));
  const fillIn = () =>
    more.append(...others.map((counter) => counterLane(timeline, counter)), timeAxis(timeline));
  more.addEventListener("toggle", fillIn, { once: true });
  return section(
    "Timeline",
    "Point at a lane, or focus it and use the arrows. For a closer look, report with --from and --to.",
    lanes.length > 0 && html("div", {}, ...lanes, timeAxis(timeline)),
    others.length > 0 && more,
    counters_left_out > 0 &&
      note(`This file leaves out ${counted(counters_left_out, "more counter")}.`),
  );
}

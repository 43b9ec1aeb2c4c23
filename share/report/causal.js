// What speeding up each piece of code would gain: curves with their intervals, and a ranking.
import { html, note, svg } from "./dom.js";
import { counted, duration, percent, whole } from "./format.js";
import { section } from "./shell.js";
import { table } from "./table.js";

/** @typedef {import("./document").Candidate} Candidate */
/** @typedef {import("./document").ProgressPoint} ProgressPoint */

const MOST_CURVES = 6;
const CURVE = { width: 360, height: 190, left: 44, right: 342, top: 10, bottom: 152 };

/** @param {number | null} gain */
function signedGain(gain) {
  return (gain !== null && gain > 0 ? "+" : "") + percent(gain);
}

/** @param {import("./document").Gain} measured */
function gainText({ gain, low, high }) {
  const interval = low === null ? "no interval yet" : `${signedGain(low)} to ${signedGain(high)}`;
  return `${signedGain(gain)} (${interval})`;
}

/**
 * One scale for all the curves of a point. A wild interval is cut off rather than flatten them.
 * @param {Candidate[]} candidates
 */
function gainScale(candidates) {
  const gains = candidates.flatMap(({ curve }) =>
    curve.flatMap((at) => [at.gain, at.low, at.high]),
  );
  const known = gains.filter((gain) => gain !== null);
  const [least, most] = [
    Math.max(-0.5, Math.min(0, ...known)),
    Math.min(1, Math.max(0.05, ...known)),
  ];
  const step = [0.02, 0.05, 0.1, 0.2].find((each) => (most - least) / each <= 5) ?? 0.5;
  return { first: Math.floor(least / step + 1e-6), last: Math.ceil(most / step - 1e-6), step };
}

/**
 * @param {Candidate} candidate
 * @param {ReturnType<typeof gainScale>} scale
 */
function curvePicture({ curve, slope, knee }, { first, last, step }) {
  const { width, height, left, right, top, bottom } = CURVE;
  /** @param {number} speedup */
  const x = (speedup) => left + speedup * (right - left);
  /** @param {number} gain */
  const y = (gain) =>
    bottom - Math.max(0, Math.min(1, (gain / step - first) / (last - first))) * (bottom - top);
  const said = curve.map((at) => `${percent(at.speedup)} faster gains ${gainText(at)}`);
  const picture = svg("svg", {
    viewBox: `0 0 ${width} ${height}`,
    role: "img",
    "aria-label": said.join("; ") || "No experiments",
  });

  for (let tick = first; tick <= last; tick++)
    picture.append(
      svg("path", { class: tick ? "rule" : "zero", d: `M${left} ${y(tick * step)}H${right}` }),
      svg(
        "text",
        { class: "end", x: left - 6, y: y(tick * step) + 4 },
        `${Math.round(100 * tick * step)}%`,
      ),
    );
  for (const tick of [0, 0.25, 0.5, 0.75, 1])
    picture.append(svg("text", { x: x(tick), y: bottom + 16 }, `${100 * tick}%`));
  picture.append(svg("text", { x: x(0.5), y: height - 5 }, "speed-up of this code"));
  if (slope !== null && knee !== null && curve.length) {
    const end = Math.max(...curve.map((at) => at.speedup));
    const bend = Math.min(knee, end);
    const d = `M${x(0)} ${y(0)}L${x(bend)} ${y(slope * bend)}H${x(end)}`;
    picture.append(svg("path", { class: "fit", d }));
  }
  curve.forEach(({ speedup, gain, low, high }, at) => {
    if (low !== null && high !== null) {
      const d = `M${x(speedup) - 3} ${y(low)}h6m-3 0V${y(high)}m-3 0h6`;
      picture.append(svg("path", { class: "interval", d }));
    }
    if (gain !== null)
      picture.append(
        svg("circle", { cx: x(speedup), cy: y(gain), r: 3.5 }, svg("title", {}, said[at])),
      );
  });
  return picture;
}

/** @param {ProgressPoint} point */
function verdictOf({ verdict, more_s }) {
  if (verdict === "no_baseline")
    return "No experiment is a baseline. Run it again, with 0 among the speed-ups.";
  if (verdict === "too_few")
    return `Too few experiments to tell. Run ${more_s ? `about ${whole(Math.ceil(more_s))} s ` : ""}longer.`;
  if (verdict === "no_gain")
    return "No candidate shows a gain. The time goes to waiting, to code out of scope, or to paths of equal length.";
  return "";
}

/** @param {ProgressPoint} point */
function pointParts(point) {
  const { candidates, baseline_s, sample_s } = point;
  const drawn = candidates.slice(0, MOST_CURVES);
  const scale = gainScale(drawn);
  const curves = drawn.map((candidate) =>
    html(
      "figure",
      {},
      html(
        "figcaption",
        {},
        html("b", { title: candidate.name }, candidate.name),
        note(gainText(candidate)),
      ),
      curvePicture(candidate, scale),
    ),
  );
  const isCoarse = !!sample_s && !!baseline_s && sample_s > baseline_s;
  const isWholeRun = point.kind === "end_to_end";
  const measure = point.kind === "latency" ? "Latency" : "Throughput";
  return [
    html("h3", {}, isWholeRun ? "Time of the whole run" : `${measure} of ${point.name}`),
    note(
      `${counted(point.experiments, "experiment")}. Unchanged, each ${isWholeRun ? "run" : point.name} takes ${duration(baseline_s)}. ` +
        `Gains are for code that is ${percent(point.speedup)} faster.`,
    ),
    verdictOf(point) && html("p", { class: "warning" }, verdictOf(point)),
    isCoarse &&
      html(
        "p",
        { class: "warning" },
        `Samples are ${duration(sample_s)} apart, so gains read low.`,
      ),
    html("div", { class: "curves" }, ...curves),
    candidates.length > drawn.length &&
      table({
        label: "candidates",
        rows: candidates,
        leftOut: point.left_out,
        columns: [
          { title: "Code", text: (row) => row.name },
          { title: "Gain", number: (row) => row.gain, format: signedGain, hasBar: true },
          { title: "At least", number: (row) => row.low, format: signedGain },
          { title: "At most", number: (row) => row.high, format: signedGain },
          { title: "Experiments", number: (row) => row.experiments },
        ],
      }),
  ];
}

/** @param {import("./document").Causal} causal */
export function causalSection({ points, paused_s, left_out }) {
  return section(
    "Causal profile",
    "What the program would gain if one piece of code were faster, with 95% intervals.",
    ...points.flatMap(pointParts),
    !points.length && note("No progress point was measured. Health says why."),
    left_out > 0 && note(`This file leaves out ${counted(left_out, "more progress point")}.`),
    paused_s > 0 &&
      note(
        `Experiments paused threads for up to ${duration(paused_s)}, which the times below include.`,
      ),
  );
}

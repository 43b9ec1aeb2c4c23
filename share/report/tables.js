// The report's tables, from the columns that its document names.
import { html } from "./dom.js";
import { amount, byteSize, duration, percent, whole } from "./format.js";
import { section } from "./shell.js";
import { table } from "./table.js";

/**
 * A column of any other kind is text, and that of a `frame` leads to the flame graph.
 * @type {Record<string, (value: number | null) => string>}
 */
const NUMBER_KINDS = {
  time: duration,
  count: whole,
  size: byteSize,
  share: percent,
  amount,
  id: (value) => String(value ?? ""),
};

/** @type {Record<string, string>} */
const IDLE_CAUSES = {
  start_up: "Start-up, and first uses",
  shutdown: "After the last work",
  sync: "A synchronisation drained the queue",
  pageable_copy: "Copies of pageable memory",
  launches: "Work too small for its launch",
  workers: "Waiting for workers",
  waiting: "Off the CPU",
  cpu: "The CPU ran other code",
  unsampled: "Not sampled",
  queued: "Launched, but not yet started",
  paused: "Not known: the recording was paused",
  lost: "Not known: the record of the work was lost",
};

/** @type {Record<string, string>} */
const EXPLANATIONS = {
  "Critical path": "The chain of work that decides when the run ends.",
  Python: "Time by the line of your code that is responsible for it.",
  Functions: "Estimated from samples. Self time leaves out the functions that were called.",
  Regions: "Timed call by call, not sampled.",
  Processes: "Over their whole lives.",
};

/**
 * @param {import("./document").Table} given
 * @param {import("./calls.js").Calls} calls
 */
function tableOf({ title: label, columns: names, rows, left_out }, calls) {
  /** @type {import("./table.js").Column<(typeof rows)[0]>[]} */
  const columns = names.split("|").map((name, at) => {
    const [title, kinds] = name.split(":");
    const [kind, bar] = kinds.split(" ");
    if (kind in NUMBER_KINDS)
      return {
        title,
        number: (row) => (row[at] === null ? null : Number(row[at])),
        format: NUMBER_KINDS[kind],
        hasBar: !!bar,
      };
    if (kind === "idle_cause")
      return { title, text: (row) => IDLE_CAUSES[String(row[at])] ?? String(row[at]) };
    return {
      title,
      text: (row) => String(row[at] ?? ""),
      action: (text) => (kind === "frame" && calls.has(text) ? () => calls.find(text) : null),
    };
  });
  return table({ label, rows, columns, leftOut: left_out });
}

/**
 * @param {import("./document").Table[]} tables
 * @param {import("./calls.js").Calls} calls
 */
export function tableSections(tables, calls) {
  const filled = tables.filter(({ rows }) => rows.length);
  return [...new Set(filled.map((each) => each.section))].map((title) => {
    const own = filled.filter((each) => each.section === title);
    const parts = own.flatMap((each) => [
      own.length > 1 && html("h3", {}, each.title[0].toUpperCase() + each.title.slice(1)),
      tableOf(each, calls),
    ]);
    return section(title, EXPLANATIONS[title] ?? "", ...parts);
  });
}

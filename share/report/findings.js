// What to fix first.
import { button, html, note } from "./dom.js";
import { counted, duration, percent } from "./format.js";
import { section } from "./shell.js";

/** @param {string} kind */
function kindTitle(kind) {
  return (kind[0].toUpperCase() + kind.slice(1)).replaceAll("_", " ").replace(/\bgpu\b/i, "GPU");
}

/**
 * @param {import("./document").Finding} finding
 * @param {number | null} wall
 * @param {import("./calls.js").Calls} calls
 */
function findingItem({ kind, subject, place, gain_s, text, next, next_gives }, wall, calls) {
  const gain = html(
    "div",
    { class: "gain" },
    html("span", {}, "saves up to"),
    html("b", {}, duration(gain_s)),
    !!wall && html("span", {}, `${percent(gain_s / wall)} of the run`),
  );
  gain.style.setProperty("--share", String(wall ? Math.min(gain_s / wall, 1) : 0));
  const heading = html(
    "div",
    { class: "subject" },
    html("h3", {}, subject),
    html("span", { class: "tag" }, kindTitle(kind)),
    place && !subject.includes(place) && html("span", { class: "note" }, place),
    calls.has(subject) && button("Show in flame graph", () => calls.find(subject)),
  );
  const command = next && note(`For ${next_gives}: `, html("code", { class: "command" }, next));
  return html("li", {}, html("div", {}, heading, html("p", {}, text), command), gain);
}

/**
 * @param {import("./document").Report} report
 * @param {import("./calls.js").Calls} calls
 */
export function findingsSection({ findings, finding_count, summary }, calls) {
  if (!findings.length) return section("Findings", "Nothing stands out in what was recorded.");
  const items = findings.map((finding) => findingItem(finding, summary.wall_s, calls));
  const rest = finding_count - findings.length;
  return section(
    "Findings",
    "What to fix first. Gains may overlap, so they do not add up.",
    html("ol", { class: "findings" }, ...items),
    rest > 0 && note(`This file leaves out ${counted(rest, "smaller finding")}.`),
  );
}

// How far the run's numbers can be trusted.
import { html, note } from "./dom.js";
import { counted, percent, whole } from "./format.js";
import { figures, section } from "./shell.js";

// Only samples and waits are timed, so a bound near zero says nothing.
const LEAST_OVERHEAD = 0.0005;

/**
 * @param {import("./document").Health} health
 * @param {boolean} isFolded
 */
export function healthSection(health, isFolded) {
  const items = health.notes.map(({ what, why, fix, is_loss }) =>
    html(
      "li",
      {},
      html("b", { class: is_loss ? "bad" : "" }, `${is_loss ? "Lost" : "Unavailable"}: ${what}`),
      html("p", {}, why),
      fix && note(`Fix: ${fix}`),
    ),
  );
  return section(
    "Health",
    "How far these numbers can be trusted.",
    figures([
      ["Recording", health.is_complete ? "complete" : "incomplete"],
      ["Samples", whole(health.samples)],
      ["Events lost", whole(health.events_lost)],
      ["Stacks truncated", whole(health.stacks_truncated)],
      ["Regions cut", whole(health.regions_cut)],
      (health.overhead ?? 0) >= LEAST_OVERHEAD && ["Overhead, at least", percent(health.overhead)],
    ]),
    isFolded && note("This run was folded into totals as it was recorded, so it has no timeline."),
    items.length > 0 && html("ul", { class: "notes" }, ...items),
    health.left_out > 0 && note(`This file leaves out ${counted(health.left_out, "more note")}.`),
  );
}

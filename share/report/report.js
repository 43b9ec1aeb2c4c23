// The page of `sonde report --format html`.
import { callsSection } from "./calls.js";
import { causalSection } from "./causal.js";
import { html, note } from "./dom.js";
import { findingsSection } from "./findings.js";
import { byteSize, duration, whole } from "./format.js";
import { healthSection } from "./health.js";
import { ranksSection } from "./ranks.js";
import { figures, readDocument, showPage } from "./shell.js";
import { tableSections } from "./tables.js";
import { timelineSection } from "./timeline.js";

/**
 * @param {boolean} isBound
 * @param {string} value
 */
function atLeast(isBound, value) {
  return isBound ? `≥ ${value}` : value;
}

/** @param {import("./document").Report} report */
function summaryOf({ summary, ranks, health }) {
  const started = new Date(summary.started_s * 1000).toISOString().slice(0, 16).replace("T", " ");
  const { wall_s, cpu_s, sampled_cpu_s, peak_bytes, processes } = summary;
  return [
    figures([
      ["Wall time", atLeast(!summary.has_ended && wall_s !== null, duration(wall_s))],
      cpu_s !== null && ["CPU time", duration(cpu_s)],
      cpu_s === null && sampled_cpu_s > 0 && ["CPU time, from samples", duration(sampled_cpu_s)],
      ranks && ["Ranks", whole(ranks.count)],
      processes > 1 && processes !== ranks?.count && ["Processes", whole(processes)],
      summary.threads > 0 && ["Threads", whole(summary.threads)],
      peak_bytes !== null && [
        processes > 1 ? "Peak memory of one" : "Peak memory",
        atLeast(!summary.is_peak_exact, byteSize(peak_bytes)),
      ],
      ["Exit", summary.exit ?? "not seen"],
      !started.startsWith("1970") && ["Started, UTC", started],
    ]),
    summary.selection && note("Only a part of the run: ", html("code", {}, summary.selection)),
    summary.is_too_brief &&
      note(
        "No samples: too little CPU time for this rate. ",
        html("code", {}, "--sample-realtime"),
        " shows waits.",
      ),
    !health.is_complete &&
      html(
        "p",
        { class: "warning" },
        "This run is incomplete, so its numbers may be low. ",
        html("a", { href: "#health" }, "See what is missing."),
      ),
  ];
}

/** @param {import("./document").Report} report */
function showReport(report) {
  const calls = callsSection(report.flames, report.summary.has_waits);
  showPage(report.summary.command || "Unknown command", summaryOf(report), [
    report.causal && causalSection(report.causal),
    (!report.causal || report.findings.length > 0) && findingsSection(report, calls),
    calls.section,
    report.timeline && timelineSection(report.timeline),
    report.ranks && ranksSection(report.ranks, report.timeline),
    ...tableSections(report.tables, calls),
    healthSection(report.health, report.summary.is_folded),
  ]);
}

showReport(readDocument());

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

/** @param {import("./document").Report} report */
function summaryOf({ summary, ranks, health }) {
  const started = new Date(summary.started_s * 1000).toISOString().slice(0, 16).replace("T", " ");
  return [
    figures([
      ["Wall time", duration(summary.wall_s)],
      summary.cpu_s !== null && ["CPU time", duration(summary.cpu_s)],
      ranks && ["Ranks", whole(ranks.count)],
      summary.threads > 0 && ["Threads", whole(summary.threads)],
      summary.peak_bytes !== null && ["Peak memory", byteSize(summary.peak_bytes)],
      ["Exit", summary.exit ?? "not seen"],
      !started.startsWith("1970") && ["Started, UTC", started],
    ]),
    summary.selection && note("Only a part of the run: ", html("code", {}, summary.selection)),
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
  showPage(report.summary.command, summaryOf(report), [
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

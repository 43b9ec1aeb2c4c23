// Who computed, who waited, and who sent how much to whom.
import { html, legend } from "./dom.js";
import { byteSize, duration, percent } from "./format.js";
import { areaPicture, heatColour, heatPicture, namesAlong, plot } from "./plot.js";
import { figures, section } from "./shell.js";
import { activityLane, timeAxis } from "./timeline.js";

/** @typedef {import("./document").Ranks} Ranks */

/**
 * @param {string} title
 * @param {[colour: string, meaning: string][]} colours
 * @param {HTMLElement} side
 * @param {HTMLElement} drawing
 * @param {{name: string}[]} columns
 */
function rankFigure(title, colours, side, drawing, columns) {
  return html(
    "figure",
    {},
    html("figcaption", { class: "caption" }, html("h3", {}, title), legend(colours)),
    html("div", { class: "chart" }, side, drawing, html("div"), namesAlong(columns, "columns")),
  );
}

/** @param {Ranks} ranks */
function timesFigure({ times, count }) {
  const most = Math.max(...times.map((each) => each.computing_s + each.waiting_s));
  const layers = [
    { values: times.map((each) => each.computing_s), colour: "var(--heat)" },
    { values: times.map((each) => each.waiting_s), colour: "var(--neutral)" },
  ];
  const title = count > times.length ? "Time of the busiest rank in each group" : "Time by rank";
  const drawing = plot({
    label: title,
    picture: areaPicture(layers, 0, most),
    columns: times.length,
    rows: 1,
    describe: (at) =>
      `rank ${times[at].rank}: ${duration(times[at].computing_s)} computing, ` +
      `${duration(times[at].waiting_s)} waiting`,
  });
  const scale = html("div", { class: "scale" }, html("span", {}, duration(most)), "0");
  /** @type {[string, string][]} */
  const colours = [
    [layers[0].colour, "computing"],
    [layers[1].colour, "waiting"],
  ];
  drawing.classList.add("bars");
  return rankFigure(title, colours, scale, drawing, times);
}

/** @param {Ranks} ranks */
function trafficFigure({ traffic }) {
  const most = Math.max(...traffic.flatMap(({ values }) => values));
  const title = "Bytes sent, from row to column";
  const drawing = plot({
    label: title,
    picture: heatPicture(traffic, most),
    columns: traffic.length,
    rows: traffic.length,
    describe: (to, from) =>
      `from ${traffic[from].name} to ${traffic[to].name}: ${byteSize(traffic[from].values[to])}`,
  });
  /** @type {[string, string][]} */
  const colours = [0, 0.5, 1].map((share) => [heatColour(share), byteSize(share * most)]);
  return rankFigure(title, colours, namesAlong(traffic, "rows"), drawing, traffic);
}

/**
 * @param {Ranks} ranks
 * @param {import("./document").Timeline | null} timeline
 */
export function ranksSection(ranks, timeline) {
  const key = legend([0, 0.5, 1].map((share) => [heatColour(share), `${100 * share}% computing`]));
  return section(
    "Ranks",
    "A rank computes while it is in no call that communicates.",
    figures([
      ["Parallel efficiency", percent(ranks.efficiency)],
      ["Load balance", percent(ranks.load_balance)],
      ["Communication efficiency", percent(ranks.communication)],
    ]),
    timeline &&
      timeline.ranks.rows.length > 0 &&
      html(
        "div",
        {},
        html("div", { class: "lane" }, html("div"), key),
        activityLane(timeline, timeline.ranks, "Rank", "computing"),
        timeAxis(timeline),
      ),
    html(
      "div",
      { class: "pair" },
      timesFigure(ranks),
      ranks.traffic.length > 0 && trafficFigure(ranks),
    ),
  );
}

// A table that sorts and filters. Only the rows in view become elements.
import { button, html, searchBox } from "./dom.js";
import { counted, whole } from "./format.js";

/**
 * A column has `text`, or else `number` and `format`. One with no value in any row is left out.
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => string | null} [text]
 * @property {(row: Row) => number | null} [number]
 * @property {(value: number | null, row: Row) => string} [format]
 * @property {boolean} [hasBar] Draws the number as a share of the column's largest.
 * @property {(text: string) => (() => void) | null} [action] What a click on a text does, if any.
 */

const FIRST_ROWS = 12;
const MORE_ROWS = 200;

/**
 * @template Row
 * @param {Column<Row>} column
 * @param {Row} row
 */
function valueIn(column, row) {
  return (column.text ? column.text(row) || null : column.number?.(row)) ?? null;
}

/**
 * Unknown values come last in both directions.
 * @template Row
 * @param {Row[]} rows
 * @param {Column<Row>} column
 * @param {number} direction
 */
function sortedBy(rows, column, direction) {
  return [...rows].sort((first, second) => {
    const [a, b] = [valueIn(column, first), valueIn(column, second)];
    if (a === null || b === null) return Number(a === null) - Number(b === null);
    return a < b ? -direction : a > b ? direction : 0;
  });
}

/**
 * @template Row
 * @param {Column<Row>} column
 * @param {Row} row
 * @param {number} largest
 */
function cellOf(column, row, largest) {
  const { action, number, format = whole } = column;
  if (!number) {
    const text = column.text?.(row) ?? "";
    const click = action?.(text);
    const content = click ? button(text, click) : text;
    return html("td", { class: "text" }, html("div", { title: text }, content));
  }
  const value = number(row) ?? null;
  const cell = html(
    "td",
    { class: column.hasBar ? "number barred" : "number" },
    format(value, row),
  );
  if (column.hasBar) cell.style.setProperty("--share", String(Math.abs(value ?? 0) / largest || 0));
  return cell;
}

/**
 * @template Row
 * @param {object} options
 * @param {string} options.label What the rows are: "functions".
 * @param {Row[]} options.rows In the order to show at first.
 * @param {Column<Row>[]} options.columns
 * @param {number} [options.leftOut] How many more rows the page does not hold.
 */
export function table({ label, rows, columns: offered, leftOut = 0 }) {
  const columns = offered.filter((column) => rows.some((row) => valueIn(column, row) !== null));
  const largest = columns.map(({ number }) =>
    rows.reduce((most, row) => Math.max(most, Math.abs(number?.(row) ?? 0)), 0),
  );
  const body = html("tbody");
  const status = html("span", { role: "status" });
  const more = button("Show more", () => {
    limit += MORE_ROWS;
    draw();
    if (more.hidden) scroller.focus({ preventScroll: true });
  });
  let ordered = rows;
  let limit = FIRST_ROWS;
  /** @type {((text: string) => boolean) | null} */
  let matches = null;

  function draw() {
    const kept = ordered.filter(
      (row) => !matches || columns.some(({ text }) => text && matches?.(text(row) ?? "")),
    );
    const shown = kept.slice(0, limit);
    body.replaceChildren(
      ...shown.map((row) =>
        html("tr", {}, ...columns.map((column, at) => cellOf(column, row, largest[at]))),
      ),
    );
    more.hidden = shown.length === kept.length;
    status.textContent =
      `${whole(shown.length)} of ${counted(kept.length, matches ? "matching row" : "row")}.` +
      (leftOut ? ` This file leaves out ${whole(leftOut)} more.` : "");
  }

  const heads = columns.map((column) => {
    const sort = () => {
      const was = head.getAttribute("aria-sort");
      const rises = was ? was === "descending" : !column.number;
      for (const each of heads) each.removeAttribute("aria-sort");
      head.setAttribute("aria-sort", rises ? "ascending" : "descending");
      ordered = sortedBy(rows, column, rises ? 1 : -1);
      draw();
    };
    const kind = column.number ? "number" : "text";
    const head = html("th", { scope: "col", class: kind }, button(column.title, sort));
    return head;
  });
  const scroller = html(
    "div",
    { class: "scroller", tabindex: -1 },
    html("table", { "aria-label": label }, html("thead", {}, html("tr", {}, ...heads)), body),
  );
  const filter = searchBox(`Filter ${label}`, (matcher) => {
    matches = matcher;
    draw();
  });
  const isLong = rows.length > FIRST_ROWS || leftOut > 0;

  draw();
  return html(
    "div",
    { class: "table" },
    isLong && columns.some(({ text }) => text) && html("div", { class: "tools" }, filter),
    scroller,
    isLong && html("div", { class: "tools note" }, more, status),
  );
}

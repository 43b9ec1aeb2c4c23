// What every page has: its document, a bar with links and the theme, a heading, and sections.
import { button, html } from "./dom.js";

/** @typedef {import("./dom.js").Child} Child */
/** @typedef {{id: string, title: string, element: HTMLElement}} Section */

export function readDocument() {
  return JSON.parse(document.getElementById("document")?.textContent ?? "null");
}

/**
 * @param {string} title
 * @param {string} explanation
 * @param {...Child} children
 * @returns {Section}
 */
export function section(title, explanation, ...children) {
  const id = title.toLowerCase().replaceAll(" ", "-");
  const heading = html("h2", { id: `${id}-title` }, title);
  const element = html(
    "section",
    { id, "aria-labelledby": heading.id },
    html("header", {}, heading, explanation && html("p", {}, explanation)),
    ...children,
  );
  return { id, title, element };
}

/** @param {([label: string, value: string] | null | false)[]} entries */
export function figures(entries) {
  const items = entries.map(
    (entry) => entry && html("div", {}, html("dt", {}, entry[0]), html("dd", {}, entry[1])),
  );
  return html("dl", { class: "figures" }, ...items);
}

function themeButton() {
  const root = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)");
  /** @param {boolean} isDark */
  const apply = (isDark) => {
    root.dataset.theme = isDark ? "dark" : "light";
    element.textContent = isDark ? "Light theme" : "Dark theme";
  };
  const element = button("", () => apply(root.dataset.theme !== "dark"));
  system.addEventListener("change", () => apply(system.matches));
  apply(system.matches);
  return element;
}

/**
 * @param {string} title
 * @param {Child[]} summary What stands under the title.
 * @param {(Section | null | false)[]} sections
 */
export function showPage(title, summary, sections) {
  const present = sections.filter((each) => !!each);
  const links = present.map((each) => html("a", { href: `#${each.id}` }, each.title));
  document.body.append(
    html(
      "header",
      { class: "bar" },
      html("strong", {}, "Sonde"),
      html("nav", { "aria-label": "Sections" }, ...links),
      themeButton(),
    ),
    html(
      "main",
      {},
      html("div", { class: "summary" }, html("h1", {}, title), ...summary),
      ...present.map((each) => each.element),
    ),
  );
}

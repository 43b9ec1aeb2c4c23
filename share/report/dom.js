// Builds elements. Text only ever becomes text nodes and attribute values, never markup.

/** @typedef {Node | string | null | undefined | false} Child What is not text or a node is skipped. */
/** @typedef {Record<string, string | number | boolean>} Attributes */

/**
 * @template {Element} T
 * @param {T} element
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  for (const child of children) if (child) element.append(child);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {Attributes} attributes
 * @param {...Child} children
 */
export function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/**
 * @param {string} tag
 * @param {Attributes} attributes
 * @param {...Child} children
 */
export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * @param {string} label
 * @param {() => void} action
 */
export function button(label, action) {
  const element = html("button", { type: "button" }, label);
  element.addEventListener("click", action);
  return element;
}

/**
 * Buttons of which one is pressed, at first the first.
 * @param {string} label
 * @param {string[]} names
 * @param {(index: number) => void} choose
 */
export function choice(label, names, choose) {
  /** @param {number} chosen */
  const press = (chosen) =>
    buttons.forEach((each, index) => each.setAttribute("aria-pressed", String(index === chosen)));
  const buttons = names.map((name, index) =>
    button(name, () => {
      press(index);
      choose(index);
    }),
  );
  press(0);
  return html("div", { class: "choice", role: "group", "aria-label": label }, ...buttons);
}

/**
 * A box for a pattern. It ignores case, and matches as plain text or as a regular expression.
 * @param {string} label
 * @param {(matches: ((text: string) => boolean) | null) => void} search Gets null when it is empty.
 */
export function searchBox(label, search) {
  const input = html("input", { type: "search", placeholder: label, "aria-label": label });
  input.spellcheck = false;
  input.addEventListener("input", () => search(input.value ? matcherOf(input.value) : null));
  return input;
}

/** @param {string} pattern */
function matcherOf(pattern) {
  const plain = pattern.toLowerCase();
  /** @param {string} text */
  const contains = (text) => text.toLowerCase().includes(plain);
  try {
    const expression = new RegExp(pattern, "i");
    return (/** @type {string} */ text) => contains(text) || expression.test(text);
  } catch {
    return contains;
  }
}

/** @param {...Child} children */
export function note(...children) {
  return html("p", { class: "note" }, ...children);
}

/** @param {[colour: string, meaning: string][]} entries */
export function legend(entries) {
  const items = entries.map(([colour, meaning]) => {
    const swatch = html("i");
    swatch.style.background = colour;
    return html("li", {}, swatch, meaning);
  });
  return html("ul", { class: "legend", "aria-label": "Colours" }, ...items);
}

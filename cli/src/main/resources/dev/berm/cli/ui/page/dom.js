// Builds elements. Every string becomes a text node, so nothing is ever read as markup.

/** @typedef {Node | string | false | undefined} Child */

/** Controls, invisible and reordering characters, and bytes that are not UTF-8. */
const UNSAFE = /([\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}])/u;

/** @param {string} character */
function spelled(character) {
  const point = character.codePointAt(0) ?? 0;
  const byte = point >= 0xdc80 && point <= 0xdcff;
  const hex = (byte ? point - 0xdc00 : point).toString(16);
  return byte || point < 0x80 ? `\\x${hex.padStart(2, "0")}` : `\\u{${hex}}`;
}

/** Text for an attribute, where unsafe characters are spelled out but cannot be marked. */
export const plain = (/** @type {string} */ text) =>
  text
    .split(UNSAFE)
    .map((part, i) => (i % 2 ? spelled(part) : part))
    .join("");

/** @type {(child: Child) => (Node | string)[]} */
function nodes(child) {
  if (typeof child !== "string") return child ? [child] : [];
  const parts = child.split(UNSAFE);
  if (parts.length > 200) return [plain(child)];
  return parts.map((part, i) => (i % 2 ? el("span.escape", {}, spelled(part)) : part));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag | `${Tag}.${string}`} name a tag and its classes, as in "span.badge.bad"
 * @param {Record<string, string>} attributes
 * @param {Child[]} children
 */
export function el(name, attributes = {}, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(/** @type {Tag} */ (tag));
  element.classList.add(...classes.filter(Boolean));
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, plain(value));
  element.append(...children.flatMap(nodes));
  return element;
}

/** Replaces an element's content if it differs, so that a selection or a click is not lost. */
export function fill(/** @type {Element} */ element, /** @type {Child[]} */ ...children) {
  const fresh = element.cloneNode(false);
  /** @type {Element} */ (fresh).append(...children.flatMap(nodes));
  if (!fresh.isEqualNode(element)) element.replaceChildren(...fresh.childNodes);
}

/** One that is switched off with `enable` keeps the focus, which a disabled one would lose. */
export function button(/** @type {string} */ label, /** @type {() => void} */ action, style = "") {
  const element = el(`button.${style}`, { type: "button" }, label);
  element.onclick = () => element.getAttribute("aria-disabled") === "true" || action();
  return element;
}

export function enable(/** @type {Element} */ element, /** @type {boolean} */ on) {
  element.setAttribute("aria-disabled", String(!on));
}

/** Whether a key is meant for a field or the browser, and so is no shortcut of the page. */
export const isTyping = (/** @type {KeyboardEvent} */ { target, ctrlKey, metaKey, altKey }) =>
  ctrlKey ||
  metaKey ||
  altKey ||
  (target instanceof Element && target.matches("input:not([type=checkbox]), select"));

export const byId = (/** @type {string} */ id) =>
  /** @type {HTMLElement} */ (document.getElementById(id));

/** A table with these headings. Those that start with "#" are of numbers. */
export function table(/** @type {string[]} */ headings, /** @type {HTMLElement} */ body) {
  const cells = headings.map((text) =>
    el(text[0] === "#" ? "th.number" : "th", { scope: "col" }, text.replace("#", "")),
  );
  return el("table", {}, el("thead", {}, el("tr", {}, ...cells)), body);
}

/**
 * Returns what shows a list in a parent. An item that stays keeps its element, and so its focus.
 *
 * @template Item
 * @param {Element} parent
 * @param {(item: Item) => string | number} keyOf
 * @param {(item: Item) => {element: Element, update?: (item: Item) => void}} create
 * @returns {(items: Item[]) => boolean} whether any element came, went or moved
 */
export function keyed(parent, keyOf, create) {
  /** @type {Map<string | number, ReturnType<typeof create>>} */
  let shown = new Map();
  return (items) => {
    const before = shown;
    shown = new Map(items.map((item) => [keyOf(item), before.get(keyOf(item)) ?? create(item)]));
    let moved = before.size !== shown.size;
    const focused = parent.contains(document.activeElement) && document.activeElement;
    for (const [key, view] of before) if (!shown.has(key)) view.element.remove();
    let next = parent.firstElementChild;
    for (const { element } of shown.values()) {
      if (element === next) {
        next = next.nextElementSibling;
      } else {
        parent.insertBefore(element, next);
        moved = true;
      }
    }
    items.forEach((item) => shown.get(keyOf(item))?.update?.(item));
    // Moving an element drops its focus.
    if (moved && focused instanceof HTMLElement) focused.focus({ preventScroll: true });
    return moved;
  };
}

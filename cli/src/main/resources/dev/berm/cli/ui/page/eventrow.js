// One event in the timeline, which opens to show its fields.

import { badge } from "./badge.js";
import { el } from "./dom.js";
import { clock } from "./format.js";

const MAX_VALUE = 10_000;

/** @param {Record<string, unknown>} fields */
function listed(fields) {
  const rows = Object.entries(fields).flatMap(([name, value]) => {
    const text = typeof value === "string" ? value : JSON.stringify(value);
    return [
      el("dt", {}, name),
      el("dd", {}, text.length > MAX_VALUE ? `${text.slice(0, MAX_VALUE)}…` : text),
    ];
  });
  return el("dl.fields", {}, ...rows);
}

/** Marks the host's name, which a narrow row would else break at a hyphen. */
function withHost(/** @type {string} */ words, /** @type {unknown} */ host) {
  if (typeof host !== "string" || !host.includes("-")) return [words];
  return words.split(host).flatMap((part, i) => (i ? [el("span.host", {}, host), part] : [part]));
}

/** @param {import("./types.js").Entry} entry */
export function eventRow({ word, words, fields }) {
  const element = el(
    "details.event",
    {},
    el(
      "summary",
      {},
      el("time", {}, clock(fields.time)),
      badge(word),
      el("code", {}, ...withHost(words, fields.host)),
    ),
  );
  element.addEventListener("toggle", () => element.append(listed(fields)), { once: true });
  return { element };
}

// The first few of many files, commits or refs, each with a word on what happens to it.

import { badge } from "./badge.js";
import { el } from "./dom.js";
import { number } from "./format.js";

export function named(/** @type {import("./types.js").Named} */ { first, total }) {
  const rest = total - first.length;
  return (
    total > 0 &&
    el(
      "ul.named",
      {},
      ...first.map(({ word, name }) => el("li", {}, badge(word), el("code", {}, name))),
      rest > 0 && el("li", {}, `and ${number(rest)} more`),
    )
  );
}

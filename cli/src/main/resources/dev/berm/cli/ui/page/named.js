// The first few of many files, commits or refs, each with a word on what happens to it.

import { badge } from "./badge.js";
import { el } from "./dom.js";
import { number } from "./format.js";

/** @import {Change, Named} from "./types.js" */

const MAX_NAMED = 50;

export function named(/** @type {Named} */ { first, total }) {
  const rest = total - first.length;
  return (
    total > 0 &&
    el(
      "ul.named",
      {},
      ...first.map(({ word, name, link }) =>
        el("li", {}, badge(word), link && badge("link"), el("code", {}, name)),
      ),
      rest > 0 && el("li", {}, `and ${number(rest)} more`),
    )
  );
}

/** A change's name, with where it came from, and whether it is a folder or a symbolic link. */
export function describe(/** @type {Change} */ { action, path, from, before, after }) {
  const { type, target } = after ?? before ?? {};
  const name = `${from ? `${from} → ` : ""}${path}${type === "folder" ? "/" : ""}`;
  return {
    word: action,
    name: target ? `${name} points to ${target}` : name,
    link: type === "link",
  };
}

export const namedChanges = (/** @type {Change[]} */ changes) =>
  named({ first: changes.slice(0, MAX_NAMED).map(describe), total: changes.length });

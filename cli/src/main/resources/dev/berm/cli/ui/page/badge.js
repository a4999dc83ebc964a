// One word of state, coloured by what it means.

import { el } from "./dom.js";

/** @import {Run} from "./types.js" */

const TONES = new Map(
  Object.entries({
    good: "allowed added live restore",
    bad: "denied deleted killed conflict damaged remove",
    warn: "failed asked protected created unsaved stays",
    info: "steered edited renamed replaced mode held write",
  }).flatMap(([tone, words]) => words.split(" ").map((word) => [word, tone])),
);

export const badge = (/** @type {string} */ word, tone = TONES.get(word) ?? "") =>
  el(`span.badge.${tone}`, {}, word);

export function stateOf(/** @type {Run} */ run) {
  if (run.status === undefined) return badge(run.live ? "live" : "killed");
  return badge(`exit ${run.status}`, run.status ? "bad" : "");
}

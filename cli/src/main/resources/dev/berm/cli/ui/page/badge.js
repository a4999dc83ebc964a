// One word of state, coloured by what it means.

import { el } from "./dom.js";
import { count } from "./format.js";

/** @import {Run, Runs} from "./types.js" */

const TONES = new Map(
  Object.entries({
    good: "allowed added live restore",
    bad: "denied deleted killed conflict damaged remove",
    warn: "failed unmade asked expired protected created unsaved stays link",
    info: "you edited renamed replaced mode held write",
  }).flatMap(([tone, words]) => words.split(" ").map((word) => [word, tone])),
);

/** By the signal's number. Any other signal is a crash. */
const ENDINGS = new Map([
  [1, "stopped"],
  [2, "interrupted"],
  [9, "killed"],
  [15, "stopped"],
]);

export const badge = (/** @type {string} */ word, tone = TONES.get(word) ?? "") =>
  el(`span.badge.${tone}`, {}, word);

export function stateOf(/** @type {Run} */ { live, status, signal, stopped, limits }) {
  if (status === undefined) return badge(live ? "live" : "killed");
  if (stopped) return badge("stopped");
  if (status === 0) return badge("finished");
  if (limits) return badge(`reached its ${limits.join(" and ")} limit`, "bad");
  if (!signal) return badge(`failed with ${status}`, "bad");
  const word = ENDINGS.get(signal);
  return word ? badge(word) : badge("crashed", "bad");
}

/** What the user should know of a run, beside its state. */
export function marksOf(/** @type {Run} */ run, /** @type {Runs} */ { waiting }) {
  const own = waiting.find((each) => each.run === run.id);
  const asks = own ? own.questions.length + own.requests.length : 0;
  return [
    run.detached && badge("detached"),
    asks > 0 && badge(count(asks, "question"), "warn"),
    own?.trouble && badge("does not respond", "bad"),
    run.held && badge(run.held === "undone" ? "holds undone changes" : "holds changes", "info"),
  ];
}

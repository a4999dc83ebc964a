// What the user must see and agree to before changes are applied or discarded.

import { confirm } from "./confirm.js";
import { el } from "./dom.js";
import { count } from "./format.js";
import { namedChanges } from "./named.js";
import { origin } from "./origin.js";

/** @import {Change, Run} from "./types.js" */
/**
 * The rows that would go, those among them that the user did not choose, and the chosen that cannot.
 *
 * @typedef {{going: Change[], needed: Change[], blocked: Change[]}} Effect
 */

const required = () => el("input", { type: "checkbox", required: "" });

/** @type {(changes: Change[], heading: string, ...boxes: [HTMLInputElement, string][]) => HTMLElement | false} */
const warning = (changes, heading, ...boxes) =>
  changes.length > 0 &&
  el(
    "div.banner.warn",
    {},
    el("strong", {}, heading),
    namedChanges(changes),
    ...boxes.map(([box, label]) => el("label", {}, box, label)),
  );

/** Resolves to what was agreed to, as with the flags of berm apply, or to false. */
export async function consentToApply(
  /** @type {Run} */ run,
  /** @type {Effect} */ { going, needed, blocked },
) {
  if (!going.length)
    throw new Error("those changes need others, such as their folder's; choose those too");
  const guarded = required();
  const merge = el("input", { type: "checkbox", checked: "" });
  const force = el("input", { type: "checkbox" });
  const agreed = await confirm(
    `Apply ${count(going.length, "change")}?`,
    "Apply",
    "primary",
    origin(run),
    el("p", {}, "Either all land or none does, and Undo takes them back."),
    namedChanges(going),
    warning(needed, "You did not choose these, but the others need them", [
      required(),
      "Apply these too",
    ]),
    warning(blocked, "These stay held, since they need a change that you left out"),
    warning(
      going.filter((change) => change.protected),
      "Your machine may run what these say",
      [guarded, "I have read them, and consent"],
    ),
    warning(
      going.filter((change) => change.conflict),
      "These have changed outside too",
      [merge, "Merge those that can be merged"],
      [force, "Replace your version of the others"],
    ),
  );
  return agreed && { protected: guarded.checked, merge: merge.checked, force: force.checked };
}

/** @type {(run: Run, effect: Effect) => Promise<object | false>} */
export async function consentToDiscard(run, { going, needed }) {
  const agreed = await confirm(
    `Discard ${count(going.length, "change")}?`,
    "Discard",
    "danger",
    origin(run),
    el("p", {}, "This cannot be undone."),
    namedChanges(going),
    warning(needed, "You did not choose these, but they cannot stay without the others", [
      required(),
      "Discard these too",
    ]),
  );
  return agreed && {};
}

// What the user must agree to before changes are applied, as with the flags of berm apply.

import { confirm } from "./confirm.js";
import { el } from "./dom.js";
import { count, number } from "./format.js";

/** @import {Change} from "./types.js" */

const MAX_NAMED = 50;

/** @type {(changes: Change[], heading: string, boxes: [HTMLInputElement, string][]) => HTMLElement | false} */
function warning(changes, heading, boxes) {
  const names = changes.slice(0, MAX_NAMED).map(({ path }) => el("li", {}, el("code", {}, path)));
  if (changes.length > MAX_NAMED)
    names.push(el("li", {}, `and ${number(changes.length - MAX_NAMED)} more`));
  return (
    changes.length > 0 &&
    el(
      "div.banner.warn",
      {},
      el("strong", {}, heading),
      el("ul", {}, ...names),
      ...boxes.map(([box, label]) => el("label", {}, box, label)),
    )
  );
}

/** Resolves to what was agreed to, or to nothing if the user cancelled. */
export async function consent(/** @type {Change[]} */ chosen) {
  const guarded = el("input", { type: "checkbox", required: "" });
  const merge = el("input", { type: "checkbox", checked: "" });
  const force = el("input", { type: "checkbox" });
  const agreed = await confirm(
    `Apply ${count(chosen.length, "change")}?`,
    "Apply",
    "primary",
    el(
      "p",
      {},
      "Either all land or none does, and ",
      el("code", {}, "berm undo"),
      " takes them back.",
    ),
    warning(
      chosen.filter((change) => change.protected),
      "Your machine may run what these say",
      [[guarded, "I have read them, and consent"]],
    ),
    warning(
      chosen.filter((change) => change.conflict),
      "These have changed outside too",
      [
        [merge, "Merge those that can be merged"],
        [force, "Replace your version of the others"],
      ],
    ),
  );
  return agreed && { protected: guarded.checked, merge: merge.checked, force: force.checked };
}

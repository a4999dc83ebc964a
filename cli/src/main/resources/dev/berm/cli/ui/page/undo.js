// Shows what an undo would do, and asks. The server refuses if that no longer holds.

import { call } from "./api.js";
import { confirm } from "./confirm.js";
import { button, el, enable } from "./dom.js";
import { count } from "./format.js";
import { named } from "./named.js";
import { attempt } from "./notice.js";

/** @import {Named} from "./types.js" */

const warning = (/** @type {string} */ heading, /** @type {Named} */ files) =>
  files.total > 0 && el("div.banner.warn", {}, el("strong", {}, heading), named(files));

/** Resolves to what there is to say. */
async function undo(/** @type {string} */ run, /** @type {number} */ step) {
  const { seen, plain, changed, unsaved } = await call("undoable", { run, step });
  const conflicts = changed.total + unsaved.total;
  if (plain.total + conflicts === 0) return "There is nothing left to undo.";
  const rest = el("input", { type: "checkbox", required: "" });
  const agreed = await confirm(
    step ? `Go back to the end of step ${step}?` : "Undo the whole run?",
    "Undo",
    "danger",
    el(
      "p",
      {},
      `This takes back ${count(plain.total, "change")}${conflicts ? " at most" : ""}. `,
      "What it takes away is held, so that you can apply it again.",
    ),
    named(plain),
    warning("You have changed these since", changed),
    warning("The old content of these was not saved", unsaved),
    conflicts > 0 &&
      el("label", {}, rest, "Leave those and what depends on them, and undo the rest"),
  );
  if (agreed) return (await call("undo", { run, step, seen, rest: rest.checked })).said.join(" ");
}

/**
 * @param {string} label
 * @param {string} run
 * @param {number} step the last that stays, or 0 for none
 * @param {() => Promise<void>} [reload]
 */
export function undoButton(label, run, step, reload) {
  const element = button(
    label,
    async () => {
      enable(element, false);
      await attempt(() => undo(run, step).finally(reload));
      enable(element, true);
    },
    step ? "" : "danger",
  );
  return element;
}

// Shows what an undo would do, and asks. The server refuses if that no longer holds.

import { call } from "./api.js";
import { confirm } from "./confirm.js";
import { button, el, enable } from "./dom.js";
import { count } from "./format.js";
import { named } from "./named.js";
import { attempt } from "./notice.js";
import { origin } from "./origin.js";

/** @import {Named, Run} from "./types.js" */
/**
 * The last step that stays, which is 0 for none; or the latest apply, and failing that all steps.
 *
 * @typedef {{step?: number, latest?: true}} Extent
 */

const warning = (/** @type {string} */ heading, /** @type {Named} */ files) =>
  files.total > 0 && el("div.banner.warn", {}, el("strong", {}, heading), named(files));

/** Resolves to what there is to say. */
async function undo(/** @type {Run} */ run, /** @type {Extent} */ extent) {
  const request = { run: run.id, ...extent };
  const { seen, apply, plain, changed, unsaved } = await call("undoable", request);
  const conflicts = changed.total + unsaved.total;
  if (plain.total + conflicts === 0) return "There is nothing left to undo.";
  const rest = el("input", { type: "checkbox", required: "" });
  const agreed = await confirm(
    extent.step
      ? `Go back to the end of step ${extent.step}?`
      : apply
        ? "Undo the latest apply?"
        : "Undo the whole run?",
    "Undo",
    "danger",
    origin(run),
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
  if (agreed) return (await call("undo", { ...request, seen, rest: rest.checked })).said.join(" ");
}

/**
 * @param {string} label
 * @param {Run} run
 * @param {Extent} extent
 * @param {string} style
 * @param {() => Promise<void>} [reload]
 */
export function undoButton(label, run, extent, style, reload) {
  const element = button(
    label,
    async () => {
      enable(element, false);
      await attempt(() => undo(run, extent).finally(reload), run);
      enable(element, true);
    },
    style,
  );
  return element;
}

// Which run something belongs to. Two runs may share all of this but their name.

import { el } from "./dom.js";

/** @import {Run} from "./types.js" */

export const branchOf = (/** @type {Run} */ { branch }) =>
  branch && el("code.ref", { title: "Branch" }, branch);

export const origin = (/** @type {Run} */ run) =>
  el(
    "p.origin",
    {},
    el("span.place", {}, run.place),
    branchOf(run),
    el("code.command", { title: run.command }, run.command),
    el("span.id", {}, run.id),
  );

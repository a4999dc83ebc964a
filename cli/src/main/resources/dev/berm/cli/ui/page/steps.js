// A run's steps, the latest first, each with the way back to its end.

import { call } from "./api.js";
import { badge } from "./badge.js";
import { button, el, fill, keyed } from "./dom.js";
import { count } from "./format.js";
import { named } from "./named.js";
import { attempt } from "./notice.js";
import { undoButton } from "./undo.js";

/** @import {Panel, Run, Step} from "./types.js" */

const STEPS_AT_A_TIME = 100;

/** A script keeps its lines, which would else be spelled out like any control character. */
const lines = (/** @type {string} */ text) =>
  text.split("\n").flatMap((line, i) => (i ? [new Text("\n"), line] : [line]));

function stepRow(/** @type {Run} */ run, /** @type {Step} */ { number }) {
  const title = el("div");
  const body = el("div");
  const back = undoButton("Back to here…", run, { step: number }, "");
  back.ariaLabel = `Go back to the end of step ${number}`;
  return {
    element: el("div.step", {}, el("strong", {}, `${number}`), title, back, body),
    update(/** @type {Step & {latest: boolean}} */ step) {
      const lists = [step.files, step.commits, step.refs].map(named).filter(Boolean);
      back.hidden = step.latest;
      fill(
        title,
        step.own && badge("own edits"),
        el("code", {}, ...lines(step.command || "(an unknown command)")),
      );
      fill(body, ...(lists.length ? lists : [el("em", {}, "Only git's own files")]));
    },
  };
}

/** @type {(run: Run) => Panel} */
export function steps(run) {
  let wanted = STEPS_AT_A_TIME;
  const tally = el("span");
  const toolbar = el(
    "div.toolbar",
    {},
    tally,
    el("span.status"),
    undoButton("Undo all…", run, { step: 0 }, "danger"),
  );
  const list = el("div");
  const empty = el("p.empty");
  const more = button("Show earlier steps", () => {
    wanted += STEPS_AT_A_TIME;
    attempt(load);
  });
  /** @type {(steps: (Step & {latest: boolean})[]) => boolean} */
  const show = keyed(
    list,
    (step) => step.number,
    (step) => stepRow(run, step),
  );
  toolbar.hidden = more.hidden = true;

  async function load() {
    const { steps, total } = await call("steps", { run: run.id, count: wanted });
    show(steps.map((step) => ({ ...step, latest: step.number === total })));
    fill(tally, count(total, "step"));
    fill(empty, !total && "No steps. Only changes made in place have them.");
    toolbar.hidden = !total;
    more.hidden = steps.length === total;
  }

  return { element: el("section", {}, toolbar, list, more, empty), follows: true, refresh: load };
}

// The list of live and past runs.

import { chooseByArrows, markChosen } from "./arrows.js";
import { marksOf, stateOf } from "./badge.js";
import { button, el, fill, keyed } from "./dom.js";
import { day } from "./format.js";
import { branchOf } from "./origin.js";

/** @import {Run, Runs} from "./types.js" */

/**
 * @param {HTMLElement} parent
 * @param {(run: Run) => void} choose
 * @param {() => void} wantMore
 * @returns {(reply: Runs, chosen: string | undefined) => void}
 */
export function runList(parent, choose, wantMore) {
  const list = el("div");
  const more = button("Show older runs", wantMore, "quiet");
  more.hidden = true;
  parent.append(list, more);
  chooseByArrows(list, "ArrowUp", "ArrowDown");

  /** @type {(items: {run: Run, reply: Runs, chosen: string | undefined}[]) => boolean} */
  const show = keyed(
    list,
    ({ run }) => run.id,
    () => {
      const command = el("code");
      const where = el("span.facts");
      const facts = el("span.facts");
      const element = el("button.run", { type: "button" }, command, where, facts);
      return {
        element,
        update({ run, reply, chosen }) {
          element.onclick = () => choose(run);
          markChosen(element, "aria-current", run.id === chosen);
          if (!chosen && run === reply.runs[0]) element.tabIndex = 0;
          fill(command, run.command || run.id);
          fill(where, run.place !== reply.scope && el("span.place", {}, run.place), branchOf(run));
          fill(facts, stateOf(run), ...marksOf(run, reply), el("span", {}, day(run.started)));
        },
      };
    },
  );

  return (reply, chosen) => {
    show(reply.runs.map((run) => ({ run, reply, chosen })));
    more.hidden = !reply.more;
  };
}

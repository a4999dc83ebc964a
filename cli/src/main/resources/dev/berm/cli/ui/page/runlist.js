// The list of live and past runs.

import { chooseByArrows, markChosen } from "./arrows.js";
import { stateOf } from "./badge.js";
import { button, el, fill, keyed } from "./dom.js";
import { day } from "./format.js";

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

  const show = keyed(
    list,
    (/** @type {{run: Run, chosen: boolean, folder: string}} */ item) => item.run.id,
    () => {
      const command = el("code");
      const facts = el("span.facts");
      const element = el("button.run", { type: "button" }, command, facts);
      return {
        element,
        update({ run, chosen, folder }) {
          element.onclick = () => choose(run);
          markChosen(element, "aria-current", chosen);
          fill(command, run.command || run.id);
          fill(
            facts,
            stateOf(run),
            el("span", {}, day(run.started)),
            el("span.folder", {}, folder),
          );
        },
      };
    },
  );

  return ({ runs, more: hasMore }, chosen) => {
    const mixed = runs.some((run) => run.project !== runs[0]?.project);
    show(
      runs.map((run) => ({
        run,
        chosen: run.id === chosen,
        folder: (mixed && run.project?.split("/").at(-1)) || "",
      })),
    );
    more.hidden = !hasMore;
  };
}

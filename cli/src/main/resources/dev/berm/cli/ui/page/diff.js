// What a run has changed in place or holds so far, for reading.

import { call } from "./api.js";
import { FEW, ROWS_AT_A_TIME, changeRow, ranked } from "./changerow.js";
import { button, el, fill } from "./dom.js";
import { number } from "./format.js";

/**
 * @param {import("./types.js").Run} run
 * @param {boolean} held
 * @param {import("./dom.js").Child[]} heading shown above any rows
 */
export function diff(run, held, ...heading) {
  const toolbar = el("div.toolbar", {}, ...heading);
  const notes = el("ul.notes");
  const list = el("div");
  const more = button("", () => {
    wanted += ROWS_AT_A_TIME;
    show();
  });
  const element = el("div.diff", {}, toolbar, notes, list, more);
  /** @type {import("./types.js").Changes} */
  let listing = { seen: "", rows: [], git: [], notes: [] };
  let wanted = ROWS_AT_A_TIME;
  /** @type {Map<string, HTMLDetailsElement>} */
  let shown = new Map();

  /** A row stays open or closed while a live run's list changes. */
  function show() {
    const { rows, git } = listing;
    const before = shown;
    shown = new Map();
    const elements = ranked(rows)
      .slice(0, wanted)
      .map((row) => {
        const { path, from } = rows[row];
        const details = changeRow(
          run,
          rows[row],
          git,
          before.get(path)?.open ?? rows.length <= FEW,
          () => call("excerpt", { run: run.id, held, paths: [path, from ?? path] }),
        );
        shown.set(path, details);
        return el("div.change", {}, details);
      });
    list.replaceChildren(...elements);
    fill(notes, ...listing.notes.map((note) => el("li", {}, note)));
    fill(more, `Show more of the other ${number(rows.length - elements.length)}`);
    more.hidden = elements.length === rows.length;
    element.hidden = rows.length + listing.notes.length === 0;
  }

  show();
  return {
    element,
    async load() {
      const fresh = await call("diff", { run: run.id, held });
      if (JSON.stringify(fresh) === JSON.stringify(listing)) return;
      listing = fresh;
      show();
    },
  };
}

// What a run holds, and what it changed in place. Applying or discarding names the listing that was
// shown, and the server refuses if that no longer holds.

import { call } from "./api.js";
import { FEW, ROWS_AT_A_TIME, changeRow, rank, ranked } from "./changerow.js";
import { confirm } from "./confirm.js";
import { consent } from "./consent.js";
import { diff } from "./diff.js";
import { button, el, enable, fill } from "./dom.js";
import { count, number } from "./format.js";
import { attempt } from "./notice.js";
import { undoButton } from "./undo.js";

/** @import {Changes, Panel} from "./types.js" */

/** @type {(run: string, listing: Changes, reload: () => Promise<void>) => HTMLElement} */
function review(run, listing, reload) {
  const { rows, seen } = listing;
  const order = ranked(rows);
  const chosen = new Set(order.filter((row) => rank(rows[row]) > 1));
  /** @type {HTMLInputElement[]} */
  const boxes = [];
  const all = el("input", { type: "checkbox", "aria-label": "Choose all" });
  const tally = el("span");
  const list = el("div");
  const more = button("", showMore);

  /** @type {(route: "apply" | "discard", terms: object | false) => Promise<void>} */
  const settle = (route, terms) =>
    attempt(async () => {
      if (!terms) return;
      [apply, discard].forEach((each) => enable(each, false));
      const reply = call(route, { run, seen, rows: [...chosen], ...terms });
      return (await reply.finally(() => (mark(), reload()))).said.join(" ");
    });
  const apply = button(
    "Apply…",
    async () => settle("apply", await consent([...chosen].map((row) => rows[row]))),
    "primary",
  );
  const discard = button(
    "Discard…",
    async () => {
      const title = `Discard ${count(chosen.size, "change")}?`;
      const agreed = await confirm(
        title,
        "Discard",
        "danger",
        el("p", {}, "This cannot be undone."),
      );
      settle("discard", agreed && {});
    },
    "danger",
  );

  function mark() {
    boxes.forEach((box, i) => (box.checked = chosen.has(order[i])));
    all.checked = chosen.size === rows.length;
    all.indeterminate = chosen.size > 0 && !all.checked;
    fill(tally, `${number(chosen.size)} of ${count(rows.length, "change")} chosen`);
    [apply, discard].forEach((each) => enable(each, chosen.size > 0));
  }

  function choose(/** @type {number[]} */ some, /** @type {boolean} */ on) {
    some.forEach((row) => (on ? chosen.add(row) : chosen.delete(row)));
    mark();
  }

  function showMore() {
    for (const row of order.slice(boxes.length, boxes.length + ROWS_AT_A_TIME)) {
      const box = el("input", { type: "checkbox", "aria-label": `Choose ${rows[row].path}` });
      const details = changeRow(rows[row], listing.git, rows.length <= FEW, () =>
        call("patch", { run, seen, rows: [row] }),
      );
      box.onchange = () => choose([row], box.checked);
      boxes.push(box);
      list.append(el("div.change", {}, box, details));
    }
    more.hidden = boxes.length === rows.length;
    fill(more, `Show more of the other ${number(rows.length - boxes.length)}`);
    mark();
  }

  all.onchange = () => choose(order, all.checked);
  showMore();
  return el(
    "div.held",
    {},
    el(
      "div.toolbar.sticky",
      {},
      el("h2", {}, "Held"),
      el("label", {}, all, tally),
      el("span.status"),
      discard,
      apply,
    ),
    list,
    more,
  );
}

/** @type {(run: string) => Panel} */
export function changes(run) {
  const notes = el("ul.notes");
  const content = el("div");
  const empty = el("p.empty");
  const soFar = diff(
    run,
    true,
    el("h2", {}, "Held so far"),
    el("span.status", {}, "You can apply these here when the run has ended."),
  );
  const made = diff(
    run,
    false,
    el("h2", {}, "Made in place"),
    el("span.status"),
    undoButton("Undo all…", run, 0, load),
  );
  /** @type {string | undefined} */
  let seen;
  /** @type {boolean | undefined} */
  let isLive;

  /** A listing that has not changed keeps the user's choices. */
  async function loadHeld() {
    const listing = await call("changes", { run });
    soFar.element.hidden = true;
    fill(notes, ...listing.notes.map((note) => el("li", {}, note)));
    const state = JSON.stringify([listing.seen, listing.rows]);
    if (state === seen) return;
    seen = state;
    content.replaceChildren(...(listing.rows.length ? [review(run, listing, load)] : []));
  }

  /** @returns {Promise<void>} */
  async function load() {
    await (isLive ? soFar.load() : loadHeld());
    await made.load();
    const none = !content.hasChildNodes() && soFar.element.hidden && made.element.hidden;
    fill(empty, none && `No changes are held or made in place${isLive ? " so far" : ""}.`);
  }

  return {
    element: el("section", {}, notes, content, soFar.element, made.element, empty),
    follows: true,
    async refresh({ live }, { read, size }) {
      // A long log is read in many slices, which do not concern the changes.
      if (live || read === size || live !== isLive) {
        isLive = live;
        await load();
      }
    },
  };
}

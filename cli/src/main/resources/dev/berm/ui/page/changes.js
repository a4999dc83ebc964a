// A run's held changes. Applying or discarding names the listing that was shown, and the server
// refuses if that no longer holds.

import { call } from "./api.js";
import { changeRow } from "./changerow.js";
import { confirm } from "./confirm.js";
import { consent } from "./consent.js";
import { button, el, enable, fill } from "./dom.js";
import { count, number } from "./format.js";
import { attempt } from "./notice.js";

/** @import {Change, Changes, Panel} from "./types.js" */

const ROWS_AT_A_TIME = 200;
/** With no more rows than this, the patches start out open. */
const FEW = 8;

/** What needs attention most comes first. */
const rank = (/** @type {Change} */ change) =>
  change.protected ? 0 : change.conflict ? 1 : change.action === "git" ? 3 : change.ignored ? 4 : 2;

/** @type {(run: string, listing: Changes, reload: () => Promise<void>) => HTMLElement} */
function review(run, listing, reload) {
  const { rows, seen } = listing;
  const order = [...rows.keys()].sort((one, other) => rank(rows[one]) - rank(rows[other]));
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
      const { element, box } = changeRow(run, listing, row, rows.length <= FEW);
      box.onchange = () => choose([row], box.checked);
      boxes.push(box);
      list.append(element);
    }
    more.hidden = boxes.length === rows.length;
    fill(more, `Show more of the other ${number(rows.length - boxes.length)}`);
    mark();
  }

  all.onchange = () => choose(order, all.checked);
  showMore();
  return el(
    "div",
    {},
    el("div.toolbar.sticky", {}, el("label", {}, all, tally), el("span.status"), discard, apply),
    list,
    more,
  );
}

/** @type {(run: string) => Panel} */
export function changes(run) {
  const notes = el("ul.notes");
  const content = el("div");
  /** @type {string | undefined} */
  let seen;
  let asked = false;

  /** A listing that has not changed keeps the user's choices. */
  async function load() {
    const listing = await call("changes", { run });
    fill(notes, ...listing.notes.map((note) => el("li", {}, note)));
    if (listing.seen === seen) return;
    seen = listing.seen;
    content.replaceChildren(
      listing.rows.length
        ? review(run, listing, load)
        : el(
            "p.empty",
            {},
            seen
              ? "No changes are held."
              : "No changes are held. To hold them, start a run with --review.",
          ),
    );
  }

  return {
    element: el("section", {}, notes, content),
    async refresh({ live }, { read, size }) {
      if (live)
        fill(content, el("p.empty", {}, "Held changes appear here when the run has ended."));
      // A long log is read in many slices, which do not concern the changes.
      else if (read === size || !asked) {
        asked = true;
        await load();
      }
    },
  };
}

// The held changes of a run that has ended, for choosing. Applying or discarding names the listing
// that was shown, and the server refuses if that no longer holds.

import { call } from "./api.js";
import { FEW, ROWS_AT_A_TIME, changeRow, rank, ranked } from "./changerow.js";
import { consentToApply, consentToDiscard } from "./consent.js";
import { button, el, enable, fill, keyed } from "./dom.js";
import { count, number } from "./format.js";
import { attempt } from "./notice.js";

/** @import {Change, Changes, Run} from "./types.js" */

/**
 * What the user has ticked and unticked, by run and path, so that it outlasts a new listing and a
 * look at another run. A tick holds only for a row of the rank that it had then.
 *
 * @type {Map<string, number | false>}
 */
const ticks = new Map();

/** @type {(run: Run, reload: () => Promise<void>) => {element: HTMLElement, show: (fresh: Changes) => void}} */
export function review(run, reload) {
  /** @type {Changes} */
  let listing = { seen: "", rows: [], git: [], notes: [] };
  let wanted = ROWS_AT_A_TIME;
  let busy = false;
  const all = el("input", { type: "checkbox", "aria-label": "Choose all" });
  const tally = el("span");
  const list = el("div");
  const apply = button("Apply…", () => attempt(() => settle("apply"), run), "primary");
  const discard = button("Discard…", () => attempt(() => settle("discard"), run), "danger");
  const more = button("", () => {
    wanted += ROWS_AT_A_TIME;
    render();
  });
  const toolbar = el(
    "div.toolbar.sticky",
    {},
    el("h2", {}, "Held"),
    el("label", {}, all, tally),
    el("span.status"),
    el("div.actions", {}, discard, apply),
  );
  const element = el("div.held", { hidden: "" }, toolbar, list, more);
  const showRows = keyed(list, (/** @type {number} */ row) => keyOf(listing.rows[row]), create);

  function keyOf(/** @type {Change} */ { action, path }) {
    return `${run.id} ${action === "git"} ${path}`;
  }

  function isChosen(/** @type {Change} */ change) {
    const tick = ticks.get(keyOf(change));
    return tick !== false && (tick === rank(change) || rank(change) > 1);
  }

  function choose(/** @type {Change[]} */ changes, /** @type {boolean} */ on) {
    changes.forEach((change) => ticks.set(keyOf(change), on && rank(change)));
    render();
  }

  function create(/** @type {number} */ first) {
    const box = el("input", {
      type: "checkbox",
      "aria-label": `Choose ${listing.rows[first].path}`,
    });
    let details = el("details");
    /** @type {Changes | undefined} */
    let shown;
    details.open = listing.rows.length <= FEW;
    return {
      element: el("div.change", {}, box, details),
      update(/** @type {number} */ row) {
        const { rows, git, seen } = listing;
        box.checked = isChosen(rows[row]);
        box.onchange = () => choose([rows[row]], box.checked);
        if (shown === listing) return;
        shown = listing;
        const fetchPatch = () => call("patch", { run: run.id, seen, rows: [row] });
        const fresh = changeRow(run, rows[row], git, details.open, fetchPatch);
        details.replaceWith(fresh);
        details = fresh;
      },
    };
  }

  function render() {
    const { rows } = listing;
    const chosen = rows.filter(isChosen).length;
    showRows(ranked(rows).slice(0, wanted));
    element.hidden = !rows.length;
    more.hidden = wanted >= rows.length;
    fill(more, `Show more of the other ${number(rows.length - wanted)}`);
    all.checked = chosen === rows.length;
    all.indeterminate = chosen > 0 && !all.checked;
    fill(tally, `${number(chosen)} of ${count(rows.length, "change")} chosen`);
    [apply, discard].forEach((each) => enable(each, chosen > 0 && !busy));
  }

  /** Resolves to what there is to say. */
  async function settle(/** @type {"apply" | "discard"} */ route) {
    const { rows, seen } = listing;
    const chosen = ranked(rows).filter((row) => isChosen(rows[row]));
    const request = { run: run.id, seen, rows: chosen, discard: route === "discard" };
    const changesAt = (/** @type {number[]} */ some) => some.map((row) => rows[row]);
    busy = true;
    render();
    try {
      const { needed, blocked } = await call("effect", request);
      const staying = new Set(blocked);
      const going = [...needed, ...chosen.filter((row) => !staying.has(row))];
      const terms = await (route === "apply" ? consentToApply : consentToDiscard)(run, {
        going: changesAt(going),
        needed: changesAt(needed),
        blocked: changesAt(blocked),
      });
      if (!terms) return;
      const { said } = await call(route, { ...request, rows: going, ...terms });
      going.forEach((row) => ticks.delete(keyOf(rows[row])));
      return said.join(" ");
    } finally {
      // The next refresh reports a listing that fails, and must not hide what was done.
      await reload().catch(() => {});
      busy = false;
      render();
    }
  }

  all.onchange = () => choose(listing.rows, all.checked);
  return {
    element,
    show(fresh) {
      if (JSON.stringify([fresh.seen, fresh.rows]) === JSON.stringify([listing.seen, listing.rows]))
        return;
      listing = fresh;
      render();
    },
  };
}

// What a run holds, and what it changed in place.

import { call } from "./api.js";
import { diff } from "./diff.js";
import { button, el, fill } from "./dom.js";
import { attempt } from "./notice.js";
import { review } from "./review.js";
import { undoButton } from "./undo.js";

/** @import {Panel, Run} from "./types.js" */

/** @type {(run: Run) => Panel} */
export function changes(run) {
  const notes = el("ul.notes");
  const empty = el("p.empty");
  const held = review(run, load);
  const soFar = diff(
    run,
    true,
    el("h2", {}, "Held so far"),
    el("em", {}, "You can apply these here when the run has ended."),
  );
  const made = diff(
    run,
    false,
    el("h2", {}, "Made in place"),
    el("span.status"),
    undoButton("Undo all…", run, { step: 0 }, "danger", load),
  );
  let isLive = run.live;

  async function loadHeld() {
    const listing = await call("changes", { run: run.id });
    soFar.element.hidden = true;
    fill(notes, ...listing.notes.map((note) => el("li", {}, note)));
    held.show(listing);
  }

  /** @returns {Promise<void>} */
  async function load() {
    await (isLive ? soFar.load() : loadHeld());
    await made.load();
    const none = [held, soFar, made].every((part) => part.element.hidden);
    fill(empty, none && `No changes are held or made in place${isLive ? " so far" : ""}.`);
  }

  const again = button("Refresh", () => attempt(load, run), "quiet.small");
  return {
    element: el("section", {}, notes, held.element, soFar.element, made.element, empty, again),
    follows: true,
    refresh({ live }) {
      isLive = live;
      return load();
    },
  };
}

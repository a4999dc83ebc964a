// All runs side by side, by project, with those that need the user first.

import { marksOf, stateOf } from "./badge.js";
import { button, el, fill, keyed } from "./dom.js";
import { count, day, elapsed, number, sentence } from "./format.js";
import { branchOf } from "./origin.js";
import { stopButton } from "./stop.js";
import { undoButton } from "./undo.js";

/** @import {Navigation, Run, Runs, View} from "./types.js" */

/** How many of a project's runs that neither live nor hold changes are shown at first. */
const FEW_PAST = 3;

const urgency = (/** @type {Run} */ run) => (run.live ? 0 : run.held ? 1 : 2);

function card(/** @type {Run} */ first, /** @type {Navigation} */ { open }) {
  const title = button(first.command || first.id, () => open(first, "Timeline"), "title");
  const marks = el("p.facts");
  const facts = el("p.facts.dotted");
  const step = el("dd.latest");
  const changed = el("dd");
  const grants = button("Grants", () => open(first, "Grants"), "small");
  const undo = undoButton("Undo…", first, { latest: true }, "small");
  const stop = stopButton(first, "Stop…", "small");
  return {
    element: el(
      "div.card",
      { role: "group", "aria-label": `Run ${first.id}` },
      marks,
      title,
      facts,
      el("dl", {}, el("dt", {}, "Latest step"), step, el("dt", {}, "Changes"), changed),
      el(
        "div.actions",
        {},
        button("Changes", () => open(first, "Changes"), "small"),
        grants,
        undo,
        stop,
      ),
    ),
    update(/** @type {{run: Run, reply: Runs}} */ { run, reply }) {
      const none = el("em", {}, run.steps === undefined ? "…" : run.live ? "None yet" : "None");
      fill(marks, stateOf(run), branchOf(run), ...marksOf(run, reply));
      fill(
        facts,
        ...[day(run.started), elapsed(run), run.id]
          .filter(Boolean)
          .map((fact) => el("span", {}, fact)),
      );
      fill(step, run.step ? el("code", { title: run.step }, `${run.steps}. ${run.step}`) : none);
      const made = run.changed && sentence(run.changed);
      fill(changed, made || (run.held ? "Held for your review" : none.cloneNode(true)));
      grants.hidden = stop.hidden = !run.live;
      undo.hidden = !run.changed;
    },
  };
}

function project(/** @type {string} */ place, /** @type {Navigation} */ navigation) {
  const cards = el("div.cards");
  /** @type {(items: {run: Run, reply: Runs}[]) => boolean} */
  const show = keyed(
    cards,
    ({ run }) => run.id,
    ({ run }) => card(run, navigation),
  );
  let past = FEW_PAST;
  const more = button("", () => {}, "quiet");

  function update(/** @type {{place: string, reply: Runs}} */ { reply }) {
    const runs = reply.runs.filter((run) => run.place === place);
    const shown = runs
      .toSorted((one, other) => urgency(one) - urgency(other))
      .slice(0, runs.filter((run) => urgency(run) < 2).length + past);
    show(shown.map((run) => ({ run, reply })));
    fill(more, `Show ${count(runs.length - shown.length, "earlier run")}`);
    more.hidden = shown.length === runs.length;
    more.onclick = () => {
      past = Infinity;
      update({ place, reply });
    };
  }

  return { element: el("section.project", {}, el("h2", {}, place), cards, more), update };
}

/** @type {(navigation: Navigation) => View} */
export function board(navigation) {
  const heading = el("h1.plain", { tabindex: "-1" });
  const tally = el("p.lead");
  const projects = el("div");
  const more = button("Show older runs", navigation.wantMore, "quiet");
  /** @type {(items: {place: string, reply: Runs}[]) => boolean} */
  const show = keyed(
    projects,
    ({ place }) => place,
    ({ place }) => project(place, navigation),
  );
  return {
    element: el("div.board", {}, heading, tally, projects, more),
    focus: () => heading.focus({ preventScroll: true }),
    update(reply) {
      const { runs } = reply;
      const live = runs.filter((run) => run.live);
      const held = runs.filter((run) => run.held).length;
      const places = new Set([...live, ...runs].map((run) => run.place));
      show([...places].map((place) => ({ place, reply })));
      more.hidden = !reply.more;
      fill(heading, runs.length ? "All runs" : "No runs yet");
      if (runs.length) {
        fill(tally, `${number(live.length)} live`, held > 0 && `, ${number(held)} holding changes`);
      } else {
        const example = el("code", {}, "berm run -- COMMAND");
        fill(tally, "One appears here as soon as you start it: ", example);
      }
    },
  };
}

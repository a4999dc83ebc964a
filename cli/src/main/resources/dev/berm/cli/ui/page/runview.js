// One run: its heading, its totals and its tabs, kept up to date while its log grows.

import { call } from "./api.js";
import { stateOf } from "./badge.js";
import { changes } from "./changes.js";
import { confirm } from "./confirm.js";
import { button, el, fill } from "./dom.js";
import { bytes, day, duration, number } from "./format.js";
import { hosts } from "./hosts.js";
import { attempt, messageOf } from "./notice.js";
import { plan } from "./plan.js";
import { processes } from "./processes.js";
import { steps } from "./steps.js";
import { tabs } from "./tabs.js";
import { timeline } from "./timeline.js";

/** @import {Overview, Run} from "./types.js" */

/** Following a live run's files keeps the server busy for at most a part in this many. */
const REST_FACTOR = 5;

function totals(/** @type {Overview} */ overview) {
  const sum = (/** @type {"allowed" | "denied" | "other"} */ verdict) =>
    overview.activity.buckets.reduce((total, bucket) => total + bucket[verdict], 0);
  return Object.entries({
    Events: number(sum("allowed") + sum("denied") + sum("other")),
    Denied: number(sum("denied")),
    Programs: overview.programs ? number(overview.programs) : "–",
    Hosts: number(overview.hosts),
    Sent: bytes(overview.sent),
    Received: bytes(overview.received),
  }).map(([name, value]) =>
    el(
      name === "Denied" && sum("denied") ? "div.bad" : "div",
      {},
      el("dt", {}, name),
      el("dd", {}, value),
    ),
  );
}

function stop(/** @type {Run} */ run) {
  return attempt(async () => {
    const warning = el(
      "p",
      {},
      "The command gets TERM, and is killed if it has not ended soon after.",
    );
    if (await confirm("Stop this run?", "Stop", "danger", el("pre", {}, run.command), warning)) {
      await call("stop", { run: run.id });
    }
  });
}

export function runView(/** @type {Run} */ run) {
  const life = new AbortController();
  const facts = el("p.facts");
  const verdict = el("p.verdict", {}, "Verifying the log…");
  const stopper = button("Stop run", () => stop(run), "danger");
  const trouble = el("p.banner.warn");
  const failure = el("p.banner.bad", { role: "alert" });
  const figures = el("dl.totals");
  /** @type {Overview | undefined} */
  let overview;
  /** What the tab was last refreshed for. */
  let shown = "";
  /** When a tab that follows a live run's files is next refreshed. */
  let due = 0;
  let reading = false;
  let finished = false;
  /** @type {boolean | undefined} */
  let verifiedLive;

  const panels = tabs(
    {
      Timeline: timeline(run.id, life.signal),
      Processes: processes(run.id),
      Hosts: hosts(run.id),
      Plan: plan(run.id),
      Changes: changes(run.id),
      Steps: steps(run.id),
    },
    () => {
      shown = "";
      due = 0;
      refresh();
    },
  );

  function refresh() {
    const state = `${overview?.read} ${run.live}`;
    const panel = panels.current();
    const start = performance.now();
    if (overview && (run.live && panel.follows ? start >= due : state !== shown)) {
      shown = state;
      due = Infinity;
      panel
        .refresh(run, overview)
        .catch(fail)
        .finally(() => (due = start + REST_FACTOR * (performance.now() - start)));
    }
  }

  function fail(/** @type {unknown} */ cause) {
    fill(failure, messageOf(cause));
    shown = "";
    finished = false;
  }

  /** A long log comes in slices, each of which is shown at once. */
  async function read() {
    const live = run.live;
    do {
      overview = await call("overview", { run: run.id });
      fill(failure);
      fill(figures, ...totals(overview));
      refresh();
    } while (overview.read < overview.size && !life.signal.aborted);
    finished = !live && shown !== "";
    if (verifiedLive !== live && !life.signal.aborted) verify(live).catch(fail);
  }

  async function verify(/** @type {boolean} */ live) {
    verifiedLive = live;
    const { sound, text } = await call("verify", { run: run.id });
    if (live !== verifiedLive) return;
    verdict.className = `verdict ${sound ? "good" : "bad"}`;
    fill(verdict, live && sound ? "Log intact when opened" : `Log ${text}`);
  }

  return {
    id: run.id,
    element: el(
      "article",
      {},
      el("header", {}, el("div", {}, el("h1", {}, run.command || run.id), facts), stopper),
      trouble,
      failure,
      figures,
      panels.element(verdict),
    ),
    close: () => life.abort(),

    /** @type {(now: Run, unreachable: string | undefined) => void} */
    update(now, unreachable) {
      run = now;
      const end = run.live ? Date.now() : Date.parse(run.ended ?? "");
      const span = end - Date.parse(run.started ?? "");
      const words = [run.project, day(run.started), isNaN(span) ? "" : duration(span), run.id];
      if (!facts.hasChildNodes()) facts.append(el("span"), ...words.map(() => el("span")));
      [stateOf(run), ...words].forEach((fact, i) => fill(facts.children[i], fact));
      fill(trouble, unreachable && messageOf(unreachable));
      stopper.hidden = !run.live;
      if (!reading && !finished) {
        reading = true;
        read()
          .catch(fail)
          .finally(() => (reading = false));
      }
    },
  };
}

// One run: its heading, its totals and its tabs, kept up to date while its log grows.

import { call } from "./api.js";
import { marksOf, stateOf } from "./badge.js";
import { changes } from "./changes.js";
import { el, fill } from "./dom.js";
import { bytes, day, elapsed, number } from "./format.js";
import { grants } from "./grants.js";
import { hosts } from "./hosts.js";
import { messageOf } from "./notice.js";
import { branchOf } from "./origin.js";
import { plan } from "./plan.js";
import { processes } from "./processes.js";
import { steps } from "./steps.js";
import { stopButton } from "./stop.js";
import { tabs } from "./tabs.js";
import { timeline } from "./timeline.js";
import { undoButton } from "./undo.js";

/** @import {Overview, Panel, Run, View} from "./types.js" */

/** Following a run's files keeps the server busy for at most a part in this many. */
const REST_FACTOR = 5;
/** Reading held changes locks them. If that is slow, berm apply in another window would give up. */
const SLOW_MILLIS = 1000;

function totals(/** @type {Overview} */ overview) {
  const sum = (/** @type {"allowed" | "denied" | "other"} */ verdict) =>
    overview.activity.buckets.reduce((total, bucket) => total + bucket[verdict], 0);
  const onHosts = overview.refused;

  const split = onHosts > 0 && onHosts < sum("denied") && `${number(onHosts)} under Hosts`;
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
      name === "Denied" && split && el("dd.split", {}, split),
    ),
  );
}

/** Only a number reaches the link, so that the log cannot choose where it leads. */
const portLink = (/** @type {{port: number, outside: number}} */ { port, outside }) =>
  el(
    "a",
    { href: `http://localhost:${Number(outside)}/`, target: "_blank", rel: "noreferrer" },
    `port ${port} at localhost:${outside}`,
  );

/** @type {(run: Run) => View} */
export function runView(run) {
  const life = new AbortController();
  const marks = el("p.facts");
  const facts = el("p.facts.dotted");
  const ports = el("p.facts");
  const verdict = el("p.verdict", {}, "Verifying the log…");
  const stopper = stopButton(run, "Stop run");
  const undoer = undoButton("Undo…", run, { latest: true }, "", async () => refreshNow());
  const trouble = el("p.banner.warn");
  const failure = el("p.banner.bad", { role: "alert" });
  const tabFailure = el("p.banner.bad", { role: "alert" });
  const figures = el("dl.totals");
  /** @type {Overview | undefined} */
  let overview;
  /** What the tab was last refreshed for. */
  let shown = "";
  /** When a tab that follows the run's files is next refreshed. */
  let due = 0;
  let following = false;
  let isSlow = false;
  let reading = false;
  let finished = false;
  /** @type {boolean | undefined} */
  let verifiedLive;

  const panels = tabs(
    {
      Timeline: timeline(run, life.signal),
      Changes: changes(run),
      Steps: steps(run),
      Hosts: hosts(run),
      Grants: grants(run),
      Processes: processes(run.id),
      Plan: plan(run.id),
    },
    refreshNow,
  );
  // The user may have undone or edited something in another window.
  addEventListener("focus", refreshNow, { signal: life.signal });

  function refreshNow() {
    shown = "";
    due = 0;
    refresh();
  }

  function refresh() {
    const panel = panels.current();
    const state = `${overview?.read} ${run.live}`;
    if (!overview) return;
    if (panel.follows) {
      const isAway = document.hidden || (isSlow && !run.live && !document.hasFocus());
      if (!following && !isAway && performance.now() >= due) follow(panel, overview);
    } else if (state !== shown) {
      shown = state;
      refreshTab(panel, overview);
    }
  }

  /** @type {(panel: Panel, overview: Overview) => Promise<void>} */
  async function refreshTab(panel, overview) {
    try {
      await panel.refresh(run, overview);
      fill(tabFailure);
    } catch (cause) {
      fill(tabFailure, messageOf(cause));
      shown = "";
    }
  }

  /** @type {(panel: Panel, overview: Overview) => Promise<void>} */
  async function follow(panel, overview) {
    const start = performance.now();
    following = true;
    due = Infinity;
    await refreshTab(panel, overview);
    const millis = performance.now() - start;
    following = false;
    isSlow = millis > SLOW_MILLIS;
    if (due === 0) refresh();
    else due = start + REST_FACTOR * millis;
  }

  function fail(/** @type {unknown} */ cause) {
    fill(failure, messageOf(cause));
    finished = false;
  }

  /** A long log comes in slices, each of which is shown at once. */
  async function read() {
    const live = run.live;
    do {
      overview = await call("overview", { run: run.id });
      fill(failure);
      fill(figures, ...totals(overview));
      fill(ports, ...(live ? overview.published.map(portLink) : []));
      refresh();
    } while (overview.read < overview.size && !life.signal.aborted);
    finished = !live;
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
    element: el(
      "article",
      {},
      el(
        "header",
        {},
        el("div", {}, marks, el("h1", {}, run.command || run.id), facts, ports),
        undoer,
        stopper,
      ),
      trouble,
      failure,
      tabFailure,
      figures,
      panels.element(verdict),
    ),
    close: () => life.abort(),
    focus: panels.focus,
    update(reply) {
      const now = reply.runs.find(({ id }) => id === run.id) ?? run;
      const unreachable = reply.waiting.find((waiting) => waiting.run === run.id)?.trouble;
      if (now.live !== run.live) due = 0;
      run = now;
      fill(
        marks,
        stateOf(run),
        el("span.place", {}, run.place),
        branchOf(run),
        ...marksOf(run, reply),
      );
      const words = [
        day(run.started),
        elapsed(run),
        run.id,
        run.folder !== run.place && run.folder,
      ];
      if (!facts.hasChildNodes()) facts.append(...words.map(() => el("span")));
      words.forEach((fact, i) => fill(facts.children[i], fact));
      fill(trouble, unreachable && messageOf(unreachable));
      stopper.hidden = !run.live;
      undoer.hidden = run.live;
      if (finished) {
        refresh();
      } else if (!reading) {
        reading = true;
        read()
          .catch(fail)
          .finally(() => (reading = false));
      }
    },
  };
}

// Asks for the runs once a second, and hands them to the parts of the page.

import { call, enter } from "./api.js";
import { byId, el, fill } from "./dom.js";
import { attempt, messageOf } from "./notice.js";
import { questions } from "./questions.js";
import { runList } from "./runlist.js";
import { runView } from "./runview.js";
import { offerThemes } from "./theme.js";

/** @import {Run, Runs} from "./types.js" */

const POLL_MILLIS = 1000;
const RUNS_AT_A_TIME = 100;

let wanted = RUNS_AT_A_TIME;
let wake = () => {};
/** @type {Runs | undefined} */
let latest;
/** @type {ReturnType<typeof runView> | undefined} */
let view;

const showQuestions = questions(byId("questions"), () => wake());
const showRuns = runList(byId("runs"), choose, () => {
  wanted += RUNS_AT_A_TIME;
  wake();
});

function choose(/** @type {Run | undefined} */ run) {
  if (run?.id !== view?.id || !run) {
    view?.close();
    view = run && runView(run);
    if (run) sessionStorage.setItem("run", run.id);
    byId("run").replaceChildren(
      view?.element ??
        el(
          "div.empty",
          {},
          el("h1", {}, "No runs yet"),
          "One appears here as soon as you start it: ",
          el("code", {}, "berm run --trace -- COMMAND"),
        ),
    );
  }
  if (latest) showRuns(latest, run?.id);
}

function show(/** @type {Runs} */ reply) {
  latest = reply;
  const run = reply.runs.find(({ id }) => id === sessionStorage.getItem("run")) ?? reply.runs[0];
  if (run || view || !byId("run").hasChildNodes()) choose(run);
  if (run) view?.update(run, reply.waiting.find((waiting) => waiting.run === run.id)?.trouble);
  fill(byId("scope"), reply.scope);
  const asked = showQuestions(reply);
  document.title = asked ? `(${asked}) Berm` : "Berm";
}

offerThemes();
// A new link in the same tab changes only the fragment.
addEventListener("hashchange", () => attempt(enter).then(() => wake()));
await attempt(enter);
for (;;) {
  const woken = new Promise((resolve) => (wake = () => resolve(true)));
  try {
    show(await call("runs", { count: wanted }));
    fill(byId("trouble"));
  } catch (failure) {
    fill(byId("trouble"), messageOf(failure));
  }
  await Promise.race([woken, new Promise((resolve) => setTimeout(resolve, POLL_MILLIS))]);
}

// Asks for the runs once a second, and hands them to the parts of the page.

import { call, enter } from "./api.js";
import { board } from "./board.js";
import { button, byId, fill } from "./dom.js";
import { lasting } from "./lasting.js";
import { attempt, messageOf } from "./notice.js";
import { questions } from "./questions.js";
import { runList } from "./runlist.js";
import { runView } from "./runview.js";
import { offerThemes } from "./theme.js";

/** @import {Navigation, Runs, View} from "./types.js" */

const POLL_MILLIS = 1000;
const RUNS_AT_A_TIME = 100;
const BOARD = "All runs";
const LASTING = "Lasting answers";

let wanted = RUNS_AT_A_TIME;
let wake = () => {};
/** @type {Runs | undefined} */
let latest;
/** @type {View | undefined} */
let view;
/** The name of the view that is shown: one of the two above, or a run's. */
let shown = "";

/** @type {Navigation} */
const navigation = {
  open(run, tab) {
    if (tab) sessionStorage.setItem("tab", tab);
    go(run.id);
    view?.focus();
  },
  wantMore() {
    wanted += RUNS_AT_A_TIME;
    wake();
  },
};
const showQuestions = questions(byId("questions"), navigation, {
  answered: () => wake(),
  leave: () => view?.focus(),
});
const showRuns = runList(byId("runs"), (run) => go(run.id), navigation.wantMore);
const viewButtons = [BOARD, LASTING].map((name) => button(name, () => go(name), "quiet"));
byId("views").append(...viewButtons);

/** The browser's history holds the choice, so that Back and a reload work. */
function go(/** @type {string} */ name) {
  if (name !== history.state) history.pushState(name, "");
  if (latest) showView(latest);
}

function showView(/** @type {Runs} */ reply) {
  const { runs } = reply;
  if (!history.state && runs.length) {
    history.replaceState(runs.filter((run) => run.live).length > 1 ? BOARD : runs[0].id, "");
  }
  const run = runs.find(({ id }) => id === history.state);
  const name = run?.id ?? (history.state === LASTING ? LASTING : BOARD);
  if (name !== shown) {
    shown = name;
    view?.close?.();
    view = run ? runView(run) : name === LASTING ? lasting() : board(navigation);
    byId("view").replaceChildren(view.element);
    byId("view").scrollTop = 0;
  }
  view?.update(reply);
  viewButtons.forEach((each) => (each.ariaCurrent = String(each.textContent === name)));
  showRuns(reply, run?.id);
}

function show(/** @type {Runs} */ reply) {
  latest = reply;
  showView(reply);
  fill(byId("scope"), reply.scope);
  const asked = showQuestions(reply);
  document.title = asked ? `(${asked}) Berm` : "Berm";
}

offerThemes();
addEventListener("popstate", () => wake());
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

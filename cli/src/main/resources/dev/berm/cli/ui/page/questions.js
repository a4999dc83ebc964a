// The connections and the requests for grants that wait for an answer, in any live run.

import { call } from "./api.js";
import { button, el, enable, fill, keyed } from "./dom.js";
import { count } from "./format.js";
import { attempt } from "./notice.js";

/** @import {GrantRequest, Question, Run, Runs} from "./types.js" */
/** @typedef {{run: Run, question: Question}} Asked */
/** @typedef {{run: Run, request: GrantRequest}} Requested */
/** @typedef {{element: Element, update?: (item: Asked | Requested) => void}} Card */

/** A click that was aimed at one question must not answer another that has just taken its place. */
const SETTLING_MILLIS = 600;

const ANSWERS = /** @type {const} */ ([
  ["once", "Allow once"],
  ["run", "For this run"],
  ["always", "Always"],
  ["no", "Deny"],
]);

const REPLIES = /** @type {const} */ ([
  ["grant", "Grant for this run"],
  ["refuse", "Refuse"],
]);

/** @type {(asked: Asked, answered: () => void) => Card} */
function questionCard({ run, question }, answered) {
  const target = `${question.host}:${question.port}`;
  const facts = el("span", { "aria-live": "off" });
  const buttons = ANSWERS.map(([answer, label]) =>
    button(
      label,
      () =>
        attempt(async () => {
          const { said } = await call("answer", {
            run: run.id,
            question: question.question,
            answer,
          }).finally(answered);
          return said;
        }),
      answer === "no" ? "danger" : "",
    ),
  );
  return {
    element: el(
      "div.question",
      { role: "group", "aria-label": `Allow ${target}?` },
      el(
        "div",
        {},
        el("strong", {}, "Allow ", el("code", {}, target), "?"),
        el("p", {}, facts, el("code", {}, run.command)),
      ),
      el("div.actions", {}, ...buttons),
    ),
    update: (item) => {
      const now = "question" in item ? item.question : question;
      fill(facts, `${now.seconds_left} s left · ${count(now.connections, "connection")} from `);
    },
  };
}

/** @type {(requested: Requested, answered: () => void) => Card} */
function requestCard({ run, request }, answered) {
  const grant = `${request.flag} ${request.value}`;
  const buttons = REPLIES.map(([route, label]) =>
    button(
      label,
      () =>
        attempt(async () => {
          const reply = call(route, { run: run.id, request: request.request });
          return (await reply.finally(answered)).said;
        }),
      route === "refuse" ? "danger" : "",
    ),
  );
  return {
    element: el(
      "div.question.request",
      { role: "group", "aria-label": `Grant ${grant}?` },
      el(
        "div",
        {},
        el("strong", {}, "Grant ", el("code", {}, grant), "?"),
        el("p", {}, "Asked by ", el("code", {}, run.command), run.project && ` in ${run.project}`),
        el("p.reason", {}, "The sandbox says: ", el("q", {}, request.reason)),
      ),
      el("div.actions", {}, ...buttons),
    ),
  };
}

/**
 * @param {HTMLElement} parent
 * @param {() => void} answered
 * @returns {(reply: Runs) => number} how many are waiting
 */
export function questions(parent, answered) {
  const show = keyed(
    parent,
    (/** @type {Asked | Requested} */ item) =>
      `${item.run.id} ${"question" in item ? item.question.question : `r${item.request.request}`}`,
    (item) => ("question" in item ? questionCard(item, answered) : requestCard(item, answered)),
  );
  const enableAll = (/** @type {boolean} */ on) =>
    parent.querySelectorAll("button").forEach((each) => enable(each, on));
  let timer = 0;

  return ({ runs, waiting }) => {
    const all = waiting.flatMap((entry) => {
      const run = runs.find(({ id }) => id === entry.run);
      if (!run) return [];
      return [
        ...entry.questions.map((question) => ({ run, question })),
        ...entry.requests.map((request) => ({ run, request })),
      ];
    });
    if (show(all)) {
      enableAll(false);
      clearTimeout(timer);
      timer = setTimeout(() => enableAll(true), SETTLING_MILLIS);
    }
    return all.length;
  };
}

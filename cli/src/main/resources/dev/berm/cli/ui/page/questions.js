// The connections that wait for an answer, in any live run.

import { call } from "./api.js";
import { button, el, enable, fill, keyed } from "./dom.js";
import { count } from "./format.js";
import { attempt } from "./notice.js";

/** @import {Question, Run, Runs} from "./types.js" */
/** @typedef {{run: Run, question: Question}} Asked */

/** A click that was aimed at one question must not answer another that has just taken its place. */
const SETTLING_MILLIS = 600;

const ANSWERS = /** @type {const} */ ([
  ["once", "Allow once"],
  ["run", "For this run"],
  ["always", "Always"],
  ["no", "Deny"],
]);

/** @type {(asked: Asked, answered: () => void) => {element: Element, update: (asked: Asked) => void}} */
function card({ run, question }, answered) {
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
    update: ({ question: now }) =>
      fill(facts, `${now.seconds_left} s left · ${count(now.connections, "connection")} from `),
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
    (/** @type {Asked} */ { run, question }) => `${run.id} ${question.question}`,
    (asked) => card(asked, answered),
  );
  const enableAll = (/** @type {boolean} */ on) =>
    parent.querySelectorAll("button").forEach((each) => enable(each, on));
  let timer = 0;

  return ({ runs, waiting }) => {
    const all = waiting.flatMap((entry) => {
      const run = runs.find(({ id }) => id === entry.run);
      return run ? entry.questions.map((question) => ({ run, question })) : [];
    });
    if (show(all)) {
      enableAll(false);
      clearTimeout(timer);
      timer = setTimeout(() => enableAll(true), SETTLING_MILLIS);
    }
    return all.length;
  };
}

// The connections and the requests for grants that wait for an answer, in any live run.

import { call } from "./api.js";
import { button, el, enable, fill, isTyping, keyed } from "./dom.js";
import { count } from "./format.js";
import { kindOf, valueOf } from "./grantform.js";
import { attempt } from "./notice.js";
import { origin } from "./origin.js";

/** @import {Child} from "./dom.js" */
/** @import {GrantRequest, Navigation, Question, Run, Runs} from "./types.js" */
/** @typedef {{key: string, run: Run, question?: Question, request?: GrantRequest}} Asked */
/** @typedef {(label: string, route: "answer" | "grant" | "refuse", body: object) => HTMLElement} Reply */

/** A click that was aimed at one question must not answer another that has just taken its place. */
const SETTLING_MILLIS = 600;

const ANSWERS = [
  ["once", "Allow once"],
  ["run", "For this run"],
  ["always", "Always"],
  ["no", "Deny"],
];

/** @type {(name: string, style: string, content: Child[], buttons: HTMLElement[]) => HTMLElement} */
const card = (name, style, content, buttons) =>
  el(
    `div.question.${style}`,
    { role: "group", "aria-label": `Allow ${name}?`, tabindex: "-1" },
    el("div", {}, ...content),
    el("div.actions", {}, ...buttons),
  );

/** @type {(question: Question, from: Child, reply: Reply) => {element: Element, update: (now: Asked) => void}} */
function questionCard({ question, host, port }, from, reply) {
  const target = `${host}:${port}`;
  const facts = el("em", { "aria-live": "off" });
  return {
    element: card(
      target,
      "",
      [el("p.what", {}, el("strong", {}, "Allow ", el("code.host", {}, target), "?"), facts), from],
      ANSWERS.map(([answer, label]) => reply(label, "answer", { question, answer })),
    ),
    update({ question: now }) {
      if (now) fill(facts, `${count(now.connections, "connection")}, ${now.seconds_left} s left`);
    },
  };
}

/** @type {(request: GrantRequest, from: Child, reply: Reply) => {element: Element}} */
function requestCard({ request, flag, value, reason }, from, reply) {
  const what = [`Allow it to ${kindOf(flag).toLowerCase()}: `, valueOf(flag, value), "?"];
  return {
    element: card(
      `${flag} ${value}`,
      "request",
      [
        el("p.what", {}, el("strong", {}, ...what)),
        el("p.reason", {}, "The sandbox says: ", el("q", {}, reason)),
        from,
      ],
      [reply("Allow for this run", "grant", { request }), reply("Deny", "refuse", { request })],
    ),
  };
}

/** Questions come before requests, since only they expire. */
function waitingIn(/** @type {Runs} */ { runs, waiting }) {
  /** @type {Asked[]} */
  const all = waiting.flatMap(({ run: id, questions, requests }) =>
    runs
      .filter((run) => run.id === id)
      .flatMap((run) => [
        ...questions.map((question) => ({ key: `${id} ${question.question}`, run, question })),
        ...requests.map((request) => ({ key: `${id} r${request.request}`, run, request })),
      ]),
  );
  return all.sort((one, other) => Number(!one.question) - Number(!other.question));
}

/**
 * @param {HTMLElement} parent
 * @param {Navigation} navigation
 * @param {{answered: () => void, leave: () => void}} after `leave` moves the focus elsewhere
 * @returns {(reply: Runs) => number} how many are waiting
 */
export function questions(parent, { open }, { answered, leave }) {
  const heading = el("h2");
  const list = el("div");
  parent.append(heading, list);

  function create(/** @type {Asked} */ { run, question, request }) {
    /** @type {Reply} */
    const reply = (label, route, body) => {
      const send = async () => (await call(route, { run: run.id, ...body }).finally(answered)).said;
      return button(label, () => attempt(send, run), label === "Deny" ? "danger" : "");
    };
    const from = origin(run);
    from.onclick = () => open(run);
    if (question) return questionCard(question, from, reply);
    return requestCard(/** @type {GrantRequest} */ (request), from, reply);
  }

  const show = keyed(list, (/** @type {Asked} */ { key }) => key, create);
  const enableAll = (/** @type {boolean} */ on) =>
    list.querySelectorAll("button").forEach((each) => enable(each, on));
  /** A card takes the focus, not its button, so that a second Enter answers nothing. */
  const focusFirst = () => list.querySelector("div")?.focus();
  let timer = 0;

  addEventListener("keydown", (event) => {
    if (event.key === "q" && !isTyping(event)) focusFirst();
  });

  return (reply) => {
    const all = waitingIn(reply);
    const focused = list.contains(document.activeElement) && document.activeElement;
    parent.hidden = !all.length;
    fill(heading, `${count(all.length, "question")} for you`);
    if (show(all)) {
      enableAll(false);
      clearTimeout(timer);
      timer = setTimeout(() => enableAll(true), SETTLING_MILLIS);
    }
    if (focused && !focused.isConnected) (all.length ? focusFirst : leave)();
    return all.length;
  };
}

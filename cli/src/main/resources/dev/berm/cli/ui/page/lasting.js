// The hosts to which the user has said "Always", and the way to take that back.

import { call } from "./api.js";
import { confirm } from "./confirm.js";
import { button, el, fill, keyed, plain } from "./dom.js";
import { count } from "./format.js";
import { attempt, messageOf } from "./notice.js";

/** @import {LastingAnswer, View} from "./types.js" */

async function takeBack(/** @type {LastingAnswer} */ { file, place, pattern, live }) {
  const deny = el("input", { type: "checkbox", checked: "" });
  const agreed = await confirm(
    "Take this answer back?",
    "Take back",
    "danger",
    el("p", {}, `New runs in ${place} will need your yes again for `, el("code.host", {}, pattern)),
    live > 0 &&
      el("label", {}, deny, `Also deny it now in the project's ${count(live, "live run")}`),
  );
  if (agreed) return (await call("forget", { file, pattern, live: live > 0 && deny.checked })).said;
}

/** @type {() => View} */
export function lasting() {
  const heading = el("h1.plain", { tabindex: "-1" }, "Lasting answers");
  const trouble = el("p.banner.bad");
  const list = el("div.rows");
  const empty = el("p.empty");
  /** @type {(answers: LastingAnswer[]) => boolean} */
  const show = keyed(
    list,
    ({ file, pattern }) => `${file} ${pattern}`,
    (answer) => {
      const back = button(
        "Take back…",
        () => attempt(() => takeBack(answer).finally(load)),
        "small.danger",
      );
      back.ariaLabel = plain(`Take back ${answer.pattern} in ${answer.place}`);
      const about = el(
        "div",
        {},
        el("code.host", {}, answer.pattern),
        el("em", {}, `in ${answer.place}`),
      );
      return { element: el("div", {}, about, back), update: (now) => (answer = now) };
    },
  );

  async function load() {
    try {
      const { answers, notes } = await call("lasting", {});
      show(answers);
      fill(trouble, notes.join(" "));
      fill(empty, !answers.length && "You have answered no question with “Always”.");
    } catch (failure) {
      fill(trouble, messageOf(failure));
    }
  }

  const lead =
    "You answered “Always” for these hosts, so every run in that project may reach them.";
  return {
    element: el("div.lasting", {}, heading, el("p.lead", {}, lead), trouble, list, empty),
    focus: () => heading.focus({ preventScroll: true }),
    update: load,
  };
}

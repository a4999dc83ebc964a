// What passed to and from each host, and what holds for it now.

import { call } from "./api.js";
import { badge } from "./badge.js";
import { button, el, fill, keyed, plain, table } from "./dom.js";
import { bytes, number } from "./format.js";
import { HOST, change, grantForm } from "./grantform.js";

/** @import {Host, Panel, Run} from "./types.js" */

const FIGURES = ["Connections", "Denied", "Sent", "Received"];

function hostRow(/** @type {Run} */ run, /** @type {string} */ target) {
  const decision = el("div.decision");
  const figures = FIGURES.map((name) => el("td.number", { "data-name": name }));
  const buttons = [
    button("Allow", () => change(run, "allow", HOST, target), "small"),
    button("Deny", () => change(run, "deny", HOST, target), "small.danger"),
  ];
  buttons.forEach((each) => (each.ariaLabel = plain(`${each.textContent} ${target}`)));
  return {
    element: el(
      "tr",
      {},
      el("td.target", {}, el("code.host", {}, target), decision),
      ...figures,
      el("td.steering", {}, el("div.actions", {}, ...buttons)),
    ),
    update(/** @type {Host} */ host) {
      fill(decision, host.verdict && badge(host.verdict), el("span", {}, host.reason));
      [
        number(host.connections),
        number(host.refused),
        bytes(host.sent),
        bytes(host.received),
      ].forEach((text, i) => fill(figures[i], text));
    },
  };
}

/** @type {(run: Run) => Panel} */
export function hosts(run) {
  const body = el("tbody");
  const show = keyed(
    body,
    (/** @type {Host} */ host) => host.target,
    ({ target }) => hostRow(run, target),
  );
  const grid = table(["Host", ...FIGURES.map((name) => `#${name}`), "#"], body);
  const note = el("p.empty");
  const element = el("section.hosts", {}, grantForm(run, true), grid, note);
  return {
    element,
    async refresh({ live }) {
      element.classList.toggle("past", !live);
      const reply = await call("hosts", { run: run.id });
      show(reply.hosts);
      grid.hidden = !reply.hosts.length;
      fill(
        note,
        reply.cut && "Further hosts are left out. The timeline has them.",
        !reply.hosts.length && "This run has tried to reach no host.",
      );
    },
  };
}

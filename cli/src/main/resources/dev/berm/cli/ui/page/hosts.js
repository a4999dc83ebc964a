// What passed to and from each host. While the run lives, hosts can be allowed and revoked.

import { call } from "./api.js";
import { badge } from "./badge.js";
import { button, el, fill, keyed, plain, table } from "./dom.js";
import { bytes, number } from "./format.js";
import { attempt } from "./notice.js";

/** @import {Host, Panel} from "./types.js" */

const HEADINGS = ["Host", "Latest decision", "#Connections", "#Refused", "#Sent", "#Received", "#"];

/** @type {(run: string) => Panel} */
export function hosts(run) {
  /** @type {(pattern: () => string, style: string) => HTMLElement[]} */
  const actions = (pattern, style) => [
    button("Allow", () => steer("allow", pattern()), style),
    button("Revoke", () => steer("deny", pattern()), `danger.${style}`),
  ];

  /** @type {(action: "allow" | "deny", pattern: string) => Promise<void>} */
  const steer = (action, pattern) =>
    attempt(async () => (await call(action, { run, pattern })).said);

  const body = el("tbody");
  const show = keyed(
    body,
    (/** @type {Host} */ host) => host.target,
    ({ target }) => {
      const decision = el("td.decision");
      const figures = [0, 1, 2, 3].map(() => el("td.number"));
      const buttons = actions(() => target, "small");
      buttons.forEach((each) => (each.ariaLabel = `${each.textContent} ${target}`));
      return {
        element: el(
          "tr",
          {},
          el("td.target", {}, el("code", {}, target)),
          decision,
          ...figures,
          el("td.number", {}, el("div.actions.steering", {}, ...buttons)),
        ),
        update(host) {
          decision.title = plain(host.reason);
          fill(decision, host.verdict && badge(host.verdict), el("span", {}, host.reason));
          [
            number(host.connections),
            number(host.refused),
            bytes(host.sent),
            bytes(host.received),
          ].forEach((text, i) => fill(figures[i], text));
        },
      };
    },
  );

  const pattern = el("input", {
    placeholder: "example.com, *.example.com or example.com:8443",
    "aria-label": "Host to allow or revoke",
    spellcheck: "false",
  });
  const grid = table(HEADINGS, body);
  const note = el("p.empty");
  const element = el(
    "section",
    {},
    el("div.toolbar.steering", {}, pattern, ...actions(() => pattern.value.trim(), "")),
    grid,
    note,
  );
  return {
    element,
    async refresh({ live }) {
      element.classList.toggle("past", !live);
      const reply = await call("hosts", { run });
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

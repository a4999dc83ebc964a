// What the user has allowed and denied since the run started.

import { call } from "./api.js";
import { badge } from "./badge.js";
import { button, el, fill, keyed, plain } from "./dom.js";
import { change, grantForm, kindOf, valueOf } from "./grantform.js";

/** @import {Grant, Panel, Run} from "./types.js" */

function grantRow(/** @type {Run} */ run, /** @type {Grant} */ { flag, value, allowed }) {
  const about = el("div");
  const reverse = button(
    "",
    () => change(run, allowed ? "deny" : "allow", flag, value),
    "small.steering",
  );
  return {
    element: el("div", {}, about, reverse),
    update(/** @type {Grant} */ now) {
      allowed = now.allowed;
      fill(
        about,
        badge(allowed ? "allowed" : "denied"),
        el("em", {}, kindOf(flag)),
        valueOf(flag, value),
      );
      fill(reverse, allowed ? "Deny" : "Allow");
      reverse.classList.toggle("danger", allowed);
      reverse.ariaLabel = plain(`${reverse.textContent} ${flag} ${value}`);
    },
  };
}

/** @type {(run: Run) => Panel} */
export function grants(run) {
  const list = el("div.rows");
  /** @type {(grants: Grant[]) => boolean} */
  const show = keyed(
    list,
    ({ flag, value }) => `${flag} ${value}`,
    (grant) => grantRow(run, grant),
  );
  const empty = el("p.empty");
  const lead =
    "What you allow or deny here holds until the run ends. Plan shows what it started with.";
  const element = el(
    "section",
    {},
    el("p.lead.steering", {}, lead),
    grantForm(run, false),
    list,
    empty,
  );
  return {
    element,
    async refresh({ live }) {
      element.classList.toggle("past", !live);
      const reply = await call("grants", { run: run.id });
      show(reply.grants);
      fill(empty, !reply.grants.length && "Nothing was allowed or denied after the run's start.");
    },
  };
}

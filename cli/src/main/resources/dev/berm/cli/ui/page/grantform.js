// Allows or denies a host, a path, a port or a socket, as berm allow and berm deny do.

import { call } from "./api.js";
import { button, el } from "./dom.js";
import { attempt } from "./notice.js";

/** @import {Run} from "./types.js" */

export const HOST = "--allow-host";

/** For each flag: what it grants, and an example of its value. */
const KINDS = new Map([
  [HOST, ["Reach a host", "example.com, *.example.com:8443"]],
  ["--read", ["Read a path", "~/datasets"]],
  ["--write", ["Write to a path", "~/scratch"]],
  ["--host-port", ["Reach your port", "5432, a port of your localhost"]],
  ["--publish", ["Publish its port", "3000, a port inside the sandbox"]],
  ["--socket", ["Use a socket", "/run/postgresql/.s.PGSQL.5432"]],
]);

export const kindOf = (/** @type {string} */ flag) => KINDS.get(flag)?.[0] ?? flag;

export const valueOf = (/** @type {string} */ flag, /** @type {string} */ value) =>
  el(flag === HOST ? "code.host" : "code", {}, value);

/** @type {(run: Run, action: "allow" | "deny", flag: string, pattern: string) => Promise<void>} */
export const change = (run, action, flag, pattern) =>
  attempt(async () => (await call(action, { run: run.id, flag, pattern })).said, run);

/** Enter in the box allows. */
export function grantForm(/** @type {Run} */ run, /** @type {boolean} */ onlyHosts) {
  const kind = el(
    "select",
    { "aria-label": "Kind of grant" },
    ...[...KINDS.keys()].map((value) => el("option", { value }, kindOf(value))),
  );
  const value = el("input", {
    "aria-label": `${onlyHosts ? "Host" : "What"} to allow or deny`,
    spellcheck: "false",
    autocapitalize: "none",
  });
  const send = (/** @type {"allow" | "deny"} */ action) =>
    value.value.trim() ? change(run, action, kind.value, value.value.trim()) : value.focus();
  const showExample = () => (value.placeholder = KINDS.get(kind.value)?.[1] ?? "");
  kind.onchange = showExample;

  showExample();
  value.onkeydown = (event) => {
    if (event.key === "Enter" && !event.isComposing) send("allow");
  };
  return el(
    "div.toolbar.steering",
    {},
    !onlyHosts && kind,
    value,
    el(
      "div.actions",
      {},
      button("Allow", () => send("allow"), "primary"),
      button("Deny", () => send("deny"), "danger"),
    ),
  );
}

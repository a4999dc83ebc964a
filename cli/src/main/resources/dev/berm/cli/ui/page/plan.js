// What the run's sandbox really enforced, as berm plan reports it.

import { call } from "./api.js";
import { badge } from "./badge.js";
import { el, fill, table } from "./dom.js";

/** @import {Panel, Plan, Rule} from "./types.js" */
/** @import {Child} from "./dom.js" */

const text = (/** @type {Rule[string][]} */ ...values) => values.flat().filter(Boolean).join(" ");
const code = (/** @type {Rule[string][]} */ ...values) => el("code", {}, text(...values));

/** @type {(title: string, headings: string[], rules: Rule[] | undefined, cells: (rule: Rule) => Child[]) => Child} */
function section(title, headings, rules, cells) {
  const rows = (rules ?? []).map((rule) =>
    el(
      "tr",
      {},
      ...cells(rule).map((cell) => el("td", {}, cell)),
      el("td.source", {}, text(rule.source)),
    ),
  );
  return (
    rows.length > 0 &&
    el(
      "div.rules",
      {},
      el("h2", {}, title),
      table([...headings, "Source"], el("tbody", {}, ...rows)),
    )
  );
}

function parts(/** @type {Plan} */ plan) {
  const { network } = plan;
  const facts = Object.entries({
    Boundary:
      plan.walls ??
      `bubblewrap namespaces, Landlock ABI ${plan.landlock_abi}, seccomp filter, no capabilities`,
    Network: text(
      `${network?.mode},`,
      network?.transparent ? "transparent gateway" : "gateway by proxy variables",
      network?.proxy && `through ${network.proxy}`,
    ),
    Project: text(plan.project),
    Home: text(plan.home),
  });
  return [
    el(
      "dl.fields",
      {},
      ...facts.flatMap(([name, value]) => [el("dt", {}, name), el("dd", {}, value)]),
    ),
    el("ul.notes", {}, ...(plan.notes ?? []).map((note) => el("li", {}, note))),
    section("Network", ["Key", "Value"], network?.rules, (rule) => [
      text(rule.key),
      code(rule.value, rule.methods, rule.paths),
    ]),
    section(
      "Secrets (the sandbox has placeholders)",
      ["Name", "From", "Header", "Hosts"],
      plan.secrets,
      (rule) => [code(rule.name), text(rule.from), text(rule.header), code(rule.hosts)],
    ),
    section(
      "Denied commands (a guard against mistakes, not a boundary)",
      ["Command"],
      plan.commands,
      (rule) => [code(rule.deny)],
    ),
    section("Limits", ["Limit", "Value", "Held by"], plan.limits, (rule) => [
      text(rule.limit),
      code(rule.value),
      text(rule.mechanism, rule.approximate && "(approximate)"),
    ]),
    section("Files (nothing else is visible)", ["Access", "Path", "Rule"], plan.files, (rule) => [
      badge(rule.held ? "held" : text(rule.access)),
      code(rule.path),
      text(rule.rule),
    ]),
    section("Variables", ["Name", "Rule"], plan.variables, (rule) => [
      code(rule.name),
      text(rule.rule),
    ]),
  ];
}

/** @type {(run: string) => Panel} */
export function plan(run) {
  const element = el("section");
  let found = false;
  return {
    element,
    async refresh() {
      if (found) return;
      const reply = await call("plan", { run });
      found = reply.files !== undefined;
      fill(
        element,
        ...(found
          ? parts(reply)
          : [el("p.empty", {}, "No sandbox was built, so there is no plan.")]),
      );
    },
  };
}

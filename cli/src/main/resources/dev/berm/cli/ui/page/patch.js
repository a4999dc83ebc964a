// One file's patch, with line numbers. The server has escaped all but its tabs.

import { el } from "./dom.js";

const MAX_LINES = 10_000;
const HUNK = /^@@ -(\d+)\S* \+(\d+)/;
const SAID_BY_THE_ROW =
  /^(diff --git|--- |\+\+\+ |rename |(new|deleted) file mode 1[02]0(644|000)|Your machine may run)/;

/** @type {(style: string, before: string, after: string, text: string) => HTMLElement} */
function line(style, before, after, text) {
  const parts = text.split("\t");
  const content =
    parts.length > 200
      ? [new Text(text)]
      : parts.flatMap((part, i) => (i ? [new Text("\t"), part] : [part]));
  return el(
    `div.${style}`,
    {},
    el("span", {}, before),
    el("span", {}, after),
    el("code", {}, ...content),
  );
}

/** @type {(run: import("./types.js").Run, reply: import("./types.js").Patch) => HTMLElement} */
export function patch(run, { text, cut }) {
  const element = el("div.patch");
  let inHunk = false;
  let [before, after] = [0, 0];
  const rows = text.split("\n").filter(Boolean);
  for (const row of rows.slice(0, MAX_LINES)) {
    const hunk = HUNK.exec(row);
    inHunk = Boolean(hunk) || (inHunk && /^[-+ \\]/.test(row));
    if (hunk) [before, after] = [Number(hunk[1]), Number(hunk[2])];
    if (inHunk && row[0] === "+") element.append(line("added", "", `${after++}`, row));
    else if (inHunk && row[0] === "-") element.append(line("removed", `${before++}`, "", row));
    else if (inHunk && row[0] === " ") element.append(line("", `${before++}`, `${after++}`, row));
    else if (!SAID_BY_THE_ROW.test(row)) element.append(line("place", "", "", row));
  }
  if (cut || rows.length > MAX_LINES)
    element.append(
      line("cut", "", "", `This patch goes on. Read all of it with: berm diff ${run.selector}`),
    );
  return element;
}

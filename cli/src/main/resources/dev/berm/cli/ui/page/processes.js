// Which program started which. A branch is fetched when it is opened.

import { call } from "./api.js";
import { badge } from "./badge.js";
import { button, el, fill, keyed } from "./dom.js";
import { clock, count, number } from "./format.js";
import { named } from "./named.js";
import { attempt } from "./notice.js";

/** @import {Panel, Process} from "./types.js" */

/** A tree with no more programs than this starts out open. */
const SMALL = 60;

/** @type {(run: string, parent: number, unfold: (depth: number) => boolean, depth: number) => {element: HTMLElement, load: () => Promise<boolean>}} */
function branch(run, parent, unfold, depth) {
  const list = el("div");
  const before = button("Earlier", () => turn(-1), "quiet");
  const after = button("Later", () => turn(1), "quiet");
  const place = el("span");
  const pager = el("div.pager", { hidden: "" }, place, before, after);
  const show = keyed(
    list,
    (/** @type {Process} */ process) => process.id,
    (process) => node(run, process, unfold, depth),
  );
  let skip = 0;
  let size = 0;

  function turn(/** @type {number} */ pages) {
    skip += pages * size;
    attempt(async () => void (await load()));
  }

  /** Returns whether the tree lacks programs, because there were too many. */
  async function load() {
    const { processes, total, cut } = await call("processes", { run, parent, skip });
    size = Math.max(size, processes.length);
    show(processes);
    pager.hidden = total === processes.length;
    before.ariaDisabled = String(skip === 0);
    after.ariaDisabled = String(skip + processes.length >= total);
    fill(place, `${number(skip + 1)} to ${number(skip + processes.length)} of ${number(total)}`);
    return cut;
  }

  return { element: el("div.branch", {}, list, pager), load };
}

/** @type {(run: string, process: Process, unfold: (depth: number) => boolean, depth: number) => {element: Element, update: (now: Process) => void}} */
function node(run, process, unfold, depth) {
  const tally = el("span.tally");
  const denials = el("div.about");
  const below = branch(run, process.id, unfold, depth + 1);
  const about = [
    process.folder && `in ${process.folder}`,
    process.rule && `denied by ${process.rule}`,
  ];
  const element = el(
    "details.process",
    {},
    el(
      "summary",
      {},
      process.rule && badge("denied"),
      process.command === undefined
        ? el("em", {}, "a process that started no program, such as a subshell")
        : el("code", {}, process.command),
      tally,
      el("span.facts", {}, `pid ${process.pid}`, el("time", {}, clock(process.time))),
    ),
    el("p.about", {}, about.filter(Boolean).join(", ")),
    denials,
    below.element,
  );
  let children = 0;
  let isLeaf = true;
  const load = () => element.open && children > 0 && attempt(async () => void (await below.load()));
  element.ontoggle = load;
  return {
    element,
    update(now) {
      const first = isLeaf && (now.children > 0 || now.denied.total > 0);
      isLeaf &&= !first;
      children = now.children;
      element.classList.toggle("leaf", isLeaf);
      fill(
        tally,
        now.denied.total > 0 && badge(`denied ${count(now.denied.total, "file")}`, "bad"),
        children > 0 && ` started ${number(children)}`,
      );
      fill(denials, named(now.denied));
      if (first && !element.open && unfold(depth)) element.open = true;
      else load();
    },
  };
}

/** @type {(run: string) => Panel} */
export function processes(run) {
  let programs = 0;
  const top = branch(run, 0, (depth) => depth === 0 || programs <= SMALL, 0);
  const note = el("p.empty");
  return {
    element: el("section", {}, top.element, note),
    async refresh(_, overview) {
      programs = overview.programs;
      const cut = await top.load();
      fill(
        note,
        cut && "The tree leaves out later programs. The timeline has them.",
        !programs && "No program was recorded. To record them, start the run with --trace.",
      );
    },
  };
}

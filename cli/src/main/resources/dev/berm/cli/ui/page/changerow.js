// One change and its patch, which is fetched when it is opened.

import { badge } from "./badge.js";
import { el, fill } from "./dom.js";
import { count } from "./format.js";
import { describe } from "./named.js";
import { messageOf } from "./notice.js";
import { patch } from "./patch.js";

/** @import {Change, GitWork, Patch, Run} from "./types.js" */

export const ROWS_AT_A_TIME = 200;
/** With no more rows than this, the patches start out open. */
export const FEW = 8;

export const rank = (/** @type {Change} */ change) =>
  change.protected ? 0 : change.conflict ? 1 : change.action === "git" ? 3 : change.ignored ? 4 : 2;

/** The rows' numbers, with what needs attention most first. */
export const ranked = (/** @type {Change[]} */ rows) =>
  [...rows.keys()].sort((one, other) => rank(rows[one]) - rank(rows[other]));

const brief = (id = "nothing") => (/^[0-9a-f]{40,}$/.test(id) ? id.slice(0, 8) : id);

function gitWork(/** @type {GitWork} */ { folder, refs, commits, complete }) {
  const lines = [
    ...refs.map((ref) => `${folder}: ${ref.name} from ${brief(ref.before)} to ${brief(ref.after)}`),
    ...commits.map((commit) => `commit ${brief(commit.id)} ${commit.subject} (${commit.author})`),
    ...(complete ? [] : [`more than these ${count(commits.length, "commit")}`]),
  ];
  return el("ul.notes", {}, ...lines.map((line) => el("li", {}, el("code", {}, line))));
}

/** A conflict shows both sides, since the user may be asked to replace their own. */
function sides(
  /** @type {Run} */ run,
  /** @type {Patch} */ { outside },
  /** @type {HTMLElement[]} */ own,
) {
  if (!outside) return own;
  if (!outside.text) return [el("h3", {}, "From your version (−) to the run's (+)"), ...own];
  return [
    el("h3", {}, "What you changed meanwhile"),
    patch(run, outside),
    el("h3", {}, "What the run changed"),
    ...own,
  ];
}

/**
 * @param {Run} run
 * @param {Change} change
 * @param {GitWork[]} git
 * @param {boolean} open
 * @param {() => Promise<Patch>} fetchPatch
 */
export function changeRow(run, change, git, open, fetchPatch) {
  const { lines, before, after } = change;
  const { word, name, link } = describe(change);
  const body = el("div");
  const details = el(
    "details",
    {},
    el(
      "summary",
      {},
      badge(word),
      link && badge("link"),
      el("code", {}, name),
      change.protected && badge("protected"),
      change.conflict && badge("conflict"),
      change.ignored && badge("ignored by git"),
      el(
        "span.lines",
        {},
        before &&
          after &&
          before.mode !== after.mode &&
          el("span", {}, `${before.mode} → ${after.mode}`),
        lines && !link && el("ins", {}, `+${lines.added}`),
        lines && !link && el("del", {}, `−${lines.removed}`),
      ),
    ),
    body,
  );

  async function load() {
    try {
      if (change.action === "git") return fill(body, ...git.map(gitWork));
      const reply = await fetchPatch();
      const own = change.git && !reply.text ? git.map(gitWork) : [patch(run, reply)];
      fill(body, ...(change.conflict ? sides(run, reply, own) : own));
    } catch (failure) {
      fill(body, el("p.banner.bad", {}, messageOf(failure)));
    }
  }

  details.addEventListener("toggle", load, { once: true });
  details.open = open;
  return details;
}

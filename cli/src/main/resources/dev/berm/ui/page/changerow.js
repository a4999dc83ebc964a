// One held change: a box that chooses it, and its patch, which is fetched when it is opened.

import { call } from "./api.js";
import { badge } from "./badge.js";
import { el, fill } from "./dom.js";
import { count } from "./format.js";
import { messageOf } from "./notice.js";
import { patch } from "./patch.js";

/** @import {Changes, GitWork} from "./types.js" */

const brief = (id = "nothing") => (/^[0-9a-f]{40,}$/.test(id) ? id.slice(0, 8) : id);

function gitWork(/** @type {GitWork} */ { folder, refs, commits, complete }) {
  const lines = [
    ...refs.map((ref) => `${folder}: ${ref.name} from ${brief(ref.before)} to ${brief(ref.after)}`),
    ...commits.map((commit) => `commit ${brief(commit.id)} ${commit.subject} (${commit.author})`),
    ...(complete ? [] : [`more than these ${count(commits.length, "commit")}`]),
  ];
  return el("ul.notes", {}, ...lines.map((line) => el("li", {}, el("code", {}, line))));
}

/**
 * @param {string} run
 * @param {Changes} listing
 * @param {number} number the row's place in the listing
 * @param {boolean} open
 */
export function changeRow(run, listing, number, open) {
  const change = listing.rows[number];
  const { lines, before, after } = change;
  const folder = (after ?? before)?.type === "folder";
  const box = el("input", { type: "checkbox", "aria-label": `Choose ${change.path}` });
  const body = el("div");
  const details = el(
    "details",
    {},
    el(
      "summary",
      {},
      badge(change.action),
      el("code", {}, change.from && `${change.from} → `, change.path, folder && "/"),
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
        lines && el("ins", {}, `+${lines.added}`),
        lines && el("del", {}, `−${lines.removed}`),
      ),
    ),
    body,
  );

  async function load() {
    try {
      if (change.action === "git") fill(body, ...listing.git.map(gitWork));
      else fill(body, patch(await call("patch", { run, seen: listing.seen, rows: [number] })));
    } catch (failure) {
      fill(body, el("p.banner.bad", {}, messageOf(failure)));
    }
  }

  details.addEventListener("toggle", load, { once: true });
  details.open = open;
  return { element: el("div.change", {}, box, details), box };
}

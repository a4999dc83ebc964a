// A run's events, the latest first, a page at a time. The server does the searching.

import { call } from "./api.js";
import { chart } from "./chart.js";
import { button, el, enable, fill, isTyping, keyed } from "./dom.js";
import { eventRow } from "./eventrow.js";
import { zone } from "./format.js";
import { attempt } from "./notice.js";

/** @import {Entry, Panel, Run} from "./types.js" */

const PAGE = 100;
const TYPING_MILLIS = 200;

const option = (/** @type {string} */ value, label = value) => el("option", { value }, label);

/** @type {(run: Run, closed: AbortSignal) => Panel} */
export function timeline(run, closed) {
  const query = el("input", {
    type: "search",
    placeholder: "Search events   /",
    "aria-label": "Search events",
    spellcheck: "false",
  });
  const kind = el("select", { "aria-label": "Kind" });
  const verdict = el(
    "select",
    { "aria-label": "Verdict" },
    option("", "Any verdict"),
    ...["allowed", "denied", "failed"].map((word) => option(word)),
  );
  const moment = button("", () => narrow(undefined, ""), "chip");
  const fresh = button("Show new events", follow, "chip");
  const newer = button("Newer", () => restart(pages.slice(0, -1)));
  const older = button("Older", () => restart([...pages, events[PAGE - 1].offset]));
  const status = el("span.status", { role: "status" });
  const list = el("div.events");
  const activity = chart(narrow);
  const showKinds = keyed(
    kind,
    (/** @type {string} */ word) => word,
    (word) => ({ element: option(word, word || "Any kind") }),
  );
  const show = keyed(list, (/** @type {Entry} */ entry) => entry.offset, eventRow);

  /** The stretch of the log that the chart has chosen. @type {{from: number, to: number} | undefined} */
  let span;
  /** Where each page after the first ends in the log. @type {number[]} */
  let pages = [];
  /** One more than a page, if there are more. @type {Entry[]} */
  let events = [];
  /** How far up the log has been searched, or -1 while a search is under way. */
  let top = -1;
  let generation = 0;
  let typing = 0;
  let running = Promise.resolve();

  function render() {
    show(events.slice(0, PAGE));
    enable(newer, pages.length > 0);
    enable(older, events.length > PAGE);
  }

  /** Puts the matches of a stretch before those that are shown. A later search abandons this one. */
  async function search(/** @type {number} */ from, /** @type {number | undefined} */ to) {
    const mine = ++generation;
    const filter = {
      run: run.id,
      zone: zone(run.started),
      from,
      query: query.value,
      kind: kind.value,
      verdict: verdict.value,
    };
    const kept = events;
    /** @type {Entry[]} */
    const found = [];
    let end = -1;
    top = -1;
    list.ariaBusy = "true";
    do {
      const reply = await call("events", { ...filter, to, count: PAGE + 1 - found.length }).catch(
        (failure) => {
          list.ariaBusy = "false";
          throw failure;
        },
      );
      if (mine !== generation || closed.aborted) return;
      found.push(...reply.events);
      events = [...found, ...kept].slice(0, PAGE + 1);
      end = Math.max(end, reply.end);
      to = reply.reached;
      fill(status, `Searching… ${Math.floor((100 * (end - to)) / (end - from))}%`);
      render();
    } while (to > from && found.length <= PAGE);
    top = end;
    list.ariaBusy = "false";
    fill(
      status,
      !events.length ? "No event matches" : pages.length ? `Page ${pages.length + 1}` : "",
    );
  }

  function restart(/** @type {number[]} */ ends = []) {
    clearTimeout(typing);
    pages = ends;
    events = [];
    fresh.hidden = true;
    enable(older, false);
    running = attempt(() => search(span?.from ?? 0, pages.at(-1) ?? span?.to));
  }

  function narrow(/** @type {typeof span} */ stretch, /** @type {string} */ label) {
    span = stretch;
    if (!span) query.focus();
    moment.hidden = !span;
    fill(moment, `At ${label} ✕`);
    restart();
  }

  function follow() {
    fresh.hidden = true;
    if (top >= 0) running = attempt(() => search(top, undefined));
  }

  const element = el(
    "section",
    {},
    activity.element,
    el(
      "div.toolbar",
      {},
      query,
      kind,
      verdict,
      moment,
      fresh,
      status,
      el("div.actions", {}, newer, older),
    ),
    list,
  );
  moment.hidden = fresh.hidden = true;
  showKinds([""]);
  kind.onchange = verdict.onchange = () => restart();
  query.oninput = () => {
    clearTimeout(typing);
    typing = setTimeout(restart, TYPING_MILLIS);
  };
  addEventListener(
    "keydown",
    (event) => {
      if (event.key === "/" && !element.hidden && !isTyping(event)) {
        event.preventDefault();
        query.select();
      }
    },
    { signal: closed },
  );

  return {
    element,
    async refresh(_, overview) {
      activity.update(overview.activity);
      showKinds(["", ...overview.kinds]);
      // New events that come during a search are looked at after it.
      for (let awaited; awaited !== running;) await (awaited = running);
      if (top < 0) return list.ariaBusy === "true" ? undefined : restart(pages);
      if (span || pages.length || top >= overview.size) return;
      // Rows do not move while the user is reading one.
      fresh.hidden = !list.querySelector("[open], :focus-visible");
      if (fresh.hidden) follow();
    },
  };
}

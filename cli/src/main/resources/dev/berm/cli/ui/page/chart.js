// Activity over time. Choosing a bar narrows the timeline to its span.

import { el, fill, keyed } from "./dom.js";
import { clock, count, number } from "./format.js";

/** @import {Activity, Bucket} from "./types.js" */

const VERDICTS = /** @type {const} */ (["denied", "allowed", "other"]);
const LEAST_COLUMNS = 60;

const total = (/** @type {Bucket} */ bucket) => bucket.allowed + bucket.denied + bucket.other;

/** @param {(bucket: Bucket, label: string) => void} choose */
export function chart(choose) {
  const bars = el("div.bars", {
    tabindex: "0",
    role: "slider",
    "aria-valuemin": "0",
    "aria-label": "Activity. The arrow keys choose a moment, and Enter shows its events",
  });
  const caption = el("span");
  const axis = el("div.axis");
  /** @type {Activity} */
  let activity = { start: 0, width: 1, buckets: [] };
  let columns = LEAST_COLUMNS;
  let peak = 1;
  /** The place of the bucket under the pointer or the keyboard, or -1. */
  let at = -1;

  const timeOf = (/** @type {number} */ index) =>
    clock(activity.start + index * activity.width, activity.width < 1000);

  const show = keyed(
    bars,
    (/** @type {Bucket} */ bucket) => bucket.index,
    () => {
      const parts = VERDICTS.map((verdict) => el(`i.${verdict}`));
      const element = el("div", {}, ...parts);
      return {
        element,
        update(bucket) {
          element.style.gridColumn = String(bucket.index + 1);
          element.classList.toggle("at", bucket === activity.buckets[at]);
          element.onpointerenter = () => point(activity.buckets.indexOf(bucket));
          element.onclick = () => choose(bucket, timeOf(bucket.index));
          VERDICTS.forEach((verdict, i) => {
            parts[i].hidden = !bucket[verdict];
            parts[i].style.height = `${(100 * bucket[verdict]) / peak}%`;
          });
        },
      };
    },
  );

  function point(/** @type {number} */ place) {
    at = place;
    const bucket = activity.buckets[at];
    const text = bucket
      ? `${timeOf(bucket.index)}: ${count(total(bucket), "event")}, ${number(bucket.denied)} denied`
      : `Peak: ${count(peak, "event")} in ${activity.width / 1000} s`;
    fill(caption, text);
    bars.ariaValueText = text;
    bars.ariaValueNow = String(Math.max(at, 0));
    show(activity.buckets);
  }

  bars.onpointerleave = bars.onblur = () => point(-1);
  bars.onkeydown = (event) => {
    const last = activity.buckets.length - 1;
    const to = { ArrowLeft: at < 0 ? last : at - 1, ArrowRight: at + 1, Home: 0, End: last }[
      event.key
    ];
    if (to !== undefined) {
      event.preventDefault();
      point(Math.min(Math.max(to, 0), last));
    } else if (event.key === "Enter" && activity.buckets[at]) {
      choose(activity.buckets[at], timeOf(activity.buckets[at].index));
    }
  };

  const legend = VERDICTS.map((verdict) => el("span.key", {}, el(`i.${verdict}`), verdict));
  return {
    element: el("figure.chart", {}, el("figcaption", {}, caption, ...legend), bars, axis),
    update(/** @type {Activity} */ now) {
      activity = now;
      columns = Math.max(LEAST_COLUMNS, (now.buckets.at(-1)?.index ?? 0) + 1);
      peak = Math.max(1, ...now.buckets.map(total));
      bars.style.gridTemplateColumns = `repeat(${columns}, 1fr)`;
      bars.ariaValueMax = String(now.buckets.length - 1);
      fill(axis, ...[0, 1, 2, 3, 4].map((part) => el("span", {}, timeOf((columns * part) / 4))));
      point(at);
    },
  };
}

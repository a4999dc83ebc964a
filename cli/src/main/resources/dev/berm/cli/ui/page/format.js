// Numbers and times for people.

/** One form in every locale, so that the server can search for a time as it is shown. */
const CLOCK = new Intl.DateTimeFormat("en-GB", { timeStyle: "medium", hourCycle: "h23" });
const DAY = new Intl.DateTimeFormat([], {
  month: "short",
  day: "numeric",
  hour: "2-digit",
  minute: "2-digit",
  hourCycle: "h23",
});

export const number = (/** @type {number} */ value) => value.toLocaleString("en");

export const count = (/** @type {number} */ value, /** @type {string} */ noun) =>
  `${number(value)} ${noun}${value === 1 ? "" : "s"}`;

export function bytes(/** @type {number} */ value) {
  const power = Math.min(Math.floor(Math.log2(value || 1) / 10), 4);
  return power ? `${(value / 1024 ** power).toFixed(1)} ${"KMGT"[power - 1]}iB` : `${value} B`;
}

/** With milliseconds if it is `exact`. */
export function clock(/** @type {unknown} */ time, exact = true) {
  const date = new Date(typeof time === "number" ? time : String(time));
  if (isNaN(date.getTime())) return "";
  return CLOCK.format(date) + (exact ? `.${String(date.getMilliseconds()).padStart(3, "0")}` : "");
}

export const day = (time = "") => (isNaN(Date.parse(time)) ? "" : DAY.format(new Date(time)));

function duration(/** @type {number} */ millis) {
  const seconds = Math.floor(millis / 1000);
  if (seconds < 1) return `${Math.max(millis, 0)} ms`;
  if (seconds < 60) return `${seconds} s`;
  const minutes = Math.floor(seconds / 60);
  return minutes < 60
    ? `${minutes} min ${seconds % 60} s`
    : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/** How long a run has lasted, or nothing if that is not known. */
export function elapsed(
  /** @type {import("./types.js").Run} */ { live, started = "", ended = "" },
) {
  const millis = (live ? Date.now() : Date.parse(ended)) - Date.parse(started);
  return isNaN(millis) ? "" : duration(millis);
}

/** The browser's offset from UTC at a time, as in +05:30. */
export function zone(time = "") {
  const minutes = -new Date(Date.parse(time) || Date.now()).getTimezoneOffset();
  return (
    (minutes < 0 ? "-" : "+") + new Date(Math.abs(minutes) * 60_000).toISOString().slice(11, 16)
  );
}

export const sentence = (/** @type {string} */ text) =>
  text.charAt(0).toUpperCase() + text.slice(1);

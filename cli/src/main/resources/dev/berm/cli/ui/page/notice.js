// Says how an action went.

import { button, byId, el } from "./dom.js";
import { sentence } from "./format.js";

const MILLIS_SHOWN = 12_000;

export const messageOf = (/** @type {unknown} */ failure) =>
  sentence(failure instanceof Error ? failure.message : String(failure));

/** A failure stays until it is dismissed or another notice comes. */
function tell(/** @type {string} */ text, /** @type {boolean} */ failed) {
  const notice = el(failed ? "div.notice.bad" : "div.notice", {}, el("span", {}, text));
  notice.append(button("Dismiss", () => notice.remove(), "quiet"));
  byId("notices").replaceChildren(notice);
  if (!failed) setTimeout(() => notice.remove(), MILLIS_SHOWN);
}

/** Shows the text that an action returns, if any, or why it failed. */
export async function attempt(/** @type {() => Promise<string | void>} */ action) {
  try {
    const text = await action();
    if (text) tell(text, false);
  } catch (failure) {
    tell(messageOf(failure), true);
  }
}

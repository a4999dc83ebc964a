// Says how an action went.

import { button, byId, el } from "./dom.js";
import { sentence } from "./format.js";
import { origin } from "./origin.js";

/** @import {Run} from "./types.js" */

const MILLIS_SHOWN = 12_000;

export const messageOf = (/** @type {unknown} */ failure) =>
  sentence(failure instanceof Error ? failure.message : String(failure));

/**
 * A failure stays until it is dismissed or another notice comes.
 *
 * @type {(text: string, failed: boolean, run: Run | undefined) => void}
 */
function tell(text, failed, run) {
  const content = el("div", {}, el("p", {}, text), run && origin(run));
  const notice = el(failed ? "div.notice.bad" : "div.notice", {}, content);
  notice.append(button("Dismiss", () => notice.remove(), "quiet"));
  byId("notices").replaceChildren(notice);
  if (!failed) setTimeout(() => notice.remove(), MILLIS_SHOWN);
}

/**
 * Shows the text that an action returns, if any, or why it failed.
 *
 * @param {() => Promise<string | void>} action
 * @param {Run} [run] the one that it acts on
 */
export async function attempt(action, run) {
  try {
    const text = await action();
    if (text) tell(text, false, run);
  } catch (failure) {
    tell(messageOf(failure), true, run);
  }
}

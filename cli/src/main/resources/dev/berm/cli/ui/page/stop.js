// Ends a live run, once the user has seen which one.

import { call } from "./api.js";
import { confirm } from "./confirm.js";
import { button, el } from "./dom.js";
import { attempt } from "./notice.js";
import { origin } from "./origin.js";

/** @type {(run: import("./types.js").Run, label: string, style?: string) => HTMLElement} */
export function stopButton(run, label, style = "") {
  async function stop() {
    const effect = "Its programs are told to end, and killed if they do not. Its changes stay.";
    if (await confirm("Stop this run?", "Stop", "danger", origin(run), el("p", {}, effect))) {
      await call("stop", { run: run.id });
    }
  }
  return button(label, () => attempt(stop, run), `danger.${style}`);
}

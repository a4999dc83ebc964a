// Asks before a step that is hard to take back.

import { button, el, enable } from "./dom.js";

/**
 * @param {string} title
 * @param {string} verb the label of the button that agrees
 * @param {"primary" | "danger"} style
 * @param {import("./dom.js").Child[]} content any required box in it must be ticked first
 * @returns {Promise<boolean>}
 */
export function confirm(title, verb, style, ...content) {
  const cancel = button("Cancel", () => dialog.close());
  const agree = button(verb, () => dialog.close("yes"), style);
  const dialog = el(
    "dialog",
    { "aria-label": title },
    el("h2", {}, title),
    ...content,
    el("footer", {}, cancel, agree),
  );
  const check = () => enable(agree, !dialog.querySelector("input:invalid"));
  dialog.onchange = check;
  cancel.autofocus = true;
  document.body.append(dialog);
  check();
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    };
  });
}

// Shows one of several panels. The choice carries over to the next run.

import { chooseByArrows, markChosen } from "./arrows.js";
import { button, el } from "./dom.js";

/**
 * @param {Record<string, import("./types.js").Panel>} panels
 * @param {() => void} changed
 */
export function tabs(panels, changed) {
  const names = Object.keys(panels);
  let current = names.find((name) => name === sessionStorage.getItem("tab")) ?? names[0];

  const buttons = names.map((name) => {
    const tab = button(name, () => {
      current = name;
      sessionStorage.setItem("tab", name);
      show();
      changed();
    });
    tab.role = "tab";
    panels[name].element.role = "tabpanel";
    panels[name].element.ariaLabel = name;
    return tab;
  });

  function show() {
    names.forEach((name, i) => {
      markChosen(buttons[i], "aria-selected", name === current);
      panels[name].element.hidden = name !== current;
    });
  }

  const list = el("div", { role: "tablist" }, ...buttons);
  chooseByArrows(list, "ArrowLeft", "ArrowRight");
  show();
  return {
    current: () => panels[current],
    focus: () => buttons[names.indexOf(current)].focus({ preventScroll: true }),
    element: (/** @type {Element} */ beside) =>
      el("div", {}, el("div.tabs", {}, list, beside), ...names.map((name) => panels[name].element)),
  };
}

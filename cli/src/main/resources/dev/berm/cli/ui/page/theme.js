// Light or dark: as the system has it, until the user chooses.

import { byId, fill } from "./dom.js";

export function offerThemes() {
  const toggle = byId("theme");
  const system = matchMedia("(prefers-color-scheme: dark)");
  const isDark = () => (localStorage.getItem("theme") ?? (system.matches ? "dark" : "")) === "dark";
  const show = () => {
    document.documentElement.dataset.theme = isDark() ? "dark" : "light";
    fill(toggle, isDark() ? "Light theme" : "Dark theme");
  };
  toggle.onclick = () => {
    if (isDark() !== system.matches) localStorage.removeItem("theme");
    else localStorage.setItem("theme", isDark() ? "light" : "dark");
    show();
  };
  system.onchange = show;
  show();
}

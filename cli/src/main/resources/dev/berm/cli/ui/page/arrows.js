// Makes a group of buttons one stop for Tab, with the arrow keys moving inside it.

/**
 * @param {HTMLElement} group
 * @param {string} back the key that chooses the button before
 * @param {string} forth
 */
export function chooseByArrows(group, back, forth) {
  group.onkeydown = (event) => {
    const buttons = [...group.querySelectorAll("button")];
    const at = buttons.findIndex((button) => button === document.activeElement);
    const to = { [back]: at - 1, [forth]: at + 1, Home: 0, End: buttons.length - 1 }[event.key];
    if (to !== undefined && !event.altKey) {
      event.preventDefault();
      buttons[to]?.focus();
      buttons[to]?.click();
    }
  };
}

/** @type {(button: HTMLElement, attribute: string, chosen: boolean) => void} */
export function markChosen(button, attribute, chosen) {
  button.setAttribute(attribute, String(chosen));
  button.tabIndex = chosen ? 0 : -1;
}

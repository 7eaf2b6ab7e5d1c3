// The keyboard. Letters a to h begin a square's name, so no shortcut uses them.

import { highlight } from "./board.js";
import { $ } from "./dom.js";
import { nextMistake, play, state } from "./state.js";

const BUTTONS = {
  ArrowLeft: "back",
  ArrowRight: "forward",
  ArrowUp: "first",
  ArrowDown: "last",
  Home: "first",
  End: "last",
  Escape: "leave",
  u: "undo",
  p: "run",
  v: "analysing",
  "[": "worse",
  "]": "better",
  "?": "help",
};

export const MENU_KEYS = /^(Arrow|Page|Home|End)/;

let column = "";
let usesTab = false; // whether the focus was last moved by the Tab key, and not by the pointer

export const isTyping = ({ target }) =>
  target.matches("textarea, input:not([type=checkbox], [readonly])");

const release = () => document.activeElement?.blur();

addEventListener("pointerdown", () => (usesTab = false));
// A clicked control would keep the focus, and a later Enter or Space would press it again.
addEventListener(
  "click",
  ({ target, detail }) => detail && target.closest("button, .square") && release(),
  { capture: true },
);
addEventListener("keydown", (event) => {
  const { target } = event;
  usesTab ||= event.key === "Tab";
  const modified =
    event.metaKey || ((event.ctrlKey || event.altKey) && !event.getModifierState("AltGraph"));
  if (!state.cursor || modified || $("keys").open) return;
  if (isTyping(event)) {
    if (event.key === "Escape") target.blur();
    return;
  }
  // A closed menu keeps the focus, and would pick the option that starts with a typed letter.
  // So letters always go to the game, and arrows too, unless the user tabbed to the menu.
  if (target.matches("select")) {
    if (usesTab && MENU_KEYS.test(event.key)) return;
    if (MENU_KEYS.test(event.key) || /^\S$/.test(event.key)) target.blur();
  }
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  if (key === "Shift") return; // some keyboards need it for digits
  const begun = column;
  column = /^[a-h]$/.test(key) ? key : "";
  highlight(column);
  if (column) release(); // people end a typed move with Enter
  if (begun && /^\d$/.test(key)) play(begun + key);
  else if (key === "m") nextMistake();
  else if (key in BUTTONS) $(BUTTONS[key]).click();
  else if (!column) return;
  event.preventDefault();
});

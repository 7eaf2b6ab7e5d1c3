// The keyboard. Letters a to h begin a square's name, so no shortcut uses them.

import { point } from "./board.js";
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

let column = "";

export const isTyping = ({ target }) => target.matches("textarea, input:not([type=checkbox])");

addEventListener("keydown", (event) => {
  const modified =
    event.metaKey || ((event.ctrlKey || event.altKey) && !event.getModifierState("AltGraph"));
  if (!state.cursor || modified || isTyping(event) || $("keys").open) return;
  if (event.target.matches("select")) return;
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  if (key === "Shift") return; // some keyboards need it for digits
  const begun = column;
  column = /^[a-h]$/.test(key) ? key : "";
  point(column);
  if (begun && /^\d$/.test(key)) play(begun + key);
  else if (key === "m") nextMistake();
  else if (key in BUTTONS) $(BUTTONS[key]).click();
  else if (!column) return;
  event.preventDefault();
});

// A menu that the mouse has used hands the arrow keys back to the game.
let byMouse = false;
addEventListener("pointerdown", () => (byMouse = true));
addEventListener("keyup", () => (byMouse = false));
addEventListener("change", ({ target }) => byMouse && target.matches("select") && target.blur());

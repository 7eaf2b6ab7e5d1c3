// Pasting a game, and copying the one on the board.

import { address } from "./address.js";
import { $, html, write } from "./dom.js";
import { isTyping } from "./keys.js";
import { ask } from "./server.js";
import { complain, grow, labelOf, show, size, state } from "./state.js";

const FORMS = {
  Transcript: transcript,
  Position: () => state.cursor.position.text,
  "Record (GGF)": () => ggf(state.cursor.end.path),
  Link: address,
};

const rows = Object.entries(FORMS).map(([name, text], index) => {
  const id = `copy-${index}`;
  const field = html("input", { id, readonly: "", tabindex: -1, onfocus: () => field.select() });
  const onclick = () => copy(text(), button).catch(complain);
  const button = html("button", { "aria-label": `Copy ${name}`, onclick }, "Copy");
  $("copies").append(
    html("label", { for: id, class: "dim" }, name),
    html("div", { class: "row" }, field, button),
  );
  return { field, button, text };
});

export function drawCopies() {
  for (const { field, button, text } of rows) {
    if (field.value === text()) continue;
    field.value = text();
    write(button, "Copy");
  }
}

async function copy(text, pressed) {
  await navigator.clipboard.writeText(text);
  for (const { button } of rows) write(button, button === pressed ? "Copied" : "Copy");
}

/** Moves from another start would mean nothing without it. */
function transcript() {
  const { is_start, text } = state.root.position;
  return [...(is_start ? [] : [text]), ...state.cursor.end.moves].join(" ");
}

function ggf([first, ...rest]) {
  const [squares, mover] = first.position.text.replaceAll("X", "*").split(" ");
  const [black, white] = state.seats.map((seat, color) =>
    (labelOf(seat) ?? state.names[color]).replace(/[[\]\\]/g, ""),
  );
  const moves = rest.map(({ move, parent, position }) => {
    const color = parent.position.to_play;
    return `${"BW"[color]}[${move}]${position.passed ? `${"WB"[color]}[pass]` : ""}`;
  });
  const { margin } = (rest.at(-1) ?? first).position;
  const tags = `GM[Othello]PB[${black}]PW[${white}]TY[${size()}]RE[${margin ?? "?"}]`;
  return `(;${tags}BO[${size()} ${squares} ${mover}]${moves.join("")};)`;
}

async function load(text) {
  const { start, moves, names } = await ask("read", { text });
  const root = await grow(start, [moves]);
  show(root, { cursor: root.end, names });
}

$("load").onclick = () => {
  write($("paste-trouble"), "");
  load($("pasted").value).then(
    () => $("table").scrollIntoView({ block: "nearest" }),
    (error) => write($("paste-trouble"), error.message),
  );
};
$("pasted").oninput = () => write($("paste-trouble"), "");
addEventListener("paste", (event) => {
  if (!isTyping(event)) load(event.clipboardData.getData("text")).catch(complain);
});

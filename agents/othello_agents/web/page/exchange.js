// Pasting a game, and copying the one on the board.

import { address, openLink } from "./address.js";
import { $, html, setText } from "./dom.js";
import { isTyping } from "./keys.js";
import { request } from "./server.js";
import { showError, loadTree, show, size, state } from "./state.js";

const LINK = /^https?:\/\/\S+#(\S+&)?(size|start|moves)=\S+$/;
const FORMS = {
  Transcript: transcript,
  Position: () => state.cursor.position.text,
  "Record (GGF)": () => ggf(state.cursor.end),
  Link: address,
};

const rows = Object.entries(FORMS).map(([name, text], index) => {
  const id = `copy-${index}`;
  const field = html("input", { id, readonly: "", tabindex: -1, onfocus: () => field.select() });
  const onclick = () => copy(text(), button).catch(showError);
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
    setText(button, "Copy");
  }
}

async function copy(text, pressed) {
  await navigator.clipboard.writeText(text);
  for (const { button } of rows) setText(button, button === pressed ? "Copied" : "Copy");
}

/** The moves, preceded by the starting position if that is not the usual one. */
function transcript() {
  const { is_start, text } = state.root.position;
  return [...(is_start ? [] : [text]), ...state.cursor.end.moves].join(" ");
}

function ggf(end) {
  const [first, ...rest] = end.path;
  const [squares, mover] = first.position.text.replaceAll("X", "*").split(" ");
  const [black, white] = end.players.map((names) => names.replace(/[[\]\\]/g, ""));
  const moves = rest.map(({ move, mover: color, position }) => {
    return `${"BW"[color]}[${move}]${position.passed ? `${"WB"[color]}[pass]` : ""}`;
  });
  const { margin } = end.position;
  const tags = `GM[Othello]PB[${black}]PW[${white}]TY[${size()}]RE[${margin ?? "?"}]`;
  return `(;${tags}BO[${size()} ${squares} ${mover}]${moves.join("")};)`;
}

async function load(text) {
  setText($("paste-trouble"), "");
  if (LINK.test(text.trim())) return openLink(text.trim());
  const { start, moves, names } = await request("read", { text });
  const root = await loadTree(start, [moves], names);
  show(root, { cursor: root.end, names });
}

$("load").onclick = () => {
  load($("pasted").value).then(
    () => $("table").scrollIntoView({ block: "nearest" }),
    (error) => setText($("paste-trouble"), error.message),
  );
};
$("pasted").oninput = () => setText($("paste-trouble"), "");
addEventListener("paste", (event) => {
  if (!isTyping(event)) load(event.clipboardData.getData("text")).catch(showError);
});

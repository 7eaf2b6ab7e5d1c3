// The table of the legal moves, best first.

import { findings, point } from "./board.js";
import { $, classes, html, offer, signed, write } from "./dom.js";
import { asking, judging } from "./errands.js";
import { agents, change, play, state } from "./state.js";

let listed = null;

export function drawAnalysis() {
  const node = state.cursor;
  $("analysing").checked = state.analysing;
  $("ratings").hidden = !state.analysing;
  const options = agents()
    .filter(({ perfect }) => !perfect)
    .map(({ id, label }) => [id, label]);
  offer($("analyst"), [["", "No agent"], ...options], state.analyst);
  write($("progress"), judging.busy ? judging.doing : "");
  write($("analyst-trouble"), asking.trouble);
  write($("unit"), node.opinions.get(state.analyst)?.unit ?? (asking.busy ? "thinking…" : ""));
  if (!state.analysing) return;

  if (listed !== node) {
    $("candidates").replaceChildren(...node.position.legal.map(row));
    point("");
    listed = node;
  }
  const worth = (square) => node.ratings[square]?.value ?? -99;
  const ranked = node.position.legal.toSorted((a, b) => worth(b) - worth(a));
  node.position.legal.forEach((square, index) => {
    const element = $("candidates").children[index];
    const [, value, view] = element.children;
    const { rating, looks, said, favourite } = findings(node, square);
    element.style.order = ranked.indexOf(square);
    write(value, rating ? signed(rating.value) : "…");
    value.className = classes({ value: 1, ...looks });
    write(view, said);
    view.className = classes({ opinion: 1, favourite });
  });
}

function row(square) {
  const events = {
    onclick: () => play(square),
    onpointerenter: () => point(square),
    onpointerleave: () => point(""),
  };
  const cells = [html("b", {}, square), html("span"), html("span")];
  return html("button", { class: "rating", tabindex: -1, ...events }, ...cells);
}

$("analysing").onchange = ({ target }) => change({ analysing: target.checked });
$("analyst").onchange = ({ target }) => change({ analyst: target.value });

// The table of the legal moves, best first.

import { moveInfo, highlight } from "./board.js";
import { $, agentOptions, classes, html, setOptions, signed, setText } from "./dom.js";
import { opinionTask, analysisTask } from "./tasks.js";
import { agents, change, chooseAnalyst, play, state } from "./state.js";

let listed = null;

export function drawAnalysis() {
  const node = state.cursor;
  $("analysing").checked = state.analysing;
  $("ratings").hidden = !state.analysing;
  const options = agentOptions(agents().filter(({ perfect }) => !perfect));
  setOptions($("analyst"), [["", "No agent"], ...options], state.analyst);
  setText($("progress"), analysisTask.busy ? analysisTask.doing : "");
  setText($("analyst-trouble"), opinionTask.error);
  setText(
    $("unit"),
    node.opinions.get(state.analyst)?.unit ?? (opinionTask.busy ? "thinking…" : ""),
  );
  if (!state.analysing) return;

  if (listed !== node) {
    $("candidates").replaceChildren(...node.position.legal.map(row));
    highlight("");
    listed = node;
  }
  const worth = (square) => node.ratings[square]?.value ?? -99;
  const ranked = node.position.legal.toSorted((a, b) => worth(b) - worth(a));
  node.position.legal.forEach((square, index) => {
    const element = $("candidates").children[index];
    const [, value, view] = element.children;
    const { rating, styles, agentValue, favourite } = moveInfo(node, square);
    element.style.order = ranked.indexOf(square);
    setText(value, rating ? signed(rating.value) : "…");
    value.className = classes({ value: 1, ...styles });
    setText(view, agentValue);
    view.className = classes({ opinion: 1, favourite });
  });
}

function row(square) {
  const events = {
    // After a double click's first half, another move's row is under the pointer.
    onclick: ({ detail }) => detail > 1 || play(square, state.cursor),
    onpointerenter: () => highlight(square),
    onpointerleave: () => highlight(""),
  };
  const cells = [html("b", {}, square), html("span"), html("span")];
  return html("button", { class: "rating", tabindex: -1, ...events }, ...cells);
}

$("analysing").onchange = ({ target }) => change({ analysing: target.checked });
$("analyst").onchange = ({ target }) => chooseAnalyst(target.value);

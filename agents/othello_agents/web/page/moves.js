// The move list: Black on the left, White on the right, and variations between the rows.

import { $, COLORS, classes, html, lead, reveal, severity, setText } from "./dom.js";
import { change, goTo, leaveVariation, state } from "./state.js";

let buttons = new Map();
let shown = {};

export function drawMoves() {
  const { root, cursor } = state;
  const shape = root.ends.map((end) => end.moves.join("")).join();
  const rebuilt = shown.root !== root || shown.shape !== shape;
  if (rebuilt) {
    buttons = new Map();
    const hint = html("p", { class: "dim" }, "Click a square, or type its name.");
    $("moves").replaceChildren(...(root.children.length ? mainLine(root) : [hint]));
  }
  for (const [node, button] of buttons) {
    const [, name, value] = button.children;
    const { worth, verdict } = state.analysing ? node : {};
    setText(name, node.move + (verdict?.mark ?? ""));
    name.className = classes(severity(verdict?.mark));
    setText(value, worth ? lead(worth) : "");
    value.className = classes({ lead: 1, estimated: worth && !worth.proven });
    button.setAttribute("aria-current", node === cursor);
  }
  $("variation").hidden = !cursor.branch;
  drawLosses(state.analysing ? cursor.end.path.filter((node) => node.verdict) : []);
  if (rebuilt || shown.cursor !== cursor) revealCursor();
  shown = { root, shape, cursor };
}

function revealCursor() {
  if (buttons.has(state.cursor)) reveal($("moves"), buttons.get(state.cursor));
  else $("moves").scrollTop = 0;
}

function drawLosses(judged) {
  const sums = COLORS.map((name, color) => {
    const own = judged.filter((node) => node.mover === color);
    const lost = own.reduce((sum, { verdict }) => sum + (verdict.mark ? verdict.lost : 0), 0);
    return `${name} ${own.every(({ verdict }) => verdict.proven) ? "" : "≈"}${Math.round(lost)}`;
  });
  setText($("losses"), judged.length ? `Discs lost: ${sums.join(", ")}` : "");
}

function mainLine(root) {
  const gap = (text = "") => html("span", { class: "gap" }, text);
  const cells = [];
  let column = 0;
  const put = (cell, color) => {
    if (color !== column) cells.push(gap());
    cells.push(cell);
    column = 1 - color;
  };
  for (const node of root.end.path.slice(1)) {
    put(button(node), node.mover);
    const others = node.parent.children.slice(1);
    if (others.length) {
      cells.push(...others.map(branch));
      column = 0;
    }
    if (node.position.passed) put(gap("pass"), 1 - node.mover);
  }
  return cells;
}

function branch(first) {
  const parts = first.end.path
    .slice(first.path.length)
    .flatMap((node) => [button(node), ...node.parent.children.slice(1).map(branch)]);
  return html("div", { class: "branch" }, button(first, 0), ...parts);
}

/** Arrow keys reach the moves of a line, so Tab stops only where a variation begins. */
function button(node, tabindex = -1) {
  const parts = [html("small", {}, node.position.number), html("b"), html("span")];
  buttons.set(
    node,
    html("button", { class: "move", tabindex, onclick: () => goTo(node) }, ...parts),
  );
  return buttons.get(node);
}

new ResizeObserver(revealCursor).observe($("moves"));
$("leave").onclick = leaveVariation;
$("promote").onclick = () => {
  const given = Math.min(state.given, state.cursor.branch.parent.moves.length);
  state.cursor.promote();
  change({ given });
};

// The players, whose turn it is, and the buttons that step through a game.

import { $, COLORS, offer, write } from "./dom.js";
import * as game from "./state.js";

const { HUMAN, state } = game;

let announced = null;

export function drawControls() {
  const { cursor } = state;
  const { discs, to_play, outcome, passed } = cursor.position;
  const agents = game.agents().map(({ id, label }) => [id, label]);
  for (const color of [0, 1]) {
    const byHand = [HUMAN, state.names[color] || "You"];
    offer(
      $(`seat-${color}`),
      [
        ["Moved by you", [byHand]],
        ["Agents", agents],
      ],
      state.seats[color],
    );
    $(`player-${color}`).classList.toggle("to-play", !outcome && color === to_play);
    write($(`player-${color}`).querySelector(".count"), String(discs[color]));
  }
  $("first").disabled = $("back").disabled = !cursor.parent;
  $("last").disabled = $("forward").disabled = !cursor.children.length;
  $("undo").disabled = !game.canUndo();
  $("swap").disabled = !game.hasAgent();
  $("run").disabled = !game.agentToPlay();
  $("run").classList.toggle("primary", Boolean(game.agentToPlay()) && !state.running);
  write($("run"), game.thinking() ? "Pause" : "Play");

  const pass = passed ? `${COLORS[1 - to_play]} has no move and passes` : "";
  write($("status"), outcome ? `Game over. ${outcome}` : (pass && `${pass}. `) + turn());
  write($("comment"), comment());
  $("turn").classList.toggle("notable", Boolean(outcome || passed));
  if (announced !== cursor) announce(announced === cursor.parent && (outcome || pass));
  announced = cursor;
}

function turn() {
  const color = COLORS[state.cursor.position.to_play];
  const agent = game.labelOf(game.agentToPlay());
  if (agent && state.running) return `${agent} is thinking…`;
  if (agent) return `${color} to play; ${agent} is paused`;
  return game.hasAgent() ? `Your move, as ${color}` : `${color} to play`;
}

/** The mistake that is about to be made, or else the verdict on the last move. */
function comment() {
  if (!state.analysing) return "";
  const [next] = state.cursor.children;
  const node = next?.verdict?.mark ? next : state.cursor;
  if (game.isGiven(node)) return `${node.move} belongs to the given opening.`;
  if (!node.verdict) return "";
  const { mark, lost, best, proven } = node.verdict;
  if (!mark) return proven ? `${node.move} was a best move.` : "";
  const discs = `${proven ? "" : "about "}${Math.round(lost)} discs`;
  if (node === next) return `Next, ${node.move}${mark} loses ${discs}. Best is ${best}.`;
  return `${node.move}${mark} lost ${discs}. Best was ${best}.`;
}

function announce(text) {
  for (const animation of $("announcement").getAnimations()) animation.cancel();
  if (!text) return;
  write($("announcement"), text);
  $("announcement").animate({ opacity: [0, 1, 1, 0], offset: [0, 0.08, 0.85] }, 1800);
}

for (const size of [6, 8]) $(`new-${size}`).onclick = () => game.newGame(size).catch(game.complain);
for (const color of [0, 1]) {
  $(`seat-${color}`).onchange = ({ target }) => game.seat(state.seats.with(color, target.value));
}
$("swap").onclick = () => game.seat(state.seats.toReversed());
$("first").onclick = () => game.goTo(state.root);
$("back").onclick = () => game.goTo(state.cursor.parent);
$("forward").onclick = () => game.goTo(state.cursor.children[0]);
$("last").onclick = () => game.goTo(state.cursor.end);
$("undo").onclick = game.undo;
$("run").onclick = game.toggleRunning;
$("help").onclick = () => $("keys").showModal();

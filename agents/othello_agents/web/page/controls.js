// The players, whose turn it is, and the buttons that step through a game.

import { $, COLORS, agentOptions, setOptions, setText, shorten } from "./dom.js";
import { MENU_KEYS } from "./keys.js";
import * as game from "./state.js";

const { HUMAN, HUMAN_NAME, state } = game;

let announced = null;

export function drawControls() {
  const { cursor } = state;
  const { discs, to_play, outcome, passed } = cursor.position;
  const agents = agentOptions(game.agents());
  for (const color of [0, 1]) {
    const human = [HUMAN, shorten(state.names)[color] || HUMAN_NAME];
    setOptions(
      $(`seat-${color}`),
      [
        ["You make the moves", [human]],
        ["Agents", agents],
      ],
      state.seats[color],
    );
    $(`seat-${color}`).title = game.labelOf(state.seats[color]) ?? state.names[color];
    $(`player-${color}`).classList.toggle("to-play", !outcome && color === to_play);
    setText($(`player-${color}`).querySelector(".count"), String(discs[color]));
  }
  $("first").disabled = $("back").disabled = !cursor.parent;
  $("last").disabled = $("forward").disabled = !cursor.children.length;
  $("undo").disabled = !game.canUndo();
  $("swap").disabled = !game.hasAgent();
  $("swap").title = outcome ? "Play again with the colours swapped" : "Swap colours";
  $("run").disabled = !game.agentToPlay();
  $("run").classList.toggle("primary", Boolean(game.agentToPlay()) && !game.thinking());
  setText($("run"), game.thinking() ? "Pause" : "Play");

  const pass = passed ? `${COLORS[1 - to_play]} has no move and passes` : "";
  setText($("status"), outcome ? `Game over. ${outcome}` : (pass && `${pass}. `) + turn());
  setText($("comment"), state.analysing ? lastMoveComment(cursor) : "");
  setText($("outlook"), outcome ? credits(cursor) : nextMoveComment(cursor.children[0]));
  setText($("notice"), state.notice);
  $("turn").classList.toggle("notable", Boolean(outcome || passed));
  if (announced !== cursor) announce(announced === cursor.parent && (outcome || pass));
  announced = cursor;
}

function turn() {
  const color = COLORS[state.cursor.position.to_play];
  const agent = game.labelOf(game.agentToPlay());
  if (game.thinking()) return `${agent} is thinking…`;
  if (agent && state.running) return `Press Enter to let ${agent} play`;
  if (agent) return `${color} to play; ${agent} is paused`;
  return game.hasAgent() ? `Your move, as ${color}` : `${color} to play`;
}

/** Names those who made the moves, who may no longer be in the seats. */
function credits(end) {
  const sentences = end.players.map((names, color) => names && `${COLORS[color]}: ${names}.`);
  return sentences.join(" ").trim();
}

function lastMoveComment(node) {
  if (game.isGiven(node)) return `${node.move} is part of the fixed opening.`;
  if (!node.verdict) return "";
  const { mark, best, proven } = node.verdict;
  if (!mark) return proven ? `${node.move} was a best move.` : "";
  return `${node.move}${mark} lost ${discsLost(node.verdict)}. Best was ${best}.`;
}

function nextMoveComment(next) {
  if (!state.analysing || !next?.verdict?.mark) return "";
  const { mark, best } = next.verdict;
  return `Next, ${next.move}${mark} loses ${discsLost(next.verdict)}. Best is ${best}.`;
}

const discsLost = ({ lost, proven }) => `${proven ? "" : "about "}${Math.round(lost)} discs`;

function announce(text) {
  for (const animation of $("announcement").getAnimations()) animation.cancel();
  if (!text) return;
  setText($("announcement"), text);
  $("announcement").animate({ opacity: [0, 1, 1, 0], offset: [0, 0.08, 0.85] }, 1800);
}

for (const size of [6, 8]) {
  $(`new-${size}`).onclick = () => game.newGame(size).catch(game.showError);
}
for (const color of [0, 1]) {
  // A closed menu reports each player that the keys pass as chosen. None of them may move yet.
  const menu = $(`seat-${color}`);
  let keyIsDown = false;
  menu.onkeydown = (event) => {
    keyIsDown = MENU_KEYS.test(event.key) && !event.altKey; // Alt opens the menu
    if (event.key !== "Enter" || !state.choosing) return;
    event.preventDefault();
    game.change({ choosing: false });
  };
  menu.onkeyup = () => (keyIsDown = false);
  menu.onchange = () => {
    game.choosePlayer(color, menu.value);
    game.change({ choosing: keyIsDown });
  };
  menu.onblur = () => {
    keyIsDown = false;
    if (document.activeElement !== menu) game.change({ choosing: false }); // not the window's blur
  };
}
$("swap").onclick = () => game.swapSeats().catch(game.showError);
$("first").onclick = () => game.goTo(state.root);
$("back").onclick = () => game.goTo(state.cursor.parent);
$("forward").onclick = () => game.goTo(state.cursor.children[0]);
$("last").onclick = () => game.goTo(state.cursor.end);
$("undo").onclick = game.undo;
$("run").onclick = game.toggleRunning;
$("help").onclick = () => $("keys").showModal();

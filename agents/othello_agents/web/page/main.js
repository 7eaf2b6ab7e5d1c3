// Starts the page. Each change of the state redraws every part.

import { flushAddress, readAddress, writeAddress } from "./address.js";
import { drawAnalysis } from "./analysis.js";
import { drawBlunders } from "./blunders.js";
import { drawBoard } from "./board.js";
import { drawControls } from "./controls.js";
import { $, setText } from "./dom.js";
import { drawCopies } from "./exchange.js";
import { drawGames } from "./games.js";
import { drawGraph } from "./graph.js";
import { updateTasks } from "./tasks.js";
import "./keys.js";
import { drawMoves } from "./moves.js";
import { Unreachable, connection, request } from "./server.js";
import { HUMAN, change, newGame, onChange, showError, state } from "./state.js";

const PANES = ["games", "worst", "exchange"];
const HEARTBEAT = 3000; // milliseconds
const STOPPED = "The server has stopped. Run “othello board” again to continue this game.";

function drawError() {
  const text = connection.down ? STOPPED : state.error;
  setText($("trouble-text"), text);
  $("trouble").hidden = !text;
  $("dismiss").hidden = connection.down;
}

function drawPanes() {
  const offered = state.setup.data.length ? PANES : PANES.slice(1);
  const chosen = [state.pane, "games", "exchange"].find((pane) => offered.includes(pane));
  for (const pane of PANES) {
    $(pane).hidden = pane !== chosen;
    $(`tab-${pane}`).hidden = !offered.includes(pane);
    $(`tab-${pane}`).setAttribute("aria-expanded", pane === chosen);
  }
}

async function followAddress(event) {
  try {
    await (location.hash ? readAddress({ isReload: !event }) : newGame(state.setup.size));
  } catch (error) {
    if (error instanceof Unreachable) return;
    if (!state.root) await newGame(state.setup.size);
    change({ error: `The address does not hold a valid game: ${error.message}` });
  }
}

async function start() {
  state.setup = await request("setup");
  const { agents, defaults, size } = state.setup;
  // The first agent on the command line is preferred, even if it cannot play the first game.
  const { opponent, analyst } =
    Object.values(defaults).find(({ opponent }) => opponent === agents[0].id) ?? defaults[size];
  state.preferred = { seats: [HUMAN, opponent], analyst };
  addEventListener("popstate", followAddress);
  await followAddress();
}

/** The address and the history entry restore everything, with the new server's models and games. */
function reload() {
  flushAddress();
  location.reload();
}

onChange(updateTasks, drawControls, drawBoard, drawAnalysis, drawMoves, drawGraph);
onChange(drawPanes, drawGames, drawBlunders, drawCopies, drawError, writeAddress);
for (const pane of PANES) $(`tab-${pane}`).onclick = () => change({ pane });
$("dismiss").onclick = () => change({ error: "" });
connection.addEventListener("down", drawError);
connection.addEventListener("up", reload, { once: true });
addEventListener("pageshow", ({ persisted }) => persisted && reload()); // its tasks were stopped
setInterval(
  () => document.hidden || connection.down || request("ping").catch(showError),
  HEARTBEAT,
);
start().catch(showError);

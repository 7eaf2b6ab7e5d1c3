// Starts the page. Each change of the state redraws every part.

import { readAddress, writeAddress } from "./address.js";
import { drawAnalysis } from "./analysis.js";
import { drawBoard } from "./board.js";
import { drawControls } from "./controls.js";
import { $, write } from "./dom.js";
import { sendErrands } from "./errands.js";
import { drawCopies } from "./exchange.js";
import { drawGames, offerData } from "./games.js";
import { drawGraph } from "./graph.js";
import "./keys.js";
import { drawMoves } from "./moves.js";
import { Unreachable, ask, connection } from "./server.js";
import { change, complain, newGame, onChange, state } from "./state.js";
import { drawWorst } from "./worst.js";

const PANES = ["games", "worst", "exchange"];
const HEARTBEAT = 3000; // milliseconds
const STOPPED =
  "The server has stopped. Run “othello board” again, and this page goes on with your game.";

function drawTrouble() {
  const text = connection.down ? STOPPED : state.trouble;
  write($("trouble-text"), text);
  $("trouble").hidden = !text;
  $("dismiss").hidden = connection.down;
}

function choosePane(chosen) {
  for (const pane of PANES) {
    $(pane).hidden = pane !== chosen;
    $(`tab-${pane}`).setAttribute("aria-expanded", pane === chosen);
  }
}

async function followAddress() {
  try {
    if (location.hash) return await readAddress();
    state.analyst = state.setup.defaults[state.setup.size].analyst;
    await newGame(state.setup.size);
  } catch (error) {
    if (error instanceof Unreachable) return;
    if (!state.root) await newGame(state.setup.size);
    change({ trouble: `The address holds no valid game: ${error.message}` });
  }
}

async function start() {
  state.setup = await ask("setup");
  $("tab-games").hidden = !state.setup.data.length;
  choosePane(state.setup.data.length ? "games" : "exchange");
  offerData();
  await followAddress();
}

/** A server that was started with other agents or data needs a fresh page. */
async function resume() {
  if (state.root && JSON.stringify(await ask("setup")) === JSON.stringify(state.setup)) change();
  else location.reload();
}

onChange(sendErrands, drawControls, drawBoard, drawAnalysis, drawMoves, drawGraph);
onChange(drawGames, drawWorst, drawCopies, drawTrouble, writeAddress);
for (const pane of PANES) $(`tab-${pane}`).onclick = () => choosePane(pane);
$("dismiss").onclick = () => change({ trouble: "" });
connection.addEventListener("down", drawTrouble);
connection.addEventListener("up", () => resume().catch(complain));
addEventListener("hashchange", followAddress);
setInterval(() => document.hidden || connection.down || ask("ping").catch(complain), HEARTBEAT);
start().catch(complain);

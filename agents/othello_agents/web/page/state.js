// The state of this tab, and the actions that change it. The server keeps none of it.

import { COLORS } from "./dom.js";
import { Unreachable, request } from "./server.js";
import { Node } from "./tree.js";

export const HUMAN = "you";
export const HUMAN_NAME = "You";

export const state = {
  setup: null, // the agents and data sets that the server offers
  root: null,
  cursor: null, // the node that is on the board
  seats: [HUMAN, HUMAN], // who moves for Black and White: HUMAN or an agent's id
  wanted: [HUMAN, HUMAN], // the same, before replacing agents that cannot play this size
  names: ["", ""], // the players of a loaded game
  given: 0, // how many of its first moves are a fixed opening, which no player chose
  running: false, // whether agents move when it is their turn
  paused: false, // whether the user stopped them; choosing other players does not undo that
  choosing: false, // whether the arrow keys are still moving through a menu of players
  analysing: true,
  analyst: "", // the agent whose values are shown
  preferred: {}, // the seats, analyst and agent to grade that the user chose last
  pane: "", // the visible pane of the library
  filter: null, // of the list of games: {data, player, result, first}
  graded: null, // of the list of blunders: {agent, size}
  source: null, // the list entry that is on the board: {key, list}, with the state of its list
  notice: "",
  error: "",
};

const listeners = [];
let due = false;

export const onChange = (...added) => listeners.push(...added);

/** Updates the state. The listeners run once, after all changes of the current task. */
export function change(changes = {}) {
  Object.assign(state, changes);
  if (due || !state.cursor) return;
  due = true;
  queueMicrotask(() => {
    due = false;
    for (const listener of listeners) listener();
  });
}

export function showError(error) {
  if (!(error instanceof Unreachable)) change({ error: error.message });
}

export const size = () => state.root.position.size;
export const agents = () => state.setup.agents.filter((agent) => agent.sizes.includes(size()));
export const labelOf = (id) => state.setup.agents.find((agent) => agent.id === id)?.label;
export const hasAgent = () => state.seats.some((seat) => seat !== HUMAN);

export const isGiven = (node) => node.parent && !node.branch && node.moves.length <= state.given;

/** The id of the agent whose turn it is, or null. */
export function agentToPlay() {
  const { legal, to_play } = state.cursor.position;
  return legal.length && state.seats[to_play] !== HUMAN ? state.seats[to_play] : null;
}

export const thinking = () => state.running && !state.choosing && agentToPlay() !== null;

/** Builds a tree from lines of moves. `start` is a position or a board size. */
export async function loadTree(start, lines = [[]], names = ["", ""]) {
  let root;
  for (const moves of lines) {
    const [first, ...rest] = (await request("positions", { start, moves })).positions;
    root ??= new Node(first);
    let node = root;
    rest.forEach((after, i) => (node = node.add(moves[i], after, names[node.position.to_play])));
  }
  return root;
}

/** Puts a game on the board. An agent that cannot play its size is replaced, with a notice. */
export function show(root, changes = {}) {
  const width = root.position.size;
  const defaults = state.setup.defaults[width];
  const notices = new Set();
  const usable = (id, fallback, role) => {
    const agent = state.setup.agents.find((agent) => agent.id === id);
    if (id === HUMAN || id === "" || agent?.sizes.includes(width)) return id;
    if (agent) {
      notices.add(`${agent.label} does not play ${width}×${width}.`);
      notices.add(`${labelOf(fallback)} ${role} instead.`);
    }
    return fallback;
  };
  const { seats = [HUMAN, HUMAN], analyst = state.preferred.analyst } = changes;
  change({
    root,
    cursor: root,
    names: ["", ""],
    given: 0,
    running: false,
    paused: Boolean((changes.cursor ?? root).children.length),
    source: null,
    error: "",
    wanted: seats,
    ...changes,
    seats: seats.map((id, color) => usable(id, defaults.opponent, `plays ${COLORS[color]}`)),
    analyst: usable(analyst, defaults.analyst, "gives the values"),
    notice: [...notices].join(" "),
  });
}

export async function newGame(boardSize) {
  show(await loadTree(boardSize), { seats: state.preferred.seats, running: true });
}

export function goTo(node) {
  if (node && node !== state.cursor) change({ cursor: node, running: false, paused: true });
}

let lastPlay = Promise.resolve();

/**
 * Plays the user's move. Moves that are typed quickly are played in order.
 *
 * A click passes the node that was clicked on, and is dropped if the game has moved on since.
 */
export function play(square, clicked = null) {
  lastPlay = lastPlay.then(() => playNow(square, clicked ?? state.cursor)).catch(showError);
}

async function playNow(move, from) {
  if (thinking()) return;
  const position =
    from.child(move)?.position ??
    (await request("positions", { start: from.position.text, moves: [move] })).positions[1];
  if (state.cursor !== from) return;
  const cursor = from.add(move, position, HUMAN_NAME);
  const running = state.seats.includes(HUMAN);
  change({ cursor, running, paused: state.paused && !running, error: "" });
}

export const canUndo = () => Boolean(state.cursor.parent) && !state.cursor.children.length;

/** Takes back the last move and, against an agent, every move since the user's last turn. */
export function undo() {
  if (!canUndo()) return;
  do {
    state.cursor.remove();
    state.cursor = state.cursor.parent;
  } while (canUndo() && agentToPlay() && state.seats.includes(HUMAN));
  const given = Math.min(state.given, state.root.end.moves.length);
  change({ running: false, paused: agentToPlay() !== null, error: "", given });
}

export function toggleRunning() {
  if (!agentToPlay()) return;
  change({ running: !thinking(), paused: thinking(), choosing: false, error: "" });
}

/** Applies `rearrange` to the players. An agent that only stands in is not remembered. */
function reseat(rearrange) {
  const [seats, wanted] = [state.seats, state.wanted].map(rearrange);
  const preferred = { ...state.preferred, seats: wanted };
  change({ seats, wanted, preferred, running: !state.paused, notice: "", error: "" });
}

export const choosePlayer = (color, id) => reseat((seats) => seats.with(color, id));

export function chooseAnalyst(analyst) {
  change({ analyst, preferred: { ...state.preferred, analyst }, notice: "" });
}

/** Swaps the players. After the end of a game, it starts a rematch. */
export async function swapSeats() {
  if (state.cursor.position.outcome) show(await loadTree(size()), { seats: state.wanted });
  reseat((seats) => seats.toReversed());
}

export function leaveVariation() {
  goTo(state.cursor.branch?.parent);
}

/** Goes to the position before the line's next mistake, or after the last one to the first. */
export function nextMistake() {
  const before = state.cursor.end.path.filter((node) => node.verdict?.mark).map((n) => n.parent);
  goTo(before.find((node) => node.position.number > state.cursor.position.number) ?? before[0]);
}

// What this tab shows, and everything that changes it. The server keeps none of it.

import { Unreachable, ask } from "./server.js";
import { Node } from "./tree.js";

export const HUMAN = "you";

export const state = {
  setup: null, // the agents and data sets that the server offers
  root: null,
  cursor: null, // the node on the board
  seats: [HUMAN, HUMAN], // who moves for Black and White: HUMAN or an agent's id
  names: ["", ""], // of the players of a loaded game
  given: 0, // how many of its first moves were a given opening, and nobody's choice
  running: false, // whether agents move when it is their turn
  analysing: true,
  analyst: "", // the agent whose values are shown
  source: null, // the library's entry that is open
  trouble: "",
};

const listeners = [];
let due = false;

export const onChange = (...added) => listeners.push(...added);

export function change(changes = {}) {
  Object.assign(state, changes);
  if (due || !state.cursor) return;
  due = true;
  queueMicrotask(() => {
    due = false;
    for (const listener of listeners) listener();
  });
}

export function complain(error) {
  if (!(error instanceof Unreachable)) change({ trouble: error.message });
}

export const size = () => state.root.position.size;
export const agents = () => state.setup.agents.filter((agent) => agent.sizes.includes(size()));
export const labelOf = (id) => state.setup.agents.find((agent) => agent.id === id)?.label;
export const hasAgent = () => state.seats.some((seat) => seat !== HUMAN);

export const isGiven = (node) => node.parent && !node.branch && node.moves.length <= state.given;

/** The agent whose turn it is, if it is an agent's. */
export function agentToPlay() {
  const { legal, to_play } = state.cursor.position;
  return legal.length && state.seats[to_play] !== HUMAN ? state.seats[to_play] : null;
}

export const thinking = () => state.running && agentToPlay() !== null;

/** A tree of one or more lines from a start, which is a position or else a board size. */
export async function grow(start, lines = [[]]) {
  let root;
  for (const moves of lines) {
    const [first, ...rest] = (await ask("positions", { start, moves })).positions;
    root ??= new Node(first);
    rest.reduce((node, position, index) => node.add(moves[index], position), root);
  }
  return root;
}

/** Puts a game on the board. By default nobody plays it on. */
export function show(root, changes = {}) {
  const fresh = { seats: [HUMAN, HUMAN], names: ["", ""], given: 0, running: false, source: null };
  change({ root, cursor: root, trouble: "", ...fresh, ...changes });
  const plays = (id) => agents().some((agent) => agent.id === id);
  const { opponent, analyst } = state.setup.defaults[size()];
  change({
    seats: state.seats.map((seat) => (seat === HUMAN || plays(seat) ? seat : opponent)),
    analyst: !state.analyst || plays(state.analyst) ? state.analyst : analyst,
  });
}

export async function newGame(boardSize) {
  const seats = hasAgent() ? state.seats : [HUMAN, state.setup.defaults[boardSize].opponent];
  show(await grow(boardSize), { seats, running: true });
}

export function goTo(node) {
  if (node && node !== state.cursor) change({ cursor: node, running: false });
}

let lastPlay = Promise.resolve();

/** A person's move. Quick ones are played in their order. */
export function play(square) {
  lastPlay = lastPlay.then(() => playNow(square)).catch(complain);
}

async function playNow(move) {
  const from = state.cursor;
  if (thinking()) return;
  const position =
    from.child(move)?.position ??
    (await ask("positions", { start: from.position.text, moves: [move] })).positions[1];
  if (state.cursor !== from) return;
  change({ cursor: from.add(move, position), running: state.seats.includes(HUMAN), trouble: "" });
}

export const canUndo = () => Boolean(state.cursor.parent) && !state.cursor.children.length;

/** Takes back the end of a line, as far as a person's last turn or the line's beginning. */
export function undo() {
  if (!canUndo()) return;
  do {
    state.cursor.remove();
    state.cursor = state.cursor.parent;
  } while (canUndo() && agentToPlay() && state.seats.includes(HUMAN));
  change({
    running: false,
    trouble: "",
    given: Math.min(state.given, state.root.end.moves.length),
  });
}

export function toggleRunning() {
  if (agentToPlay()) change({ running: !state.running, trouble: "" });
}

export function seat(seats) {
  change({ seats, running: true, trouble: "" });
}

export function leaveVariation() {
  goTo(state.cursor.branch?.parent);
}

/** Goes to the position before the line's next mistake, and round to the first. */
export function nextMistake() {
  const before = state.cursor.end.path.filter((node) => node.verdict?.mark).map((n) => n.parent);
  goTo(before.find((node) => node.position.number > state.cursor.position.number) ?? before[0]);
}

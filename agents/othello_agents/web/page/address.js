// The page's address holds the game, its variations and its players.

import { HUMAN, change, grow, labelOf, show, size, state } from "./state.js";

const MOST_LINES = 200;
const SIDES = ["black", "white"];
// Browsers refuse about a hundred writes in ten seconds, which a held arrow key would reach.
const BURST = 30;
const PAUSE = 400; // milliseconds between writes after that many

let writtenRoot = null;
let writes = [];
let timer = null;

export function address() {
  const { root, cursor } = state;
  const fields = new URLSearchParams({ size: size() });
  if (!root.position.is_start) fields.set("start", root.position.text);
  const ends = root.ends.filter((end, index) => index < MOST_LINES - 1 || end === cursor.end);
  for (const end of ends) if (end.parent) fields.append("moves", end.moves.join(""));
  if (cursor.branch) fields.set("line", ends.indexOf(cursor.end));
  if (cursor.children.length) fields.set("at", cursor.moves.length);
  SIDES.forEach((side, color) => {
    if (state.seats[color] !== HUMAN) fields.set(side, state.seats[color]);
    if (state.names[color]) fields.set(`${side}-name`, state.names[color]);
  });
  if (state.given) fields.set("given", state.given);
  fields.set("values", state.analyst);
  if (!state.analysing) fields.set("analysis", "off");
  return `${location.origin}${location.pathname}#${fields}`;
}

/** Another game gets a history entry of its own, so the browser's Back returns to the last. */
export function writeAddress() {
  clearTimeout(timer);
  const another = writtenRoot && writtenRoot !== state.root;
  writes = writes.filter((time) => time > Date.now() - 10_000);
  const wait = writes.length < BURST ? 0 : writes.at(-1) + PAUSE - Date.now();
  if (wait > 0) {
    timer = setTimeout(writeAddress, wait);
    return;
  }
  writtenRoot = state.root;
  if (address() === location.href) return;
  history[another ? "pushState" : "replaceState"](null, "", address());
  writes.push(Date.now());
}

export async function readAddress() {
  clearTimeout(timer);
  const fields = new URLSearchParams(location.hash.slice(1));
  const texts = fields.has("moves") ? fields.getAll("moves").slice(0, MOST_LINES) : [""];
  const lines = texts.map((text) => text.toLowerCase().match(/\S\S?/g) ?? []);
  const start = fields.get("start") ?? Number(fields.get("size") ?? state.setup.size);
  const root = await grow(start, lines);
  const line = (root.ends[Number(fields.get("line"))] ?? root.end).path;
  const cursor = line[Number(fields.get("at") ?? NaN)] ?? line.at(-1);
  const wanted = SIDES.map((side) => fields.get(side) ?? HUMAN);
  const seats = wanted.map((id) => (labelOf(id) ? id : HUMAN));
  writtenRoot = null;
  show(root, {
    cursor,
    seats,
    names: SIDES.map((side) => fields.get(`${side}-name`) ?? ""),
    given: Number(fields.get("given")) || 0,
    running: !cursor.children.length,
    analyst: fields.get("values") ?? state.setup.defaults[root.position.size].analyst,
    analysing: fields.get("analysis") !== "off",
  });
  if (seats.some((id, color) => id !== wanted[color])) {
    change({ trouble: "This game had an agent that the server was not started with." });
  }
}

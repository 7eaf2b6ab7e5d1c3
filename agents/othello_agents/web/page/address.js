// The page's address stores the game, its variations and its players. The history entry also
// stores what belongs to this tab only, such as the place in a list.

import { connection } from "./server.js";
import { HUMAN, change, hasAgent, labelOf, loadTree, show, size, state } from "./state.js";

const MAX_LINES = 200;
const SIDES = ["black", "white"];
// Browsers refuse about a hundred writes in ten seconds, which a held arrow key would reach.
const BURST = 30;
const PAUSE = 400; // milliseconds between writes after that many

let unsaved = null; // the history entry that waits for its turn to be written
let savedRoot = null;
let writes = [];
let timer = null;
let reading = null; // the fields of the address that is being opened

/** The link to the game on the board. */
export function address() {
  const { root, cursor, seats, names } = state;
  const fields = new URLSearchParams({ size: size() });
  if (!root.position.is_start) fields.set("start", root.position.text);
  const ends = root.ends.filter((end, index) => index < MAX_LINES - 1 || end === cursor.end);
  for (const end of ends) if (end.parent) fields.append("moves", end.moves.join(""));
  if (cursor.branch) fields.set("line", ends.indexOf(cursor.end));
  if (cursor.children.length) fields.set("at", cursor.moves.length);
  SIDES.forEach((side, color) => {
    if (seats[color] !== HUMAN) fields.set(side, seats[color]);
    if (names[color]) fields.set(`${side}-name`, names[color]);
  });
  for (const [node, place, expected] of movesOf(ends, seats, names)) {
    if (node.player !== expected) fields.set(`by-${place}`, node.player);
  }
  if (hasAgent() && !state.running) fields.set("paused", "yes");
  if (state.given) fields.set("given", state.given);
  fields.set("values", state.analyst);
  if (!state.analysing) fields.set("analysis", "off");
  return `${location.origin}${location.pathname}#${fields}`;
}

/**
 * Yields each move of these lines once, with its place and the player that we expect to have made
 * it: that of the colour's previous move, or else the seated one. A link lists only the exceptions.
 */
function* movesOf(ends, seats, names) {
  const seen = new Set();
  for (const [line, end] of ends.entries()) {
    const latest = seats.map((seat, color) => labelOf(seat) ?? names[color]);
    for (const [index, node] of end.path.slice(1).entries()) {
      if (!seen.has(node)) yield [node, `${line}-${index + 1}`, latest[node.mover]];
      seen.add(node);
      latest[node.mover] = node.player;
    }
  }
}

/** Each game gets its own history entry, so that the browser's Back returns to the last one. */
export function writeAddress() {
  if (reading) return;
  if (unsaved?.root !== state.root) flushAddress();
  const { root, wanted, paused, preferred, pane, filter, graded, source } = state;
  const chosen = root.nodes.filter((node) => node.chosenBy);
  const tab = {
    state: { wanted, paused, preferred, pane, filter, graded, source },
    server: connection.serverId,
    choices: Object.fromEntries(chosen.map((node) => [node.moves.join(""), node.chosenBy])),
  };
  unsaved = { root, url: address(), tab };
  writes = writes.filter((time) => time > Date.now() - 10_000);
  clearTimeout(timer);
  if (writes.length < BURST) flushAddress();
  else timer = setTimeout(flushAddress, writes.at(-1) + PAUSE - Date.now());
}

export function flushAddress() {
  if (!unsaved) return;
  const { root, url, tab } = unsaved;
  const isNewGame = savedRoot && savedRoot !== root && url !== location.href;
  [savedRoot, unsaved] = [root, null];
  if (url === location.href && JSON.stringify(tab) === JSON.stringify(history.state)) return;
  history[isNewGame ? "pushState" : "replaceState"](tab, "", url);
  writes.push(Date.now());
}

/** Opens the current address. Back and Forward also return to where its game is in its list. */
export async function readAddress({ isReload }) {
  const [fields, tab] = [new URLSearchParams(location.hash.slice(1)), history.state];
  [reading, unsaved] = [fields, null];
  try {
    const game = await parse(fields);
    if (reading !== fields) return;
    savedRoot = null;
    showLinked(game, tab);
    if (!isReload) change(tab?.state?.source?.list);
  } finally {
    if (reading === fields) reading = null;
  }
}

/** Opens a pasted link as another game. Only the part after "#" is read. */
export async function openLink(link) {
  showLinked(await parse(new URLSearchParams(new URL(link).hash.slice(1))));
}

function showLinked(game, tab) {
  const { root, seats, names, analyst } = game;
  const isLoadedGame = names.some(Boolean) && seats.every((seat) => seat === HUMAN);
  show(root, game);
  const preferred = { ...state.preferred, ...(!isLoadedGame && { seats }), analyst };
  change(tab?.state ?? { preferred });
  // After a restart, an agent of the same name may have been edited or trained further.
  if (tab?.server !== connection.serverId) return;
  for (const node of root.nodes) node.chosenBy = tab.choices[node.moves.join("")] ?? null;
}

async function parse(fields) {
  const texts = fields.has("moves") ? fields.getAll("moves").slice(0, MAX_LINES) : [""];
  const lines = texts.map((text) => text.toLowerCase().match(/\S\S?/g) ?? []);
  const start = fields.get("start") ?? Number(fields.get("size") ?? state.setup.size);
  const root = await loadTree(start, lines);
  const line = (root.ends[Number(fields.get("line"))] ?? root.end).path;
  const cursor = line[Number(fields.get("at") ?? NaN)] ?? line.at(-1);
  const linked = SIDES.map((side) => fields.get(side) ?? HUMAN);
  const seats = linked.map((id) => (labelOf(id) ? id : HUMAN));
  const names = SIDES.map((side) => fields.get(`${side}-name`) ?? "");
  for (const [node, place, expected] of movesOf(root.ends, seats, names)) {
    node.player = fields.get(`by-${place}`) ?? expected;
  }
  const isMissing = seats.some((id, color) => id !== linked[color]);
  return {
    root,
    cursor,
    seats,
    names,
    given: Number(fields.get("given")) || 0,
    running: !cursor.children.length && !fields.has("paused"),
    paused: cursor.children.length > 0 || fields.has("paused"),
    analyst: fields.get("values") ?? undefined,
    analysing: fields.get("analysis") !== "off",
    error: isMissing
      ? "An agent of this game is missing. Add it to the “othello board” command."
      : "",
  };
}

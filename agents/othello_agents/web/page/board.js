// The board, with its values, and the gauge beside it.

import { $, classes, opinion, severity, signed, svg, setText } from "./dom.js";
import { play, size, state, thinking } from "./state.js";

const SIDE = 100;
const DISCS = { X: "black", O: "white", "-": "empty" };
const reducedMotion = matchMedia("(prefers-reduced-motion: reduce)");

let squares = [];

export function drawBoard() {
  if (squares.length !== size() ** 2) build(size());
  const node = state.cursor;
  $("board").dataset.toPlay = node.position.to_play;
  squares.forEach((square, index) => {
    setDisc(square, node.position.text[index], square.name === node.move);
    mark(square, node);
  });
  const worth = state.analysing ? node.worth : null;
  $("gauge").classList.toggle("idle", !state.analysing);
  if (worth) $("gauge").firstChild.style.height = `${50 + 50 * Math.tanh(worth.value / 20)}%`;
}

/** Highlights the squares whose names start with a prefix. An empty prefix highlights none. */
export function highlight(prefix) {
  for (const { name, group } of squares) {
    group.firstChild.classList.toggle("pointed", Boolean(prefix) && name.startsWith(prefix));
  }
}

/** The values of a legal move, for the board and for the table beside it. */
export function moveInfo(node, square) {
  if (!state.analysing || !node.position.legal.includes(square)) return {};
  const rating = node.ratings[square];
  // NaN while any move has no value, so that none is called the best too early.
  const highest = Math.max(...node.position.legal.map((move) => node.ratings[move]?.value));
  const { unit = "", values = {}, choice } = node.opinions.get(state.analyst) ?? {};
  // The move that an agent made here counts: with randomness, it may now answer otherwise.
  const played = node.children.find((n) => n.chosenBy === state.analyst);
  const favourite = (played?.move ?? choice) === square;
  const agentValue = square in values ? opinion(values[square], unit) : favourite ? "plays" : "";
  const styles = { proven: rating?.proven, estimated: rating && !rating.proven };
  return {
    rating,
    styles: { ...styles, best: rating?.value === highest },
    agentValue,
    unit,
    favourite,
  };
}

function mark(square, node) {
  const { name, group } = square;
  const legal = node.position.legal.includes(name);
  const { rating, styles, agentValue = "", unit, favourite } = moveInfo(node, name);
  const [last, next] = [name === node.move, name === node.children[0]?.move];
  const verdict = state.analysing && (last ? node.verdict : next && node.children[0].verdict);
  const kinds = {
    legal,
    last,
    next,
    rated: rating || agentValue,
    alone: !state.analyst,
    waiting: thinking(),
  };
  group.setAttribute(
    "class",
    classes({ square: 1, ...kinds, ...styles, ...severity(verdict?.mark) }),
  );
  group.setAttribute("tabindex", legal ? 0 : -1);
  group.setAttribute("role", legal ? "button" : "img");
  const worth = rating && `${signed(rating.value)} discs, ${rating.proven ? "exact" : "estimated"}`;
  const words = [
    name,
    !legal && DISCS[group.dataset.disc],
    worth,
    agentValue && `${agentValue} ${unit}`,
  ];
  group.setAttribute("aria-label", words.filter(Boolean).join(", "));
  setText(square.worth, rating ? signed(rating.value) : "");
  setText(square.agentValue, agentValue);
  setText(square.unit, agentValue && unit);
  setText(square.mark, verdict?.mark ?? "");
  square.agentValue.classList.toggle("favourite", Boolean(favourite));
}

function setDisc({ group, disc }, now, placed) {
  const before = group.dataset.disc;
  group.dataset.disc = now;
  if (reducedMotion.matches || !before || before === now || now === "-") return;
  if (before !== "-") disc.animate({ scale: ["1 1", "0.05 1", "1 1"] }, 220);
  else if (placed) disc.animate({ scale: [0.6, 1] }, { duration: 140, easing: "ease-out" });
}

function build(width) {
  const margin = 4.5 * width;
  const whole = width * SIDE + 2 * margin;
  const indices = [...Array(width).keys()];
  const label = (x, y, text) =>
    svg(
      "text",
      { x, y, class: "coordinate", "font-size": 0.58 * margin, "aria-hidden": true },
      text,
    );
  const stars = [2, width - 2].flatMap((x, _, both) => both.map((y) => [x * SIDE, y * SIDE]));
  squares = indices.flatMap((row) => indices.map((column) => makeSquare(row, column)));
  $("board").setAttribute("viewBox", `${-margin} ${-margin} ${whole} ${whole}`);
  $("board").replaceChildren(
    gloss(),
    ...indices.map((i) => label((i + 0.5) * SIDE, -margin / 2, "abcdefgh"[i])),
    ...indices.map((i) => label(-margin / 2, (i + 0.5) * SIDE, i + 1)),
    ...squares.map(({ group }) => group),
    ...(width === 8 ? stars : []).map(([cx, cy]) => svg("circle", { cx, cy, r: 6, class: "star" })),
  );
}

function gloss() {
  const stop = (offset, color) => svg("stop", { offset, "stop-color": color });
  const light = { id: "gloss", cx: 0.36, cy: 0.28, r: 0.8 };
  return svg(
    "radialGradient",
    light,
    stop(0, "#ffffff30"),
    stop(0.55, "#80808008"),
    stop(1, "#00000028"),
  );
}

function makeSquare(row, column) {
  const name = "abcdefgh"[column] + (row + 1);
  const circle = (r, more) => svg("circle", { cx: 50, cy: 50, r, ...more });
  const box = (x, y, width, height, more) => svg("rect", { x, y, width, height, ...more });
  const text = (y, kind) => svg("text", { x: 50, y, class: kind });
  const parts = {
    disc: svg(
      "g",
      { class: "disc" },
      circle(42, { class: "shadow", cy: 53 }),
      circle(42, { class: "face" }),
      circle(42, { fill: "url(#gloss)" }),
    ),
    worth: text(32, "worth"),
    agentValue: text(65, "opinion"),
    unit: text(84, "unit"),
    mark: svg("text", { x: 81, y: 19 }),
  };
  const choose = () => state.cursor.position.legal.includes(name) && play(name, state.cursor);
  const onkeydown = (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    choose();
  };
  const transform = `translate(${column * SIDE} ${row * SIDE})`;
  const group = svg(
    "g",
    { transform, "data-square": name, onclick: choose, onkeydown },
    box(0, 0, SIDE, SIDE, { class: "felt" }),
    box(4, 4, 92, 92, { class: "ring", rx: 8 }),
    parts.disc,
    circle(9, { class: "dot" }),
    box(14, 14, 72, 36, { class: "pill", rx: 18 }),
    parts.worth,
    parts.agentValue,
    parts.unit,
    svg("g", { class: "badge" }, circle(17, { cx: 81, cy: 19 }), parts.mark),
  );
  return { name, group, ...parts };
}

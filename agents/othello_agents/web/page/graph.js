// Black's lead through the game. A click or a drag moves the board.

import { $, classes, severity, svg } from "./dom.js";
import { goTo, state } from "./state.js";

const EDGE = 10; // pixels

const graph = $("graph");

let dragged = null; // the line that was drawn when the pointer went down

/** The pixels from one move to the next. All lines of a game have the same scale. */
function step() {
  const { size, number } = state.root.position;
  return (graph.clientWidth - 2 * EDGE) / Math.max(size ** 2 - 4 - number, 1);
}

export function drawGraph() {
  const line = state.cursor.end.path;
  const [width, middle, across] = [graph.clientWidth, graph.clientHeight / 2, step()];
  const worths = line.map((node) => (state.analysing ? node.worth : null));
  const top = 8 * Math.ceil(Math.max(8, ...worths.map((worth) => Math.abs(worth?.value ?? 0))) / 8);
  const x = (index) => EDGE + index * across;
  const y = (index) => middle - (worths[index].value / top) * (middle - EDGE);

  const areas = [];
  const curves = [];
  for (const { from, to, proven } of stretches(worths)) {
    const indices = Array.from({ length: to - from + 1 }, (_, i) => from + i);
    const points = indices.map((i) => `${x(i)},${y(i)}`).join(" ");
    curves.push(svg("polyline", { points, class: classes({ curve: 1, estimated: !proven }) }));
    for (const [side, half] of [
      ["for-black", 0],
      ["for-white", middle],
    ]) {
      const closed = `${x(from)},${middle} ${points} ${x(to)},${middle}`;
      const area = svg("polygon", {
        points: closed,
        class: classes({ area: 1, [side]: 1, estimated: !proven }),
      });
      // A nested svg clips the area to its half of the graph.
      areas.push(
        svg(
          "svg",
          { y: half, width, height: middle, viewBox: `0 ${half} ${width} ${middle}` },
          area,
        ),
      );
    }
  }
  const marks = line.flatMap(({ verdict }, i) => {
    if (!worths[i] || !verdict?.mark) return [];
    const kind = classes({ ...severity(verdict.mark), estimated: !verdict.proven });
    return svg("circle", { cx: x(i), cy: y(i), r: verdict.mark === "??" ? 4 : 2.5, class: kind });
  });
  const at = line.indexOf(state.cursor);
  const here = x(at);
  const dot = worths[at] ? [svg("path", { d: `M${here} ${y(at)}h0`, class: "here" })] : [];
  const label = (height, text) => svg("text", { x: EDGE + 6, y: height }, text);
  graph.replaceChildren(
    ...areas,
    svg("line", { x1: 0, x2: width, y1: middle, y2: middle, class: "axis" }),
    svg("line", { x1: here, x2: here, y1: 0, y2: 2 * middle, class: "cursor" }),
    ...curves,
    ...dot,
    ...marks,
    label(15, state.analysing ? `Black +${top}` : "Analysis is off"),
    label(2 * middle - 7, state.analysing ? `White +${top}` : ""),
  );
}

/** The runs of moves between known values that are all proven, or all not. */
function stretches(worths) {
  const found = [];
  for (let to = 1; to < worths.length; to++) {
    if (!worths[to - 1] || !worths[to]) continue;
    const proven = worths[to - 1].proven && worths[to].proven;
    const last = found.at(-1);
    if (last?.to === to - 1 && last.proven === proven) last.to = to;
    else found.push({ from: to - 1, to, proven });
  }
  return found;
}

function seek(event) {
  if (dragged?.[0] !== state.root) return;
  const index = Math.round((event.clientX - graph.getBoundingClientRect().left - EDGE) / step());
  goTo(dragged[Math.min(Math.max(index, 0), dragged.length - 1)]);
}

graph.addEventListener("pointerdown", (event) => {
  dragged = state.cursor?.end.path;
  graph.setPointerCapture(event.pointerId);
  if (event.pointerType === "mouse") seek(event); // a finger may be about to scroll the page
});
graph.addEventListener("pointermove", (event) => {
  if (graph.hasPointerCapture(event.pointerId) && event.movementX) seek(event);
});
graph.addEventListener("pointerup", seek);
graph.addEventListener("lostpointercapture", () => (dragged = null));
new ResizeObserver(() => state.cursor && drawGraph()).observe(graph);

// An agent's worst moves among the graded positions.

import { $, html, offer, reveal, signed, write } from "./dom.js";
import { Errand } from "./server.js";
import { agents, change, complain, grow, labelOf, show, size, state } from "./state.js";

const grading = new Errand("worst");
const INVITATION = "Grade an agent on exactly solved positions, and step through its worst moves.";

let graded = { agent: "", positions: [] };
let summary = INVITATION;

const opened = () => graded.positions.indexOf(state.source);

export function drawWorst() {
  const options = agents()
    .filter(({ perfect }) => !perfect)
    .map(({ id, label }) => [id, label]);
  const offered = (wanted) => options.some(([id]) => id === wanted);
  offer($("graded"), options, [$("graded").value, state.analyst].find(offered) ?? options[0][0]);
  write($("grade"), grading.busy ? "Stop" : "Grade");
  write($("grade-summary"), summary);
  const [index, count] = [opened(), graded.positions.length];
  [...$("worst-list").children].forEach((entry, i) =>
    entry.setAttribute("aria-current", i === index),
  );
  $("worst-pager").hidden = !count;
  $("worse").disabled = index <= 0;
  $("better").disabled = index + 1 >= count;
  write($("worst-count"), index < 0 ? `The worst ${count}` : `${index + 1} of ${count}`);
}

function say(text) {
  summary = text;
  change();
}

function grade(agent) {
  const label = labelOf(agent);
  graded = { agent, positions: [] };
  $("worst-list").replaceChildren();
  const onNews = ({ done, asked = 0, positions, marks }) => {
    if (!done) return say(`Grading ${label}: ${asked.toLocaleString("en")} positions so far…`);
    graded = { agent, positions };
    $("worst-list").replaceChildren(...positions.map(entry));
    say(
      `${label} finds a best move in ${(100 * marks.best).toFixed(1)}% of ` +
        `${marks.positions.toLocaleString("en")} positions, and loses ` +
        `${marks.discs_lost.toFixed(2)} discs a move.`,
    );
    open(0);
  };
  grading.want([agent], { agent, size: size() }, onNews, (error) => {
    say(INVITATION);
    complain(error);
  });
  say(`Grading ${label}…`);
}

function entry({ played, value, best, best_value, empties }, index) {
  return html(
    "button",
    { class: "entry", onclick: () => open(index) },
    html("small", {}, index + 1),
    html("span", {}, `${played} ${signed(value)}, not ${best} ${signed(best_value)}`),
    html("b", { class: "blunder" }, signed(value - best_value)),
    html("span", { class: "dim" }, `${empties} empty squares`),
    html("span", { class: "dim" }, "discs"),
  );
}

/** The agent's move is the game, and the best one its variation. */
async function open(index) {
  const source = graded.positions[index];
  const root =
    source && (await grow(source.start, [[source.played], [source.best]]).catch(complain));
  if (!root) return;
  const names = ["", ""].with(root.position.to_play, labelOf(graded.agent));
  show(root, { source, names, analyst: graded.agent, analysing: true });
  reveal($("worst-list"), $("worst-list").children[index]);
  $("table").scrollIntoView({ block: "nearest" });
}

$("grade").onclick = () => {
  const stopping = grading.busy;
  grading.stop();
  if (stopping) say(INVITATION);
  else grade($("graded").value);
};
$("worse").onclick = () => open(opened() - 1);
$("better").onclick = () => open(opened() + 1);

// Grades an agent on solved positions, and lists its worst moves.

import { $, agentOptions, html, reveal, setOptions, setText, signed } from "./dom.js";
import { Task } from "./server.js";
import { agents, change, labelOf, loadTree, show, showError, size, state } from "./state.js";

const HINT = "Grade an agent on solved positions, and step through its worst moves.";

const gradeTask = new Task("worst");
let listedKey = ""; // of the grade that the list shows, or is waiting for
let blunders = [];
let summary = HINT;
let revealed = null;

const keyOf = (graded) => (graded ? `${graded.agent}/${graded.size}` : "");
// A row's number would be another position's after the agent has changed.
const rowKey = ({ start, played }) => `${listedKey}/${start}/${played}`;
const openIndex = () => blunders.findIndex((blunder) => rowKey(blunder) === state.source?.key);

export function drawBlunders() {
  if (!labelOf(state.graded?.agent)) state.graded = null;
  if (keyOf(state.graded) !== listedKey) grade(state.graded); // restored by a reload or by Back
  const options = agentOptions(agents().filter(({ perfect }) => !perfect));
  const { graded, analyst } = state.preferred;
  const listed = state.graded?.size === size() && state.graded.agent;
  const wanted = [graded, listed, analyst, state.analyst, options[0][0]];
  setOptions(
    $("graded"),
    options,
    wanted.find((id) => options.some(([other]) => other === id)),
  );
  setText($("grade"), gradeTask.busy ? "Stop" : "Grade");
  setText($("grade-summary"), summary);
  const [index, count, entries] = [openIndex(), blunders.length, [...$("worst-list").children]];
  entries.forEach((entry, i) => entry.setAttribute("aria-current", i === index));
  if (index >= 0 && entries[index] !== revealed && !$("worst").hidden) {
    reveal($("worst-list"), (revealed = entries[index]));
  }
  $("worst-pager").hidden = !count;
  $("worse").disabled = index <= 0;
  $("better").disabled = index + 1 >= count;
  setText($("worst-count"), index < 0 ? `The worst ${count}` : `${index + 1} of ${count}`);
}

/** Starts a grade, or clears the list if `graded` is null. */
function grade(graded, onDone = () => {}) {
  gradeTask.stop();
  [listedKey, blunders, summary] = [keyOf(graded), [], HINT];
  $("worst-list").replaceChildren();
  change({ graded });
  if (!graded) return;
  const [label, board] = [labelOf(graded.agent), `${graded.size}×${graded.size}`];
  const onResult = ({ done, asked = 0, positions, marks }) => {
    summary = `Grading ${label}: ${asked.toLocaleString("en")} positions so far…`;
    change();
    if (!done) return;
    blunders = positions;
    $("worst-list").replaceChildren(...positions.map(entry));
    summary =
      `On ${board}, ${label} finds a best move in ${(100 * marks.best).toFixed(1)}% of ` +
      `${marks.positions.toLocaleString("en")} positions, and loses ` +
      `${marks.discs_lost.toFixed(2)} discs per move.`;
    if (openIndex() >= 0) creditMove(state.root, blunders[openIndex()]);
    onDone();
  };
  summary = `Grading ${label}…`;
  gradeTask.start([graded], graded, onResult, (error) => {
    grade(null);
    showError(error);
  });
}

function entry({ played, value, best, best_value, empties }, index) {
  return html(
    "button",
    { class: "entry", onclick: () => open(index) },
    html("small", {}, index + 1),
    html("span", {}, `${played} ${signed(value)}, best ${best} ${signed(best_value)}`),
    html("b", { class: "blunder" }, signed(value - best_value)),
    html("span", { class: "dim" }, `${empties} empty squares`),
    html("span", { class: "dim" }, "discs"),
  );
}

function creditMove(root, { played }) {
  const { agent } = state.graded;
  Object.assign(root.child(played) ?? {}, { player: labelOf(agent), chosenBy: agent });
}

/** Shows the agent's move as the game, and the best move as a variation. */
async function open(index) {
  const [blunder, { graded }] = [blunders[index], state];
  if (!blunder) return;
  const root = await loadTree(blunder.start, [[blunder.played], [blunder.best]]).catch(showError);
  if (!root || !blunders.includes(blunder)) return;
  creditMove(root, blunder);
  const names = ["", ""].with(root.position.to_play, labelOf(graded.agent));
  const source = { key: rowKey(blunder), list: { graded } };
  show(root, { source, names, analyst: graded.agent, analysing: true });
  $("table").scrollIntoView({ block: "nearest" });
}

$("grade").onclick = ({ detail }) => {
  if (detail > 1) return; // a double click would start the grade and stop it again
  grade(gradeTask.busy ? null : { agent: $("graded").value, size: size() }, () => open(0));
};
$("graded").onchange = ({ target }) =>
  change({ preferred: { ...state.preferred, graded: target.value } });
$("worse").onclick = () => open(openIndex() - 1);
$("better").onclick = () => open(openIndex() + 1);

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
const sourceOf = (index) => `${listedKey}/${index}`;
const openIndex = () => blunders.findIndex((_, index) => sourceOf(index) === state.source);

export function drawBlunders() {
  if (!labelOf(state.graded?.agent)) state.graded = null;
  const isNew = keyOf(state.graded) !== listedKey;
  if (isNew) grade(state.graded); // restored by a reload or by Back
  const options = agentOptions(agents().filter(({ perfect }) => !perfect));
  const wanted = [isNew && state.graded?.agent, $("graded").value, state.analyst, options[0][0]];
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

/** Shows the agent's move as the game, and the best move as a variation. */
async function open(index) {
  if (!blunders[index]) return;
  const [{ start, played, best }, { agent }] = [blunders[index], state.graded];
  const source = sourceOf(index);
  const root = await loadTree(start, [[played], [best]]).catch(showError);
  if (!root) return;
  root.child(played).player = labelOf(agent);
  const names = ["", ""].with(root.position.to_play, labelOf(agent));
  show(root, { source, names, analyst: agent, analysing: true });
  $("table").scrollIntoView({ block: "nearest" });
}

$("grade").onclick = ({ detail }) => {
  if (detail > 1) return; // a double click would start the grade and stop it again
  grade(gradeTask.busy ? null : { agent: $("graded").value, size: size() }, () => open(0));
};
$("worse").onclick = () => open(openIndex() - 1);
$("better").onclick = () => open(openIndex() + 1);

// Starts the server tasks that the current state needs, and stops the others.

import { Task, connection, sleep } from "./server.js";
import { agentToPlay, change, isGiven, labelOf, state, thinking } from "./state.js";

const PACE = 550; // the minimum milliseconds for which a position is shown before an agent moves
const PACE_AFTER_PASS = 1400;

const moveTask = new Task("move");
export const analysisTask = Object.assign(new Task("analysis"), { doing: "" });
export const opinionTask = Object.assign(new Task("opinion"), { error: "" });

export function updateTasks() {
  if (connection.down) return;
  if (thinking()) requestMove(state.cursor, agentToPlay());
  else moveTask.stop();
  if (state.analysing) requestAnalysis(state.cursor, state.cursor.end);
  else analysisTask.stop();
  const { cursor, analyst } = state;
  if (state.analysing && analyst && cursor.position.legal.length && !cursor.opinions.has(analyst)) {
    requestOpinion(cursor, analyst);
  } else {
    opinionTask.stop();
    opinionTask.error = "";
  }
}

function requestMove(node, agent) {
  const shown = sleep(node.position.passed ? PACE_AFTER_PASS : PACE);
  moveTask.start(
    [node, agent],
    { ...node.game, agent },
    async ({ move, position }) => {
      if (!move) return;
      await shown;
      if (state.cursor === node && thinking() && agentToPlay() === agent) {
        const cursor = node.add(move, position, labelOf(agent));
        cursor.chosenBy = agent;
        change({ cursor });
      }
    },
    (error) => change({ running: false, error: error.message }),
  );
}

function requestAnalysis(node, end) {
  const line = end.path;
  analysisTask.start(
    [node, end],
    { ...end.game, at: line.indexOf(node) },
    ({ ratings = node.ratings, worths = [], verdicts = [], doing = "" }) => {
      node.ratings = ratings;
      worths.forEach((worth, index) => (line[index].worth = worth));
      verdicts.forEach((verdict, index) => {
        if (!isGiven(line[index + 1])) line[index + 1].verdict = verdict;
      });
      analysisTask.doing = doing;
      change();
    },
    (error) => change({ error: error.message }),
  );
}

function requestOpinion(node, agent) {
  const settle = (error) => {
    opinionTask.error = error;
    change();
  };
  opinionTask.start(
    [node, agent],
    { ...node.game, agent },
    (result) => {
      if (result.done) node.opinions.set(agent, result);
      settle("");
    },
    (error) => settle(error.message),
  );
}

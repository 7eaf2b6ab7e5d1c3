// Starts the server jobs that the current state needs, and stops the others.

import { Job, connection, sleep } from "./server.js";
import { agentToPlay, change, isGiven, labelOf, state, thinking } from "./state.js";

const PACE = 550; // the minimum milliseconds for which a position is shown before an agent moves
const PACE_AFTER_PASS = 1400;

const moveJob = new Job("move");
export const analysisJob = Object.assign(new Job("analysis"), { doing: "" });
export const opinionJob = Object.assign(new Job("opinion"), { error: "" });

export function updateJobs() {
  if (connection.down) return;
  if (thinking()) requestMove(state.cursor, agentToPlay());
  else moveJob.stop();
  if (state.analysing) requestAnalysis(state.cursor, state.cursor.end);
  else analysisJob.stop();
  const { cursor, analyst } = state;
  if (state.analysing && analyst && cursor.position.legal.length && !cursor.opinions.has(analyst)) {
    requestOpinion(cursor, analyst);
  } else {
    opinionJob.stop();
    opinionJob.error = "";
  }
}

function requestMove(node, agent) {
  const shown = sleep(node.position.passed ? PACE_AFTER_PASS : PACE);
  moveJob.start(
    [node, agent],
    { ...node.game, agent },
    async ({ move, position }) => {
      if (!move) return;
      await shown;
      if (state.cursor === node && thinking() && agentToPlay() === agent) {
        change({ cursor: node.add(move, position, labelOf(agent)) });
      }
    },
    (error) => change({ running: false, error: error.message }),
  );
}

function requestAnalysis(node, end) {
  const line = end.path;
  analysisJob.start(
    [node, end],
    { ...end.game, at: line.indexOf(node) },
    ({ ratings = node.ratings, worths = [], verdicts = [], doing = "" }) => {
      node.ratings = ratings;
      worths.forEach((worth, index) => (line[index].worth = worth));
      verdicts.forEach((verdict, index) => {
        if (!isGiven(line[index + 1])) line[index + 1].verdict = verdict;
      });
      analysisJob.doing = doing;
      change();
    },
    (error) => change({ error: error.message }),
  );
}

function requestOpinion(node, agent) {
  const settle = (error) => {
    opinionJob.error = error;
    change();
  };
  opinionJob.start(
    [node, agent],
    { ...node.game, agent },
    (result) => {
      if (result.done) node.opinions.set(agent, result);
      settle("");
    },
    (error) => settle(error.message),
  );
}

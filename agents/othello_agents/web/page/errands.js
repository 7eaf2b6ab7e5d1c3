// Keeps the server working on what the state calls for, and on nothing else.

import { Errand, connection, sleep } from "./server.js";
import { agentToPlay, change, isGiven, state, thinking } from "./state.js";

const PACE = 550; // milliseconds that a position stays before an agent's move, at least
const PACE_AFTER_PASS = 1400;

const moving = new Errand("move");
export const judging = Object.assign(new Errand("analysis"), { doing: "" });
export const asking = Object.assign(new Errand("opinion"), { trouble: "" });

export function sendErrands() {
  if (connection.down) return;
  if (thinking()) wantMove(state.cursor, agentToPlay());
  else moving.stop();
  if (state.analysing) wantAnalysis(state.cursor, state.cursor.end);
  else judging.stop();
  const { cursor, analyst } = state;
  if (state.analysing && analyst && cursor.position.legal.length && !cursor.opinions.has(analyst)) {
    wantOpinion(cursor, analyst);
  } else {
    asking.stop();
    asking.trouble = "";
  }
}

function wantMove(node, agent) {
  const shown = sleep(node.position.passed ? PACE_AFTER_PASS : PACE);
  moving.want(
    [node, agent],
    { ...node.game, agent },
    async ({ move, position }) => {
      if (!move) return;
      await shown;
      if (state.cursor === node && thinking() && agentToPlay() === agent) {
        change({ cursor: node.add(move, position) });
      }
    },
    (error) => change({ running: false, trouble: error.message }),
  );
}

function wantAnalysis(node, end) {
  const line = end.path;
  judging.want(
    [node, end],
    { ...end.game, at: line.indexOf(node) },
    ({ ratings = node.ratings, worths = [], verdicts = [], doing = "" }) => {
      node.ratings = ratings;
      worths.forEach((worth, index) => (line[index].worth = worth));
      verdicts.forEach((verdict, index) => {
        if (!isGiven(line[index + 1])) line[index + 1].verdict = verdict;
      });
      judging.doing = doing;
      change();
    },
    (error) => change({ trouble: error.message }),
  );
}

function wantOpinion(node, agent) {
  const settle = (trouble) => {
    asking.trouble = trouble;
    change();
  };
  asking.want(
    [node, agent],
    { ...node.game, agent },
    (news) => {
      if (news.done) node.opinions.set(agent, news);
      settle("");
    },
    (error) => settle(error.message),
  );
}

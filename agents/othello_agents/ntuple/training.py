"""Temporal-difference learning of the pattern weights, by self-play."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from othello_agents.networks import ntuple
from othello_agents.networks.ntuple import SIZE, UNIT, WEIGHTS
from othello_agents.ntuple.agent import NTupleAgent
from othello_agents.training.learner import Learner
from othello_agents.training.step import Step
from othello_gym.agent_api.player import derive_seed
from othello_gym.engine import rules
from othello_gym.engine.bits import below, next_random, random_bit
from othello_gym.engine.compiler import inline, kernel
from othello_gym.errors import check_int
from othello_gym.system.storage import PathLike

DEFAULT_GAMES = 2_000_000

_GAMES_PER_UPDATE = 50_000
_FIRST_STEP = 0.003  # for each weight, falling to zero in a straight line
_LAMBDA = 0.7
_CLOSE = 8 * UNIT  # errors count less beyond this lead, where they no longer decide the game
# Opponents and the solver lead into positions that good play never reaches, so training explores.
_RANDOM_ONE_IN = 5
_RANDOM_OPENING = 8  # a game begins with fewer random moves than this
_TURN = np.dtype(
    [
        *((name, np.int64) for name in ("own", "other", "moves")),
        ("target", np.float64),
        ("trace", np.float64),  # how much of the next position's error is this one's too
    ]
)


def train_ntuple(
    out: PathLike,
    *,
    games: int = DEFAULT_GAMES,
    seed: int = 0,
    progress: bool = True,
    snapshots: bool = False,
    tensorboard_log: PathLike | None = None,
    tb_log_name: str = "ntuple",
) -> NTupleAgent:
    """Learn the n-tuple agent's 6x6 evaluation from nothing, by self-play.

    Args:
        out: the folder for the weights. The same call resumes an interrupted run from it.
        games: the number of self-play games.
        seed: the same seed gives the same weights.
        progress: whether to show a progress bar.
        snapshots: whether to keep the agent of every 50,000 games, for `rating_curve`.
        tensorboard_log: a folder for TensorBoard, which gets the loss.
        tb_log_name: the name of the run in that folder.

    Returns:
        The trained agent.
    """
    model = NTuple(games, seed=check_int("seed", seed, 0), tensorboard_log=tensorboard_log)
    steps = math.ceil(games / _GAMES_PER_UPDATE)
    return model.learn_by_self_play(
        steps,
        rounds=steps,
        out=out,
        progress=progress,
        snapshots=snapshots,
        tb_log_name=tb_log_name,
    ).as_agent()


class NTuple(Learner):
    """Learns from `games` games in all. One update is many of them, in one compiled call."""

    AGENT, defaults = "ntuple", {"games": DEFAULT_GAMES}

    def __init__(self, games: int = DEFAULT_GAMES, **common: Any) -> None:
        super().__init__(**common)
        self.config = {"games": check_int("games", games)}
        self.story = replace(self.story, learner=self.AGENT, network="n-tuple", reward="margin")
        self.tables = np.zeros(WEIGHTS, np.float32)

    def update(self, step: Step) -> dict[str, float]:
        total, played = self.config["games"], step.index * _GAMES_PER_UPDATE
        games, turns = min(_GAMES_PER_UPDATE, total - played), np.zeros(SIZE * SIZE, _TURN)
        learning_rate, seed = (
            _FIRST_STEP * (1 - played / total),
            derive_seed(self.seed or 0, played),
        )
        moves, squared_errors = _self_play(self.tables, games, learning_rate, seed, turns)
        step.record(games, moves)
        return {"loss": squared_errors / moves / UNIT**2}

    def state_dict(self) -> dict[str, Any]:
        return {"network": {"tables": self.tables}}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.tables[:] = state["network"]["tables"]

    def as_agent(self) -> NTupleAgent:
        agent = NTupleAgent()
        agent._weights, agent.story = ntuple.rounded(self.tables), self.story
        return agent


@inline
def _squashed(value: float) -> float:
    return value / np.sqrt(1 + (value / _CLOSE) ** 2)


@inline
def _greedy_move(tables: np.ndarray, own: int, other: int, moves: int) -> tuple[int, Any]:
    """The one-bit move with the highest `value_after`, and that value."""
    best_move = moves & -moves
    best = ntuple.value_after(tables, own, other, best_move)
    moves ^= best_move
    while moves:
        move = moves & -moves
        moves ^= move
        value = ntuple.value_after(tables, own, other, move)
        if value > best:
            best_move, best = move, value
    return best_move, best


@kernel
def _self_play(
    tables: np.ndarray, games: int, step: float, state: int, turns: np.ndarray
) -> tuple[int, float]:
    """Watkins's Q(lambda): each position learns the value of its best move, played or not.

    Returns the number of moves, and the sum of the squared errors.
    """
    played, loss = 0, 0.0
    for game in range(games):
        own, other = rules.BLACK_START[SIZE], rules.WHITE_START[SIZE]
        moves, length = rules.legal_moves(own, other, SIZE), 0
        while moves:
            turn = turns[length]
            turn.own, turn.other, turn.moves = own, other, moves
            best, turn.target = _greedy_move(tables, own, other, moves)
            state, luck = next_random(state)
            state, choice = next_random(state)
            explores = length < game % _RANDOM_OPENING or below(_RANDOM_ONE_IN, luck) == 0
            move = random_bit(moves, choice) if explores else best
            own, other = rules.place(own, other, move, SIZE)
            own, other, moves, changed = rules.next_turn(own, other, SIZE)
            turn.trace = _LAMBDA * (move == best) * (-1 if changed else 1)
            length += 1
        error = 0.0
        for index in range(length - 1, -1, -1):
            turn = turns[index]
            value = ntuple.evaluate(tables, turn.own, turn.other, turn.moves)
            error = _squashed(turn.target) - _squashed(value) + turn.trace * error
            ntuple.adjust(tables, turn.own, turn.other, turn.moves, step * error)
            loss += error * error
        played += length
    return played, loss

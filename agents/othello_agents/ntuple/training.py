"""Temporal-difference learning of the pattern weights, by self-play."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from othello_agents.networks import ntuple
from othello_agents.networks.ntuple import SIZE, UNIT, WEIGHTS
from othello_agents.networks.weights import MANIFEST
from othello_agents.ntuple import files
from othello_agents.ntuple.agent import NTupleAgent
from othello_agents.training import loop
from othello_agents.training.folder import RunFolder
from othello_agents.training.learner import Learner, State, Update
from othello_agents.training.story import SELF_PLAY, UNRECORDED, Stage
from othello_gym.agent_api.player import derive_seed
from othello_gym.engine import rules
from othello_gym.engine.bits import below, next_random, random_bit
from othello_gym.engine.compiler import inline, kernel
from othello_gym.errors import check_int
from othello_gym.system import storage
from othello_gym.system.storage import PathLike

DEFAULT_GAMES = 2_000_000

_RUN = storage.Format("ntuple-run", 1)
_GAMES_PER_ROUND = 50_000
_FIRST_STEP = 0.003  # for each weight, falling to zero in a straight line
_LAMBDA = 0.7
_CLOSE = 8 * UNIT  # errors count less beyond this lead, where they no longer decide the game
# Opponents and the solver lead into positions that good play never reaches, so training strays.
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
    out: PathLike, *, games: int = DEFAULT_GAMES, seed: int = 0, progress: bool = True
) -> NTupleAgent:
    """Learn 6x6 weights from scratch into a folder. The same call goes on where it stopped."""
    games, seed = check_int("games", games), check_int("seed", seed, 0)
    folder = RunFolder(out, _RUN, {"games": games, "seed": seed})
    learner, ends = _Learner(games, seed), _round_ends(games)
    loop.train(learner, SELF_PLAY, ends, folder=folder, label="Self-play games", progress=progress)
    return NTupleAgent(path=out)


def _round_ends(games: int) -> list[int]:
    return [*range(_GAMES_PER_ROUND, games, _GAMES_PER_ROUND), games]


class _Learner(Learner):
    """Each game is one update."""

    def __init__(self, games: int, seed: int) -> None:
        settings = {} if games == DEFAULT_GAMES else {"games": games}
        self.story = replace(files.NEW_STORY, seed=seed, settings=settings)
        self._games, self._seed, self._weights = games, seed, np.zeros(WEIGHTS, np.float32)

    def update(self, step: int, steps: int) -> Update:
        games, turns = min(_GAMES_PER_ROUND, steps - step), np.zeros(SIZE * SIZE, _TURN)
        rate, seed = _FIRST_STEP * (1 - step / steps), derive_seed(self._seed, step)
        return Update({}, games, _self_play(self._weights, games, rate, seed, turns), steps=games)

    def state(self) -> State:
        return State({}, {"weights": self._weights})

    def restore(self, state: State) -> None:
        self._weights[:] = state.arrays["weights"]

    def save_agent(self, folder: Path) -> None:
        tables = self._weights.round().clip(-(2**15), 2**15 - 1).astype(np.int16)
        files.save(folder, tables, self.story)

    def read_checkpoint(self, folder: Path) -> State | None:
        """A run without a story has `checkpoint.npz`, or once it is finished, just the agent."""
        if state := super().read_checkpoint(folder):
            return state
        if (folder / "checkpoint.npz").exists():
            arrays = storage.read_arrays(folder / "checkpoint.npz")
            return State({"played": int(arrays["played"])}, arrays)
        if (folder / MANIFEST).exists() and files.load_story(folder).stages[-1].kind == UNRECORDED:
            return State({"played": self._games}, {"weights": ntuple.load_weights(folder)})
        return None

    def stage_without_story(self, state: State) -> Stage:
        played = state.about["played"]
        history = tuple({"updates": end} for end in _round_ends(played))
        return self.story.stages[-1].found(updates=played, own_games=played, history=history)


@inline
def _squashed(value: float) -> float:
    return value / np.sqrt(1 + (value / _CLOSE) ** 2)


@inline
def _best_at_a_glance(weights: np.ndarray, own: int, other: int, moves: int) -> tuple[int, Any]:
    """The one-bit move with the highest `value_after`, and that value."""
    best_move = moves & -moves
    best = ntuple.value_after(weights, own, other, best_move)
    moves ^= best_move
    while moves:
        move = moves & -moves
        moves ^= move
        value = ntuple.value_after(weights, own, other, move)
        if value > best:
            best_move, best = move, value
    return best_move, best


@kernel
def _self_play(weights: np.ndarray, games: int, step: float, state: int, turns: np.ndarray) -> int:
    """Watkins's Q(lambda): each position learns the value of its best move, played or not.

    Returns the number of moves.
    """
    played = 0
    for game in range(games):
        own, other = rules.BLACK_START[SIZE], rules.WHITE_START[SIZE]
        moves, length = rules.legal_moves(own, other, SIZE), 0
        while moves:
            turn = turns[length]
            turn.own, turn.other, turn.moves = own, other, moves
            best, turn.target = _best_at_a_glance(weights, own, other, moves)
            state, luck = next_random(state)
            state, choice = next_random(state)
            strays = length < game % _RANDOM_OPENING or below(_RANDOM_ONE_IN, luck) == 0
            move = random_bit(moves, choice) if strays else best
            own, other = rules.place(own, other, move, SIZE)
            own, other, moves, changed = rules.next_turn(own, other, SIZE)
            turn.trace = _LAMBDA * (move == best) * (-1 if changed else 1)
            length += 1
        error = 0.0
        for index in range(length - 1, -1, -1):
            turn = turns[index]
            value = ntuple.evaluate(weights, turn.own, turn.other, turn.moves)
            error = _squashed(turn.target) - _squashed(value) + turn.trace * error
            ntuple.adjust(weights, turn.own, turn.other, turn.moves, step * error)
        played += length
    return played

"""Temporal-difference learning of the pattern weights, by self-play."""

from pathlib import Path

import numpy as np

from othello_agents.ntuple import files, patterns
from othello_agents.ntuple.agent import NTupleAgent
from othello_agents.ntuple.patterns import SIZE, UNIT, WEIGHTS
from othello_agents.ntuple.search import best_at_a_glance
from othello_agents.training import weights as model_files
from othello_gym import storage
from othello_gym.agent_api.player import derive_seed
from othello_gym.engine import rules
from othello_gym.engine.bits import below, next_random, random_bit
from othello_gym.engine.compiler import inline, kernel
from othello_gym.errors import whole
from othello_gym.progress import track
from othello_gym.storage import PathLike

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
    out, games, seed = Path(out), whole("games", games), whole("seed", seed, 0)
    _RUN.claim(out / "run.json", {"games": games, "seed": seed})
    if (out / model_files.MANIFEST).exists():
        return NTupleAgent(path=out)
    checkpoint = out / "checkpoint.npz"
    weights, played = np.zeros(WEIGHTS, np.float32), 0
    if checkpoint.exists():
        with storage.reading(checkpoint):
            stored = storage.read_arrays(checkpoint)
            weights[:], played = stored["weights"], int(stored["played"])
    with track("Self-play games", games, done=played, show=progress) as advance:
        for start in range(played, games, _GAMES_PER_ROUND):
            amount = min(_GAMES_PER_ROUND, games - start)
            step, turns = _FIRST_STEP * (1 - start / games), np.zeros(SIZE * SIZE, _TURN)
            _self_play(weights, amount, step, derive_seed(seed, start), turns)
            state = {"weights": weights, "played": start + amount}
            storage.write_arrays(checkpoint, state, compress=False)
            advance(amount)
    about = {"command": f"othello train ntuple --games {games} --seed {seed}"}
    tables = weights.round().clip(-(2**15), 2**15 - 1).astype(np.int16)
    model_files.save(files.FORMAT, out, about, {"tables": tables})
    checkpoint.unlink()
    return NTupleAgent(path=out)


@inline
def _squashed(value: float) -> float:
    return value / np.sqrt(1 + (value / _CLOSE) ** 2)


@kernel
def _self_play(weights: np.ndarray, games: int, step: float, state: int, turns: np.ndarray) -> None:
    """Watkins's Q(lambda): each position learns the value of its best move, played or not."""
    for game in range(games):
        own, other = rules.BLACK_START[SIZE], rules.WHITE_START[SIZE]
        moves, length = rules.legal_moves(own, other, SIZE), 0
        while moves:
            turn = turns[length]
            turn.own, turn.other, turn.moves = own, other, moves
            best, turn.target = best_at_a_glance(weights, own, other, moves)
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
            value = patterns.evaluate(weights, turn.own, turn.other, turn.moves)
            error = _squashed(turn.target) - _squashed(value) + turn.trace * error
            patterns.adjust(weights, turn.own, turn.other, turn.moves, step * error)

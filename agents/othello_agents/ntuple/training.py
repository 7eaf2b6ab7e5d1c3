"""Temporal-difference learning of the pattern weights, by self-play."""

from pathlib import Path

import numpy as np

from othello_agents import weights as model_files
from othello_agents.ntuple import files, patterns
from othello_agents.ntuple.agent import NTupleAgent
from othello_agents.ntuple.patterns import SIZE, WEIGHTS
from othello_agents.ntuple.search import best_at_a_glance
from othello_gym import storage
from othello_gym.engine import rules
from othello_gym.engine.bits import below, next_random, random_bit
from othello_gym.engine.compiler import kernel
from othello_gym.errors import whole
from othello_gym.players.player import derive_seed
from othello_gym.progress import track
from othello_gym.storage import PathLike

DEFAULT_GAMES = 2_000_000

_RUN = storage.Format("ntuple-run", 1)
_GAMES_PER_ROUND = 25_000
_FIRST_STEP = 0.012  # for each weight; it falls to zero in a straight line
_RANDOM_ONE_IN = 7  # the solver asks about bad lines too, so training must stray into them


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
            _self_play(weights, amount, _FIRST_STEP * (1 - start / games), derive_seed(seed, start))
            state = {"weights": weights, "played": start + amount}
            storage.write_arrays(checkpoint, state, compress=False)
            advance(amount)
    about = {"command": f"othello train ntuple --games {games} --seed {seed}"}
    tables = weights.round().clip(-(2**15), 2**15 - 1).astype(np.int16)
    model_files.save(files.FORMAT, out, about, {"tables": tables})
    checkpoint.unlink()
    return NTupleAgent(path=out)


@kernel
def _self_play(weights: np.ndarray, games: int, step: float, state: int) -> None:
    """Move each position's value towards that of its best move, whichever move is then played."""
    for _ in range(games):
        own, other = rules.BLACK_START[SIZE], rules.WHITE_START[SIZE]
        moves = rules.legal_moves(own, other, SIZE)
        while moves:
            move, target = best_at_a_glance(weights, own, other, moves)
            error = target - patterns.evaluate(weights, own, other, moves)
            patterns.adjust(weights, own, other, moves, step * error)
            state, random = next_random(state)
            if below(_RANDOM_ONE_IN, random) == 0:
                state, random = next_random(state)
                move = random_bit(moves, random)
            own, other = rules.place(own, other, move, SIZE)
            own, other, moves, _changed = rules.next_turn(own, other, SIZE)

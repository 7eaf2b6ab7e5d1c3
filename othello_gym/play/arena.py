"""The standard match."""

from concurrent.futures import Executor

import numpy as np

from othello_gym.agent_api.interface import AgentLike
from othello_gym.agent_api.player import Player, derive_seed
from othello_gym.engine.rules import SIZES
from othello_gym.errors import check_choice, check_int
from othello_gym.play.batches import BYTES_PER_GAME, Batch, games_per_batch
from othello_gym.play.jobs import run_job
from othello_gym.play.openings import Openings, OpeningsLike
from othello_gym.play.results import MatchResult
from othello_gym.play.scheduling import count_workers
from othello_gym.system import machine
from othello_gym.system.storage import PathLike

STANDARD_GAMES = 1200
MAX_GAMES = 10_000_000

_GAMES_PER_BATCH = 60  # part of what a seed means: changing it changes the games
_MATCH_STREAM = 1  # keeps a match's seeds apart from those of a collection with the same seed


def match(
    agent: AgentLike,
    opponent: AgentLike,
    *,
    games: int = STANDARD_GAMES,
    size: int = 6,
    seed: int = 0,
    openings: OpeningsLike | Openings = True,
    out: PathLike | None = None,
    workers: int | None = None,
    executor: Executor | None = None,
    progress: bool = True,
) -> MatchResult:
    """Play the standard match: each opening with both colours, the set repeated with fresh seeds.

    Args:
        games: rounded up to an even number. A multiple of 120 plays all openings equally often.
        openings: in place of the standard ones, "balanced" (8x8), a list of transcripts, or a file
            of them. False plays every game from the start position.
        out: a folder that keeps the games as a data set. The same call goes on where it stopped.
        workers: threads; by default one for each core. The result does not depend on it.
        executor: plays the batches in place of our threads, such as a process pool or Dask's.
    """
    size, workers = check_choice("board size", size, SIZES), count_workers(workers)
    pairs, seed = (check_int("games", games, 1, MAX_GAMES) + 1) // 2, check_int("seed", seed, 0)
    machine.require_memory(f"{2 * pairs:,} games", 2 * pairs * BYTES_PER_GAME)
    chosen = Openings.of(openings, size)
    lines = chosen.draw(pairs, np.random.default_rng(seed))
    with Player(agent) as first, Player(opponent) as second:
        step = games_per_batch(_GAMES_PER_BATCH, first, second)
        batches = [
            Batch(
                black,
                white,
                size,
                openings=lines[start : start + step],
                seed=derive_seed(seed, _MATCH_STREAM, color, start),
            )
            for color, (black, white) in enumerate([(first, second), (second, first)])
            for start in range(0, pairs, step)
        ]
        labels = [first.label, second.label]
        played = run_job(
            " against ".join(labels),
            batches,
            [first, second],
            {"match": labels, "games": 2 * pairs, "seed": seed, "openings": chosen.setting},
            out=out,
            workers=workers,
            executor=executor,
            progress=progress,
        )
    return MatchResult.of(played, seed, chosen.kind)

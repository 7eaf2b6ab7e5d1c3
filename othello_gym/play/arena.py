"""Matches between two agents."""

import time
from concurrent.futures import Executor
from typing import Any

import numpy as np

from othello_gym.agent_api.interface import AgentLike
from othello_gym.agent_api.player import Player, derive_seed
from othello_gym.engine.rules import SIZES
from othello_gym.errors import check_choice, check_int
from othello_gym.play.batches import (
    BYTES_PER_GAME,
    ILLEGAL_RULES,
    Played,
    RefereedBatch,
    games_per_batch,
)
from othello_gym.play.jobs import run_job
from othello_gym.play.openings import Openings, OpeningsLike
from othello_gym.play.results import MatchResult, game_pairs
from othello_gym.play.scheduling import count_workers
from othello_gym.play.sprt import SPRT
from othello_gym.system import machine
from othello_gym.system.log import logger
from othello_gym.system.storage import PathLike

STANDARD_GAMES = 1200
SPRT_GAMES = 20_000
MAX_GAMES = 10_000_000

# Changing any of these three changes the games that a seed gives.
_GAMES_PER_BATCH = 60
_GAMES_PER_SPRT_BATCH = 30
_MATCH_STREAM = 1  # keeps a match's seeds apart from those of a collection with the same seed

_SECONDS_BETWEEN_UPDATES = 5


def match(
    agent: AgentLike,
    opponent: AgentLike,
    *,
    games: int | None = None,
    size: int = 6,
    seed: int = 0,
    openings: OpeningsLike | Openings = True,
    sprt: tuple[float, float] | None = None,
    illegal: str = "raise",
    out: PathLike | None = None,
    resume: bool = False,
    workers: int | None = None,
    executor: Executor | None = None,
    progress: bool = True,
) -> MatchResult:
    """Play a match in which each opening is played twice, once with each colour.

    Args:
        agent: The player whose score is reported: a spec such as "mcts:100", an agent or a model.
        opponent: The other player.
        games: How many games to play, rounded up to an even number; 1,200 by default. With `sprt`
            it is the upper limit, 20,000 by default.
        size: The board size: 4, 6 or 8.
        seed: The same seed gives the same games.
        openings: True for the 60 standard openings, "random" for a different random opening in
            each pair of games, "balanced" (8x8 only), a list of transcripts, a file of them, or
            False for the start position.
        sprt: Two Elo differences, such as `(0, 20)`. The match stops as soon as a sequential test
            accepts one of them; see `MatchResult.sprt`. No opening is used twice, and random
            openings replace the standard ones.
        illegal: What an illegal answer, or an engine's resignation, does: "raise" stops the match,
            "forfeit" loses that game, and "random" plays a random legal move instead.
        out: A folder that stores the games. An interrupted match resumes from it.
        resume: Use the games in `out` even if an agent is your own code or an outside engine, whose
            changes we cannot detect.
        workers: The number of threads, by default one per core. It does not affect the result.
        executor: Plays the games instead of our threads, such as a process pool or Dask's executor.
        progress: Whether to show progress.

    Returns:
        The score with its confidence interval, the Elo difference and the games.
    """
    size, workers = check_choice("board size", size, SIZES), count_workers(workers)
    illegal = check_choice("rule for illegal answers", illegal, ILLEGAL_RULES)
    monitor = None if sprt is None else _SPRTMonitor(SPRT.from_hypotheses(sprt), progress)
    if games is None:
        games = SPRT_GAMES if monitor else STANDARD_GAMES
    pairs, seed = (check_int("games", games, 1, MAX_GAMES) + 1) // 2, check_int("seed", seed, 0)
    chosen = Openings.of(openings, size)
    if monitor:
        chosen = chosen.for_sprt(seed)
        pairs = min(pairs, len(chosen.lines))
    machine.require_memory(f"{2 * pairs:,} games", 2 * pairs * BYTES_PER_GAME)
    lines = chosen.lines[:pairs] if monitor else chosen.draw(pairs, np.random.default_rng(seed))

    with Player(agent) as first, Player(opponent) as second:
        labels = [first.label, second.label]
        settings: dict[str, Any] = {"match": labels, "games": 2 * pairs, "seed": seed}
        settings["openings"] = chosen.setting
        if monitor:
            settings["sprt"] = [monitor.test.elo0, monitor.test.elo1]
        if illegal != "raise":
            settings["illegal"] = illegal
        parts = run_job(
            " against ".join(labels),
            _batches(first, second, size, lines, seed, illegal, sequential=bool(monitor)),
            [first, second],
            settings,
            out=out,
            resume=resume,
            workers=workers,
            executor=executor,
            progress=progress,
            until=monitor.add_batch if monitor else None,
        )
        if monitor:  # its colours alternate
            parts = parts[0::2] + parts[1::2]
        played, test = Played.concatenate(parts), monitor.test if monitor else None
        return MatchResult.of(played, (first, second), seed, chosen.kind, test, illegal)


def _batches(
    first: Player,
    second: Player,
    size: int,
    lines: np.ndarray,
    seed: int,
    rule: str,
    *,
    sequential: bool,
) -> list[RefereedBatch]:
    """Split a match into batches. A sequential test needs whole pairs, so its colours alternate."""
    step = games_per_batch(_GAMES_PER_SPRT_BATCH if sequential else _GAMES_PER_BATCH, first, second)
    as_black, as_white = (
        [
            RefereedBatch(
                black,
                white,
                size,
                openings=lines[start : start + step],
                seed=derive_seed(seed, _MATCH_STREAM, color, start),
                rule=rule,
            )
            for start in range(0, len(lines), step)
        ]
        for color, (black, white) in enumerate([(first, second), (second, first)])
    )
    if sequential:
        return [batch for both in zip(as_black, as_white, strict=True) for batch in both]
    return as_black + as_white


class _SPRTMonitor:
    """Updates a sequential test with a match's batches, whose colours alternate."""

    def __init__(self, test: SPRT, progress: bool) -> None:
        self.test, self._progress = test, progress
        self._batches: list[Played] = []
        self._counted: set[bytes] = set()
        self._last_update = time.monotonic()

    def add_batch(self, batch: Played) -> bool:
        """Take the next batch, and return whether the test has reached a decision."""
        self._batches.append(batch)
        if len(self._batches) % 2:
            return False
        # If one opening continues another, the two can still lead to the same games.
        pairs = set(game_pairs(Played.concatenate(self._batches[-2:])))
        self.test = self.test.updated(p.score for p in pairs if p.moves not in self._counted)
        self._counted.update(pair.moves for pair in pairs)
        if self._progress and time.monotonic() - self._last_update >= _SECONDS_BETWEEN_UPDATES:
            logger.info(str(self.test))
            self._last_update = time.monotonic()
        return self.test.decision is not None

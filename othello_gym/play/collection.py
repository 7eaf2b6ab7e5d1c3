"""Collecting games as training data."""

import contextlib
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor

import numpy as np

from othello_gym.agent_api import plugins
from othello_gym.agent_api.interface import AgentLike
from othello_gym.agent_api.player import Player, derive_seed
from othello_gym.data.games import Games
from othello_gym.engine.rules import SIZES
from othello_gym.errors import OthelloError, check_choice, check_int
from othello_gym.play.batches import BYTES_PER_GAME, RefereedBatch, games_per_batch
from othello_gym.play.jobs import run_job
from othello_gym.play.openings import NONE, RANDOM, Openings, OpeningsLike
from othello_gym.play.scheduling import count_workers
from othello_gym.system import machine
from othello_gym.system.storage import PathLike

_GAMES_PER_BATCH = 100  # changing it changes the games that a seed gives


def published_grid() -> list[tuple[str, str]]:
    """Return the main experiment's 100 pairings: MCTS with 100, 200, ... 1000 simulations."""
    players = [f"mcts:{simulations}" for simulations in range(100, 1001, 100)]
    return [(black, white) for black in players for white in players]


def collect(
    pairings: Iterable[tuple[AgentLike, AgentLike]],
    *,
    games: int = 100,
    size: int = 6,
    seed: int = 0,
    openings: OpeningsLike | None = None,
    out: PathLike | None = None,
    resume: bool = False,
    workers: int | None = None,
    executor: Executor | None = None,
    progress: bool = True,
) -> Games:
    """Play games to use as training data.

    Args:
        pairings: Pairs of Black and White, as specs or agents: `[("mcts:100", "random")]`.
        games: How many games each pairing plays.
        size: The board size: 4, 6 or 8.
        seed: The same seed gives the same games, with any number of workers.
        openings: As in `match`. By default a pairing with `mcts` or `random` plays from the start
            position. Any other gets random openings, since it might repeat one game.
        out: A folder that stores each finished batch. An interrupted run resumes from it.
        resume: Use the games in `out` even if an agent is your own code or an outside engine, whose
            changes we cannot detect.
        workers: The number of threads, by default one per core.
        executor: Plays the games instead of our threads, such as a process pool or Dask's executor.
        progress: Whether to show progress.

    Returns:
        The games, in the order of the pairings.
    """
    size, workers = check_choice("board size", size, SIZES), count_workers(workers)
    games, seed = check_int("games", games), check_int("seed", seed, 0)
    with _players(pairings) as pairs:
        total = len(pairs) * games
        machine.require_memory(f"{total:,} games", total * BYTES_PER_GAME)
        given = None if openings is None else Openings.of(openings, size)
        chosen = [given or _default_openings(pair, size) for pair in pairs]
        batches = [
            batch
            for number, pair in enumerate(pairs)
            for batch in _batches(*pair, chosen[number], games, seed, number)
        ]
        labels = [[black.label, white.label] for black, white in pairs]
        settings = {"pairings": labels, "games": games, "seed": seed}
        if any(each.kind != NONE for each in chosen):
            settings["openings"] = [each.setting for each in chosen]
        parts = run_job(
            "Games",
            batches,
            [player for pair in pairs for player in pair],
            settings,
            out=out,
            resume=resume,
            workers=workers,
            executor=executor,
            progress=progress,
        )
    return Games.concatenate(part.games for part in parts)


def _default_openings(pair: tuple[Player, Player], size: int) -> Openings:
    varied = plugins.load_agent("mcts"), plugins.load_agent("random")
    return Openings.of(NONE if any(type(x.agent) in varied for x in pair) else RANDOM, size)


def _batches(
    black: Player, white: Player, openings: Openings, games: int, seed: int, pairing: int
) -> Iterator[RefereedBatch]:
    rng, step = (
        np.random.default_rng([seed, pairing]),
        games_per_batch(_GAMES_PER_BATCH, black, white),
    )
    lines = openings.draw(games, rng)
    if openings.kind == RANDOM:  # a slice of the data set should be a fair sample too
        rng.shuffle(lines)
    for start in range(0, games, step):
        batch_seed = derive_seed(seed, pairing, start)
        yield RefereedBatch(black, white, openings.size, lines[start : start + step], batch_seed)


@contextlib.contextmanager
def _players(
    pairings: Iterable[tuple[AgentLike, AgentLike]],
) -> Iterator[list[tuple[Player, Player]]]:
    pairs = list(pairings)
    if not pairs or not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in pairs):
        raise OthelloError(
            "pairings are a list of one or more pairs, as in [('mcts:100', 'random')]"
        )
    loaded: dict[str | int, Player] = {}

    def player(agent: AgentLike) -> Player:
        key = agent if isinstance(agent, str) else id(agent)
        if key not in loaded:
            loaded[key] = stack.enter_context(Player(agent))
        return loaded[key]

    with contextlib.ExitStack() as stack:
        yield [(player(black), player(white)) for black, white in pairs]

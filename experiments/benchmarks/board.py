"""Moves a second through `Board`, as in a search written in Python."""

import random
import statistics

from benchmarks import Section, timed
from othello_gym import Board

GAMES, REPEATS = 300, 9


def our_games(rng: random.Random) -> None:
    start = Board(size=8)
    for _ in range(GAMES):
        board = start
        while board.outcome is None:
            board = board.play(rng.choice(board.legal_moves))


def open_spiel_games(rng: random.Random) -> None:
    import pyspiel

    game = pyspiel.load_game("othello")
    for _ in range(GAMES):
        state = game.new_initial_state()
        while not state.is_terminal():
            state.apply_action(rng.choice(state.legal_actions()))
        state.returns()


def random_games() -> Section:
    runs = [
        [GAMES / timed(play, random.Random(seed))[1] for play in (our_games, open_spiel_games)]
        for seed in range(REPEATS)
    ]
    ours, theirs = map(statistics.median, zip(*runs, strict=True))
    return (
        "Board",
        "Random 8x8 games in a Python loop, through `legal_moves`, `play` and `outcome` or their"
        " counterparts. `Board` makes a new position with each move, and OpenSpiel changes its"
        f" state in place. The median of {REPEATS} runs of {GAMES} games.",
        ["Position", "Games/s", "x OpenSpiel"],
        [
            ["othello-gym's Board", f"{ours:,.0f}", f"{ours / theirs:.2f}"],
            ["OpenSpiel's State", f"{theirs:,.0f}", "1.00"],
        ],
    )

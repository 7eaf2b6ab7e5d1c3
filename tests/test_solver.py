import signal
import subprocess
import time
from itertools import pairwise

import numpy as np
import pytest

from helpers import OTHELLO, PERFECT_GAME, slow_play, slow_value, started
from othello_agents import solve
from othello_agents.search.solver.solver import Solver
from othello_agents.search.solver.stability import stable_discs
from othello_gym import Board, OthelloError, collect, replay
from othello_gym.engine.compiler import kernel


def assert_exact(board):
    cells, (value, action) = board.to_array(), solve(board.to_array())
    assert value == slow_value(cells) == -slow_value(-slow_play(cells, action))


def random_games(size, count):
    return collect([("random", "random")], games=count, size=size, progress=False)


def test_4x4_against_brute_force():
    assert solve(Board(size=4).to_array()).value == -10
    for game in random_games(4, 12):
        for board in game.boards()[2:-1]:
            assert_exact(board)


def test_6x6_endgames_against_brute_force(games):
    passes = 0
    for game in games[:25]:
        boards = game.boards()[24:-1]
        passes += sum(a.to_play == b.to_play for a, b in pairwise(boards))
        for board in boards:
            assert_exact(board)
    assert passes > 5


def test_wipe_outs_give_the_empty_squares_to_the_winner():
    games = random_games(6, 3000)
    wiped = games[games.discs.min(axis=1) == 0]
    assert len(wiped) > 3
    for game in wiped[:8]:
        assert solve(game.boards()[-2]).value == 36


def test_8x8_endgames_against_brute_force():
    for game in random_games(8, 8):
        assert_exact(game.boards()[-9])


@pytest.mark.parametrize("size", [6, 8])
def test_deep_values_agree_with_their_children_whatever_the_table_and_threads(size):
    for game in random_games(size, 6):
        board = game.boards()[size * size - 4 - 16]
        values = Solver(size, max_empties=0, workers=3).move_values(board)  # a table of 256 entries
        for action, value in values.items():
            after = board.play(action)
            assert solve(after, workers=1).value == (
                value if after.to_play == board.to_play else -value
            )
        assert solve(board, workers=1) == solve(board, workers=3)
        assert values[solve(board).action] == solve(board).value == max(values.values())


@kernel
def stable(discs, others, size):
    return stable_discs(discs, others, size)


@pytest.mark.parametrize("size", [4, 6, 8])
def test_stable_discs_are_never_flipped(size):
    found = 0
    for game in random_games(size, 30):
        fixed = 0
        for board in game.boards():
            black, white = board.bitboards[:: 1 - 2 * board.to_play]
            assert fixed & black == fixed
            fixed |= stable(black, white, size)
        found += fixed != 0
    assert found > 20


def test_the_perfect_game_keeps_the_published_value():
    for board in replay(PERFECT_GAME)[8:]:
        assert solve(board).value == (4 if board.to_play else -4)


def test_a_player_who_must_pass_keeps_their_view():
    assert solve(-replay(PERFECT_GAME)[30].to_array()) == (-4, None)


def test_8x8_is_refused_until_the_endgame():
    with pytest.raises(OthelloError, match=r"60 empty squares.*force"):
        solve(Board(size=8))
    wipe_out = np.zeros((8, 8), np.int8)
    wipe_out[0, :2] = 1, -1
    assert solve(wipe_out, force=True) == (64, 2)


def test_the_command(othello):
    printed = othello("solve", *PERFECT_GAME.split()[:14], "--all").splitlines()
    assert "Value: -4 for Black" in printed
    line = next(text for text in printed if text.startswith("Best line:")).removeprefix(
        "Best line:"
    )
    boards = replay(PERFECT_GAME[: 3 * 14] + line)
    assert boards[-1].outcome.margin == -4
    assert {text[:2] for text in printed[-len(boards[14].legal_moves) :]} == set(
        map(boards[14].square, boards[14].legal_moves)
    )


def test_ctrl_c_stops_a_search_that_would_never_end():
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    # A test run in the background inherits an ignored SIGINT.
    pipes["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    solve(replay(PERFECT_GAME)[20])  # compiles, so that the signal meets the search
    with started([*OTHELLO, "solve", "--size", "8", "--force"], **pipes) as process:
        process.stdout.readline()
        time.sleep(2)
        process.send_signal(signal.SIGINT)
        _, errors = process.communicate(timeout=60)
    assert process.returncode == 130
    assert "Traceback" not in errors

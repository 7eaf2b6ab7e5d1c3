"""Published facts, a slow and obvious Othello, and real processes."""

import contextlib
import functools
import json
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parent.parent
DATA = ROOT / "tests" / "data"
OTHELLO = [sys.executable, "-m", "othello_gym"]

# Feinstein's (1993) line. Black passes after a1.
PERFECT_GAME = (
    "e4 c5 b4 e3 c2 d2 f3 f4 f5 b3 a3 c1 d5 e5 d1 e1"
    " e2 a5 c6 a4 a6 e6 b5 b6 a2 b2 d6 f6 b1 a1 f2 f1"
)
# The four transitions that dogrow.net/nnet prints in post 54 of its Othello series. X moves.
PUBLISHED = [
    (
        "------ ------ --OX-- --XO-- ------ ------",
        22,
        "------ ------ --OX-- --XXX- ------ ------",
        0.35,
        False,
    ),
    (
        "------ ------ --XO-- --OOO- ------ ------",
        26,
        "------ ------ --XO-- --XOO- --X--- ------",
        0.2,
        False,
    ),
    (
        "XXXXXX OOOOO- OOOOOX XXOXOX -XOOXX OXXXXX",
        11,
        "XXXXXX OOOOOX OOOOXX XXOXOX -XOOXX OXXXXX",
        1.05,
        True,
    ),
    (
        "OOOOOO XXXXXO XXXXOO OOXOXO -OXXOO XOOOOO",
        24,
        "OOOOOO XXXXXO XXXXOO XXXOXO XXXXOO XOOOOO",
        1.6,
        True,
    ),
]


def cells(text):
    return np.array([["O-X".index(mark) - 1 for mark in row] for row in text.split()], np.int8)


def slow_flips(board, action):
    """The squares that +1 turns over by playing there, by walking each direction."""
    size = len(board)
    row, column = divmod(action, size)
    flipped = []
    for down in (-1, 0, 1) if board[row][column] == 0 else ():
        for right in (-1, 0, 1):
            r, c, run = row + down, column + right, []
            while 0 <= r < size and 0 <= c < size and board[r][c] == -1:
                run.append((r, c))
                r, c = r + down, c + right
            if 0 <= r < size and 0 <= c < size and board[r][c] == 1:
                flipped += run
    return flipped


def slow_moves(board):
    rows = board.tolist()
    return [action for action in range(board.size) if slow_flips(rows, action)]


def slow_play(board, action):
    after = board.copy()
    for square in [*slow_flips(board, action), divmod(action, len(board))]:
        after[square] = 1
    return after


def slow_margin(board):
    lead = int(board.sum())
    return lead + int(np.sign(lead)) * int((board == 0).sum())


def slow_value(board):
    """Plain negamax over every line."""

    @functools.cache
    def value(content):
        position = np.frombuffer(content, np.int8).reshape(board.shape)
        if moves := slow_moves(position):
            return max(-value((-slow_play(position, move)).tobytes()) for move in moves)
        return -value((-position).tobytes()) if slow_moves(-position) else slow_margin(position)

    return value(board.tobytes())


def first_legal(observation, mask):
    return int(np.flatnonzero(mask)[0])


def python(code, **options):
    """What a new interpreter prints."""
    return run([sys.executable, "-c", code], **options)


def run(command, **options):
    done = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, timeout=600, **options
    )
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout


@contextlib.contextmanager
def started(command, **options):
    """A process that is killed at the end of the block."""
    process = subprocess.Popen(list(map(str, command)), **options)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def wait_until(condition, seconds=200):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.005)


def stored(path):
    return json.loads((DATA / path).read_text())


def fields(content, prefix=""):
    """The path of every field in some JSON."""
    if isinstance(content, list):
        return {path for item in content for path in fields(item, prefix)}
    if isinstance(content, dict):
        return {path for key, item in content.items() for path in fields(item, f"{prefix}/{key}")}
    return {prefix}

"""A Board as text, as a value and as a picture."""

import copy
import pickle
import sys
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import PERFECT_GAME
from othello_gym import BLACK, WHITE, Board, OthelloError, replay
from othello_gym.display import diagrams, picture
from othello_gym.game import drawing

SQUARES = "-----OX--XO-----"
# `Board(size=8).play("c4")`, pickled by version 0.1.0.
PICKLED = (
    b"ccopy_reg\n_reconstructor\np0\n(cothello_gym.board\nBoard\np1\nc__builtin__\n"
    b"object\np2\nNtp3\nRp4\n(dp5\nVsize\np6\nI8\nsVto_play\np7\nI1\nsV_own\np8\nL6871947"
    b"6736L\nsV_other\np9\nL34829500416L\nsb."
)
GOLD = (255, 216, 77)


@st.composite
def boards(draw):
    size = draw(st.sampled_from([4, 6, 8]))
    cells = np.random.default_rng(draw(st.integers(0, 2**32))).integers(-1, 2, (size, size))
    return Board.from_array(cells, draw(st.sampled_from([BLACK, WHITE])))


@given(boards(), st.sampled_from(["XO-", "*O-", "BW.", "xo.", "\uff38\uff2f\uff0d"]), st.booleans())
def test_a_position_reads_back_in_other_programs_marks(board, marks, spaced):
    text = board.to_obf() if spaced else board.to_obf().replace(" ", "")
    text = text.translate(str.maketrans("XO-", marks))
    assert diagrams.is_diagram(text)
    assert Board(text) == board


@pytest.mark.parametrize(
    "text",
    [
        f"{SQUARES} O",
        f"{SQUARES} O; B1:+4; A2:-2;",
        f"\ufeff{SQUARES}\twhite\r\n",
        f"{SQUARES} White to move",
        "4 ---- -O*- -*O- ---- O",
        "- - - -\n- O X -\n- X O -\n- - - -\nW",
    ],
)
def test_the_side_to_move(text):
    assert (
        Board(text) == Board(text, to_play=WHITE) == Board(SQUARES, to_play=WHITE) != Board(size=4)
    )
    with pytest.raises(OthelloError, match="has White to move"):
        Board(text, to_play=BLACK)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"{SQUARES} -", "not 17"),
        (f"{SQUARES} X O", "not 18"),
        ("---- -OX- -XO- ----X", "not 17"),
        ("----- OX- -XO- ---- X", "rows"),
        (f"8 {SQUARES} X", "size 8"),
        (f"{SQUARES[1:]} X; B1:+0;", "not 15"),
        ("---- -OX- -XO- --- X", "not 15"),
        ("- - - -\n- O X -\n- X O\n- - - -\nX", "not 15"),
        (f"{SQUARES} X;B1A1", "moves follow"),
        ("-*-- *OX- -XO* --*-", "legal move"),
        ("-" * 20_000, "20,000"),
    ],
    ids=lambda value: value[:24],
)
def test_a_doubtful_position_is_refused(text, cause):
    with pytest.raises(OthelloError, match=cause):
        Board(text)


@given(st.text("XO*BW-. \n;48", max_size=20) | st.text(max_size=70))
def test_any_text_gives_a_board_or_one_line(text):
    try:
        assert Board(text).size in (4, 6, 8)
    except OthelloError as error:
        assert "\n" not in str(error)


def test_moves_are_not_taken_for_a_position():
    assert not any(map(diagrams.is_diagram, ["", "b4", "1. e4 -- c5 " + "-" * 20, PERFECT_GAME]))


@given(boards())
def test_bitboards_and_counts_agree_with_the_array(board):
    cells = board.to_array().ravel()
    for bitboard, cell in zip(board.bitboards, (1, -1), strict=True):
        assert [bitboard >> action & 1 for action in range(len(cells))] == list(cells == cell)
    assert board == Board.from_bitboards(*board.bitboards, size=board.size, to_play=board.to_play)
    assert board.discs == tuple(board.to_text().count(mark) for mark in "XO")
    assert board.legal_moves == tuple(np.flatnonzero(board.mask()))


@pytest.mark.parametrize("bitboards", [(3, 1), (2**36, 1), (-1, 0), (1.0, 2)])
def test_bitboards_that_are_no_position(bitboards):
    with pytest.raises(OthelloError, match="bitboard"):
        Board.from_bitboards(*bitboards, size=6)


def test_a_board_is_a_value():
    played = Board(size=8).play("c4")
    twins = [
        Board(played.to_obf()),
        Board(size=8).play(np.int8(26)),
        copy.deepcopy(played),
        pickle.loads(pickle.dumps(played)),
        pickle.loads(PICKLED),
    ]
    assert {played, *twins} == {played}
    assert {twin.play("c3") for twin in twins} == {played.play("c3")}
    assert type(played.to_play) is int
    for name in ("to_play", "legal_moves", "bitboards", "new"):
        with pytest.raises(AttributeError):
            setattr(played, name, 0)
    for move in (True, -1, 64, 26.0):
        with pytest.raises(OthelloError, match="0 to 63"):
            Board(size=8).play(move)


def square(image, action):
    row, column = divmod(action, 6)
    return np.array(image)[32 + 56 * row :, 32 + 56 * column :][:56, :56]


def test_values_are_written_on_their_squares():
    board = Board()
    values = np.full(36, np.nan)
    values[[8, 22]] = -1, 3
    plain, drawn = board.draw(), board.draw(values)
    assert [a for a in range(36) if (square(plain, a) != square(drawn, a)).any()] == [8, 22]
    assert [a for a in range(36) if (square(drawn, a) == GOLD).all(axis=2).any()] == [22]
    assert drawn == board.draw({"c2": -1, 22: 3, "a1": None}) == board.draw(values.reshape(6, 6))
    assert drawn != board.draw(values, mark="c2")
    for wrong in ([1, 2], {"z9": 1}, {"a1": [1]}):
        with pytest.raises(OthelloError):
            board.draw(wrong)


@pytest.mark.parametrize(
    ("values", "texts"),
    [
        ([4.0, -12.0, -0.0], ["+4", "-12", "0"]),
        ([0.256, 1.0], ["0.26", "1.00"]),
        ([-10.26, np.inf, "?"], ["-10.3", "+inf", "?"]),
    ],
)
def test_numbers_share_one_form(values, texts):
    assert list(picture.labels(dict(enumerate(values))).values()) == texts


def test_a_notebook_shows_a_board_as_a_picture():
    formatters = pytest.importorskip("IPython.core.formatters")
    board = replay(PERFECT_GAME)[9]
    for shown in (board, board.draw({})):
        assert formatters.PNGFormatter()(shown).startswith(b"\x89PNG")
    assert f'alt="{board.to_obf()}"' in drawing.to_html(board, caption="<b>")


def test_human_rendering_in_a_notebook_keeps_one_picture_for_each_cell(monkeypatch, capsys):
    display = pytest.importorskip("IPython.display")
    shell, outputs = SimpleNamespace(kernel=None, execution_count=1), []

    def show(data, **options):
        frames = [data["image/png"]]
        outputs.append(frames)
        return SimpleNamespace(update=lambda data, **options: frames.append(data["image/png"]))

    monkeypatch.setattr(sys.modules["IPython"], "get_ipython", lambda: shell)
    monkeypatch.setattr(display, "display", show)
    monkeypatch.setattr(drawing.time, "sleep", lambda seconds: None)
    env = gym.make("Othello6x6-v0", opponent=None, render_mode="human")
    env.reset()
    env.step(22)
    shell.execution_count += 1
    env.step(26)
    assert [len(set(frames)) for frames in outputs] == [2, 1]
    assert not capsys.readouterr().out

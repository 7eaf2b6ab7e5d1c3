import io
import json
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import PERFECT_GAME
from othello_agents import review
from othello_gym import (
    Board,
    IllegalMoveError,
    OthelloError,
    load_games,
    parse_moves,
    replay,
    write_transcripts,
)

SQUARES = PERFECT_GAME.split()
ACTIONS = [(int(row) - 1) * 6 + "abcdef".index(column) for column, row in SQUARES]


def full_width(text):
    return "".join("\u3000" if c == " " else chr(ord(c) + 0xFEE0) for c in text)


@given(
    separator=st.sampled_from(["", " ", ",", ", ", "\t", ";", "-"]),
    number=st.sampled_from(["", "{}.", "{}. ", "{}) ", " {} "]),
    passed=st.sampled_from([None, "pass", "PA", "--"]),
    case=st.sampled_from([str.lower, str.upper]),
    shifted=st.booleans(),
    wide=st.booleans(),
)
def test_every_way_of_typing_a_game(separator, number, passed, case, shifted, wide):
    names = ["".join(chr(ord(c) + shifted) for c in name) for name in SQUARES]
    names[30:30] = [passed] if passed else []
    text = case(separator.join(number.format(n) + name for n, name in enumerate(names, 1)))
    assert parse_moves(full_width(text.replace("\t", " ")) if wide else text) == ACTIONS


@given(st.text() | st.text("abcdefg1234567 .,ps-#"))
def test_any_text_is_read_or_refused_in_one_line(text):
    try:
        actions = parse_moves(text)
    except OthelloError as error:
        assert "\n" not in str(error)
        assert str(error).startswith("move ")
    else:
        assert parse_moves(actions) == actions


@pytest.mark.parametrize(
    ("text", "error", "message"),
    [
        ("e4 c5 a1", IllegalMoveError, "move 3: a1 is not legal for Black"),
        ("f5 d6 b2", IllegalMoveError, "move 3: b2 is not legal for Black"),
        ("e4 pass", IllegalMoveError, "move 2: White has a move"),
        ("e4 c55", OthelloError, "cannot read '5'"),
        ("e4 z9", OthelloError, "move 2: 'z9' is not a square"),
        ("f5 h8", OthelloError, "size 8"),
    ],
)
def test_faults_are_located(text, error, message):
    with pytest.raises(error, match=message):
        parse_moves(text, 6)


@pytest.mark.parametrize(
    ("moves", "size"),
    [
        ("", 6),
        ("e4 c5 b4", 6),
        ("f5 d6 c3 d3 c4", 8),
        (["F5", "D6"], 8),
        ("e6 f4 e3 f6 g5 d6 e7 f5 c5", 8),  # a whole game on both boards
        (" ".join("".join(chr(ord(c) + 1) for c in name) for name in SQUARES), 6),
    ],
)
def test_without_a_size_the_moves_decide(moves, size):
    assert replay(moves) == replay(moves, size)
    assert parse_moves(moves) == parse_moves(moves, size)


def test_every_command_reads_the_usual_8x8_opening_as_8x8(othello, refusal, monkeypatch, tmp_path):
    opening = "f5 d6 c3 d3 c4"
    (tmp_path / "opening.txt").write_text(opening)
    for subject in (opening, "opening.txt"):
        (move,) = json.loads(othello("grade", subject, "--first", 5, "--json"))["moves"]
        assert move["board"] == replay(opening, 8)[4].to_text()
        assert "55 empty squares" in refusal("solve", subject)
    assert review(opening, first=5, progress=False)[0].board.size == 8
    for flags, transcript in (([], opening), (["--size", 6], "e4 c5 b2 c2 b3")):
        monkeypatch.setattr(sys, "stdin", io.StringIO())
        printed = othello("play", "random", "--color", "white", "--moves", opening, *flags)
        assert printed.endswith(f"Transcript: {transcript}\n")


def test_a_position_must_have_the_given_size(refusal):
    position = "---- -OX- -XO- ---- X"
    assert Board(position, size=4) == Board(size=4)
    with pytest.raises(OthelloError, match="the position is 4x4, not size 8"):
        Board(position, size=8)
    for command in (
        ["solve", position],
        ["solve", position, "b1"],
        ["play", "--position", position],
    ):
        assert "the position is 4x4" in refusal(*command, "--size", 6)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp932"])
def test_a_file_as_windows_saves_it(tmp_path, encoding):
    text = f"棋譜 2024, round 3\r\n\r\n{PERFECT_GAME} 16-20\r\n,,\r\n{full_width(PERFECT_GAME)}\r\n"
    (tmp_path / "games.txt").write_bytes(text.encode(encoding))
    assert load_games(tmp_path / "games.txt").moves.tolist() == [ACTIONS, ACTIONS]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"Title\n\n{PERFECT_GAME}\ne4 c5 a1", "line 4, move 3: a1 is not legal"),
        (f"x{PERFECT_GAME[1:]}\n{PERFECT_GAME}", "line 1, move 1"),
        (f"{PERFECT_GAME}\ne4 c5", r"1 unfinished \(.*line 2\); give --skip-unfinished"),
        ("Only a title", "holds no game"),
    ],
)
def test_a_faulty_file_names_its_line(tmp_path, text, message):
    (tmp_path / "games.txt").write_text(text)
    with pytest.raises(OthelloError, match=message):
        load_games(tmp_path / "games.txt")


def test_written_transcripts_read_back(tmp_path, games):
    write_transcripts(games[:20], tmp_path / "games.txt")
    assert (load_games(tmp_path / "games.txt").moves == games.moves[:20]).all()

import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import PERFECT_GAME
from othello_gym import IllegalMoveError, OthelloError, load_games, parse_moves, write_transcripts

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
        parse_moves(text)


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

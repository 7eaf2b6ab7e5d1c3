"""The files that people have: transcripts, CSV, PGN, GGF, WTHOR and OBF."""

import contextlib
import csv
import io
import struct
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import PERFECT_GAME
from othello_gym import Board, DataError, OthelloError, collect, load_games, replay
from othello_gym.data import loading, referee
from othello_gym.data.loading import load_openings, load_records, parse_records
from othello_gym.data.readers import choosing, wthor
from othello_gym.game import notation

GAMES = collect([("random", "random")], games=6, size=8, seed=3, progress=False)
LINES = [game.transcript for game in GAMES]
NAMES = ["Lévy, Zoé", 'Jürgen "JM" Müller']


def with_passes(game):
    """(colour, square or None) for each turn."""
    turns = []
    for board, action in zip(game.boards(), game.moves, strict=False):
        turns += [(1 - board.to_play, None)] * (len(turns) % 2 != board.to_play)
        turns.append((board.to_play, board.square(action)))
    return turns


def as_csv(games, delimiter=","):
    text = io.StringIO()
    rows = [["id", "Black", "black_score", "White", "opening", "game_moves", "date"]]
    rows += [
        ["e4c5", NAMES[0], 3, NAMES[1], g.transcript[:8], g.transcript, "1/2/24"] for g in games
    ]
    csv.writer(text, delimiter=delimiter).writerows([["Club night"], [], *rows, ["Total", 6]])
    return text.getvalue()


def as_pgn(games):
    def one(game):
        names = [(square or "pass").upper() for _, square in with_passes(game)]
        moves = (f"{n // 2 + 1}. {' '.join(names[n : n + 2])}" for n in range(0, len(names), 2))
        tags = f'[Event "a1 b2 c3"]\n[Black "{NAMES[0]}"]\n[White "Jürgen \\"JM\\" Müller"]\n'
        return tags + "{not\nf5 d6 c3} " + " $1 (2. a1 (b2)) ; or h8\n".join(moves) + " 1/2-1/2\n"

    return "\nNext round\n\n".join(map(one, games))


def as_ggf(games, kind="8", board=None):
    def one(game):
        start = board or f"{game.size} {Board(size=game.size).to_text().replace('X', '*')} *"
        moves = "".join(f"{'BW'[c]}[{square or 'PA'}/-1.5/0.01]" for c, square in with_passes(game))
        return (
            f"1 (;GM[Othello]PB[{NAMES[0]}]PW[{NAMES[1]}]C[fun ;)]TY[{kind}]BO[{start}]{moves};)\n"
        )

    return "".join(map(one, games))


def as_wthor(games, size=8):
    squares = [bytes(10 * (a // 8 + 1) + a % 8 + 1 for a in game.moves) for game in games]
    records = b"".join(struct.pack("<3H2B60s", 0, 1, 2, 0, 0, moves) for moves in squares)
    return struct.pack("<4xI2xHB3x", len(squares), 2024, size) + records


def as_names():
    names = b"".join(name.encode("latin-1").ljust(20, b"\0") for name in ["???", *NAMES])
    return struct.pack("<8xH6x", 3) + names


FILES = {
    "games.csv": as_csv(GAMES).encode(),
    "semicolons.csv": as_csv(GAMES, ";").encode("cp1252"),
    "tabs.txt": as_csv(GAMES, "\t").encode("utf-16"),
    "games.pgn": as_pgn(GAMES).replace("\n", "\r\n").encode("cp1252"),
    "games.ggf": as_ggf(GAMES).encode("utf-8-sig"),
    "GAMES.WTB": as_wthor(GAMES),
}


@pytest.fixture
def load(tmp_path):
    def run(content, name="games.txt", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_games(tmp_path / name, **options)

    return run


@pytest.mark.parametrize("name", FILES)
def test_each_kind_gives_the_games_and_names_without_a_size(load, tmp_path, name):
    assert any(square is None for game in GAMES for _, square in with_passes(game))
    (tmp_path / "Wthor.Jou").write_bytes(as_names())
    games = load(FILES[name], name)
    assert np.array_equal(games.moves, GAMES.moves)
    assert games.players.tolist() == [NAMES] * 6


def test_a_folder_and_a_zip_say_what_they_leave(tmp_path, capsys):
    extra = {"w.jou": as_names(), "notes.txt": b"No games", "more.sgf": b"", "._games.csv": b"\0"}
    (tmp_path / "all/deep").mkdir(parents=True)
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        for name, content in (FILES | extra).items():
            (tmp_path / "all/deep" / name).write_bytes(content)
            archive.writestr(f"deep/{name}", content)
    games = load_games(tmp_path / "all")
    assert capsys.readouterr().err.endswith("more.sgf\n")
    assert games == load_games(tmp_path / "all.zip")
    assert games.players.tolist() == [NAMES] * 36


@given(
    title=st.sampled_from(
        ["", "Round 3", "=" * 64, "-" * 36, "Group C2", "F5 openings", "2024-01-02 10:30:00",
         "# f5 d6 c3", "// f5 d6 c3", "第1局", "1,2,3,4,5,6,7,8,9,10", "Paul - Pat 34-30"]
    ),
    label=st.sampled_from(
        ["", "12. ", "Game #12: ", "#12 ", "Table C2: ", "G1 ", "mcts:100 vs alpha2\t",
         "Transcript: ", "https://example.org/7 ", "7,Ann,Bo,"]
    ),
    gap=st.sampled_from(["", " ", ", ", "? ", "?? ", "! ", " {fine} ", "\xa0"]),
    note=st.sampled_from(["", " 34-30", " +4", " B+4", " Paul wins", " // or a1", " # a1", ",0.5"]),
    case=st.sampled_from([str.lower, str.upper]),
)  # fmt: skip
def test_transcripts_among_other_text(title, label, gap, note, case):
    text = "".join(f"{title}\n{label}{case(x.replace(' ', gap))}{note}\n" for x in LINES[:2])
    assert [record.moves for record in parse_records(text)] == [g.moves for g in GAMES[:2]]


@pytest.mark.parametrize(
    "line",
    [
        " ".join(map(str, GAMES[0].moves)),
        "37 43 18",
        "".join(str(10 * (a // 8 + 1) + a % 8 + 1) for a in GAMES[0].moves),
        " ".join(name[::-1] for name in LINES[0].split()),
        " ".join("-".join(name) for name in LINES[0].split()),
        "Game 2: x" + LINES[0][1:],
        LINES[0][:30] + "zz" + LINES[0][32:],
        LINES[0][:30] + "and then " + LINES[0][30:],
        LINES[0] + " " + LINES[1],
        "f5 dx",
        LINES[0].replace(" ", " then "),
    ],
)
def test_a_line_that_may_be_a_game_is_never_passed_over(load, line):
    with pytest.raises(OthelloError, match=r"games\.txt, line 2, "):
        load(f"{LINES[0]}\n{line}\n{LINES[1]}", unfinished="skip")


def test_other_games_are_counted_and_skipped_on_request(load, games, capsys):
    text = (
        as_ggf(GAMES)
        + as_ggf(GAMES[:1]).partition("W[" + LINES[0][3:5])[0] + ";)\n"
        + as_ggf(GAMES[:2], "8r", f"8 {GAMES[0].boards()[9].to_obf()}")
        + as_ggf(games[:1], "6")
        + as_ggf(GAMES[:1], "8a")
        + "(;GM[Othello]TY[10]B[j10];)"
    )  # fmt: skip
    counts = r"6 of 12 games: 1 unfinished .*line 7\), 2 from another start .*line 8\), 3 not 8x8"
    with pytest.raises(DataError, match=counts + ".*--skip-unfinished"):
        load(text)
    assert len(load(text, unfinished="skip")) == 6
    assert capsys.readouterr().err.startswith("Skipped 6 of 12 games")
    assert load(text, size=6, unfinished="skip")[0].moves == games[0].moves


def test_a_stated_size_wins_and_a_given_one_binds(load):
    assert load(FILES["GAMES.WTB"], "games.wtb", size=6)[0].black == "unknown"
    with pytest.raises(OthelloError, match="line 1, move"):
        load(LINES[0], size=6)
    shifted = "".join(c if c == " " else chr(ord(c) + 1) for c in PERFECT_GAME)
    assert load(shifted)[0].transcript == PERFECT_GAME


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.wtb", FILES["GAMES.WTB"][:-1], "cut off.*announces 6 games"),
        ("a.wtb", FILES["GAMES.WTB"][:9], "cut off"),
        ("a.wtb", as_wthor(GAMES, size=10), "10x10"),
        ("a.wtb", FILES["GAMES.WTB"][:25] + b"\0" + FILES["GAMES.WTB"][26:], "game 1, move 2"),
        ("a.ggf", as_ggf(GAMES)[:-9], "line 6, the game is damaged or cut off"),
        ("a.ggf", as_ggf(GAMES)[9:], "line 1, a game lacks its opening"),
        ("a.pgn", as_pgn(GAMES[:1]).replace("\n3. ", "\n3. A1 "), "line 1, move 5: a1"),
        ("a.pgn", '[Black "A"]\n[Black "B"]\n' + LINES[0], "1 unfinished"),
        ("a.csv", f"black,moves\nA,{LINES[0]}\nDoe, J,{LINES[1]}", "line 3, .* needs quotes"),
        ("a.csv", f'black,moves\nA,{LINES[0]}\n"B,{LINES[1]}\nC",{LINES[2]}', "line 3, a quote"),
        ("a.csv", f"black,white,moves\nA,B,{LINES[0]}\nC,D,", "1 unfinished .*line 3"),
        ("a.csv", f"first,second\n{LINES[0]},{LINES[1]}", "several columns"),
        ("a.txt", LINES[0].encode("utf-16-le"), "give --encoding"),
        ("a.zip", b"PK", "damaged"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_damage_is_named(load, name, content, message):
    with pytest.raises(OthelloError, match=message):
        load(content, name)


@pytest.mark.parametrize("name", FILES)
@given(place=st.floats(0, 1), noise=st.binary(max_size=3), lost=st.sampled_from([0, 1, 10**6]))
def test_a_damaged_file_is_read_or_refused_in_one_line(name, place, noise, lost):
    whole, start = FILES[name], int(place * len(FILES[name]))
    content = whole[:start] + noise + whole[start + lost :]
    try:
        if name.endswith("WTB"):
            list(wthor.read(content, name, []))
        else:
            parse_records(content.decode("utf-16" if "tabs" in name else "cp1252", "replace"))
    except OthelloError as error:
        assert len(str(error).splitlines()) == 1


@given(st.data())
def test_the_compiled_referee_agrees_with_the_parser(games, data):
    size = data.draw(st.sampled_from([6, 8]))
    game = data.draw(st.sampled_from(list(games[:30] if size == 6 else GAMES)))
    moves = [square or notation.PASS for _, square in with_passes(game)]
    at = data.draw(st.integers(0, len(moves)))
    moves[at : at + data.draw(st.sampled_from([0, 1, 99]))] = data.draw(
        st.lists(st.sampled_from([notation.PASS, "a1", "h8", "f5", "z9", "a0"]), max_size=1)
    )
    (actions,), (verdict,) = referee.referee(["".join(moves)], size)
    expected = referee.ILLEGAL
    with contextlib.suppress(OthelloError):
        parsed = notation.parse_moves("".join(moves), size)
        expected = referee.FINISHED if replay(parsed, size)[-1].outcome else referee.UNFINISHED
        assert actions[actions >= 0].tolist() == parsed
    assert verdict == expected


def test_an_encoding_settles_a_doubt(load):
    text = f"black,moves\nЮлия,{LINES[0]}"
    assert load(text.encode("cp1251"), encoding="cp1251")[0].black == "Юлия"
    assert load(text.replace("Юлия", "高梨 悠介").encode("cp932"))[0].black == "高梨 悠介"
    assert load(text.replace("Юлия", "Daë Mîvî-Daçdätü"))[0].black == "Daë Mîvî-Daçdätü"
    passing = PERFECT_GAME[:90] + "パス " + PERFECT_GAME[90:]
    assert load(passing.encode("cp932"))[0].transcript == PERFECT_GAME
    assert load(passing.encode("cp932"), encoding="shift_jis")[0].transcript == PERFECT_GAME
    for encoding, message in (("utf-8", "is not utf-8"), ("klingon", "unknown encoding")):
        with pytest.raises(OthelloError, match=message):
            load(text.encode("cp1251"), encoding=encoding)


@pytest.mark.parametrize("name", FILES)
def test_sizes_are_capped(load, monkeypatch, name):
    monkeypatch.setattr(loading, "MAX_GAMES", 5)
    with pytest.raises(DataError, match="limit of 5 games"):
        load(FILES[name], name)
    monkeypatch.setattr(choosing, "MAX_BYTES", 100)
    with pytest.raises(DataError, match="limit of 100 bytes"):
        load(FILES[name], name)


def test_pasted_text():
    boards = GAMES[0].boards()
    for text in (
        LINES[0][:26].replace(" ", "\n"),
        boards[9].to_text().replace(" ", "\n") + "\nWhite to move",
        f"{boards[7].to_obf()} {LINES[0][21:26]}",
        f"{boards[9].to_obf()}; A1:+2; B1:+0; C1:-2;",
    ):
        (record,) = parse_records(text, size=8)
        assert record.boards()[-1] == boards[9]
    assert [parse_records("f5 d6", size)[0].start.size for size in (6, 8)] == [6, 8]
    with pytest.raises(OthelloError, match="cannot read '22'"):
        notation.parse_moves("22 26")


def test_openings(tmp_path):
    (tmp_path / "xot.txt").write_text("# balanced\nF5 openings\nf5d6\nTiger: f5 d6 c3 d3 c4\nf5\n")
    assert load_openings(tmp_path / "xot.txt", 8) == [[37, 43], [37, 43, 18, 19, 26], [37]]
    (tmp_path / "xot.txt").write_text(GAMES[0].boards()[3].to_obf())
    with pytest.raises(DataError, match="line 1 does not begin at the start"):
        load_openings(tmp_path / "xot.txt", 8)


def test_solve_takes_positions(othello, refusal, tmp_path):
    boards = replay(PERFECT_GAME)[21:23]
    assert "Value: +4 for White" in othello("solve", *boards[0].to_obf().split())
    assert "Value: -10 for White" in othello("solve", "----", "-OX-", "-XO-", "----", "O")
    (tmp_path / "end.obf").write_text("".join(f"{b.to_obf()}; A1:+0;\n" for b in boards))
    assert [r.start for r in load_records(tmp_path / "end.obf")] == boards
    first, second = othello("solve", "end.obf").splitlines()
    assert first.startswith("1.  +4 for White with ")
    assert second.startswith("2.  -4 for Black with ")
    (tmp_path / "end.obf").write_text(f"{boards[0].to_obf()}\n{boards[1].to_obf()[3:]}")
    assert "line 2, a board has" in refusal("solve", "end.obf")
    assert "unknown option '--al'" in refusal("solve", "--al")


def test_commands_skip_on_request(othello, refusal, tmp_path):
    (tmp_path / "games.txt").write_text(f"{LINES[0]}\n{LINES[1][:29]}")
    assert "--skip-unfinished" in refusal("export", "games.txt", "--out", "set")
    othello("export", "games.txt", "--out", "set", "--skip-unfinished", "--encoding", "ascii")
    assert load_games("set")[0].moves == GAMES[0].moves

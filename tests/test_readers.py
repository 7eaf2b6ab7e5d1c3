"""The files that people have: transcripts, CSV, PGN, GGF, WTHOR and OBF."""

import contextlib
import csv
import difflib
import io
import re
import struct
import zipfile
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers import PERFECT_GAME
from othello_gym import (
    Board,
    DataError,
    Games,
    OthelloError,
    collect,
    load_games,
    parse_moves,
    replay,
    save_games,
)
from othello_gym.data import loading, referee
from othello_gym.data.loading import load_openings, load_records, parse_records
from othello_gym.data.readers import choosing
from othello_gym.game import notation
from othello_gym.system.log import logger

GAMES = collect([("random", "random")], games=6, size=8, seed=3, progress=False)
LINES = [game.transcript for game in GAMES]
START = Board(size=8).to_obf()[:64]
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


def load_with_warnings(path):
    with mock.patch.object(logger, "warning") as warning:
        return load_games(path, progress=False), [call.args[0] for call in warning.call_args_list]


def count(beginning, warnings):
    """The number that follows the beginning of a warning, or 0 if there is no such warning."""
    return sum(map(int, re.findall(rf"^{beginning} (\d+)", "\n".join(warnings), re.MULTILINE)))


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
    unread, ignored = capsys.readouterr().err.splitlines()
    assert re.fullmatch(r"Did not read 1 of the files in .*: \S*more\.sgf", unread)
    assert ignored.startswith("Ignored 12 lines with no game")  # titles, totals and the notes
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
    with pytest.raises(OthelloError, match=r"1 not 6x6 Othello .*line 1"):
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
        ("a.csv", f"moves,black,white\n{LINES[0]},Doe, J,", "line 2 has 4 cells"),
        ("a.tsv", f"black\twhite\tgame\n1\tA\tB\t{LINES[0]}", "4 cells, and the header has 3"),
        ("a.csv", f"black,white,moves\nA,B,{LINES[0]}\nwhite,black,moves", "line 3, this header"),
        ("a.csv", f"black,black,moves\nA,B,{LINES[0]}", "several columns may name black"),
        ("a.sgf", "(;GM[2]FF[4]SZ[8];B[fe];W[df])", "SGF is not supported"),
        ("games.json", f'[\n {{"moves": "{LINES[0]}"}}]', "JSON is not supported"),
        ("a.obf", f"{START[1:]} X; F5:+0;", "line 1, a board has .* not 63"),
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
def test_a_damaged_file_is_read_or_refused_in_one_line(tmp_path_factory, name, place, noise, lost):
    """Every game that loads is one of the originals, and none is missing without a warning."""
    whole, start = FILES[name], int(place * len(FILES[name]))
    path = tmp_path_factory.getbasetemp() / name
    path.write_bytes(whole[:start] + noise + whole[start + lost :])
    try:
        games, warnings = load_with_warnings(path)
    except OthelloError as error:
        assert len(str(error).splitlines()) == 1
        return
    lines, ignored = [game.transcript for game in games], count("Ignored", warnings)
    assert lines == [line for line in LINES if line in lines]
    if lost > 1:  # a file that is cut between two games is just a shorter file
        assert lines == LINES[: len(lines)]
        assert len(lines) >= int(place * len(LINES)) - 1
    elif lines != LINES:
        path.write_bytes(whole)
        more_ignored = ignored - count("Ignored", load_with_warnings(path)[1])
        assert more_ignored >= len(LINES) - len(lines)
    for game in games:  # a name may be misspelt or lost, but never comes from another column
        for found, original in zip((game.black, game.white), NAMES, strict=True):
            assert (
                found == "unknown" or difflib.SequenceMatcher(None, found, original).ratio() > 0.5
            )


CELLS = st.sampled_from(
    ["Al", "Bo", "#bot", "//x", "Doe, J", "a;b", "a|b", 'say "hi"', "Zoé", "Black", "C4", "R2-D2"]
)
ROWS = st.sampled_from(["game"] * 4 + ["blank", "header", "total", "forfeit", "unquoted"])


@settings(max_examples=300)
@given(st.data())
def test_each_row_of_a_table_is_loaded_or_counted(tmp_path_factory, data):
    suffix = data.draw(st.sampled_from(["", "_name", " player"]))
    black, white = f"Black{suffix}", f"White{suffix}"
    moves = data.draw(st.sampled_from(["moves", "game"]))
    extras = data.draw(st.sets(st.sampled_from(["id", "black", "white", "opening", "note"])))
    header = data.draw(st.permutations([black, white, moves, *sorted(extras)]))
    kinds = ["game", "game", *data.draw(st.lists(ROWS, max_size=6))]
    rows, expected = [header], []
    for number, kind in enumerate(kinds):
        line, names = LINES[number % 6], (data.draw(CELLS), data.draw(CELLS))
        cells = {"id": number, "black": 34, "white": 30, "opening": line[:11], "note": ""}
        cells |= {black: names[0], white: names[1], moves: line}
        if kind == "forfeit":
            cells |= {black: "Cy", white: "Di", moves: "", "opening": ""}
        row = [cells[column] for column in header]
        if kind == "unquoted":  # a name with the delimiter in it becomes two cells
            row.insert(header.index(black), "Doe")
        rows.append({"blank": [], "header": header, "total": ["Total", 6]}.get(kind, row))
        expected += [(*names, line)] * (kind in ("game", "unquoted"))
    path = tmp_path_factory.getbasetemp() / data.draw(st.sampled_from(["table.csv", "table.txt"]))
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=data.draw(st.sampled_from(",;\t|"))).writerows(rows)
    if "unquoted" in kinds:
        with pytest.raises(OthelloError, match=r"needs quotes|put quotes|several columns"):
            load_games(path)
        return
    games, warnings = load_with_warnings(path)
    assert [(game.black, game.white, game.transcript) for game in games] == expected
    assert count("Ignored", warnings) == kinds.count("total") + kinds.count("forfeit")


@given(
    st.dictionaries(
        st.tuples(
            st.sampled_from(["", "deep", "set", "set/deep", "linked"]),
            st.sampled_from(["a.txt", "b.CSV", "c.pgn", "d.sgf", ".e.txt", "f.zip", "empty.txt"]),
        ),
        st.integers(0, 5),
    ),
    st.sampled_from(["", "set"]),
)
def test_each_file_of_a_folder_is_loaded_or_counted(tmp_path_factory, files, root):
    top, elsewhere = tmp_path_factory.mktemp("top"), tmp_path_factory.mktemp("elsewhere")
    (top / "linked").symlink_to(elsewhere, target_is_directory=True)
    save_games(GAMES[:1], top / "set")
    for (folder, name), index in files.items():
        (top / folder).mkdir(exist_ok=True)
        write = {"b.CSV": lambda g: f"id,moves\n1,{g[0].transcript}", "c.pgn": as_pgn}
        text = write.get(name, lambda g: g[0].transcript)(GAMES[index : index + 1])
        (top / folder / name).write_text("" if name == "empty.txt" else text, encoding="utf-8")
    inside = {key: index for key, index in files.items() if key[0].startswith(root)}
    read = [i for (f, name), i in inside.items() if name[0] in "abc" and f != "set" and not root]
    games, warnings = load_with_warnings(top / root)
    assert sorted(game.transcript for game in games) == sorted(LINES[i] for i in [0, *read])
    assert count("Did not read", warnings) + count("Ignored", warnings) == len(inside) - len(read)


def test_links_that_lead_nowhere_new_are_counted(tmp_path):
    (tmp_path / "games.txt").write_text(LINES[0])
    (tmp_path / "again").symlink_to(tmp_path, target_is_directory=True)
    (tmp_path / "broken.txt").symlink_to(tmp_path / "gone")
    games, warnings = load_with_warnings(tmp_path)
    assert (len(games), count("Did not read", warnings)) == (1, 2)


@pytest.mark.parametrize("line", ["37 43 18", "Round 2", f"# {LINES[1]}"])
def test_a_line_without_a_game_is_counted(load, capsys, line):
    assert len(load(f"# a comment\n{LINES[0]}\n\n-----\n{line}\n")) == 1
    assert re.fullmatch(r"Ignored 1 line with no game \(.*line 5\)\n", capsys.readouterr().err)


@pytest.mark.parametrize(
    "above",
    ["winner,id,moves\nblack,1,\n", "winner,id,game\nblack,1,\n", "black,white,moves\n"],
)
def test_results_are_not_taken_for_names(load, above):
    cells = "NA,30" if "white" in above else "white,2"
    assert load(f"{above}{cells},{LINES[0]}", "a.csv").players.tolist() == [["unknown"] * 2]


def test_a_markdown_table(load, capsys):
    rows = "".join(f"| Al | Bo | {line} |\n" for line in LINES)
    games = load(f"| black | white | moves |\n|---|---|---|\n{rows}")
    assert (games.players.tolist(), capsys.readouterr().err) == ([["Al", "Bo"]] * 6, "")


def test_what_edax_writes(load):
    tags = '[Date "2026"]\n[Black "Al"]\n[White "Bo"]\n[Date "2026.01.02"]\n\n'
    games = load("".join(f"{tags}{line} 1-0\n\n" for line in LINES), "a.pgn")
    assert games.players.tolist() == [["Al", "Bo"]] * 6
    wipeout = Games([parse_moves("e6 f4 e3 f6 g5 d6 e7 f5 c5", 8)], size=8)
    padded = as_wthor(wipeout)[:-51] + bytes([92]) * 51
    assert load(padded, "a.wtb")[0].moves == wipeout[0].moves
    assert load(f"{START} X;{LINES[0].replace(' ', '').upper()}")[0].moves == GAMES[0].moves


@pytest.mark.parametrize("bad", ["a1", "zz"])
@pytest.mark.parametrize("kind", ["txt", "csv", "pgn", "ggf"])
def test_illegal_games_are_skipped_and_counted_on_request(load, tmp_path, capsys, kind, bad):
    write = {"csv": as_csv, "pgn": as_pgn, "ggf": as_ggf, "txt": lambda g: "\n".join(LINES)}[kind]
    square = LINES[0].split()[10]
    text = re.sub(rf"\b{square}\b", bad, write(GAMES), count=1, flags=re.IGNORECASE)
    with pytest.raises(OthelloError, match=f"move 11: .*{bad}.*--skip-illegal"):
        load(text, f"a.{kind}", unfinished="skip")
    assert np.array_equal(load(text, f"a.{kind}", illegal="skip").moves, GAMES.moves[1:])
    assert len(load_records(tmp_path / f"a.{kind}", illegal="skip")) == 5
    assert capsys.readouterr().err.count("Skipped 1 of 6 games: 1 with an illegal") == 2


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


@pytest.mark.parametrize("write", [as_pgn, as_ggf, as_csv])
@pytest.mark.parametrize("count_6x6", [2, 30])
def test_mixed_sizes_are_named_and_never_called_illegal(tmp_path, games, write, count_6x6):
    (tmp_path / "small.csv").write_text(as_csv(games[:count_6x6]), encoding="utf-8")
    (tmp_path / "large.txt").write_text(write(GAMES), encoding="utf-8")
    for illegal in ("refuse", "skip"):
        with pytest.raises(DataError, match="board sizes 6x6 and 8x8 are mixed"):
            load_games(tmp_path, illegal=illegal)
    for some in (games[:count_6x6], GAMES):
        loaded = load_games(tmp_path, size=some.size, unfinished="skip")
        assert np.array_equal(loaded.moves, some.moves)
    assert [record.start.size for record in load_records(tmp_path)] == [8] * 6 + [6] * count_6x6


def test_an_encoding_settles_a_doubt(load):
    text = f"black,moves\nЮлия,{LINES[0]}"
    assert load(text.encode("cp1251"), encoding="cp1251")[0].black == "Юлия"
    assert load(text.replace("Юлия", "高梨 悠介").encode("cp932"))[0].black == "高梨 悠介"
    assert load(text.replace("Юлия", "Daë Mîvî-Daçdätü"))[0].black == "Daë Mîvî-Daçdätü"
    passing = PERFECT_GAME[:90] + "パス " + PERFECT_GAME[90:]
    with pytest.raises(OthelloError, match="garbled, give --encoding"):
        load(passing.encode("cp932"), encoding="cp1252")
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


@pytest.mark.parametrize("per_line", [1, 2, 7])
@given(ply=st.integers(1, 59), bad=st.sampled_from(["taken", "zz"]), numbered=st.booleans())
def test_the_bad_move_of_a_pasted_game_is_blamed(per_line, ply, bad, numbered):
    moves = LINES[0].split()
    moves[ply] = bad = moves[ply - 1] if bad == "taken" else bad
    rows = [" ".join(moves[n : n + per_line]) for n in range(0, 60, per_line)]
    text = "My game\n" + "".join(f"{f'{n}. ' * numbered}{r}\n" for n, r in enumerate(rows, 1))
    with pytest.raises(OthelloError, match=f"^move {ply + 1}: (cannot read ')?{bad}"):
        parse_records(text, size=8)


def test_pasted_text_is_a_list_only_if_each_line_is_a_legal_game():
    rows = ["e4 c5 b4 e3 c2 d2 f3 f4 f5 b3 a3 c1", "d5 e5 d1 e1 e2 a5 c6 a4 a6 e6 b5 b6"]
    with pytest.raises(OthelloError, match=r"^move 30: a2 is not legal"):
        parse_records("\n".join([*rows, "a2 b2 d6 f6 b1 a2 f2 f1"]))
    assert [len(record.moves) for record in parse_records("e4 c5 b4 e3\nc2 d2")] == [6]
    assert [len(record.moves) for record in parse_records("e4 c5\nd5 e5\nf5 d6")] == [2, 2, 2]
    with pytest.raises(OthelloError, match="move 3"):
        parse_records("Game #1: e4 c5\nGame #2: e4 a1")


@pytest.mark.parametrize("per_line", [1, 2, 60])
@pytest.mark.parametrize("number", ["", "{}. "])
@pytest.mark.parametrize("bad", ["r4", "e9", "f4", "4e", "e", "ee"])
@pytest.mark.parametrize("rest", [PERFECT_GAME[3:], "e3 c2 d2", "f6 e6 f4 e3"])
def test_a_mistyped_first_move_is_blamed(load, per_line, number, bad, rest):
    moves = [number.format(n) + move for n, move in enumerate([bad, *rest.split()], 1)]
    text = "\n".join(" ".join(moves[n : n + per_line]) for n in range(0, len(moves), per_line))
    blame = f"move 1: (cannot read )?'?4?{bad.removeprefix('4')}"
    with pytest.raises(OthelloError, match=blame):
        parse_records(f"My game\n{text}")
    if per_line == 60:
        with pytest.raises(OthelloError, match=f"line 1, {blame}"):
            load(text)


@pytest.mark.parametrize(
    "moves", ["1. foo bar", "1. 37 43", "Nf3", "words", "1. f5 d6\n2. foo bar", "1. f5 d6\n18 19"]
)
def test_a_pgn_with_unreadable_moves_gets_a_message(moves):
    with pytest.raises(OthelloError, match="cannot read"):
        parse_records(f'[Black "Al"]\n\n{moves}\n')


@pytest.mark.parametrize("color", "XO")
def test_a_position_with_one_color_left(color):
    board = Board(f"{'-' * 20}{color * 13}{'-' * 31} {color}")
    for text in (board.to_obf(), f"End\n{board.to_obf()}; a note", board.to_obf()[:64]):
        (record,) = parse_records(text)
        assert record.start.to_text() == board.to_text()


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
    (tmp_path / "games.txt").write_text(f"{LINES[0]}\nf5 a1")
    assert "--skip-illegal" in refusal("inspect", "games.txt")
    assert othello("inspect", "games.txt", "--skip-illegal").startswith("1 game on")

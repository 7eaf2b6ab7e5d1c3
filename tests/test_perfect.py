import json

import numpy as np
import pytest
from PIL import Image

from helpers import PERFECT_GAME
from othello_agents import grade, review, solve
from othello_agents.measuring import positions
from othello_agents.networks.weights import SHIPPED
from othello_agents.search.perfect import book
from othello_agents.search.perfect.oracle import Oracle
from othello_agents.search.solver import solved_cache
from othello_gym import Board, DataError, collect, replay
from othello_gym.play.openings import standard_openings


def test_the_book_has_the_published_values():
    oracle, after_e4 = Oracle(), Board().play("e4")
    assert oracle.solve(Board()).value == -4
    replies = {name: oracle.solve(after_e4.play(name)).value for name in ("c5", "e3", "e5")}
    assert replies == {"c5": -4, "e3": -2, "e5": 20}  # for Black (Takizawa)


def test_the_book_agrees_with_itself_in_every_orientation():
    entries, checked = book.shipped_book(), 0
    assert all(book.recall(entries, replay(lines[0])[-1]) for lines in standard_openings(6))
    for text in entries:
        for board in Board(text).symmetries()[::3]:
            value, best = book.recall(entries, board)
            assert best in board.legal_moves
            for action in board.legal_moves:
                if known := entries.get(solved_cache.canonical(board.play(action))[0].to_text()):
                    assert -known[0] == value if action == best else -known[0] <= value
                    checked += 1
    assert checked > 300


def test_as_white_it_wins_by_four_or_more():
    games = collect([("ntuple:4", "perfect"), ("mcts:100", "perfect")], games=1, progress=False)
    assert all(game.boards()[-1].outcome.margin <= -4 for game in games)


def test_an_interrupted_build_resumes(tmp_path, monkeypatch):
    monkeypatch.setattr(solved_cache, "_SECONDS_BETWEEN_WRITES", -1)
    boards, asked, path = replay(PERFECT_GAME)[:4], [], tmp_path / "book.json"

    def work(board):
        asked.append(board)
        return 1 / (len(asked) - 3)

    with pytest.raises(ZeroDivisionError):
        solved_cache.SolvedCache(book.FORMAT, path, {}).fill("", boards, work, progress=False)
    with pytest.raises(DataError, match="unfinished"):
        solved_cache.read_complete(book.FORMAT, path)
    solved_cache.SolvedCache(book.FORMAT, path, {}).fill("", boards, work, progress=False)
    assert asked == [*boards[:3], *boards[2:]]


@pytest.mark.parametrize("name", ["book", "positions"])
def test_the_build_commands_fill_in_what_a_file_lacks(othello, tmp_path, name):
    shipped = json.loads((SHIPPED / f"{name}.json").read_text())
    # The book's first moves follow from its openings; the set's late positions are quick to solve.
    quick = {"book": lambda empties: empties > 28, "positions": lambda empties: empties < 16}[name]
    kept = {
        text: entry for text, entry in shipped["positions"].items() if not quick(text.count("-"))
    }
    (tmp_path / "file.json").write_text(
        json.dumps(shipped | {"positions": kept, "complete": False})
    )
    othello("build", name, "--out", "file.json")
    assert len(kept) < len(shipped["positions"])
    assert json.loads((tmp_path / "file.json").read_text()) == shipped


def test_shipped_files_are_small_and_name_their_command():
    megabytes = {"dqn-6x6": 4, "dqn-8x8": 6, "alphazero-6x6": 3, "alphazero-8x8": 6}
    sizes = {path: path.stat().st_size / 1e6 for path in SHIPPED.rglob("*")}
    assert all(size < megabytes.get(path.parent.name, 2) for path, size in sizes.items())
    assert sum(sizes.values()) < 25
    commands = []
    for path in SHIPPED.rglob("*.json"):
        file = json.loads(path.read_text())
        records = file["story"]["stages"] if file["format"] == "othello-gym/alphazero" else [file]
        assert records
        commands += [record["command"] for record in records]
    assert "othello build positions --size 8" in commands
    assert len(commands) >= 7
    assert all(command.startswith(("othello ", "python experiments/")) for command in commands)


def test_a_grade_is_the_mean_over_the_positions():
    test_set = positions.shipped_positions()
    known = {}
    for cells, values in zip(test_set.boards, test_set.values, strict=True):
        for k in range(8):
            turn = lambda x, k=k: np.rot90(x.T if k > 3 else x, k)  # noqa: E731
            known[turn(cells).tobytes()] = turn(values.reshape(6, 6)).ravel()
    best = grade(lambda board, mask: np.nanargmax(known[board.tobytes()]), progress=False)
    worst = grade(lambda board, mask: np.nanargmin(known[board.tobytes()]), progress=False)
    high, low = np.nanmax(test_set.values, axis=1), np.nanmin(test_set.values, axis=1)
    assert best.overall == (len(high), 1, 0, 0)
    thrown = ((high > 0) & (low <= 0)) | ((high == 0) & (low < 0))
    assert worst.overall[1:] == pytest.approx(
        ((high == low).mean(), (high - low).mean(), thrown.mean())
    )
    assert sum(marks.positions for marks in worst.by_phase.values()) == len(high) >= 2000


def test_a_review_marks_each_mistake():
    assert [move.discs_lost for move in review(PERFECT_GAME[:15], progress=False)] == [0] * 5
    _, mistake = review("e4 e5", progress=False)
    assert (mistake.value, mistake.best_value, mistake.blunder) == (-20, 4, True)
    assert mistake.board.square(mistake.best_action) == "c5"


def test_a_review_accounts_for_the_whole_result():
    (game,) = collect([("random", "random")], games=1, size=4, progress=False)
    lost = sum(
        m.discs_lost * (1 if m.board.to_play else -1)
        for m in review(game.moves, size=4, progress=False)
    )
    assert solve(Board(size=4)).value + lost == game.boards()[-1].outcome.margin


def test_the_grade_command(othello, tmp_path):
    assert "| opening " in othello("grade", "greedy")
    assert Image.open(tmp_path / "grade.png").width > 1000
    assert (
        json.loads(othello("grade", "greedy", "--json"))
        == grade("greedy", progress=False).to_dict()
    )
    (tmp_path / "game.txt").write_text("My game\n1. E4 2. E3\n")
    assert othello("grade", "game.txt") == othello("grade", "e4", "e3")
    assert "| e3? " in othello("grade", "e4e3")

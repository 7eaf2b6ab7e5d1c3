"""The scripts, with short budgets. `.ci/run` runs the main one."""

import importlib
import json
import re
import shlex
import sys

import pytest

from helpers import ROOT
from othello_gym import OthelloError


@pytest.fixture
def script(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "experiments")
    return importlib.import_module


def goes_on(capsys, folder, call):
    """Call twice. The second call prints the same, and plays and trains nothing."""

    def kept():
        return {path: path.stat().st_mtime_ns for path in folder.glob("*/**/*.*") if path.is_file()}

    call()
    printed, before = capsys.readouterr().out, kept()
    call()
    assert capsys.readouterr().out == printed
    assert [p for p, time in kept().items() if p.name != ".lock" and time != before[p]] == []


def test_the_study_answers_each_question_and_goes_on_from_its_folder(script, tmp_path, capsys):
    study, options = script("study"), {"out": tmp_path, "seeds": 1, "quick": True, "workers": 1}
    goes_on(capsys, tmp_path, lambda: study.main(resume=True, **options))
    text = (tmp_path / "report.md").read_text()
    assert all(f"## {question}\n" in text for question in study.QUESTIONS)
    assert text.count("do not resolve a gap of 0.03") == len(study.QUESTIONS)
    pictures = re.findall(r"\]\((.*png)", text)
    assert [(tmp_path / name).exists() for name in pictures] == [True] * 3
    arms = json.loads((tmp_path / "results.json").read_text())["arms"]
    assert arms["plain, outcome reward"][0]["story"]["reward"] == "outcome"
    assert arms["plain, empty, self-play"][0]["story"]["stages"][0]["sources"] == []
    with pytest.raises(OthelloError, match="give --resume"):
        study.main(**options)
    with pytest.raises(OthelloError, match="no question is about 'luck'"):
        study.main("luck", out=tmp_path)


def test_the_tuning_writes_its_table_and_goes_on_from_its_folder(script, tmp_path, capsys):
    tune = script("tune_search").main
    goes_on(capsys, tmp_path, lambda: tune("alphazero", games=2, simulations=3, out=tmp_path))
    text = (tmp_path / "tuning.md").read_text()
    assert len(re.findall(r"^\|.*\d\.\d{3}", text, re.MULTILINE)) == 5
    assert (tmp_path / "tuning.png").exists()


def test_the_leaderboard_takes_other_players(script, tmp_path, monkeypatch):
    board = script("leaderboard")
    monkeypatch.setattr(board, "YARDSTICK", "mcts:100")
    monkeypatch.setitem(board.FIELDS, 8, board.Field(["mcts:100", "random"], 2, 2, 0, 2))
    board.main("mcts:2", size=8, out=tmp_path)
    text = (tmp_path / "leaderboard.md").read_text()
    assert len(re.findall(r"^\| `.*% \| .* ms \|$", text, re.MULTILINE)) == 3
    assert len(re.findall(r"^\| `mcts:2`.* \d\.\d\d \(\d\.\d\d to ", text, re.MULTILINE)) == 1
    assert "lower bound" in text
    assert "perfect play cannot score 1" in text


def test_the_table_against_an_engine_has_a_row_for_each_match(script, tmp_path, monkeypatch):
    against = script("against_engine")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(against, "EQUAL_DEPTHS", [("greedy", 1), ("random", 2)])
    monkeypatch.setattr(against, "TIME_FACTORS", [])
    command = shlex.join([sys.executable, str(ROOT / "tests/stand_in.py"), "ntest"])
    against.main(f"nboard:{command},label=Stand-in", games=2, out=tmp_path / "table.md")
    assert (tmp_path / "table.md").read_text().count("| Stand-in, depth ") == 2

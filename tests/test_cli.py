import io
import json
import re
import sys
from pathlib import Path

import pytest
from PIL import Image

from helpers import PERFECT_GAME
from othello_gym import load_games, match


def test_match(othello):
    expected = match("greedy", "random", games=20, seed=3, openings=False, progress=False)
    arguments = ["match", "greedy", "random", "--games", 20, "--seed", 3, "--from-start"]
    assert json.loads(othello(*arguments, "--json")) == expected.to_dict()
    assert f"Score {expected.score:.3f}" in othello(*arguments)


def test_a_sequential_match(othello):
    result = json.loads(othello("match", "mcts:10", "random", "--sprt", -10, 10, "--json"))
    assert (result["sprt"]["elo0"], result["sprt"]["decision"]) == (-10, "H1")
    assert "H0 accepted" in othello("match", "random", "mcts:10", "--sprt", 0, 20)


def test_tournament(othello):
    result = json.loads(othello("tournament", "random", "greedy", "--games", 20, "--json"))
    assert (len(result["matches"]), result["ratings"]["mcts:100"]["elo"]) == (3, 0)


def test_the_published_flags_then_inspect_and_export(othello, tmp_path):
    othello("collect", "-n", 3, "--miA", 9, "--miB", 5, "--rh", "out/run")
    games = load_games("data/mcts-9-vs-mcts-5-x3")
    assert (len(games), games[0].black, games[0].white) == (3, "mcts:9", "mcts:5")
    assert f"3 games on 6x6 (3 distinct), {games.move_count} moves, with recorded" in othello(
        "inspect", "out"
    )
    assert str(games[2].boards()[7]) in othello("inspect", "out", "--game", 2)
    othello("inspect", "out", "--game", 1, "--gif", "game.gif")
    assert Image.open(tmp_path / "game.gif").n_frames == len(games[1].moves) + 1
    othello("export", "out", "--transcripts", "games.txt", "--out", "copy")
    assert load_games("copy") == load_games("out")
    assert (load_games("games.txt").moves == games.moves).all()


def test_the_grid_is_the_default(othello):
    assert "100 games" in othello(
        "collect", "-n", 1, "--size", 4, "--rh", "old/grid", "--out", "grid"
    )
    assert "(88 more)" in othello("inspect", "grid")
    assert load_games("old").move_count == load_games("grid").move_count


def test_agents_from_the_current_folder(othello, tmp_path):
    (tmp_path / "my_bots.py").write_text(
        "import numpy as np\n"
        "def nth(observation, mask, n=0): return np.flatnonzero(mask)[n]\n"
        "class Dice:\n"
        "    def __init__(self, power: float = 0, seed=None):\n"
        "        self.rng, self.weights = np.random.default_rng(seed), np.arange(1, 37) ** power\n"
        "    def act(self, observation, mask):\n"
        "        return (self.rng.random(36) * self.weights * mask).argmax()\n"
    )
    assert othello("check", "py:my_bots:nth,n=-1").count("ok: ") == 2
    arguments = [
        "match",
        "py:my_bots:Dice,power=0.5",
        "py:my_bots:nth",
        "--games",
        240,
        "--from-start",
        "--json",
    ]
    result = json.loads(othello(*arguments))
    assert result == json.loads(othello(*arguments))
    assert result["distinct_games"] > 230


def test_play(othello, monkeypatch):
    typed = "undo\nhint\nzz\na1\n\uff25\uff14\nundo\nd5\nquit\n"
    monkeypatch.setattr(sys, "stdin", io.StringIO(typed))
    printed = othello("play", "greedy", "--seed", 0)
    for said in (
        "no move of yours",
        "greedy rates: c2 1, b3 1",
        "Type a square",
        "a1 is not legal",
    ):
        assert said in printed
    assert re.search(r"Transcript: d5 \w\d\n$", printed)


def test_play_to_the_end_through_a_pass(othello, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.StringIO("a1\nf2\n"))
    printed = othello("play", "perfect", "--color", "white", "--moves", PERFECT_GAME[:-9])
    assert "Black has no move and passes." in printed
    assert printed.endswith(f"White wins 20-16\nTranscript: {PERFECT_GAME}\n")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("frobnicate", "valid: agents, board, build, check"),
        ("match random", "OPPONENT"),
        ("match random mtcs", "unknown agent 'mtcs'; valid: alphabeta, alphazero"),
        ("match random random --gmaes 3", "--games"),
        ("match random random --games 0", "games must be a whole number from 1"),
        ("match random random --games ten", "ten"),
        ("match random random --size 5", "valid: 4, 6, 8"),
        ("match random random --sprt 20 0", "the smaller first"),
        ("match random random --sprt 0", "--sprt"),
        ("match random random --sprt 0 20 --from-start", "a new opening for each pair"),
        ("collect random", "two agents"),
        ("collect -n 0", "at least 1"),
        ("collect --seed -1", "at least 0"),
        ("collect --out file/games", f"cannot write to {Path('file/games')}"),
        ("collect --rh file/run", "cannot write to file"),
        ("inspect nothing", "nothing does not exist"),
        ("inspect .", "neither"),
        ("export file", "say what to write"),
        ("solve e4 e4", "move 2: e4 is not legal"),
        ("solve --size 8", "force"),
        ("grade random --plot x.bmp", "valid: .png"),
        ("grade mtcs", "unknown agent"),
        ("train dqn --out file/run", "cannot write"),
        ("train dqn --reward fame", "valid: shaped"),
        ("train ntuple --games 0", "at least 1"),
        ("tournament random random", "twice"),
        ("play --color red", "valid: black, white"),
    ],
)
def test_bad_input_gets_one_line_before_any_work(refusal, tmp_path, arguments, cause):
    (tmp_path / "file").touch()
    assert cause in refusal(*arguments.split())
    assert [path.name for path in tmp_path.iterdir()] == ["file"]

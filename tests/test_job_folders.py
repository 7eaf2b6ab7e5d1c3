"""Matches' openings, what their folders vouch for, and how their results are shown."""

import json
import os
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from helpers import DATA, PERFECT_GAME, first_legal
from othello_agents.baselines import GreedyAgent
from othello_gym import (
    AgentError,
    Board,
    DataError,
    OthelloError,
    collect,
    load_games,
    make_agent,
    match,
    save_games,
    tournament,
)
from othello_gym.system import storage

OPENINGS = ["e4 c5 b4", "E4E3", [8]]
PAIR = [("greedy", "random")]


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def named(spec, name):
    agent = make_agent(spec)
    agent.name = name
    return agent


def test_each_opening_is_played_with_both_colours_and_marked_as_given():
    result = match("greedy", "random", games=6, openings=OPENINGS, out="kept")
    for games in (result.played, load_games("kept")):
        given = [game.transcript[: 3 * game.opening_plies - 1] for game in games]
        assert given == ["e4 c5 b4", "e4 e3", "c2"] * 2
    assert "from the given openings" in str(result)
    with pytest.raises(DataError, match="openings"):
        match("greedy", "random", games=6, openings=["e4 c5 b4", "e4 e3", "b3"], out="kept")


def test_the_commands_read_a_file_of_openings(othello):
    Path("mine.txt").write_bytes(b"\xef\xbb\xbf# two lines\r\ne4c5b4\r\n\r\n1. E4 E3\r\n")
    othello("tournament", "random", "--games", 4, "--openings", "mine.txt", "--out", "all")
    assert load_games("all/0-1").opening_plies.tolist() == [3, 2, 3, 2]
    printed = othello("match", "random", "random", "--games", 2, "--openings", "mine.txt", "--json")
    assert json.loads(printed)["opening_set"] == "own"


@pytest.mark.parametrize("agent", ["ntuple", first_legal])
def test_deterministic_agents_collect_varied_games(agent):
    games = collect([(agent, agent), ("mcts:2", agent)], games=150, out="kept")
    assert len(np.unique(games[:150].moves, axis=0)) == 150
    assert games.opening_plies.tolist() == [8] * 150 + [0] * 150
    with pytest.raises(DataError, match="openings"):
        collect([(agent, agent), ("mcts:2", agent)], games=150, out="kept", openings="random")


def test_collect_takes_the_openings_of_a_match(othello):
    def given(openings):
        return collect(PAIR, games=3, openings=openings).opening_plies.tolist()

    assert [given(x) for x in (OPENINGS, True, False)] == [[3, 2, 1], [4] * 3, [0] * 3]
    othello("collect", "ntuple", "ntuple", "-n", 2, "--openings", "none")
    assert len(np.unique(load_games("data/ntuple-vs-ntuple-x2-none").moves, axis=0)) == 1


def test_the_balanced_openings():
    played = match("random", "random", games=1000, size=8, openings="balanced").played
    assert len({game.moves[: game.opening_plies] for game in played}) == 500


@pytest.mark.parametrize(
    ("openings", "cause"),
    [
        ([], "no openings"),
        (["e4", "e4 e4"], "opening 2: move 2: e4 is not legal"),
        ([PERFECT_GAME], "ends the game"),
        ([Board()], "give the moves"),
        ("e4 c5", "no file 'e4 c5'; .* a list such as"),
        ("balanced", "for size 8"),
        (0.5, "not 0.5"),
    ],
)
def test_bad_openings(openings, cause):
    with pytest.raises(OthelloError, match=cause):
        match("random", "random", openings=openings)


def test_a_folder_knows_the_agent_behind_a_label(capsys):
    weak, strong = named("mcts:2", "mine"), named("mcts:9", "mine")
    for _ in range(2):
        match(weak, "random", games=2, out="match")
        collect([(weak, strong)], games=1, out="games")
    assert not capsys.readouterr().err
    with pytest.raises(DataError, match=r"other settings \(fingerprints"):
        match(strong, "random", games=2, out="match")
    with pytest.raises(DataError, match="fingerprints"):
        collect([(strong, weak)], games=1, out="games", resume=True)


class Subclass(GreedyAgent):
    def act_batch(self, observations, masks):
        return np.argmax(masks, axis=1)


class Wrapper:
    act = staticmethod(first_legal)

    def __getattr__(self, name):
        if name != "fingerprint":
            raise AttributeError(name)
        return GreedyAgent().fingerprint


JOBS = {
    "match": lambda agent, **options: match(agent, "random", games=4, **options).played,
    "collect": lambda agent, **options: collect([(agent, "random")] * 2, games=2, **options),
    "tournament": lambda agent, **options: (
        tournament([agent], games=4, **options).matches[0].played
    ),
}


@pytest.mark.parametrize("job", JOBS.values(), ids=JOBS)
@pytest.mark.parametrize("agent", [first_legal, Subclass(), Wrapper()])
def test_the_games_of_a_users_code_are_used_only_with_resume(agent, job):
    whole = job(agent, out="kept")
    first, second = sorted(Path("kept").rglob("part-*"))
    written = first.stat().st_mtime_ns
    second.unlink()
    with pytest.raises(DataError, match=r"resume=True \(--resume\), or else use another folder"):
        job(agent, out="kept")
    with pytest.raises(DataError, match="seed: 0 there, 1 here"):
        job(agent, out="kept", resume=True, seed=1)
    assert job(agent, out="kept", resume=True) == whole
    assert first.stat().st_mtime_ns == written


def test_an_agent_with_its_own_fingerprint_resumes():
    class Identified(Subclass):
        def fingerprint(self):
            return "version 1"

    assert JOBS["match"](Identified(), out="kept") == JOBS["match"](Identified(), out="kept")


@pytest.mark.parametrize("job", JOBS.values(), ids=JOBS)
def test_a_job_that_finished_no_batch_leaves_its_folder_free(job):
    with pytest.raises(AgentError):
        job(lambda observation, mask: 1 / 0, out="kept")
    assert job(first_legal, out="kept", seed=1) == job(first_legal, seed=1)


def test_other_files_are_not_replaced():
    Path("theirs").mkdir()
    Path("theirs/games.json").write_text("[]")
    save_games(collect(PAIR, games=1), "saved")
    for folder in ("theirs", "saved"):
        with pytest.raises(DataError, match="another folder"):
            collect(PAIR, games=1, out=folder, resume=True)
    Path("saved/games.json").unlink()
    with pytest.raises(DataError, match=r"games\.json does not exist"):
        collect(PAIR, games=1, out="saved")


@pytest.mark.parametrize("command", ["match", "collect", "tournament"])
def test_the_commands_take_resume(command, othello, refusal):
    words = [command, "py:helpers:first_legal", "random", "--games", 2, "--out", "kept"]
    printed = othello(*words)
    assert "--resume" in refusal(*words)
    assert othello(*words, "--resume") == printed


def test_a_match_without_fingerprints_opens_but_does_not_resume():
    shutil.copytree(DATA / "match-v1", "kept")
    with pytest.raises(DataError, match="fingerprints: None there"):
        match("greedy", "mcts:5", games=4, seed=1, out="kept")
    whole = match("greedy", "mcts:5", games=4, seed=1).played
    assert load_games("kept", partial=True) == whole[:2]


def test_damaged_parts_are_played_again_and_drafts_go(capsys):
    whole = collect(PAIR, games=300, out="kept")
    Path("kept/part-00000.npz").write_bytes(b"PK")
    shutil.copy("kept/part-00001.npz", "kept/part-00002.npz")
    Path("kept/.left.unfinished").touch()
    assert collect(PAIR, games=300, out="kept") == whole == load_games("kept")
    assert capsys.readouterr().err.count("played again") == 2
    assert not list(Path("kept").glob("*.unfinished"))
    Path("kept/games.json").write_text("{")
    with pytest.raises(DataError, match="delete kept"):
        collect(PAIR, games=300, out="kept")


def test_elsewhere_only_old_drafts_go(tmp_path):
    old, fresh = tmp_path / ".old.unfinished", tmp_path / ".fresh.unfinished"
    old.touch(), fresh.touch(), os.utime(old, (0, 0))
    storage.write_bytes(tmp_path / "file", b"")
    assert (old.exists(), fresh.exists()) == (False, True)


def test_a_folder_in_use_is_refused_even_to_the_same_job():
    playing, may_end = threading.Event(), threading.Event()

    def slow(observation, mask):
        playing.set(), may_end.wait(100)
        return mask.argmax()

    with ThreadPoolExecutor(1) as other:
        first = other.submit(collect, [(slow, "random")], games=1, out="kept")
        playing.wait(100)
        with pytest.raises(DataError, match="in use"):
            collect([(slow, "random")], games=1, out="kept")
        may_end.set()
    assert collect([(slow, "random")], games=1, out="kept", resume=True) == first.result()


def test_numpy_numbers_are_the_same_settings_as_pythons():
    given = {"rate": np.float32(0.5), "sizes": np.arange(2), "by": {np.int64(1): np.True_}}
    stored = {"rate": 0.5, "sizes": [0, 1], "by": {"1": True}}
    storage.check_same_settings(Path("run"), stored, given)
    with pytest.raises(DataError, match=r"rate: 0\.25 there, 0\.5 here\)"):
        storage.check_same_settings(Path("run"), stored | {"rate": 0.25}, given)


def test_results_draw_themselves_and_names_stay_text():
    agent = named("greedy", "<b>&")
    for result in (match(agent, "random", games=2), tournament([agent], games=2)):
        page = result._repr_html_()
        assert "<table>" in page and "&lt;b&gt;&amp;" in page and "<b>" not in page

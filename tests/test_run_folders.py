"""The one loop, its folder, and the story that it records."""

import concurrent.futures
import json
import shutil
import sys
import types

import gymnasium as gym
import numpy as np
import pytest

from helpers import DATA
from othello_agents import OthelloDQN, prefill, train_ntuple
from othello_agents.networks.ntuple import load_weights
from othello_agents.ntuple import files, training
from othello_agents.training import story
from othello_agents.training.folder import RunFolder
from othello_agents.training.loop import LoopOptions, State, Trainable, Update
from othello_gym import DataError, collect, make_agent
from othello_gym.system import storage

SMALL = {"width": 4, "hidden": 4, "batch_size": 8, "buffer_size": 1024, "seed": 0}
QUIET = {"rounds": 2, "progress": False}


def filled(games, **options):
    model = OthelloDQN(**SMALL | options)
    prefill(model, games[:3])
    return model


def stop_in_round_2(model):
    if model.story.stages[-1].history:
        raise KeyboardInterrupt
    return {}


class Counter(Trainable):
    """The least that a further learner must write."""

    def __init__(self, stop_at=None):
        self.story = story.Story(learner="counter", network="none", size=6, reward="outcome")
        self.total, self.stop_at = np.zeros(1), stop_at

    def _update(self, step, steps):
        if step == self.stop_at:
            raise KeyboardInterrupt
        self.total += step
        return Update({"loss": step}, games=2, moves=60)

    def _weights(self):
        return {"total": self.total}

    def _state(self):
        return State({}, self._weights())

    def _restore(self, state):
        self.total = state.arrays["total"]

    def _save_agent(self, folder):
        (folder / "agent.txt").write_text(str(self.total[0]))

    def train(self, out, **options):
        folder = RunFolder(out, storage.Format("counter", 1), {"steps": np.int64(6)})
        self._run_stage("counting", [2, 4, 6], folder, LoopOptions(progress=False, **options))
        return self


def test_a_further_learner_resumes_and_has_a_story(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        Counter(stop_at=3).train(tmp_path)
    (stage,) = Counter().train(tmp_path, evaluate=lambda: {"x": np.float32(0.5)}).story.stages
    assert (tmp_path / "agent.txt").read_text() == "15.0"
    assert (stage.updates, stage.own_games, stage.own_moves) == (6, 12, 360)
    assert [(p["loss"], p.get("x")) for p in stage.history] == [(0.5, None), (2.5, 0.5), (4.5, 0.5)]
    assert stage.cpu_seconds > 0


def test_a_stored_checkpoint_goes_on(tmp_path):
    folder = shutil.copytree(DATA / "checkpoint-v1", tmp_path / "run")
    assert Counter(stop_at=0).train(folder).total == 15


def test_a_folder_that_is_being_trained_in_is_refused(tmp_path):
    def intrude():
        with concurrent.futures.ThreadPoolExecutor() as pool:
            refusals.append(str(pool.submit(Counter().train, tmp_path).exception()))
        return {}

    refusals = []
    Counter().train(tmp_path, evaluate=intrude)
    assert len(refusals) == 3 and all("still runs" in text for text in refusals)


def test_the_story_tells_what_happened(games, tmp_path):
    model = filled(games, reward="outcome", tau=0.5).learn_offline(3, **QUIET)
    before = model.as_agent()
    model.learn_by_self_play(2, **QUIET).learn(1024).save(tmp_path)
    told = make_agent("dqn", path=tmp_path).story
    assert told == model.story and len(before.story.stages) == 1
    assert (told.network, told.reward, told.seed) == ("plain", "outcome", 0)
    assert told.settings == {k: v for k, v in SMALL.items() if k != "seed"} | {"tau": 0.5}
    assert [(s.games, s.players) for s in told.sources] == [(3, {"random": 6})]
    assert [(s.kind, s.updates, s.own_moves) for s in told.stages] == [
        ("stored games", 3, 0),
        ("self-play", 2, 1024),
        ("self-play in learn()", 2, 1024),
    ]
    later = OthelloDQN.load(tmp_path, reward="margin").learn_by_self_play(1, **QUIET).story
    assert [(s.reward, len(s.sources)) for s in later.stages[2:]] == [("outcome", 1), ("margin", 0)]


@pytest.mark.parametrize(
    ("words", "module", "command"),
    [
        (["/venv/bin/othello", "train", "dqn"], None, "othello train dqn"),
        (["scripts/mine.py", "--out", "a b"], None, "python scripts/mine.py --out 'a b'"),
        (["/lib/__main__.py", "train"], "othello_gym.__main__", "python -m othello_gym train"),
        (["-c"], None, None),
    ],
)
def test_the_command_is_the_one_that_runs(monkeypatch, words, module, command):
    spec = module and types.SimpleNamespace(name=module)
    monkeypatch.setitem(sys.modules, "__main__", types.SimpleNamespace(__spec__=spec))
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    monkeypatch.setattr(sys, "argv", words)
    assert story.running_command() == command
    with story.commanded_by("parent"):
        assert story.running_command() == "parent"


def boards(**options):
    return gym.make_vec("Othello6x6-v0", 2, opponent=None, **options)


@pytest.mark.parametrize(
    ("name", "first", "second"),
    [
        ("learning_rate", lambda left: 0.1, lambda left: 0.1 * left),
        ("reward", lambda turn: 0.0, lambda turn: float(turn.action == 8)),
        ("env", boards(), boards(max_episode_steps=9)),
        ("env", boards(), boards(starts=["e4 c5"])),
        ("seed", None, 1),
        ("exploration_initial_eps", None, 0.5),
        ("max_grad_norm", None, 1),
    ],
)
def test_whatever_changes_the_result_belongs_to_the_job(tmp_path, name, first, second):
    def train(value):
        return OthelloDQN(**SMALL | {name: value}).learn_by_self_play(2, out=tmp_path, **QUIET)

    assert train(first).story == train(first).story
    with pytest.raises(DataError, match="other settings"):
        train(second)


def test_so_do_the_starting_weights(games, tmp_path):
    def tune(seed):
        filled(games, seed=seed).as_agent().save(tmp_path / "start")
        model = OthelloDQN.load(tmp_path / "start", **SMALL)
        prefill(model, games[:3])
        model.learn_offline(2, out=tmp_path / "tuned", **QUIET)

    tune(1), tune(1)
    with pytest.raises(DataError, match="starting weights"):
        tune(2)


def test_a_live_model_goes_on_and_is_never_wound_back(games, tmp_path):
    def cell(model, evaluate=None):
        model.learn_offline(2, out=tmp_path / "first", **QUIET)
        return model.learn_by_self_play(4, out=tmp_path / "second", evaluate=evaluate, **QUIET)

    model = filled(games)
    with pytest.raises(KeyboardInterrupt):
        cell(model, stop_in_round_2)
    whole = filled(games).learn_offline(2, **QUIET).learn_by_self_play(4, **QUIET)
    assert cell(model).history == cell(model).history == whole.history
    model.train(1, 8)
    with pytest.raises(DataError, match="first update: 0 there, 7 here"):
        cell(model)
    assert model._n_updates == model.story.updates == 7


def test_another_model_is_neither_taken_over_nor_handed_back(games, tmp_path):
    other = filled(games, seed=1).learn_offline(2, **QUIET)
    filled(games).learn_offline(2, out=tmp_path / "run", **QUIET)
    for save, name in [(other.save, "run"), (other.as_agent().save, "run"), (other.save, "new")]:
        save(tmp_path / name)
        with pytest.raises(DataError, match="another model"):
            filled(games).learn_offline(2, out=tmp_path / name, **QUIET)
    with pytest.raises(DataError, match="another model"):
        train_ntuple(tmp_path / "new", games=1)
    assert make_agent("dqn", path=tmp_path / "new").story == other.story


def test_a_dqn_that_was_stopped_before_there_were_stories_goes_on(tmp_path, capsys):
    def train(first=None, second=None, seed=0):
        model = OthelloDQN(
            size=4, learning_starts=7, exploration_initial_eps=0.5, **SMALL | {"seed": seed}
        )
        model.q_net.patterns.requires_grad_(False)  # which leaves the network that was stopped
        prefill(model, collect([("random", "random")], games=3, size=4, progress=False))
        model.learn_offline(2, rounds=1, out=first, progress=False)
        return model.learn_by_self_play(4, out=second, **QUIET)

    shutil.unpack_archive(DATA / "dqn-stopped-v1.zip", tmp_path)
    folders = tmp_path / "stored", tmp_path / "self-play"
    resumed = train(*folders)
    assert "2 updates came from" in capsys.readouterr().err
    assert resumed.history == [pytest.approx(point, rel=1e-3) for point in train().history]
    assert [(s.updates, s.cpu_seconds) for s in resumed.story.stages] == [(2, None), (4, None)]
    assert resumed.story.holds and train(*folders).story == resumed.story
    with pytest.raises(DataError, match="seed: 0 there, 1 here"):
        train(*folders, seed=1)


def test_so_does_an_ntuple(tmp_path, monkeypatch):
    monkeypatch.setattr(training, "_GAMES_PER_ROUND", 10)
    learner, folder = training._NTupleLearner(20, 0), tmp_path / "stopped"
    learner._update(0, 20)
    storage.write_arrays(folder / "checkpoint.npz", learner._state().arrays | {"played": 10})
    job = {"format": "othello-gym/ntuple-run", "version": 1, "games": 20, "seed": 0}
    (folder / "run.json").write_text(json.dumps(job))
    for out in (folder, tmp_path / "whole"):
        train_ntuple(out, games=20, progress=False)
    assert np.array_equal(load_weights(folder), load_weights(tmp_path / "whole"))
    assert [point["updates"] for point in files.load_story(folder).history] == [10, 20]

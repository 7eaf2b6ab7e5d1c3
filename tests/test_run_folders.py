"""The one loop, its folder, and the story that it records, for our learners and a user's."""

import concurrent.futures
import itertools
import json
import runpy
import sys

import gymnasium as gym
import numpy as np
import pytest
import torch

from helpers import ROOT
from othello_agents import AlphaZero, DQNRun, Learner, MuZero, OthelloDQN, prefill, train_ntuple
from othello_agents.base import digest
from othello_agents.networks import weights
from othello_gym import DataError, OthelloError, cli, make_agent
from othello_gym.system import storage

SMALL = {"width": 4, "hidden": 4, "batch_size": 8, "buffer_size": 1024, "seed": 0}
ZERO = {"size": 4, "games": 4, "games_per_job": 2, "interval": 3, "batch_size": 8, "hidden": 4}
QUIET = {"rounds": 2, "progress": False}
MonteCarlo = runpy.run_path(ROOT / "docs/example_learner.py")["MonteCarlo"]
LEARNERS = {
    "plain": lambda seed: OthelloDQN(size=4, **SMALL | {"seed": seed}),
    "afterstate": lambda seed: OthelloDQN("afterstate", size=4, **SMALL | {"seed": seed}),
    "alphazero": lambda seed: AlphaZero(seed=seed, **ZERO),
    "muzero": lambda seed: MuZero(seed=seed, **ZERO),
    "own": lambda seed: MonteCarlo(size=4, games=2, seed=seed),
}
every_learner = pytest.mark.parametrize("name", LEARNERS)


def filled(games, **options):
    model = OthelloDQN(**SMALL | options)
    prefill(model, games[:3])
    return model


def state_of(model):
    return digest(weights.flatten(model.state_dict())), model.history


def stop_in_round_2(model):
    if model.story.stages[-1].history:
        raise KeyboardInterrupt
    return {}


class Counter(Learner):
    """The least that a learner must write. It draws from every source of randomness."""

    def __init__(self, start=0, **common):
        super().__init__(**common)
        self.config, self.state = {"start": start}, {"total": start + torch.rand(1), 7: (None, "a")}

    def update(self, step):
        self.state["total"] += step.rng.random() + torch.rand(1) + np.random.mtrand.rand()
        return {"loss": torch.tensor(step.progress), "index": step.index}

    def state_dict(self):
        return {"all": self.state}

    def load_state_dict(self, state):
        self.state = state["all"]

    def as_agent(self):
        return "random"


def test_a_learner_gets_rounds_a_callback_and_files(tmp_path):
    options = {"out": tmp_path / "run", "rounds": 3, "resume": True, "progress": False}
    model = Counter(5, seed=1).learn_offline(6, callback=lambda m: len(m.history) < 2, **options)
    assert [point["index"] for point in model.history] == [0.5, 2.5]
    model = Counter.load(tmp_path / "run")
    model.learn_offline(6, evaluate=lambda _: {"x": np.float32(0.5)}, **options).save(
        tmp_path / "m.zip"
    )
    assert model.history[-1] == {"updates": 6, "loss": pytest.approx(0.75), "index": 4.5, "x": 0.5}
    whole = Counter(5, seed=1).learn_offline(6, rounds=3, progress=False)
    assert Counter.load(tmp_path / "m.zip").state == model.state == whole.state
    with pytest.raises(OthelloError, match="no add_games"):
        model.add_games(None, "none")
    for other, path in ((AlphaZero, tmp_path / "run"), (Counter, weights.SHIPPED / "muzero")):
        with pytest.raises(DataError, match="cannot load it"):
            other.load(path)


@pytest.mark.parametrize(
    ("figures", "message"),
    [(0.5, "evaluate must return a dict"), ({"updates": 1}, "'updates'"), ({"loss": 1}, "'loss'")],
)
def test_evaluate_cannot_replace_what_training_records(figures, message):
    with pytest.raises(OthelloError, match=message):
        Counter().learn_offline(1, evaluate=lambda _: figures, progress=False)


def test_a_failing_update_gets_one_line_and_does_not_block_the_folder(tmp_path):
    class Failing(Counter):
        def update(self, step):
            return {"loss": 1 / self.config["start"]}

    with pytest.raises(OthelloError, match=r"failed in update 1 .ZeroDivisionError"):
        Failing(0).learn_offline(2, out=tmp_path, **QUIET)
    assert Failing(1).learn_offline(2, out=tmp_path, **QUIET).story.updates == 2


@every_learner
def test_a_run_without_a_seed_resumes(name, tmp_path):
    options = {"out": tmp_path, "resume": name == "own", **QUIET}
    with pytest.raises(KeyboardInterrupt):
        (first := LEARNERS[name](None)).learn_by_self_play(8, evaluate=stop_in_round_2, **options)
    resumed = LEARNERS[name](None).learn_by_self_play(8, **options)
    assert resumed.history[:1] == first.history
    assert state_of(resumed)[0] == state_of(first)[0]


@every_learner
def test_ctrl_c_at_any_moment_and_a_second_call_end_as_an_unbroken_run(name, tmp_path):
    def train(model, out):
        return model.learn_by_self_play(4, out=tmp_path / out, resume=name == "own", **QUIET)

    def interrupted(model, out, moment):
        """Raise at one of the lines of ours that the call runs; returns their count."""
        lines = itertools.count()

        def trace(frame, event, _):
            if event == "line" and next(lines) == moment:
                raise KeyboardInterrupt
            return trace if "othello_agents" in frame.f_code.co_filename else None

        sys.settrace(trace)
        try:
            train(model, out)
        except KeyboardInterrupt:
            pass
        finally:
            sys.settrace(None)
        return next(lines)

    train(LEARNERS[name](0), "compiling")
    count = interrupted(whole := LEARNERS[name](0), "whole", -1)
    for moment in np.random.default_rng(0).integers(count, size=12):
        interrupted(model := LEARNERS[name](0), str(moment), moment)
        assert state_of(train(model, str(moment))) == state_of(whole), moment


def test_resuming_clears_up_and_completes_what_a_kill_left(tmp_path):
    def train():
        LEARNERS["plain"](0).learn_by_self_play(2, out=tmp_path, snapshots=True, **QUIET)
        return sorted(tmp_path.rglob("*"))

    files = train()
    for name in ("model.json", "snapshots/2/model.json"):
        (tmp_path / name).unlink()
    for name in ("weights-0123456789ab.safetensors", ".a.unfinished", "snapshots/2/.b.unfinished"):
        (tmp_path / name).write_text("left")
    assert train() == files


@pytest.mark.parametrize("name", ["plain", "afterstate", "alphazero", "muzero"])
def test_saving_into_a_runs_folder_keeps_its_checkpoint(name, tmp_path):
    model = LEARNERS[name](0).learn_by_self_play(2, out=tmp_path, **QUIET)
    for save in (model.as_agent().save, model.save):
        save(tmp_path)
        assert state_of(type(model).load(tmp_path)) == state_of(model)
    assert state_of(LEARNERS[name](0).learn_by_self_play(2, out=tmp_path, **QUIET)) == state_of(
        model
    )
    model.learn_by_self_play(1, **QUIET).save(tmp_path)
    assert type(model).load(tmp_path).story.updates == 3


def test_a_folder_that_is_being_trained_in_is_refused(tmp_path):
    def intrude(model):
        with concurrent.futures.ThreadPoolExecutor() as pool:
            refusals.append(str(pool.submit(Counter().learn_offline, 2, out=tmp_path).exception()))

    refusals = []
    Counter().learn_offline(2, out=tmp_path, callback=intrude, **QUIET)
    assert len(refusals) == 2 and all("in use by a running" in text for text in refusals)


def test_the_story_tells_what_happened(games, tmp_path):
    model = filled(games, reward="outcome", tau=0.5).learn_offline(3, **QUIET)
    before = model.as_agent()
    model.learn_by_self_play(2, **QUIET).learn(1024).save(tmp_path)
    told = make_agent("dqn", path=tmp_path).story
    assert told == model.story and len(before.story.stages) == 1
    assert (told.network, told.reward, told.seed) == ("plain", "outcome", 0)
    assert told.settings == {k: v for k, v in SMALL.items() if k != "seed"} | {"tau": 0.5}
    assert [(s.games, s.players) for s in told.sources] == [(3, {"random": 6})]
    assert [(s.kind, s.updates, s.own_moves, len(s.sources)) for s in told.stages] == [
        ("stored games", 3, 0, 1),
        ("self-play", 2, 1024, 1),
        ("self-play in learn()", 2, 1024, 0),  # its own games have replaced the stored ones
    ]
    later = OthelloDQN.load(tmp_path, reward="margin").learn_by_self_play(1, **QUIET).story
    assert [stage.reward for stage in later.stages[2:]] == ["outcome", "margin"]


def test_only_our_commands_and_run_script_are_recorded(monkeypatch):
    def train(*, out: str = ""):
        commands.append(Counter().learn_offline(1, progress=False).story.stages[0].command)

    commands = []
    monkeypatch.setattr(sys, "argv", ["/home/me/mine.py", "--out", "a b"])
    cli.run_script(train), train()
    assert commands == ["python mine.py --out 'a b'", None]


def boards(**options):
    return gym.make_vec("Othello6x6-v0", 2, opponent=None, **options)


@pytest.mark.parametrize(
    ("name", "value"),
    [("seed", 1), ("exploration_initial_eps", 0.5), ("max_grad_norm", 1), ("reward", "margin")],
)
def test_another_hyperparameter_is_refused_by_name_even_with_resume(tmp_path, name, value):
    def train(**options):
        return OthelloDQN(**SMALL | options).learn_by_self_play(
            2, out=tmp_path, resume=True, **QUIET
        )

    assert train().story == train().story
    with pytest.raises(DataError, match=f"other settings .{name}"):
        train(**{name: value})


@pytest.mark.parametrize(
    "options",
    [
        {"learning_rate": lambda remaining: 0.1},
        {"reward": lambda turn: 0.0},
        {"env": gym.make("Othello4x4-v0", opponent=None)},
        {"policy_kwargs": {"optimizer_class": type("Mine", (torch.optim.SGD,), {})}},
    ],
)
def test_a_users_code_resumes_only_on_their_word(tmp_path, options):
    def train(resume):
        model = OthelloDQN(**SMALL | options)
        return model.learn_by_self_play(2, out=tmp_path, resume=resume, **QUIET).story

    first = train(False)
    with pytest.raises(DataError, match=rf"your {next(iter(options))} has.*resume=True"):
        train(False)
    assert train(True) == first


def test_our_own_environment_is_identified_by_its_starts(tmp_path):
    def train(start):
        model = OthelloDQN(**SMALL | {"env": boards(starts=[start])})
        return model.learn_by_self_play(2, out=tmp_path, **QUIET).story

    assert train("e4 c5") == train("e4 c5")
    with pytest.raises(DataError, match=r"other settings .env"):
        train("e4")


def test_other_starting_weights_resume_only_on_the_users_word(games, tmp_path):
    def tune(seed, resume=False):
        filled(games, seed=seed).as_agent().save(tmp_path / "start")
        model = OthelloDQN.load(tmp_path / "start", **SMALL)
        prefill(model, games[:3])
        return state_of(model.learn_offline(2, out=tmp_path / "tuned", resume=resume, **QUIET))

    first = tune(1)
    assert tune(1) == first == tune(2, resume=True)
    with pytest.raises(DataError, match="starting weights"):
        tune(2)


def test_a_cell_can_be_run_again_but_unsaved_work_is_never_wound_back(games, tmp_path):
    def cell(model, evaluate=None):
        model.learn_offline(2, out=tmp_path / "first", **QUIET)
        return model.learn_by_self_play(4, out=tmp_path / "second", evaluate=evaluate, **QUIET)

    model = filled(games)
    with pytest.raises(KeyboardInterrupt):
        cell(model, stop_in_round_2)
    whole = filled(games).learn_offline(2, **QUIET).learn_by_self_play(4, **QUIET)
    assert state_of(cell(model)) == state_of(cell(model)) == state_of(whole)
    model.train(1, 8)
    with pytest.raises(DataError, match="other starting weights"):
        cell(model)
    assert model._n_updates == model.story.updates == 7
    prefill(model := cell(filled(games)), games[3:4])
    with pytest.raises(DataError, match="stored games: 1 there, 2 here"):
        cell(model)


def test_another_model_is_neither_taken_over_nor_handed_back(games, tmp_path):
    other = filled(games, seed=1).learn_offline(2, **QUIET)
    filled(games).learn_offline(2, out=tmp_path / "run", **QUIET)
    for save, name in [(other.save, "run"), (other.as_agent().save, "run"), (other.save, "new")]:
        save(tmp_path / name)
        with pytest.raises(DataError, match="another model"):
            filled(games).learn_offline(2, out=tmp_path / name, **QUIET)
    for begin in (lambda out: train_ntuple(out, games=1), DQNRun):
        with pytest.raises(DataError, match="another model"):
            begin(tmp_path / "new")
    assert make_agent("dqn", path=tmp_path / "new").story == other.story


def test_a_part_that_has_not_changed_is_written_once(games, tmp_path, monkeypatch):
    written, write = [], storage.write_bytes
    monkeypatch.setattr(
        storage, "write_bytes", lambda *file: (written.append(file[0]), write(*file))
    )
    filled(games).learn_offline(3, out=tmp_path, progress=False)
    buffer = json.loads((tmp_path / "checkpoint.json").read_text())["files"]["replay_buffer"]
    assert written.count(tmp_path / buffer) == 1


def test_the_main_experiment_runs_the_stages_that_it_lists(tmp_path):
    run = DQNRun(tmp_path, stages={"plain": {"steps": 7}, "mine": {"steps": 3, "tau": 0.5}})
    assert (run.steps, run.self_play_steps) == ({"plain": 7, "mine": 3}, 0)
    assert run.hyperparameters["mine"] == {"tau": 0.5}
    with pytest.raises(OthelloError, match="the steps of plain"):
        DQNRun(tmp_path, stages={"plain": {"width": 4}})

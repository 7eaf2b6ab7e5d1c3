import json
import shutil

import pytest

from othello_agents import OthelloDQN, grade, prefill, rating_curve
from othello_agents.networks.weights import SHIPPED
from othello_gym import DataError, make_agent

QUIET = {"games": 20, "progress": False}


@pytest.fixture(scope="module")
def run(games, tmp_path_factory):
    """Two barely trained snapshots, and then the shipped network."""
    run = tmp_path_factory.mktemp("run")
    model = OthelloDQN("afterstate", buffer_size=30_000, batch_size=8, seed=0)
    prefill(model, games, augment="none")
    model.learn_offline(4, rounds=2, out=run, snapshots=True, progress=False)
    shutil.copytree(SHIPPED / "dqn-6x6", run / "snapshots/1000")
    return run


def test_a_curve_shows_the_progress_of_training(run, othello):
    curve = rating_curve(run, **QUIET)
    first, _, last = curve.points
    assert [point.updates for point in curve.points] == [2, 4, 1000]
    assert first.low < first.elo < first.high < last.low
    assert last.blunders == grade("dqn", seed=2, progress=False).overall.blunders < first.blunders
    assert {match.opening_set for match in curve.tournament.matches} == {"random"}
    assert curve.plot.read_bytes().startswith(b"\x89PNG")
    assert f"{last.blunders:.1%}" in str(curve)

    stored = {path: path.stat().st_mtime_ns for path in run.rglob("part-*")}
    assert json.loads(othello("rate", run, "--games", 20, "--json")) == curve.to_dict()
    assert {path: path.stat().st_mtime_ns for path in run.rglob("part-*")} == stored != {}


def test_only_runs_that_continue_one_another_give_one_curve(tmp_path):
    def train(model, name, steps):
        model.learn_by_self_play(
            steps, rounds=1, out=tmp_path / name, snapshots=True, progress=False
        )
        return tmp_path / name

    model, other = (OthelloDQN("afterstate", size=4, buffer_size=64, seed=s) for s in (0, 1))
    first, second, unrelated = train(model, "a", 2), train(model, "b", 3), train(other, "c", 4)
    assert [point.updates for point in rating_curve([first, second], **QUIET).points] == [2, 5]
    for runs in ([first, first], [first, unrelated]):
        with pytest.raises(DataError, match="continued one another"):
            rating_curve(runs)


def test_a_folder_without_snapshots_is_explained(run, tmp_path):
    with pytest.raises(DataError, match="snapshots=True"):
        rating_curve(tmp_path)
    with pytest.raises(DataError, match="not a folder"):
        rating_curve(tmp_path / "typo")
    (tmp_path / "stage/snapshots").mkdir(parents=True)
    with pytest.raises(DataError, match=r"try .*stage"):
        rating_curve(tmp_path)


def test_a_snapshot_cannot_name_code_to_run(run, tmp_path):
    folder = shutil.copytree(run / "snapshots/2", tmp_path / "snapshots/2")
    assert make_agent("dqn", path=folder).story.learner == "dqn"
    about = json.loads((folder / "model.json").read_text())
    about["story"]["learner"] = "py:helpers:first_legal"
    (folder / "model.json").write_text(json.dumps(about))
    with pytest.raises(DataError, match="unknown learner"):
        rating_curve(tmp_path)

"""What a release stored opens in every later one. Never regenerate a file under tests/data."""

import json
import shutil

import numpy as np
import pytest

from helpers import DATA, fields, stored
from othello_agents import AlphaZero, MuZero, OthelloDQN, compare, grade, train_ntuple
from othello_agents.measuring.positions import load_positions
from othello_agents.networks import weights
from othello_agents.search.perfect import book
from othello_agents.search.solver import solved_cache
from othello_gym import Board, DataError, load_games, make_agent, match, tournament, transitions
from othello_gym.system import storage

BOARD = Board(size=4).play("b1")
POSITION = BOARD.to_array(), BOARD.mask()


@pytest.mark.parametrize("network", ["plain", "afterstate"])
def test_dqn_checkpoints_and_buffers(network):
    values = make_agent("dqn", path=DATA / "dqn-v1" / network).move_values(*POSITION)
    assert values[BOARD.mask()] == pytest.approx(stored("dqn-v1/values.json")[network], abs=1e-5)
    model = OthelloDQN.load(DATA / "dqn-v1" / network)
    model.load_replay_buffer(DATA / "dqn-v1" / "buffer.npz")
    assert model.learn_offline(1, progress=False).history[-1]["updates"] == 3


def test_a_plain_network_without_patterns_replaces_a_models_own_and_learns_some():
    model = OthelloDQN.load(DATA / "dqn-v1/plain")
    model.load_replay_buffer(DATA / "dqn-v1/buffer.npz")
    before = model.as_agent().move_values(*POSITION)
    assert model.learn_offline(8, progress=False).q_net_target.patterns[0].rows.any()
    model.set_parameters(DATA / "dqn-v1/plain")
    assert np.array_equal(model.as_agent().move_values(*POSITION), before, equal_nan=True)


def test_a_plain_network_with_patterns():
    values = make_agent("dqn", path=DATA / "dqn-v2/plain-agent.zip").move_values(*POSITION)
    assert values[BOARD.mask()] == pytest.approx(stored("dqn-v2/plain.json"), abs=1e-5)


def test_a_stopped_dqn_run_loads_whole_and_is_never_overwritten(tmp_path):
    shutil.unpack_archive(DATA / "dqn-stopped-v1.zip", tmp_path)
    model = OthelloDQN.load(folder := tmp_path / "self-play")
    with np.load(folder / "buffer-4.npz") as columns:
        for name in ("observations", "next_observations", "actions", "rewards", "dones"):
            assert np.array_equal(getattr(model.replay_buffer, name), columns[name])
    assert model.learn_by_self_play(1, out=tmp_path / "new", progress=False).story.updates == 5
    with pytest.raises(DataError, match=r"earlier release.*load the model"):
        model.learn_by_self_play(1, out=folder)
    with pytest.raises(DataError, match="holds the checkpoint"):
        model.as_agent().save(folder)


@pytest.mark.parametrize("name", ["alphazero-v1", "alphazero-stopped-v2.zip"])
def test_a_stopped_alphazero_run_loads_with_its_optimiser_and_its_positions(name, tmp_path):
    copy = shutil.unpack_archive if name.endswith(".zip") else shutil.copytree
    copy(DATA / name, tmp_path / "run")
    model = AlphaZero.load(tmp_path / "run")
    assert any(np.any(array) for array in weights.flatten(model.state_dict()["optimizer"])[1])
    assert model.learn_offline(1, progress=False).story.updates == 3


@pytest.mark.parametrize("learner", [OthelloDQN, AlphaZero, MuZero])
def test_a_stopped_run_in_the_format_of_all_learners(learner, tmp_path):
    shutil.unpack_archive(DATA / "model-v1.zip", tmp_path)
    folder = tmp_path / learner.AGENT
    expected = json.loads((tmp_path / "values.json").read_text())[learner.AGENT]
    model = learner.load(folder)
    for agent in (model.as_agent(), make_agent(learner.AGENT, path=folder)):
        if learner is OthelloDQN:
            found = agent.move_values(*POSITION)
        else:
            (found,) = agent.search([BOARD.to_array()], [BOARD.mask()]).priors
        assert found[BOARD.mask()] == pytest.approx(expected, abs=1e-4)
    assert any(np.any(array) for array in weights.flatten(model.state_dict()["optimizer"])[1])
    assert model.learn_offline(1, progress=False).story.updates == 3  # from the stored buffer


def test_a_packed_dqn_buffer():
    model = OthelloDQN(size=4, width=2, hidden=2, buffer_size=64, reward="margin")
    model.load_replay_buffer(DATA / "dqn-buffer-v2.npz")
    expected = transitions(load_games(DATA / "dqn-buffer-v2.txt", size=4), augment="none")
    after = model.replay_buffer.next_observations[: model.replay_buffer.size()]
    assert {cells.tobytes() for cells in after.reshape(-1, 4, 4)} == {
        cells.tobytes() for cells in expected.next_states
    }


def test_ntuple_weights(tmp_path):
    shutil.unpack_archive(DATA / "ntuple-v1.zip", tmp_path)
    agent, board = make_agent("ntuple", path=tmp_path), Board().play("e4")
    values = agent.move_values(board.to_array(), board.mask())[board.mask()]
    assert values == pytest.approx(json.loads((tmp_path / "values.json").read_text()))
    with pytest.raises(DataError, match="another model"):
        train_ntuple(tmp_path, games=200)

    storage.write_arrays(tmp_path / "stopped/checkpoint.npz", {"weights": agent._weights + 0.2})
    assert np.array_equal(make_agent("ntuple", path=tmp_path / "stopped")._weights, agent._weights)


def test_a_checkpoint_of_the_first_shared_loop():
    story = weights.load(DATA / "checkpoint-v1/checkpoint").metadata["story"]
    assert [(stage["updates"], stage["own_moves"]) for stage in story["stages"]] == [(2, 120)]


def test_books_and_position_sets():
    entries = solved_cache.read_complete(book.FORMAT, DATA / "book-v1.json")["positions"]
    assert book.recall(entries, Board()).value == -4
    values = load_positions(DATA / "positions-v1.json").values
    assert values[~np.isnan(values)].tolist() == [26, 26, -18, -20]


@pytest.mark.parametrize(
    ("name", "result"),
    [
        ("match", lambda: match("greedy", "random", games=2, progress=False)),
        ("tournament", lambda: tournament(["random"], games=2, progress=False)),
        ("grade", lambda: grade("random")),
    ],
)
def test_results_keep_their_fields(name, result):
    assert fields(stored(f"results-v1/{name}.json")) <= fields(result().to_dict())


def test_a_review_keeps_its_fields(othello):
    review = json.loads(othello("grade", "b1", "--size", "4", "--json"))
    assert fields(stored("results-v1/review.json")) <= fields(review)


def test_a_comparison_keeps_its_fields(tmp_path):
    model = OthelloDQN(size=4, width=2, hidden=2, batch_size=8, buffer_size=64, seed=0)
    arms = {"mine": model.learn_by_self_play(2, rounds=1, progress=False)}
    compare(arms, ["random"], games=2, out=tmp_path, progress=False)
    found = json.loads((tmp_path / "results.json").read_text())
    gone = fields(stored("results-v1/comparison.json")) - fields(found)
    assert {path.rpartition("/")[2] for path in gone} == {"job"}  # which is now "run"
    assert fields(stored("comparison-v2.json")) <= fields(found)

"""What a release stored opens in every later one. Never regenerate a file under tests/data."""

import json
import shutil

import numpy as np
import pytest

from helpers import DATA, fields, stored
from othello_agents import DQNRun, OthelloDQN, compare, grade, train_ntuple
from othello_agents.measuring.positions import load_positions
from othello_agents.search.perfect import book
from othello_agents.search.solver import solved_cache
from othello_gym import Board, make_agent, match, tournament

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


def test_a_dqn_run_keeps_its_folder(tmp_path):
    shutil.copy(DATA / "dqn-v1/run.json", tmp_path)
    assert DQNRun(tmp_path, steps=2, self_play_steps=1).steps == {"plain": 2, "afterstate": 2}


def test_ntuple_weights_and_their_run(tmp_path):
    shutil.unpack_archive(DATA / "ntuple-v1.zip", tmp_path)
    agent, board = train_ntuple(tmp_path, games=200, seed=0), Board().play("e4")
    values = agent.move_values(board.to_array(), board.mask())[board.mask()]
    assert values == pytest.approx(json.loads((tmp_path / "values.json").read_text()))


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
    assert fields(stored("results-v1/comparison.json")) <= fields(found)

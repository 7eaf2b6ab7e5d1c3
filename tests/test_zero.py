"""AlphaZero and MuZero. `.ci/run` checks that their quick runs learn."""

import importlib
import itertools
import json
import subprocess

import numpy as np
import pytest

from helpers import DATA, OTHELLO, ROOT, slow_moves, slow_play, started, stored, wait_until
from othello_agents import AlphaZero, MuZero, prefill, train_alphazero, train_muzero
from othello_agents.puct.real_rules import final_rewards
from othello_agents.zero import experience
from othello_agents.zero.alphazero import with_targets
from othello_agents.zero.self_play import Searches
from othello_gym import Board, OthelloError, check_agent, make_agent, match, transitions
from othello_gym.data.plies import plies_of
from othello_gym.engine import arrays

PASS = 36
TINY = {"steps": 24, "stored_steps": 4, "batch_size": 16, "simulations": 2, "games": 8}
TINY |= {"interval": 5, "rounds": 4, "size": 4}
BOARD = Board(size=4).play("b1")


def rows_of(moves, margin_weight=0.0, searches=None, td_lambda=1):
    plies = plies_of(moves, 6)
    rows = experience.rows_of(plies, 6, final_rewards(6, margin_weight))
    rows = with_targets(rows, Searches(plies, *searches), td_lambda) if searches else rows
    return experience.with_passes(rows, plies, 6)


def sample(rows, count, unroll):
    rng = np.random.default_rng(0)
    return experience.follow(rows, rng.integers(len(rows.values), size=count), 6, unroll, rng)


def test_each_sampled_row_follows_from_the_one_before(games):
    steps = list(map(experience.Rows, *sample(rows_of(games.moves), 1500, 2)))
    for now, following in itertools.pairwise(steps):
        for i, action in enumerate(now.actions):
            board = now.boards[i].reshape(6, 6)
            assert action in (slow_moves(board) or [PASS])
            after = board if action == PASS else slow_play(board, action)
            assert np.array_equal(following.boards[i], -after.ravel())
            over = not slow_moves(after) and not slow_moves(-after)
            assert following.ended[i] == over
            assert now.rewards[i] == (over and action != PASS) * np.sign(after.sum())
        assert np.array_equal(now.policies.argmax(axis=1), now.actions)
        assert np.array_equal(now.final_boards, -following.final_boards)
        assert np.array_equal(now.values, now.rewards - following.values)
    assert ((steps[0].actions == PASS) & ~steps[0].ended).any()


def test_a_value_target_leaves_out_the_cost_of_an_exploring_move(games):
    moves = games.moves[:1]
    exact = rows_of(moves)
    moving = exact.actions != PASS
    best, played = exact.values[moving].astype(float), exact.values[moving].astype(float)
    best[0] = -played[0]  # the first move changed the result
    searches = exact.policies[moving], best, played
    rows = rows_of(moves, searches=searches, td_lambda=0.85)
    assert rows.values[0] == -exact.values[0] != 0
    assert np.array_equal(rows.values[1:], exact.values[1:])


def test_td_lambda_moves_the_target_from_the_searchs_value_to_the_result(games):
    exact = rows_of(games.moves[:5], margin_weight=0.5)
    moving, leads = exact.actions != PASS, exact.final_boards.sum(axis=1)
    results = 0.5 * np.sign(leads) + 0.5 * np.tanh(3 * leads / 36)
    guesses = np.random.default_rng(0).uniform(-1, 1, moving.sum())
    searches = exact.policies[moving], guesses, guesses
    for td_lambda, expected in ((0, guesses), (1, results[moving])):
        rows = rows_of(games.moves[:5], 0.5, searches=searches, td_lambda=td_lambda)
        assert rows.values[moving] == pytest.approx(expected, abs=1e-5)


def test_muzero_searches_without_the_rules(games, monkeypatch):
    agent, boards = make_agent("muzero:30"), transitions(games[:3], augment="none").states
    masks = arrays.legal_masks(boards)
    for name in ("play", "next_turns", "legal_moves", "legal_masks", "to_bitboards"):
        monkeypatch.setattr(arrays, name, None)
    found = agent._search(boards, masks)
    assert masks[np.arange(len(masks)), found.actions].all()
    assert (found.visits[:10].sum(axis=1) == 30).all()
    with pytest.raises(TypeError):
        make_agent("alphazero:30")._search(boards, masks)


def test_the_shipped_muzero_has_learned_passes_and_results(games):
    network, rows = make_agent("muzero").network_for(6).frozen(), rows_of(games.moves)
    states = network.module.represent(network.tensor(rows.boards[:-1].reshape(-1, 6, 6)).float())
    leaves = network.expand(states.numpy(), rows.actions[:-1].astype(int))
    moved = rows.actions[:-1] != PASS
    passes = rows.actions[1:] == PASS
    assert (leaves.priors.argmax(axis=1) == PASS)[moved & passes].mean() > 0.9
    assert (leaves.priors.argmax(axis=1) == PASS)[moved & ~passes].mean() < 0.02
    paid = rows.rewards[:-1] != 0
    assert (np.sign(leaves.rewards) == rows.rewards[:-1])[paid].mean() > 0.9


@pytest.mark.parametrize(("learner", "network"), [(AlphaZero, "plain"), (MuZero, "rays")])
def test_the_networks_follow_their_device(games, learner, network):
    rows = rows_of(games.moves[:2])
    model = learner(network, device="cpu")
    batch = model.network.to("meta").batch(sample(rows, 8, model.config.unroll))
    losses = model.compute_loss(model._outputs(batch), batch)
    assert {loss.device.type for loss in losses.values()} == {"meta"}


@pytest.mark.parametrize(
    ("name", "train"), [("alphazero", train_alphazero), ("muzero", train_muzero)]
)
def test_a_killed_run_ends_as_an_unbroken_one(name, train, tmp_path, othello, refusal):
    flags = [f"--{key.replace('_', '-')}={value}" for key, value in TINY.items()]
    command = ["train", name, "--quick", "--out", tmp_path / "killed", *flags]
    with started([*OTHELLO, *command], stderr=subprocess.DEVNULL):
        wait_until((tmp_path / "killed/checkpoint.json").exists)
    assert not (tmp_path / "killed/results.json").exists()
    printed = othello(*command)
    matches = train(tmp_path / "whole", quick=True, progress=False, **TINY)

    assert all(str(result) in printed for result in matches)
    killed, whole = (
        json.loads((tmp_path / run / "checkpoint.json").read_text()) for run in ("killed", "whole")
    )
    for about in (killed, whole):
        for stage in about["story"]["stages"]:
            stage |= {"cpu_seconds": None, "command": None}
    assert killed == whole  # which names the checksum of the weights, the optimiser and the rows
    assert "learning.png" in (tmp_path / "killed/report.md").read_text()
    assert check_agent(f"{name}:4,path={tmp_path / 'killed'}", size=4)
    assert "seed: 0 there, 1 here" in refusal(*command, "--seed=1")
    assert "--start" in refusal("train", name, "--data", tmp_path / "whole")
    with pytest.raises(OthelloError, match="holds a model"):
        train(tmp_path / "new", data=tmp_path / "whole")


def test_stored_games_warm_alphazero_up(games, tmp_path):
    plan = TINY | {"size": None, "steps": 1, "stored_steps": 60, "network": "plain"}
    train_alphazero(tmp_path, data=games, quick=True, progress=False, **plan)
    (entry,) = json.loads((tmp_path / "results.json").read_text())["arms"]["alphazero:0"]
    stages = [(s["kind"], s["updates"], s["own_games"]) for s in entry["story"]["stages"]]
    assert stages == [("stored games", 60, 0), ("self-play", 1, 8)]
    assert entry["story"]["stages"][0]["sources"][0]["augment"] == "symmetries"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"steps": 0}, "steps"),
        ({"size": 5}, "board size"),
        ({"stpes": 1}, "unknown option 'stpes'"),
    ],
)
def test_refusals_come_before_any_work(tmp_path, options, message):
    with pytest.raises(OthelloError, match=message):
        train_muzero(tmp_path / "run", **options)
    assert not (tmp_path / "run").exists()


def test_one_agent_refuses_the_others_folder():
    with pytest.raises(OthelloError, match="model of alphazero, not of muzero"):
        make_agent("muzero", path=DATA / "alphazero-v1")


@pytest.mark.parametrize("folder", ["alphazero-v1", "muzero-v1", "alphazero-v2", "muzero-v2"])
def test_stored_networks_search_as_they_did(folder):
    name = folder.partition("-")[0]
    agent = make_agent(f"{name}:12", path=DATA / folder, c_puct=1.0, fpu=0.0)
    found = agent.search([BOARD.to_array()], [BOARD.mask()])
    expected = stored(f"{folder}/search.json")
    assert found.priors[0, BOARD.mask()] == pytest.approx(expected["priors"], abs=1e-4)
    assert found.values[0, BOARD.mask()] == pytest.approx(expected["values"], abs=1e-4)


def test_a_finished_run_is_trained_further(tmp_path, othello, games):
    first = AlphaZero(size=6, seed=0, games=4, interval=1, batch_size=8, window=100)
    prefill(first, games)
    first.learn_by_self_play(2, out=tmp_path / "first", progress=False)
    othello("train", "alphazero", "--quick", "--start", "first", "--out", "second", "--steps", 3)
    stages = AlphaZero.load(tmp_path / "second").story.stages
    assert [(stage.updates, len(stage.sources)) for stage in stages] == [(2, 1), (3, 0)]
    assert stages[1].settings == stages[0].settings != {}


def test_the_resnet_script_compares_the_two_searches(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "experiments")
    script = importlib.import_module("puct_or_gumbel")
    script.main(out=tmp_path, steps=1, simulations=1, seeds=1, games=2)
    arms = json.loads((tmp_path / "results.json").read_text())["arms"]
    searches = [arm[0]["story"]["settings"].get("search") for arm in arms.values()]
    assert [search and search["method"] for search in searches] == ["puct", None]


def test_the_shipped_alphazero_plays_two_sizes():
    agent = make_agent("alphazero:0")
    for size in (6, 8):
        assert match(agent, "random", games=60, size=size, progress=False).score > 0.9
    with pytest.raises(OthelloError, match="6x6 and 8x8, not 4x4"):
        agent.act(BOARD.to_array(), BOARD.mask())

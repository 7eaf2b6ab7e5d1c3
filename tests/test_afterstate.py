"""The compiled network inside OthelloDQN."""

import copy
import shutil

import gymnasium as gym
import numpy as np
import pytest
import torch

from helpers import DATA, slow_play, stored
from othello_agents import OthelloDQN, prefill
from othello_gym import Board, OthelloError, collect, make_agent, match, positions
from othello_gym.engine import arrays

SMALL = {"size": 4, "width": 8, "hidden": 8, "batch_size": 64, "buffer_size": 4096, "seed": 0}
QUIET = {"rounds": 1, "progress": False}
BOARD = Board(size=4).play("b1")


def values(agent):
    return agent.move_values(BOARD.to_array(), BOARD.mask())[BOARD.mask()].tolist()


def trained(steps=40, **options):
    return OthelloDQN("afterstate", **SMALL | options).learn_by_self_play(steps, **QUIET)


def test_self_play_finds_the_value_of_4x4_and_fills_the_buffer_with_true_rows():
    model = trained(1500, reward="margin", gamma=1, width=32, batch_size=512)
    start = Board(size=4)
    assert 16 * np.nanmax(model.as_agent().move_values(start.to_array(), start.mask())) < -7
    buffer = model.replay_buffer
    for row in np.ndindex(8, 20):
        after = slow_play(buffer.observations[row], int(buffer.actions[row][0]))
        assert np.array_equal(buffer.next_observations[row], after)
        assert np.sign(buffer.rewards[row]) == buffer.dones[row] * np.sign(after.sum())


def moved(steps=1, **options):
    """How far each dense weight of the trained network has moved, and the model."""
    before = OthelloDQN("afterstate", **SMALL | options).q_net.dense
    model = trained(steps, **options)
    return (model.q_net.dense - before).numpy(), model


def test_the_first_step_of_adam_is_the_learning_rate_after_its_warm_up():
    for rate in (0.001, 0.01):
        assert np.abs(moved(learning_rate=rate)[0]).max() == pytest.approx(rate / 50, rel=1e-2)


def test_weight_decay_shrinks_the_weights_by_its_share():
    usual, decayed = (moved(learning_rate=0.5, weight_decay=d)[1].q_net.dense for d in (0, 5))
    assert torch.allclose(decayed, usual * (1 - 0.5 / 50 * 5))


@pytest.mark.parametrize("limit", [1e-4, 1e-3])
def test_max_grad_norm_is_the_length_of_the_gradient(limit):
    first_moment = trained(1, max_grad_norm=limit).q_net.trainer.moments[0]
    assert np.linalg.norm(first_moment) / (1 - 0.9) == pytest.approx(limit, rel=1e-3)


@pytest.mark.parametrize(("tau", "interval", "share"), [(1, 3, 1), (0.25, 3, 0.25), (1, 4, 0)])
def test_the_target_moves_by_tau_at_each_interval(tau, interval, share):
    step, model = moved(3, tau=tau, target_update_interval=interval, learning_rate=0.1)
    behind = (model.q_net.dense - model.q_net_target.dense).numpy()
    assert step.any() and behind == pytest.approx((1 - share) * step, abs=1e-6)


@pytest.mark.parametrize("size", [32, 512, 600])
def test_a_batch_has_batch_size_positions_less_the_sampled_ends(size, monkeypatch):
    model, counts = OthelloDQN("afterstate", **SMALL | {"batch_size": size}), []
    monkeypatch.setattr(
        model.q_net.trainer, "fit", lambda own, *_, **__: counts.append(len(own)) or 0
    )
    model.learn_by_self_play(12, **QUIET)
    assert counts[0] == max(counts) == size and min(counts) >= min(size, 512)


@pytest.mark.parametrize("rate", [0, 0.5])
def test_the_exploration_rate_is_the_share_of_random_moves_after_the_opening(rate):
    model = trained(8, exploration_initial_eps=rate, exploration_final_eps=rate, learning_rate=0)
    boards = model.replay_buffer.observations.reshape(-1, 4, 4)
    late = np.count_nonzero(boards, axis=(1, 2)) >= 8
    boards, actions = boards[late], model.replay_buffer.actions.ravel()[late]
    differs = model.predict(boards, deterministic=True)[0] != actions
    chance = 1 - 1 / arrays.legal_masks(boards).sum(axis=1)  # a random move may be the greedy one
    assert differs.mean() == pytest.approx(rate * chance.mean(), abs=0.03 * bool(rate))


def test_a_seed_repeats_and_another_differs():
    first, again, other = (values(trained(seed=seed).as_agent()) for seed in (0, 0, 1))
    assert first == again != other


def test_parameters_pass_from_one_model_to_another(tmp_path):
    first = trained()
    first.save(tmp_path / "first")
    for source in (first.get_parameters(), tmp_path / "first"):
        second = trained(seed=1)
        second.set_parameters(source)
        assert values(second.as_agent()) == values(first.as_agent())
        assert np.array_equal(second.q_net.trainer.squares, first.q_net.trainer.squares)
        assert np.array_equal(second.q_net.trainer.moments, first.q_net.trainer.moments)
    with pytest.raises(OthelloError, match="do not fit"):
        trained(width=9).set_parameters(tmp_path / "first")
    with pytest.raises(OthelloError, match="optimiser of its own"):
        trained(policy_kwargs={"optimizer_class": torch.optim.SGD})


@pytest.mark.parametrize(("batch_size", "samples"), [(512, False), (600, True)])
def test_stored_games_are_credited_only_if_they_are_sampled(batch_size, samples):
    def after(seed):
        model = OthelloDQN(
            "afterstate", **SMALL | {"buffer_size": 20_000, "batch_size": batch_size}
        )
        games = collect([("random", "random")], games=50, size=4, seed=seed, progress=False)
        prefill(model, games)
        return model.learn_by_self_play(12, **QUIET)

    first, second = after(1), after(2)
    assert (values(first.as_agent()) != values(second.as_agent())) == samples
    assert bool(first.story.stages[0].sources) == samples


def test_the_seed_matters_in_rounds_of_one_step(tmp_path):
    OthelloDQN("afterstate", **SMALL | {"size": 6}).save(tmp_path)
    first, second = (
        OthelloDQN.load(tmp_path, seed=seed).learn_by_self_play(8, progress=False).q_net.table
        for seed in (1, 2)
    )
    assert not torch.equal(first, second)


def test_a_copy_trains_on_by_itself_and_no_conversion_cuts_its_memory_loose():
    model = trained()
    twin, before = copy.deepcopy(model), values(model.as_agent())
    twin.policy.double()
    twin.learn_by_self_play(16, **QUIET)
    assert values(model.as_agent()) == before != values(twin.as_agent())
    assert values(model.learn_by_self_play(16, **QUIET).as_agent()) == values(twin.as_agent())
    assert np.array_equal(twin.q_net.table, twin.q_net.compiled.table)


def test_a_target_follows_rows_that_were_loaded_and_never_trained(tmp_path):
    trained().as_agent().save(tmp_path)
    model = OthelloDQN.load(tmp_path, tau=1, target_update_interval=1, buffer_size=512)
    model.q_net_target.table.zero_()
    model.learn_by_self_play(1, **QUIET)
    assert torch.allclose(model.q_net_target.table, model.q_net.table, atol=1e-7)


def test_the_compiled_opponent_plays_as_the_agent_does(games):
    model = OthelloDQN("afterstate", buffer_size=30_000, seed=0)
    prefill(model, games)
    agent = model.learn_offline(40, **QUIET).as_agent()
    rows = positions(games[:8])
    for board, mask in zip(rows.observations, rows.masks, strict=True):
        start = Board.from_array(board)
        after = start.play(agent.act(board, mask))
        if after.legal_moves and after.to_play != start.to_play:
            env = gym.make_vec("Othello6x6-v0", 1, opponent=agent, color="white", starts=[start])
            assert env._settings["policy"]
            assert np.array_equal(env.reset()[0][0], after.to_array())


def test_diverged_weights_are_refused():
    model = trained()
    model.q_net_target.dense[0, 0] = np.nan
    with pytest.raises(OthelloError, match="diverged"):
        match(model.as_agent(), "random", size=4, games=2, progress=False)


def test_a_folder_of_the_first_network_goes_on_with_it(tmp_path):
    folder = shutil.copytree(DATA / "dqn-v1/afterstate", tmp_path / "run")
    model = OthelloDQN.load(folder)
    assert values(model.as_agent()) == pytest.approx(stored("dqn-v1/values.json")["afterstate"])
    model.learn_by_self_play(20, out=tmp_path / "more", **QUIET)
    assert OthelloDQN.load(tmp_path / "more").config["pattern_version"] == 1
    assert values(make_agent("dqn", path=tmp_path / "more")) == values(model.as_agent())
    assert values(model.as_agent()) != values(make_agent("dqn", path=folder))


def test_its_files_of_format_2():
    expected = stored("dqn-v2/afterstate.json")
    for name in ("afterstate", "afterstate-agent"):
        agent = make_agent("dqn", path=DATA / f"dqn-v2/{name}.zip")
        assert values(agent) == pytest.approx(expected[name], abs=1e-5)
    model = OthelloDQN.load(DATA / "dqn-v2/afterstate.zip")
    assert model.q_net.trainer.updates == 8
    assert model.learn_by_self_play(1, **QUIET).history[-1]["updates"] == 9

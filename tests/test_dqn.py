import json

import gymnasium as gym
import numpy as np
import pytest
import torch

import othello_gym
from helpers import slow_moves, slow_play
from othello_agents import OthelloDQN, prefill
from othello_agents.networks import geometry
from othello_agents.networks.layers import Patterns, RowSum
from othello_gym import Board, DataError, OthelloError, make_agent, transitions
from othello_gym.engine import arrays

NETWORKS = ["plain", "afterstate"]
SMALL = {"width": 8, "hidden": 8, "batch_size": 32, "buffer_size": 8000, "seed": 0, "device": "cpu"}


def filled(games, network="plain", **options):
    model = OthelloDQN(network, **SMALL | options)
    prefill(model, games[:50])
    return model


def same_weights(a, b):
    return all(map(torch.equal, a.policy.parameters(), b.policy.parameters()))


def test_the_afterstate_value_follows_passes_and_ends_and_only_legal_moves(games):
    network = OthelloDQN("afterstate", gamma=0.9, **SMALL).q_net_target
    rows, signs = transitions(games[:30], augment="none"), set()
    batch = network.targets_after(rows, 0, np.random.default_rng(0))
    assert len(batch.targets) == (~rows.dones).sum()
    for after, own, other, target in zip(rows.next_states[~rows.dones], *batch, strict=True):
        sign = -1 if slow_moves(-after) else 1
        assert np.array_equal(arrays.to_boards([own], [other], 6)[0], sign * after)
        values = network(torch.tensor(sign * after[None]))[0, slow_moves(sign * after)]
        assert 10 * target == pytest.approx(values.max().item(), abs=1e-4)
        signs.add(sign)
    assert signs == {-1, 1}


def test_the_afterstate_value_of_a_last_move_is_its_reward(games):
    rows = transitions(games[:20], augment="none")
    values = OthelloDQN("afterstate", **SMALL).q_net(torch.tensor(rows.states[rows.dones])).detach()
    assert values[range(20), rows.actions[rows.dones]].numpy() == pytest.approx(
        rows.rewards[rows.dones], abs=1e-5
    )


@pytest.mark.parametrize("columns", [1, 3])
def test_the_tables_own_gradient_is_torchs(columns):
    table, indices = RowSum(5, 4, spread=1, gain=2), torch.arange(9 * columns).view(9, -1) % 5
    ours, torchs = table(indices), 2 * table.rows[indices].sum(dim=1)
    assert torch.allclose(
        *(torch.autograd.grad(x.square().sum(), table.rows)[0] for x in (ours, torchs))
    )


@pytest.mark.parametrize("size", [4, 6, 8])
def test_marked_patterns_have_a_row_for_each_content(size):
    layer = Patterns(size, 1, spread=0, gain=1, marked=True)
    layer.rows.data = torch.randint(1000, layer.rows.shape, generator=torch.Generator()).float()
    digits = np.random.default_rng(0).integers(4, size=(20, size * size))
    planes = np.concatenate([digits == digit for digit in (2, 0, 3)], axis=1)
    expected, start = torch.zeros(20, 1), 0
    for squares in geometry.patterns(size):
        expected += layer.rows[start + digits[:, squares] @ 4 ** np.arange(len(squares))]
        start += 4 ** len(squares)
    assert start == len(layer.rows)
    assert torch.equal(layer(torch.tensor(planes).float()), expected)


@pytest.mark.parametrize(("size", "width", "hidden"), [(4, 3, 70), (6, 256, 64), (8, 65, 1)])
def test_the_plain_networks_kernel_gives_what_torch_gives(size, width, hidden):
    network = OthelloDQN(size=size, width=width, hidden=hidden, buffer_size=8, seed=0).q_net
    network.patterns[0].rows.data.normal_(0, 0.1, generator=torch.Generator().manual_seed(0))
    played = othello_gym.collect([("random", "random")], games=4, size=size, progress=False)
    boards = torch.tensor(transitions(played).next_states)  # some have no legal move
    with torch.no_grad():
        compiled = network(boards)
    assert torch.allclose(compiled, network(boards), atol=1e-4)


def test_a_torch_network_follows_its_device_and_the_compiled_one_stays():
    """No GPU is needed to find a tensor that was left on the CPU."""
    plain, afterstate = (OthelloDQN(name, **SMALL).q_net.to("meta") for name in NETWORKS)
    boards = torch.tensor(Board().to_array()[None]).float()
    assert plain.of_actions(boards.to("meta"), torch.tensor([8], device="meta")).is_meta
    assert plain.legal_moves(boards.to("meta")).is_meta
    assert afterstate(boards).is_cpu


@pytest.mark.parametrize("network", NETWORKS)
@pytest.mark.parametrize("vector", [False, True])
def test_self_play_is_always_legal_and_stores_after_step_rows(network, vector):
    options = {"opponent": None, "illegal": "raise", "reward": "margin"}
    env = (
        gym.make_vec("Othello4x4-v0", 4, **options)
        if vector
        else gym.make("Othello4x4-v0", **options)
    )
    model = OthelloDQN(
        network, env=env, learning_starts=40, train_freq=4, exploration_fraction=0.5, **SMALL
    ).learn(240)
    buffer = model.replay_buffer
    assert model._n_updates > 0
    assert buffer.dones.sum() > 10
    for row in np.ndindex(buffer.pos, buffer.n_envs):
        after = slow_play(buffer.observations[row], buffer.actions[row][0])
        assert np.array_equal(buffer.next_observations[row], after)
        assert buffer.dones[row] == (not slow_moves(after) and not slow_moves(-after))
        assert np.sign(buffer.rewards[row]) == buffer.dones[row] * np.sign(after.sum())
    assert model.predict(Board(size=4).to_array())[0] in Board(size=4).legal_moves


def test_it_learns_4x4_by_self_play():
    model = OthelloDQN("afterstate", size=4, reward="outcome", batch_size=256, seed=0).learn(
        120_000
    )
    assert (
        othello_gym.match(
            model.as_agent(), "random", size=4, openings=False, progress=False
        ).as_white.score
        > 0.95
    )


def test_after_offline_training_it_goes_on_without_a_warm_up(games):
    model = filled(games).learn_offline(12, rounds=3, progress=False)
    assert [point["updates"] for point in model.history] == [4, 8, 12]
    assert not torch.equal(*(next(m.q_net_target.parameters()) for m in (model, filled(games))))
    model.learn(model.n_envs)
    assert (model._n_updates, model.exploration_rate) == (13, model.exploration_final_eps)


@pytest.mark.parametrize("network", NETWORKS)
def test_a_stopped_run_ends_as_an_unbroken_one(games, network, tmp_path):
    def stop_in_round_3(model):
        if len(model.history) == 2:
            raise KeyboardInterrupt
        return {}

    options = {"steps": 20, "rounds": 4, "out": tmp_path, "progress": False}
    with pytest.raises(KeyboardInterrupt):
        filled(games, network).learn_offline(**options, evaluate=stop_in_round_3)
    rounds = []
    resumed = filled(games, network).learn_offline(
        **options, evaluate=lambda m: rounds.append(m._n_updates) or {}
    )
    assert rounds == [15, 20]
    assert same_weights(resumed, filled(games, network).learn_offline(**options | {"out": None}))
    with pytest.raises(DataError, match="steps: 20 there, 30 here"):
        filled(games, network).learn_offline(**options | {"steps": 30})
    with pytest.raises(DataError, match="stored games"):
        filled(games[1:], network).learn_offline(**options)


@pytest.mark.parametrize(("prefilled", "steps"), [(True, 80), (False, 80), (False, 160)])
def test_stopped_self_play_goes_on_with_its_buffer_and_exploration(
    games, prefilled, steps, tmp_path
):
    def run(out, stop_at=None):
        def evaluate(model):
            if model.num_timesteps == stop_at:
                raise KeyboardInterrupt
            return {"exploration": model.exploration_rate}

        options = {"network": "afterstate", "exploration_fraction": 0.9}
        if prefilled:
            model = filled(games, **options).learn_offline(3, out=out / "first", progress=False)
        else:
            model = OthelloDQN(**SMALL | options)
        stop_at = stop_at and stop_at * model.n_envs
        return model.learn_by_self_play(steps, rounds=4, out=out, evaluate=evaluate, progress=False)

    with pytest.raises(KeyboardInterrupt):
        run(tmp_path / "stopped", stop_at=steps * 3 // 4)
    resumed, whole = run(tmp_path / "stopped"), run(tmp_path / "whole")
    assert same_weights(resumed, whole)
    assert resumed.history == whole.history
    assert np.array_equal(resumed.replay_buffer.observations, whole.replay_buffer.observations)
    assert resumed.num_timesteps == steps * resumed.n_envs
    checkpoint = json.loads((tmp_path / "stopped/checkpoint.json").read_text())
    kept = {path.name for path in (tmp_path / "stopped").glob("*.safetensors")}
    assert kept == set(checkpoint["files"].values())


@pytest.mark.parametrize("network", NETWORKS)
def test_a_saved_model_goes_on_as_the_original(games, network, tmp_path):
    model = filled(games, network, reward="potential", gamma=0.9).learn_offline(5, progress=False)
    model.save(tmp_path / "model")
    model.save_replay_buffer(tmp_path / "buffer.npz")
    assert {path.suffix for path in (tmp_path / "model").iterdir()} == {".json", ".safetensors"}
    position = Board().to_array(), Board().mask()
    agents = make_agent(f"dqn:{tmp_path / 'model'}"), model.as_agent()
    assert np.array_equal(*(agent.move_values(*position) for agent in agents), equal_nan=True)
    loaded = OthelloDQN.load(tmp_path / "model", device="cpu")
    loaded.load_replay_buffer(tmp_path / "buffer.npz")
    assert same_weights(
        loaded.learn_offline(5, progress=False), model.learn_offline(5, progress=False)
    )


@pytest.mark.parametrize("network", NETWORKS)
def test_the_agent_treats_all_orientations_alike(games, network):
    agent, board = OthelloDQN(network, **SMALL).as_agent(), games[0].boards()[9]
    values = [
        np.sort(agent.move_values(b.to_array(), b.mask())[b.mask()]) for b in board.symmetries()
    ]
    assert np.ptp(values, axis=0).max() < 1e-4 < np.ptp(values[0])


def test_a_stored_buffer_suits_another_number_of_environments(games, tmp_path):
    def rows(model):
        buffer = model.replay_buffer
        columns = buffer.observations, buffer.next_observations, buffer.actions, buffer.rewards
        places = np.ndindex(buffer.size(), buffer.n_envs)
        return {tuple(column[place].tobytes() for column in columns) for place in places}

    model, path = filled(games), tmp_path / "buffer.npz"
    model.save_replay_buffer(path)
    other = OthelloDQN(env=gym.make_vec("Othello6x6-v0", 7, opponent=None), **SMALL)
    other.load_replay_buffer(path)
    assert rows(other) == rows(model)
    for change, message in [({"buffer_size": 600}, "buffer_size of"), ({"size": 4}, "size than")]:
        with pytest.raises(DataError, match=message):
            OthelloDQN(**SMALL | change).load_replay_buffer(path)


def test_damaged_checkpoints(tmp_path):
    OthelloDQN(**SMALL).save(tmp_path)
    weights = next(tmp_path.glob("*.safetensors"))
    weights.write_bytes(weights.read_bytes()[:-1])
    with pytest.raises(DataError, match="cut off"):
        make_agent("dqn", path=tmp_path)
    about = json.loads((tmp_path / "model.json").read_text())
    (tmp_path / "model.json").write_text(json.dumps(about | {"version": 99}))
    with pytest.raises(DataError, match="upgrade"):
        OthelloDQN.load(tmp_path)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"network": "deep"}, "valid: plain, afterstate"),
        ({"env": gym.make("Othello6x6-v0")}, "opponent=None"),
        ({"env": gym.make("CartPole-v1")}, "not an Othello environment"),
        ({"env": gym.make("Othello6x6-v0", opponent=None), "reward": "margin"}, "pays shaped"),
        ({"network": "afterstate", "reward": "recorded"}, "built-in reward"),
        ({"other_moves": 0.5}, "stored moves alone"),
        ({"buffer_size": 10**12}, "this machine has"),
        ({"n_steps": 0}, "n_steps"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(OthelloError, match=message):
        OthelloDQN(**options)


@pytest.mark.parametrize("network", NETWORKS)
def test_games_in_progress_outlast_rounds_and_calls(network):
    def played(calls, rounds):
        model = OthelloDQN(network, size=4, **SMALL | {"buffer_size": 40_000})
        for _ in range(calls):
            model.learn_by_self_play(40 // calls, rounds=rounds, progress=False)
        return sum(stage.own_games for stage in model.story.stages)

    assert min(played(1, 10), played(10, 1)) >= 2 * 512  # a game has at most 12 of the 40 moves


@pytest.mark.parametrize("dtype", ["float32", "int8"])
def test_the_buffer_is_int8_in_any_environment(dtype):
    def env():
        return gym.make("Othello4x4-v0", opponent=None, dtype=dtype)

    model, other = OthelloDQN(env=env(), **SMALL), OthelloDQN(size=4, **SMALL | {"buffer_size": 1})
    other.set_env(env())
    assert {each.learn(4).replay_buffer.observations.dtype.name for each in (model, other)} == {
        "int8"
    }


def test_a_buffer_keeps_rows_that_do_not_follow_the_rules(games, tmp_path):
    model, other = filled(games), OthelloDQN(**SMALL)
    model.replay_buffer.next_observations[0, 0] = 1
    model.save_replay_buffer(tmp_path / "buffer.npz")
    other.load_replay_buffer(tmp_path / "buffer.npz")
    for name in ("observations", "next_observations", "actions", "rewards", "dones"):
        assert np.array_equal(*(getattr(each.replay_buffer, name) for each in (model, other)))

import pickle
import weakref

import numpy as np
import pytest
import torch

from othello_agents.networks.patterns import backward, forward, optimizer, stored
from othello_agents.networks.patterns.features import MAX_PATTERNS, features
from othello_agents.networks.patterns.network import PatternNetwork
from othello_agents.networks.patterns.optimizer import PatternOptimizer
from othello_gym import Reward, collect, positions, transitions
from othello_gym.engine import arrays, rules
from othello_gym.engine.compiler import kernel

REWARD = Reward(flips=0.1, discs=0.05, border=0.5, win=2, margin=1, potential=1, gamma=0.9)
DESIGNS = [(4, 5, 3, 2), (6, 40, 17, 1), (6, 32, 32, 2), (8, 48, 16, 2)]


@kernel
def find_rows(address, own, other, rows):
    net = forward.network_at(address)
    for i in range(len(own)):
        moves = rules.legal_moves(own[i], other[i], net.size)
        forward.find_rows(net, own[i], other[i], moves, rows[i])


def rows_of(network, own, other):
    rows = np.zeros((len(own), MAX_PATTERNS), np.uint32)
    find_rows(network.address, own, other, rows)
    return rows[:, : features(network.size, network.pattern_version).patterns].astype(int)


def random_games(size):
    return collect([("random", "random")], games=4, size=size, progress=False)


def noisy(size, width, hidden, edition):
    """A network with random weights wherever some games reach, and those games' positions."""
    network, rng = (
        PatternNetwork(size, REWARD, 0.9, width, hidden, edition),
        np.random.default_rng(0),
    )
    own, other = arrays.to_bitboards(positions(random_games(size)).observations)
    reached = np.unique(rows_of(network, own, other))
    network.table[reached, :width] = rng.normal(0, 0.1, (len(reached), width))
    for layer in network.layers().values():
        layer[:] = rng.normal(0, 0.2, layer.shape)
    return network, own, other


def in_torch(network, own, other):
    """The values, the summed rows and the dense layers, for autograd."""
    summed = network.table[rows_of(network, own, other), : network.width].sum(axis=1)
    summed = torch.tensor(summed, dtype=torch.float64, requires_grad=True)
    layers = {
        name: torch.tensor(layer, dtype=torch.float64, requires_grad=True)
        for name, layer in network.layers().items()
    }
    discs = np.count_nonzero(arrays.to_boards(own, other, network.size), axis=(1, 2))
    w = {k: v[(discs - 4) * len(v) // (network.size**2 - 3)] for k, v in layers.items()}
    hidden = (torch.einsum("nw,nwh->nh", summed.relu(), w["matrix"]) + w["biases"]).relu()
    values = (hidden * w["outputs"]).sum(1) + (summed * w["linear"]).sum(1) + w["offset"]
    return values, summed, layers


@pytest.mark.parametrize("design", DESIGNS)
def test_q_is_the_reward_and_torchs_value_of_the_next_turn(design):
    network, own, other = noisy(*design)
    rows = transitions(random_games(design[0]), reward=REWARD, augment="none", gamma=0.9)
    after = arrays.to_bitboards(rows.next_states)
    next_own, next_other, _, changed = arrays.next_turns(*after, network.size)
    later = network.scale * in_torch(network, next_own, next_other)[0].detach().numpy()
    expected = rows.rewards + np.where(rows.dones, 0, np.where(changed, -0.9, 0.9)) * later
    values = network.rate(own, other)
    assert values[np.arange(len(own)), rows.actions] == pytest.approx(expected, abs=1e-4)
    actions, best = network.best_moves(own, other)
    assert np.array_equal(actions, values.argmax(axis=1))
    assert network.scale * best == pytest.approx(values.max(axis=1))


@pytest.mark.parametrize("design", DESIGNS)
def test_an_update_follows_autograds_gradient(design):
    network, own, other = noisy(*design)
    saturation, step = (
        optimizer.SATURATION,
        np.array([(0.01, 2.0, optimizer.SATURATION, np.inf)], backward.STEP),
    )
    for i in range(0, len(own), 23):
        position, target = (own[i : i + 1], other[i : i + 1]), np.array([0.3])
        value, summed, layers = in_torch(network, *position)
        # The loss whose slope is the difference of the squashed value and the squashed target.
        pull = target[0] / np.hypot(1, target[0] / saturation)
        (saturation**2 * (1 + (value / saturation) ** 2).sqrt() - pull * value).sum().backward()
        rows, uses = np.unique(rows_of(network, *position), return_counts=True)
        before, squares = network.table[rows], np.zeros(len(network.table), np.float32)
        gradient = np.zeros(network.dense.size, np.float32)
        backward.fit(network.address, *position, target, step, squares, gradient)

        for name, ours in network.layers(gradient.reshape(network.dense.shape)).items():
            assert ours == pytest.approx(layers[name].grad.numpy(), abs=1e-5)
        slope = summed.grad[0].numpy()
        strides = np.cumsum(0.01 / np.sqrt(2 + (slope**2).sum() * np.arange(1, 9)))[uses - 1]
        moved = (before - network.table[rows])[:, : network.width]
        assert moved == pytest.approx(np.outer(strides, slope), abs=1e-6)
        assert squares[rows] == pytest.approx(uses * (slope**2).sum(), rel=1e-3)
    assert not network.table[:, network.width :].any()


def test_the_dense_layers_take_torchs_adam_steps(monkeypatch):
    monkeypatch.setattr(optimizer, "ROW_RATE", 0)
    network, own, other = noisy(6, 8, 8, 2)
    ours, targets = PatternOptimizer(network), np.zeros(len(own))
    saturation = ours.saturation
    weights = {name: torch.tensor(layer).double() for name, layer in network.layers().items()}
    adam = torch.optim.Adam(weights.values(), lr=0.01)
    for _ in range(3):
        values, _, layers = in_torch(network, own, other)
        (saturation**2 * (1 + (values / saturation) ** 2).sqrt()).mean().backward()
        for name, layer in layers.items():
            weights[name].grad = layer.grad
        adam.step()
        ours.fit(own, other, targets, rate=0.01)
    for name, layer in network.layers().items():
        assert layer == pytest.approx(weights[name].numpy(), abs=1e-4)


@pytest.mark.parametrize("design", DESIGNS)
def test_rows_are_the_same_only_for_images_of_one_position(design):
    network = noisy(*design)[0]
    boards = transitions(random_games(network.size), augment="symmetries").states
    rows = np.sort(rows_of(network, *arrays.to_bitboards(boards)), axis=1)
    images = [
        min(x.tobytes() for b in (a, a.T) for x in (b, b[::-1], b[:, ::-1], b[::-1, ::-1]))
        for a in boards
    ]
    pairs = set(zip(images, map(bytes, rows), strict=True))
    assert len(pairs) == len(set(images)) == len(np.unique(rows, axis=0))
    assert rows.max() < len(network.table)


def test_a_target_follows_by_its_share():
    network, own, other = noisy(6, 8, 8, 2)
    target, trainer = network.copy(), PatternOptimizer(network)
    trainer.fit(own, other, np.ones(len(own)), rate=0.01)
    expected = [0.75 * getattr(target, k) + 0.25 * getattr(network, k) for k in ("table", "dense")]
    assert not np.allclose(target.table, network.table)
    trainer.lead(target, 0.25)
    assert np.allclose(target.table, expected[0], atol=1e-6)
    assert np.allclose(target.dense, expected[1], atol=1e-6)


def test_weights_come_back_whole_or_to_a_byte():
    network, own, other = noisy(6, 40, 17, 2)
    expected, other_network = network.rate(own, other), noisy(6, 40, 17, 2)[0]
    assert np.array_equal(pickle.loads(pickle.dumps(network)).rate(own, other), expected)
    other_network.table[:, :40] += 1
    stored.fill(other_network, stored.to_arrays(network))
    assert np.array_equal(other_network.table, network.table)
    stored.fill(other_network, stored.shrunk(stored.to_arrays(network)))
    assert np.abs(other_network.table - network.table).max() < np.abs(network.table).max() / 200
    with pytest.raises(ValueError, match="the matrix are"):
        stored.fill(noisy(6, 40, 16, 2)[0], stored.to_arrays(network))


def test_a_network_keeps_alive_what_its_kernels_point_to():
    network = PatternNetwork(4, REWARD, 0.9, 8, 8)
    folds = weakref.ref(features(4, network.pattern_version).folds)
    features.cache_clear()
    assert folds() is not None

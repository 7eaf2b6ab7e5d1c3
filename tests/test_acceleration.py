"""A user's module runs faster and gives the same results; and `PatternEncoder`."""

import numpy as np
import pytest
import torch
from torch import nn

from othello_agents import AlphaZero, MuZero, OthelloDQN, PatternEncoder
from othello_agents.networks import acceleration
from othello_gym import OthelloError, batch, collect, positions

QUIET = {"rounds": 1, "progress": False}
SMALL = {"games": 8, "interval": 2, "batch_size": 16, "seed": 0}


@pytest.fixture(autouse=True)
def _bfloat16_on_every_processor(monkeypatch):
    monkeypatch.setattr(acceleration, "own_precisions", lambda: (torch.bfloat16,))


@pytest.fixture(scope="module")
def rows():
    return positions(collect([("random", "random")], games=5, progress=False))


class Convolutional(nn.Module):
    def __init__(self):
        super().__init__()
        first = nn.Conv2d(1, 8, 3, padding=1), nn.BatchNorm2d(8), nn.ReLU()
        self.trunk, self.head = nn.Sequential(*first, nn.Conv2d(8, 8, 1)), nn.Linear(288, 37)

    def features(self, boards):
        return self.trunk(boards[:, None]).view(len(boards), -1)

    def forward(self, boards):
        outputs = self.head(self.features(boards))
        return outputs[:, :36], outputs[:, 36].tanh()


class ReadsMemory(Convolutional):
    """Its result depends on the order of the channels in memory."""

    def features(self, boards):
        return self.trunk(boards[:, None]).as_strided((len(boards), 288), (288, 1))


class MultipliesInTraining(Convolutional):
    """In training mode, it cannot take bfloat16 from a convolution."""

    def features(self, boards):
        features = super().features(boards)
        return features @ torch.eye(288) if self.training else features


class QValues(Convolutional):
    def forward(self, boards):
        return super().forward(boards)[0]


class Model(Convolutional):
    def represent(self, boards):
        return self.trunk(boards[:, None])

    def dynamics(self, states, actions):
        return self.trunk[3](states).tanh(), states.mean(dim=(1, 2, 3)).tanh()

    def predict(self, states):
        logits = self.head(states.view(len(states), -1))
        return logits, logits[:, 0].tanh()


@pytest.mark.parametrize(
    ("network", "precisions"),
    [
        (Convolutional, [torch.float32, torch.bfloat16]),
        (MultipliesInTraining, [torch.float32]),
        (ReadsMemory, []),
    ],
)
def test_alphazero_plays_as_its_module_does_whatever_can_be_converted(network, precisions, rows):
    model = AlphaZero(network, **SMALL)
    assert model.network._precisions == precisions
    assert model.network.module.trunk[1].num_batches_tracked == 0  # the trial leaves no trace
    model.learn_by_self_play(3, **QUIET)
    with torch.no_grad():
        logits = model.network.module(torch.tensor(rows.observations).float())[0]
    expected = logits.masked_fill(torch.tensor(~rows.masks), -torch.inf).softmax(dim=1)
    found = model.as_agent(0).search(rows.observations, rows.masks).priors
    assert found == pytest.approx(expected.numpy(), abs=1e-5)


@pytest.mark.parametrize(("learner", "network"), [(AlphaZero, Convolutional), (MuZero, Model)])
def test_denormals_are_flushed_in_an_update_and_not_after_it(learner, network):
    def is_flushed():
        return (torch.tensor(2e-38) / 4).item() == 0

    class Watched(learner):
        def compute_loss(self, outputs, batch):
            seen.append(is_flushed())
            return super().compute_loss(outputs, batch)

    seen = []
    Watched(network, **SMALL).learn_by_self_play(2, **QUIET)
    assert seen == [True, True] and not is_flushed()


def test_a_dqn_plays_as_its_module_does(rows):
    model = OthelloDQN(QValues, buffer_size=64, batch_size=16, seed=0).learn_by_self_play(
        3, **QUIET
    )
    with torch.no_grad():
        expected = model.q_net_target.module(torch.tensor(rows.observations).float()).numpy()
    found = model.as_agent(symmetric=False).move_values_batch(rows.observations, rows.masks)
    assert found[rows.masks] == pytest.approx(expected[rows.masks], abs=1e-5)


@pytest.mark.parametrize(("learner", "network"), [(AlphaZero, Convolutional), (MuZero, Model)])
def test_the_loss_agrees_to_rounding_and_a_seed_repeats_the_run(learner, network, monkeypatch):
    def losses():
        model = learner(network, **SMALL)
        model.add_games(collect([("random", "random")], games=5, progress=False), "none")
        return [point["loss"] for point in model.learn_offline(3, progress=False).history]

    fast = losses()
    assert fast == losses()
    monkeypatch.setattr(acceleration, "working_precisions", lambda *_: [])
    assert fast != losses() == pytest.approx(fast, rel=0.01)
    monkeypatch.undo()
    assert learner(network, **SMALL).learn_by_self_play(2, **QUIET).story.stages[0].own_games == 8


@pytest.mark.parametrize("size", [4, 6, 8])
def test_the_pattern_encoder_sees_every_square_and_learns(size):
    torch.manual_seed(0)
    encoder, squares = PatternEncoder(size, 5), torch.eye(size * size).view(-1, size, size)
    outputs = encoder(torch.cat([squares, -squares, 0 * squares[:1]]))
    assert outputs.shape == (2 * size * size + 1, 5)
    assert len(outputs.unique(dim=0)) == len(outputs)
    assert torch.equal(encoder(squares.to(torch.int8)), outputs[: len(squares)])
    outputs.sum().backward()
    assert all(weight.grad.any() for weight in encoder.parameters())
    with pytest.raises(OthelloError, match="shape"):
        encoder(squares[:, 1:])


def test_a_network_on_the_pattern_encoder_trains_and_loads(rows, tmp_path):
    def network():
        return nn.Sequential(PatternEncoder(6, 8), nn.ReLU(), nn.Linear(8, 36))

    model = OthelloDQN(network, buffer_size=64, batch_size=8).learn_by_self_play(2, **QUIET)
    model.save(tmp_path)
    inputs = rows.observations, batch.legal_masks(rows.observations)
    agents = model.as_agent(), OthelloDQN.load(tmp_path, network).as_agent()
    assert np.array_equal(*(agent.move_values_batch(*inputs) for agent in agents), equal_nan=True)

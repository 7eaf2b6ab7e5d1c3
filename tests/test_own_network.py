"""A user's torch module, or Stable-Baselines3's, as OthelloDQN's network."""

import functools
import random
import subprocess
import sys

import numpy as np
import pytest
import torch
from stable_baselines3.dqn.policies import DQNPolicy
from torch import nn

from helpers import DATA, stored
from othello_agents import OthelloDQN, prefill
from othello_agents.sb3 import BoardCNN
from othello_gym import Board, OthelloError, make_agent

BOARD = Board().play("e4").play("c5")
SMALL = {"batch_size": 16, "buffer_size": 2048, "seed": 0}
QUIET = {"rounds": 2, "progress": False}


class Net(nn.Sequential):
    def __init__(self, dropout=0.3):
        layers = nn.Conv2d(1, 2, 3, padding=1), nn.BatchNorm2d(2), nn.Dropout(dropout)
        super().__init__(nn.Unflatten(1, (1, 6)), *layers, nn.Conv2d(2, 1, 1), nn.Flatten())


class Extractor(BoardCNN):
    def __init__(self, space):
        super().__init__(space, features_dim=4, channels=2)


def filled(games, network=Net, **options):
    model = OthelloDQN(network, **SMALL | options)
    prefill(model, games[:5])
    return model


def values(agent):
    return agent.move_values(BOARD.to_array(), BOARD.mask())[BOARD.mask()].tolist()


def test_the_agent_is_the_module_with_its_statistics_in_evaluation_mode(games):
    model = filled(games, tau=1.0).learn_offline(8, **QUIET)
    module = model.q_net.module
    assert module[2].num_batches_tracked == 8 and module[2].running_mean.any()
    said = module.eval()(torch.tensor(BOARD.to_array()[None]).float())[0, BOARD.mask()]
    assert values(model.as_agent(symmetric=False)) == pytest.approx(said.tolist())
    model.learn_by_self_play(4, **QUIET)
    assert module[2].num_batches_tracked == 12  # playing does not count


def test_a_stopped_run_with_dropout_ends_as_an_unbroken_one(games, tmp_path):
    def stop(model):
        if model.history:
            raise KeyboardInterrupt
        return {}

    with pytest.raises(KeyboardInterrupt):
        filled(games).learn_by_self_play(8, out=tmp_path, evaluate=stop, **QUIET)
    resumed = filled(games).learn_by_self_play(8, out=tmp_path, resume=True, **QUIET)
    whole = filled(games).learn_by_self_play(8, **QUIET)
    assert values(resumed.as_agent()) == values(whole.as_agent())
    with pytest.raises(OthelloError, match=r"your network has changed.*resume=True \(--resume\)"):
        filled(games, functools.partial(Net, 0.5)).learn_by_self_play(8, out=tmp_path, **QUIET)


def test_it_reloads_with_its_class_and_plays_as_a_spec(games, tmp_path):
    model = filled(games).learn_offline(4, **QUIET)
    model.save(tmp_path / "model")
    model.as_agent().save(tmp_path / "agent")
    for folder in (tmp_path / "model", tmp_path / "agent"):
        agent = make_agent(f"dqn:{folder},network={__name__}:Net")
        loaded = OthelloDQN.load(folder, network=Net)
        assert values(agent) == values(loaded.as_agent()) == values(model.as_agent())
        assert agent.story.stages == loaded.story.stages == model.story.stages
        assert agent.fingerprint() is model.as_agent().fingerprint() is None
        for load in (OthelloDQN.load, lambda path: make_agent("dqn", path=path)):
            with pytest.raises(OthelloError, match="network, Net; pass it as network="):
                load(folder)
    with pytest.raises(OthelloError, match="do not fit this network"):
        OthelloDQN.load(folder, network=lambda: nn.Sequential(nn.Flatten(), nn.Linear(36, 36)))


@pytest.mark.parametrize("wrap", [lambda net: net, lambda net: lambda: net])
def test_a_built_module_is_copied(games, wrap):
    net = Net()
    before = net[1].weight.clone()
    model = filled(games, wrap(net))
    assert torch.equal(model.q_net.module[1].weight, before)
    model.learn_offline(4, **QUIET)
    assert torch.equal(net[1].weight, before)


@pytest.mark.parametrize(
    ("network", "message"),
    [
        (lambda: nn.Linear(6, 6), r"returns \(7, 6, 6\) for n = 7; .* Q-values \(n, 36\)"),
        (lambda: nn.Linear(36, 36), r"fails .* from \(n, 6, 6\)"),
        (nn.Linear, "without arguments"),
        (nn.Flatten, "no weights"),
        (dict, "not a torch module"),
        (lambda: nn.Sequential(Net(), nn.Softmax(1)), "remove the final softmax"),
    ],
)
def test_a_module_that_does_not_fit_gets_one_line(network, message):
    with pytest.raises(OthelloError, match=message) as refusal:
        OthelloDQN(network, **SMALL)
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize(
    ("options", "shape", "again"),
    [
        ({"policy_kwargs": {"net_arch": [7], "activation_fn": nn.Tanh}}, (7, 36), {}),
        ({"policy_kwargs": {"features_extractor_class": BoardCNN}}, (32, 2, 3, 3), {}),
        (
            {"policy_kwargs": {"features_extractor_class": Extractor}},
            (4, 72),
            {"network": Extractor},
        ),
        ({"network": "CnnPolicy"}, (36, 128), {}),
        (
            {"policy": DQNPolicy, "policy_kwargs": {"net_arch": [5]}},
            (5, 36),
            {"network": DQNPolicy},
        ),
    ],
)
def test_stable_baselines_own_networks(games, tmp_path, options, shape, again):
    model = filled(games, **{"network": None} | options).learn_offline(4, **QUIET)
    assert shape in [weights.shape for weights in model.q_net.parameters()]
    model.save(tmp_path)
    agents = (
        make_agent("dqn", path=tmp_path, **again),
        OthelloDQN.load(tmp_path, **again).as_agent(),
    )
    assert values(agents[0]) == values(agents[1]) == values(model.as_agent())
    if again:
        with pytest.raises(OthelloError, match="a file cannot hold"):
            OthelloDQN.load(tmp_path)


@pytest.mark.parametrize(("name", "given"), [("own", {"network": Net}), ("stock", {})])
def test_stored_networks_of_version_2(name, given):
    model = OthelloDQN.load(DATA / "dqn-v2" / f"{name}.zip", **given)
    assert values(model.as_agent()) == pytest.approx(stored("dqn-v2/values.json")[name], abs=1e-5)
    assert [(s.kind, s.updates) for s in model.story.stages] == [("stored games", 4)]


def test_trainers_leave_global_state_alone_and_do_not_depend_on_it(games, tmp_path):
    def state():
        numpy_state = np.random.mtrand.get_state()[1:3]
        return (
            random.getstate(),
            numpy_state[0].tolist(),
            numpy_state[1],
            torch.get_rng_state().tolist(),
        )

    def train(out):
        found = []
        for network in ("plain", Net):
            model = filled(games, network).learn_offline(4, **QUIET).learn(512)
            model.save(out / "dqn")
            found += values(make_agent("dqn", path=out / "dqn", network=network))
        return found

    before, usual = state(), train(tmp_path / "usual")
    assert state() == before
    torch.set_default_dtype(torch.float64)
    try:
        torch.rand(1)
        assert train(tmp_path / "double") == usual
        assert torch.get_default_dtype() == torch.float64
    finally:
        torch.set_default_dtype(torch.float32)


def test_a_device_that_is_not_there_gets_one_line():
    with pytest.raises(OthelloError, match="valid: auto, cpu, cuda, mps"):
        OthelloDQN(device="gpu")


def test_the_loop_and_the_agents_module_need_no_torch():
    modules = "training.learner", "dqn.agent", "ntuple.training"
    code = "".join(f"import othello_agents.{module};" for module in modules)
    code += "import sys; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)

"""Playing a Stable-Baselines3 file runs none of its code."""

import base64
import contextlib
import io
import json
import os
import pickle
import zipfile

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from stable_baselines3 import PPO
from stable_baselines3.common.policies import ActorCriticPolicy

from othello_agents.sb3 import BoardCNN, SB3Agent
from othello_gym import OthelloError, make_agent, positions

ID = "Othello6x6-v0"
NEEDED = ["policy_class", "policy_kwargs", "observation_space", "action_space", "_last_obs"]


class Extractor(BoardCNN):
    pass


class Trap:
    def __init__(self, folder):
        self.folder = folder

    def __reduce__(self):
        return os.mkdir, (str(self.folder),)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("sb3") / "model.zip"
    layers = {"activation_fn": torch.nn.GELU, "optimizer_class": torch.optim.SGD}
    PPO("MlpPolicy", ID, n_steps=8, batch_size=8, policy_kwargs=layers, seed=0).learn(8).save(path)
    return path


def edited(path, entries=None, weights=None):
    """A copy of a file with other pickles in its data, or other weights."""
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(path.with_stem("edited"), "w") as new:
        data = json.loads(old.read("data"))
        for name, content in (entries or {}).items():
            data[name] = {":serialized:": base64.b64encode(content).decode()}
        new.writestr("data", json.dumps(data))
        new.writestr("policy.pth", weights or old.read("policy.pth"))
    return new.filename


def values(agent, games):
    rows = positions(games[:1])
    return agent.move_values_batch(rows.observations, rows.masks)[rows.masks]


def test_what_playing_does_not_need_is_not_read(saved, tmp_path, games):
    trap = pickle.dumps(Trap(tmp_path / "ran"))
    agent = SB3Agent(edited(saved, {"note": trap, "lr_schedule": trap}))
    assert np.array_equal(values(agent, games), values(SB3Agent(PPO.load(saved)), games))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("name", [*NEEDED, "weights"])
@pytest.mark.parametrize("nested", [False, True])
def test_code_in_what_playing_needs_is_refused(saved, tmp_path, name, nested):
    trap = {"net_arch": [Trap(tmp_path / "ran")]} if nested else Trap(tmp_path / "ran")
    torch.save(trap, weights := io.BytesIO())
    change = (
        {"weights": weights.getvalue()}
        if name == "weights"
        else {"entries": {name: pickle.dumps(trap)}}
    )
    with pytest.raises(OthelloError):
        SB3Agent(edited(saved, **change))
    assert not (tmp_path / "ran").exists()


@given(st.sampled_from(NEEDED), st.integers(0, 10**6), st.binary(min_size=1, max_size=2))
def test_a_damaged_pickle_is_read_or_refused(saved, name, place, noise):
    entry = json.loads(zipfile.Path(saved, "data").read_text())[name]
    content = base64.b64decode(entry[":serialized:"])
    place %= len(content)
    with contextlib.suppress(OthelloError):
        damaged = content[:place] + noise + content[place + len(noise) :]
        assert SB3Agent(edited(saved, {name: damaged})).size == 6


@pytest.mark.parametrize("key", ["policy_class", "features_extractor_class", "activation_fn"])
def test_a_users_class_comes_through_network(tmp_path, games, key):
    class Policy(ActorCriticPolicy):  # a local class is pickled with its code
        pass

    class Cube(torch.nn.Module):
        def forward(self, inputs):
            return inputs**3

    own = {"policy_class": Policy, "features_extractor_class": Extractor, "activation_fn": Cube}[
        key
    ]
    model = PPO(Policy, ID) if own is Policy else PPO("MlpPolicy", ID, policy_kwargs={key: own})
    model.save(path := tmp_path / "model.zip")
    with pytest.raises(OthelloError, match=f"your own {key}.* network="):
        make_agent(f"sb3:{path}")
    agent = make_agent(f"sb3:{path}", network=own)
    assert np.array_equal(values(agent, games), values(SB3Agent(model), games))
    assert agent.fingerprint() is None


def test_several_classes_a_wrong_one_and_a_needless_one(saved, tmp_path):
    layers = {"activation_fn": lambda: torch.nn.ELU(0.5)}
    model = PPO("MlpPolicy", ID, policy_kwargs=layers | {"features_extractor_class": Extractor})
    model.save(path := tmp_path / "model.zip")
    spec = f"sb3:{path},network={__name__}:Extractor"
    assert make_agent(spec, policy_kwargs=layers).fingerprint() is None
    with pytest.raises(OthelloError, match="activation_fn and features_extractor_class"):
        make_agent(spec)
    with pytest.raises(OthelloError, match="does not fit its network"):
        SB3Agent(path, network=torch.nn.Linear, policy_kwargs=layers)
    with pytest.raises(OthelloError, match="leave out network="):
        SB3Agent(saved, network=Extractor)

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium.wrappers import FlattenObservation
from sb3_contrib import MaskablePPO
from stable_baselines3 import A2C, DQN, PPO

from othello_agents.sb3 import BoardCNN, SB3Agent, SelfPlay
from othello_gym import OthelloError, make_agent
from othello_gym.wrappers import MaskInObservation, OpponentPool, Planes

ID = "Othello6x6-v0"
CNN = {"policy_kwargs": {"features_extractor_class": BoardCNN}}


@pytest.mark.parametrize(
    ("algorithm", "wrappers", "options"),
    [
        (DQN, [], {"buffer_size": 10}),
        (DQN, [MaskInObservation], {"buffer_size": 10} | CNN),
        (PPO, [Planes], CNN),
        (A2C, [Planes, FlattenObservation], {}),
        (MaskablePPO, [FlattenObservation], {}),
        (MaskablePPO, [Planes, MaskInObservation], {}),
    ],
)
def test_a_saved_model_plays_what_it_rates_highest_among_legal_moves(
    tmp_path, games, algorithm, wrappers, options
):
    env = gym.make(ID, opponent=None)
    for wrapper in wrappers:
        env = wrapper(env)
    model = algorithm(
        "MultiInputPolicy" if MaskInObservation in wrappers else "MlpPolicy", env, seed=0, **options
    )
    model.save(tmp_path / "model.zip")
    generator = torch.get_rng_state()
    agent = make_agent(f"sb3:{tmp_path / 'model.zip'}")
    assert torch.equal(generator, torch.get_rng_state())
    observation, _ = env.reset()
    for board, move in zip(games[0].boards(), games[0].moves, strict=False):
        seen, policy = model.policy.obs_to_tensor(observation)[0], model.policy
        rated = (
            policy.q_net(seen)
            if algorithm is DQN
            else policy.get_distribution(seen).distribution.logits
        )
        assert agent.act(board.to_array(), board.mask()) == max(
            board.legal_moves, key=lambda a: rated[0, a]
        )
        observation = env.step(move)[0]
    against = gym.make(ID, opponent=f"sb3:{tmp_path / 'model'}", color="white")
    assert against.reset()[1]["discs"].sum() == 5


def test_files_and_models_that_do_not_fit(tmp_path):
    PPO("MlpPolicy", "CartPole-v1").save(tmp_path / "pole.zip")
    (tmp_path / "cut.zip").write_bytes((tmp_path / "pole.zip").read_bytes()[:999])
    for name, message in {
        "pole": "observation forms",
        "cut": "cut off",
        "none": "does not exist",
    }.items():
        with pytest.raises(OthelloError, match=message):
            make_agent(f"sb3:{tmp_path / name}.zip")


def test_self_play_adds_frozen_snapshots():
    env = OpponentPool(gym.make(ID, color="random"))
    model = MaskablePPO("MlpPolicy", env, n_steps=64, n_epochs=1, seed=0).learn(
        192, SelfPlay(every=64)
    )
    snapshots = [member.agent for member in list(env._pool)[1:]]
    position = env.reset(seed=0)[0], env.unwrapped.action_masks()
    values = {np.nansum(agent.move_values(*position)) for agent in [*snapshots, SB3Agent(model)]}
    assert len(values) == 4


def test_only_a_model_without_a_class_of_the_users_has_a_fingerprint():
    class Extractor(BoardCNN):
        pass

    class Activation(torch.nn.ReLU):
        pass

    def fingerprint(seed=0, **layers):
        return SB3Agent(PPO("MlpPolicy", ID, seed=seed, policy_kwargs=layers)).fingerprint()

    known = [{}, {"seed": 1}, {"activation_fn": torch.nn.ReLU}, CNN["policy_kwargs"]]
    assert len({fingerprint(**layers) for layers in known} - {None}) == 4
    assert fingerprint() == fingerprint()
    assert fingerprint(features_extractor_class=Extractor) is None
    assert fingerprint(activation_fn=Activation) is None

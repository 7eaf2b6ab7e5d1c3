"""What Gymnasium's and Stable-Baselines3's own tools expect of an environment."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecNormalize

from helpers import first_legal
from othello_agents.sb3 import SB3VecEnv
from othello_gym import OthelloError, make_agent, pettingzoo
from othello_gym.wrappers import (
    MaskInObservation,
    OpponentPool,
    Planes,
    VectorMaskInObservation,
    VectorPlanes,
)

ID = "Othello6x6-v0"
TAKEN = 14  # with illegal="random", playing it gives random games


@pytest.mark.parametrize("mode", ["NextStep", "SameStep", "Disabled"])
@pytest.mark.parametrize("limit", [None, 3, 16])
def test_the_vector_forms_agree_with_wrapped_single_environments(mode, limit):
    options = {"illegal": "random", "color": "random", "dtype": "float32"}
    options["max_episode_steps"] = limit
    one_by_one = {"vectorization_mode": "sync", "vector_kwargs": {"autoreset_mode": mode}}
    all_envs = [
        gym.make_vec(ID, 3, wrappers=[Planes, MaskInObservation], **one_by_one, **options),
        VectorMaskInObservation(VectorPlanes(gym.make_vec(ID, 3, autoreset_mode=mode, **options))),
        VectorMaskInObservation(VectorPlanes(gym.make_vec(ID, 3, **one_by_one, **options))),
    ]

    def trace(envs):
        found, cut = [envs.observation_space == all_envs[0].observation_space], 0
        found.append(envs.reset(seed=1)[0])
        for _ in range(40):
            observations, rewards, terminated, truncated, infos = envs.step(np.full(3, TAKEN))
            assert observations in envs.observation_space
            found += [observations, rewards, terminated, truncated, *infos.get("final_obs", [])]
            cut += truncated.sum()
            if mode == "Disabled" and (ended := terminated | truncated).any():
                found.append(envs.reset(options={"reset_mask": ended})[0])
        assert bool(cut) == bool(limit)
        return found

    expected, *others = map(trace, all_envs)
    for other in others:
        assert data_equivalence(other, expected)


def test_a_wrapper_of_the_wrong_kind_names_the_right_one():
    for wrap, env, cause in [
        (Planes, gym.make_vec(ID, 2), "VectorPlanes"),
        (MaskInObservation, gym.make_vec(ID, 2), "VectorMaskInObservation"),
        (OpponentPool, gym.make_vec(ID, 2), "set_opponent"),
        (VectorPlanes, gym.make(ID), "make_vec"),
        (VectorPlanes, VectorPlanes(gym.make_vec(ID, 2)), "plain board"),
    ]:
        with pytest.raises(OthelloError, match=cause):
            wrap(env)


@pytest.mark.parametrize(
    "make",
    [
        lambda: gym.make(ID, illegal="random"),
        lambda: gym.make(ID, illegal="random", opponent=make_agent("random").fork(0).act).unwrapped,
        lambda: OpponentPool(gym.make(ID, illegal="random"), ["random", "greedy", "mcts:3"]),
        lambda: gym.make_vec(ID, 2, illegal="random"),
    ],
)
def test_setting_np_random_decides_the_games(make):
    def games(seed):
        env, seen = make(), []
        env.np_random = generator = np.random.default_rng(seed)
        assert env.np_random is generator
        for _ in range(4):
            env.reset()
            seen += [env.step(np.full(env.action_space.shape, TAKEN))[0].tolist() for _ in range(4)]
        return seen

    assert games(1) == games(1) != games(2)


@pytest.mark.parametrize("dtype", ["float32", np.float32, np.dtype("float32")])
def test_float_observations(dtype):
    env, zoo = gym.make(ID, dtype=dtype).unwrapped, pettingzoo.env(dtype=dtype)
    check_env(env, skip_render_check=True)
    assert data_equivalence(env.reset()[0], gym.make(ID).reset()[0].astype(np.float32))
    zoo.reset()
    assert zoo.observe("black") in zoo.observation_space("black")
    assert zoo.observe("black")["observation"].dtype == np.float32


@pytest.mark.parametrize("option", [{"dtype": float}, {"dtype": None}, {"max_episode_steps": 0}])
def test_bad_options(option):
    with pytest.raises(OthelloError, match=next(iter(option))):
        gym.make_vec(ID, 2, **option)


def test_normalised_float_boards_reach_ppo_whole():
    env = VecNormalize(SB3VecEnv(gym.make_vec(ID, 4, illegal="random")))
    model = PPO("MlpPolicy", env, n_steps=8, batch_size=32, n_epochs=1, seed=0).learn(32)
    assert (model.rollout_buffer.observations % 1 != 0).any()


def test_the_sb3_adapter_passes_on_metadata_forms_and_time_limits():
    envs = gym.make_vec(ID, 2, illegal="random", max_episode_steps=2)
    env = SB3VecEnv(VectorMaskInObservation(VectorPlanes(envs)))
    assert env.metadata["render_fps"] == envs.metadata["render_fps"]
    env.reset()
    assert not env.step(np.full(2, TAKEN))[2].any()
    observations, _, dones, infos = env.step(np.full(2, TAKEN))
    assert dones.all()
    assert infos[1]["TimeLimit.truncated"]
    assert infos[1]["terminal_observation"] in env.observation_space
    assert infos[1]["terminal_observation"]["observation"].sum() == 8
    assert observations["observation"][1].sum() == 4
    assert np.array_equal(observations["action_mask"], env.action_masks())


@pytest.mark.parametrize("make", [gym.make, gym.make_vec])
def test_an_environment_closes_only_the_opponents_that_it_built(make):
    closed = []

    class Engine:
        act = staticmethod(first_legal)

        def close(self):
            closed.append(self)

    env, mine = make(ID, opponent=Engine).unwrapped, Engine()
    env.set_opponent(mine)
    assert len(closed) == 1
    env.set_opponent(Engine)
    env.close()
    assert len(set(closed) - {mine}) == len(closed) == 2


@pytest.mark.parametrize("size", [4, 6, 8])
def test_observations_are_float32_and_equal_those_in_int8(size):
    name = f"Othello{size}x{size}-v0"
    floats, ints = (gym.make_vec(name, 5, illegal="random", **o) for o in ({}, {"dtype": "int8"}))
    pairs = [(floats.reset(seed=0), ints.reset(seed=0))]
    pairs += [(floats.step([0] * 5), ints.step([0] * 5)) for _ in range(40)]
    for (first, *_, info), (second, *_) in pairs:
        assert (first.dtype, second.dtype, info["action_mask"].dtype) == ("f4", "i1", "i1")
        assert np.array_equal(first, second)
    zoo = pettingzoo.env()
    zoo.reset()
    for seen in (MaskInObservation(Planes(gym.make(name))).reset()[0], zoo.observe("black")):
        assert (seen["observation"].dtype, seen["action_mask"].dtype) == ("f4", "i1")


def test_rescaling_keeps_the_board():
    single = gym.wrappers.RescaleObservation(gym.make(ID), 0.0, 1.0)
    vector = gym.wrappers.vector.RescaleObservation(gym.make_vec(ID, 2), 0.0, 1.0)
    for env in (single, vector):
        assert np.unique(env.reset(seed=0)[0]).tolist() == [0, 0.5, 1]

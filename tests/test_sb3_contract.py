"""OthelloDQN does with Stable-Baselines3's arguments and methods what they do there."""

import inspect
import io

import gymnasium as gym
import numpy as np
import pytest
import torch
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.buffers import NStepReplayBuffer, ReplayBuffer
from stable_baselines3.common.callbacks import CheckpointCallback, EvalCallback
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import VecNormalize

from othello_agents import OthelloDQN, prefill
from othello_agents.dqn.sampling import draw
from othello_agents.sb3 import BoardCNN, SB3Agent, SB3VecEnv
from othello_gym import OthelloError, Reward, make_agent, pettingzoo, transitions
from othello_gym.engine import arrays
from othello_gym.wrappers import Planes

ID = "Othello6x6-v0"
SMALL = {"width": 8, "hidden": 8, "batch_size": 16, "buffer_size": 2048, "seed": 0}
QUIET = {"rounds": 1, "progress": False}


def filled(games, **options):
    model = OthelloDQN(**SMALL | options)
    prefill(model, games[:5])
    return model


def weights(model):
    return torch.cat([part.flatten() for part in model.policy.parameters()]).tolist()


def sample(model, count):
    return draw(model.replay_buffer, count, np.random.default_rng(0)).rows


def alone(**options):
    return gym.make(ID, opponent=None, **options)


def test_every_argument_is_taken_and_survives_saving(games, tmp_path):
    given = {
        "learning_rate": np.float32(0.5),
        "buffer_size": np.int64(1024),
        "learning_starts": 3,
        "batch_size": 5,
        "tau": 0.5,
        "gamma": 0.9,
        "train_freq": (2, "episode"),
        "gradient_steps": -1,
        "replay_buffer_class": ReplayBuffer,
        "replay_buffer_kwargs": {"handle_timeout_termination": False},
        "optimize_memory_usage": False,
        "n_steps": 1,
        "target_update_interval": 7,
        "exploration_fraction": 0.3,
        "exploration_initial_eps": 0.7,
        "exploration_final_eps": 0.2,
        "max_grad_norm": 2,
        "stats_window_size": 9,
        "tensorboard_log": str(tmp_path),
        "policy_kwargs": {"net_arch": [3], "optimizer_class": torch.optim.RMSprop},
        "verbose": 1,
        "seed": np.int64(4),
        "device": "cpu",
    }
    assert {*given, "policy", "env", "_init_setup_model"} == set(inspect.signature(DQN).parameters)
    ours = OthelloDQN("MlpPolicy", ID, **given)
    stock = DQN("MlpPolicy", ID, **given | {"seed": 4, "learning_rate": 0.5})
    ours.batch_size = stock.batch_size = 6
    ours.save(tmp_path)
    for model in (ours, OthelloDQN.load(tmp_path)):
        for name in given:
            name = "_stats_window_size" if name == "stats_window_size" else name
            assert getattr(model, name) == getattr(stock, name), name
        assert type(model.policy.optimizer) is torch.optim.RMSprop
        assert not model.replay_buffer.handle_timeout_termination


def test_train_needs_rows_but_no_earlier_learn(games):
    with pytest.raises(OthelloError, match="prefill"):
        OthelloDQN(**SMALL).train(1)
    model = filled(games)
    model.train(2, 16), model.train(3, 16)
    assert [(s.updates, len(s.sources)) for s in model.story.stages] == [(model._n_updates, 1)]


def test_gradients_are_clipped(games):
    for limit in (None, 1e-3):
        model = filled(games, max_grad_norm=limit).learn_offline(1, **QUIET)
        norm = torch.cat([part.grad.flatten() for part in model.q_net.parameters()]).norm()
        assert norm > 1e-2 if limit is None else norm == pytest.approx(limit, rel=1e-3)


def test_a_custom_buffer_sees_every_row_and_chooses_the_samples(games, tmp_path):
    class FirstRows(ReplayBuffer):
        added = 0

        def add(self, *row, **named):
            self.added += 1
            super().add(*row, **named)

        def sample(self, batch_size, env=None):
            return self._get_samples(np.zeros(batch_size, int))

    model = filled(games, env=alone(), replay_buffer_class=FirstRows)
    assert model.replay_buffer.added == model.replay_buffer.pos == 4 * games[:5].move_count
    assert set(sample(model, 9).actions) == {games[0].moves[0]}
    model.learn_offline(1, **QUIET).save(tmp_path)
    with pytest.raises(OthelloError, match="FirstRows; pass it as replay_buffer_class="):
        OthelloDQN.load(tmp_path)
    assert OthelloDQN.load(tmp_path, replay_buffer_class=FirstRows).replay_buffer.added == 0


def test_seeds(games, tmp_path):
    def played(model):
        return weights(model.learn_by_self_play(2, **QUIET))

    def reseeded(seed):
        model = OthelloDQN.load(tmp_path)
        model.set_random_seed(seed)
        return model

    filled(games).save(tmp_path)
    first, second = (played(OthelloDQN.load(tmp_path, seed=seed)) for seed in (1, 2))
    assert played(reseeded(1)) == first != second == played(reseeded(2))


@pytest.mark.parametrize("vector", [False, True])
def test_a_game_that_is_cut_short_has_not_ended(vector):
    options = {"opponent": None, "max_episode_steps": 3, "dtype": "float32"}
    env = gym.make_vec(ID, 2, **options) if vector else gym.make(ID, **options)
    model = OthelloDQN(env=env, **SMALL).learn(12).learn_by_self_play(6, **QUIET)
    assert np.count_nonzero(model.replay_buffer.observations, axis=(2, 3)).max() == 4 + 2
    assert not sample(model, 200).dones.any()
    model.save_replay_buffer(file := io.BytesIO())
    model.load_replay_buffer(file)
    assert not sample(model, 200).dones.any()


def test_schedules_custom_objects_and_the_buffer_through_an_open_file(games):
    model, file = filled(games, learning_rate=lambda left: 0.01 * left**2), io.BytesIO()
    model.learn_offline(2, **QUIET).save(file, exclude=["batch_size"], include=["replay_buffer"])
    loaded = OthelloDQN.load(file)
    assert loaded.lr_schedule(0.555) == pytest.approx(model.lr_schedule(0.555), rel=1e-3)
    assert (loaded.batch_size, loaded.story.buffer_sources) == (512, model.story.buffer_sources)
    assert np.array_equal(loaded.replay_buffer.observations, model.replay_buffer.observations)
    objects = {"learning_rate": 0.5, "clip_range": None, "num_timesteps": 7}
    loaded = OthelloDQN.load(file, custom_objects=objects)
    assert (loaded.lr_schedule(0.3), loaded.num_timesteps) == (0.5, 7)
    with pytest.raises(OthelloError, match="without a pickle"):
        model.save(file, include=["env"])


def test_set_parameters(games, tmp_path):
    trained = filled(games).learn_offline(4, **QUIET)
    trained.save(tmp_path)
    for source, exact in [(tmp_path, True), (tmp_path, False), (trained.get_parameters(), True)]:
        model = OthelloDQN(**SMALL | {"seed": 1})
        model.set_parameters(source, exact_match=exact)
        assert weights(model) == weights(trained)
        assert [stage.kind for stage in model.story.stages] == ["unrecorded training"]


def test_callbacks_store_what_loads_and_score_what_plays(games, tmp_path):
    model = filled(games, env=alone(), learning_starts=0)
    saves = CheckpointCallback(8, tmp_path, save_replay_buffer=True)
    env = Monitor(gym.make(ID, opponent="greedy"))
    model.learn(
        8, [saves, EvalCallback(env, None, None, 1, 8, best_model_save_path=tmp_path, verbose=0)]
    )
    for name in ("rl_model_8_steps.zip", "rl_model_8_steps", "best_model", "best_model.zip"):
        loaded = OthelloDQN.load(tmp_path / name, alone())
        assert loaded.story.updates == loaded._n_updates == 7
    loaded.load_replay_buffer(tmp_path / "rl_model_replay_buffer_8_steps")
    assert loaded.replay_buffer.size() == model.replay_buffer.size() - 1
    boards = transitions(games[:3], augment="none").states
    agent = make_agent(f"dqn:{tmp_path / 'rl_model_8_steps.zip'}")
    played = agent.act_batch(boards, masks := arrays.legal_masks(boards))
    assert np.array_equal(loaded.predict(boards, deterministic=True)[0], played)
    assert np.array_equal(SB3Agent(loaded).act_batch(boards, masks), played)
    with pytest.raises(OthelloError, match="plays as dqn:"):
        make_agent(f"sb3:{tmp_path / 'rl_model_8_steps.zip'}")


def test_the_potential_follows_a_gamma_that_is_changed_on_loading(tmp_path):
    OthelloDQN(reward="potential", **SMALL).save(tmp_path)
    assert OthelloDQN.load(tmp_path, gamma=0.9).network_config.reward.gamma == 0.9


class Bonus(gym.Wrapper):
    def step(self, action):
        shown, paid, *rest = self.env.step(action)
        return shown, paid + 1, *rest


def negated(env):
    return gym.wrappers.TransformObservation(env, np.negative, None)


def normalised(env, **options):
    return VecNormalize(SB3VecEnv(env), **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (lambda: {"reward": Reward(win=1, potential=1), "gamma": 0.9}, "gamma=0.99, and the model"),
        (lambda: {"env": alone(reward="potential", gamma=0.9)}, "gamma=0.9, and the model"),
        (lambda: {"env": normalised(gym.make_vec(ID, 2, opponent=None))}, "plain 6x6 board"),
        (
            lambda: {"env": normalised(gym.make_vec(ID, 2, opponent=None), norm_obs=False)},
            "rewards",
        ),
        (lambda: {"env": gym.wrappers.ClipReward(alone(), -1, 1)}, "rewards"),
        (lambda: {"env": Bonus(alone())}, "rewards"),
        (lambda: {"env": negated(alone())}, "boards"),
        (lambda: {"env": Planes(alone())}, "plain 6x6 board"),
        (lambda: {"replay_buffer_class": NStepReplayBuffer}, "n steps"),
        (lambda: {"network": "plain", "policy_kwargs": {"net_arch": [3]}}, "leave out one"),
        (lambda: {"learning_rte": 1}, "unknown argument 'learning_rte'"),
    ],
)
def test_what_cannot_be_right_is_refused(options, message):
    for learn in (OthelloDQN.learn, OthelloDQN.learn_by_self_play):
        with pytest.raises(OthelloError, match=message):
            learn(OthelloDQN(**SMALL | options()), 2)


def test_a_wrapper_is_noticed_under_a_reward_function_too():
    env = Bonus(alone(reward=lambda turn: 0.0, illegal_reward=-1))
    with pytest.raises(OthelloError, match="rewards"):
        OthelloDQN(env=env, **SMALL).learn(2)


def test_self_play_begins_where_the_environment_does():
    model = OthelloDQN(env=alone(starts=["e4 c5 b4"]), **SMALL).learn_by_self_play(70, **QUIET)
    discs = np.count_nonzero(model.replay_buffer.observations[:70], axis=(2, 3))
    assert discs.min() == 7 and (discs == 7).sum() >= 3


def test_a_policy_refuses_to_write_a_file_that_would_not_load(tmp_path):
    with pytest.raises(OthelloError, match=r"model\.save"):
        OthelloDQN(**SMALL).policy.save(tmp_path / "policy.pt")


@pytest.mark.parametrize(
    "make",
    [
        lambda: gym.wrappers.NormalizeObservation(gym.make(ID)),
        lambda: normalised(gym.make_vec(ID, 2)),
        lambda: negated(gym.make(ID)),
        lambda: gym.wrappers.TransformObservation(
            gym.make(ID, dtype="float32"), lambda x: x / 2, None
        ),
    ],
)
def test_a_model_of_changed_boards_does_not_play(make):
    with pytest.raises(OthelloError, match="cannot reproduce"):
        SB3Agent(PPO("MlpPolicy", make()))


def test_a_file_tells_of_normalised_boards_by_its_last_observation(tmp_path):
    DQN("MlpPolicy", normalised(gym.make_vec(ID, 2)), buffer_size=9).learn(8).save(tmp_path / "m")
    with pytest.raises(OthelloError, match="cannot reproduce"):
        SB3Agent(tmp_path / "m")


class BothSides(gym.Env):
    """PettingZoo's game as one player's, as its users hand it to Stable-Baselines3."""

    def __init__(self, pick):
        self.game, self.pick = pettingzoo.env(), pick
        self.observation_space = pick(self.game.observation_space("black"))
        self.action_space = self.game.action_space("black")

    def reset(self, seed=None, options=None):
        self.game.reset(seed)
        return self.pick(self.game.last()[0]), {}

    def step(self, action):
        self.game.step(action)
        seen, *rest = self.game.last()
        return self.pick(seen), *rest


@pytest.mark.parametrize("form", ["planes", "dict", "flat", "cnn"])
def test_a_model_of_pettingzoos_planes_plays(games, tmp_path, form):
    env = BothSides(lambda seen: seen if form == "dict" else seen["observation"])
    env = gym.wrappers.FlattenObservation(env) if form == "flat" else env
    layers = {"features_extractor_class": BoardCNN} if form == "cnn" else {}
    policy = "MultiInputPolicy" if form == "dict" else "MlpPolicy"
    model = DQN(policy, env, buffer_size=9, policy_kwargs=layers, seed=0).learn(1)
    model.save(tmp_path / "model")
    env.reset()
    seen, board = env.step(games[0].moves[0])[0], games[0].boards()[1]
    said = model.q_net(model.policy.obs_to_tensor(seen)[0])[0, board.mask()].tolist()
    for agent in (SB3Agent(model), SB3Agent(tmp_path / "model")):
        assert agent.move_values(board.to_array(), board.mask())[board.mask()] == pytest.approx(
            said
        )

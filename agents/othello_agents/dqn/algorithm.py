"""Stable-Baselines3's DQN, for two players and with legal moves only."""

import contextlib
import functools
import time
import warnings
from dataclasses import replace
from typing import Any, Self

import numpy as np
from stable_baselines3 import DQN
from stable_baselines3.common.buffers import ReplayBuffer
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import configure_logger

from othello_agents.base import digest
from othello_agents.dqn import arguments, buffers, environment
from othello_agents.dqn.fresh_play import Lesson
from othello_agents.dqn.policy import MaskedPolicy
from othello_agents.dqn.probes import random_actions
from othello_agents.dqn.settings import BUILT_IN, LABEL, Design, labelled
from othello_agents.training import isolation, states
from othello_agents.training.story import SELF_PLAY, Point, Stage
from othello_gym import rewards
from othello_gym.data.views import RECORDED, Transitions
from othello_gym.engine import arrays
from othello_gym.errors import OthelloError
from othello_gym.rewards import Reward, Steps

_NOT_TOLD = ("seed", "verbose", "tensorboard_log", "stats_window_size")


class MaskedDQN(DQN):
    """The part of `OthelloDQN` that acts and learns as Stable-Baselines3 asks it to."""

    q_net: Any
    q_net_target: Any

    def __init__(self, design: Design, env: Any, options: dict[str, Any]) -> None:
        options = dict(options)
        self.design, self.story = design, design.new_story()
        self.width, self.hidden = options.pop("width"), options.pop("hidden")
        self.other_moves, self.weight_decay = (
            options.pop("other_moves"),
            options.pop("weight_decay"),
        )
        self._rng = np.random.default_rng()
        self._clock: float | None = None  # the CPU time that the story has, while `learn` runs
        self._default_env = env is None
        if env is None:
            env = environment.default(design, min(environment.BOARDS, options["buffer_size"]))
        env = self._wrap_env(env, options["verbose"])
        environment.check(env, design)
        options["device"] = isolation.find_device(options.get("device", "auto"))
        policy: Any = functools.partial(MaskedPolicy, design=design, weight_decay=self.weight_decay)
        super().__init__(policy, env, policy_kwargs=dict(design.policy_kwargs), **options)

    @property
    def history(self) -> list[Point]:
        """One entry for each round of training: updates so far, loss, and evaluation."""
        return self.story.history

    @history.setter
    def history(self, points: list[Point]) -> None:
        *earlier, last = self.story.stages or [Stage.unrecorded()]
        stages = *(replace(s, history=()) for s in earlier), replace(last, history=tuple(points))
        self.story = replace(self.story, stages=stages)

    @property
    def logger(self) -> Logger:
        if not hasattr(self, "_logger"):
            self._logger = configure_logger(self.verbose, self.tensorboard_log, "DQN")
        return self._logger

    def learn(
        self,
        total_timesteps: int,
        callback: Any = None,
        log_interval: int = 4,
        tb_log_name: str = "DQN",
        reset_num_timesteps: bool = True,
        progress_bar: bool = False,
    ) -> Self:
        """Stable-Baselines3's loop, with its arguments and callbacks, against itself."""
        if self._default_env:
            self._check_own_games()
        self._tell_settings()
        self.story, self._clock = self.story.go_on(f"{SELF_PLAY} in learn()"), time.process_time()
        try:
            return super().learn(
                total_timesteps,
                callback,
                log_interval,
                tb_log_name,
                reset_num_timesteps,
                progress_bar,
            )
        finally:
            self._clock = None

    def train(self, gradient_steps: int, batch_size: int = 100) -> None:
        self._check_rows()
        began = time.process_time()
        self._update_learning_rate(self.policy.optimizer)
        losses = [self._update(batch_size) for _ in range(gradient_steps)]
        if self._clock is None:
            self._tell_settings(batch_size=batch_size)
            self.story = self.story.go_on("its buffer in train()")
        self._tell(gradient_steps, since=began)
        self.logger.record("train/n_updates", self._n_updates, exclude="tensorboard")
        self.logger.record("train/loss", np.mean(losses))

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = False,
    ) -> tuple[np.ndarray, Any]:
        """Legal actions: if `deterministic` the saved agent's, and else those of training."""
        actions, state = self.policy.predict(observation, state, episode_start, deterministic)
        if not deterministic:
            random = self._random_actions(np.reshape(observation, (-1, *self._buffer.obs_shape)))
            explores = self._rng.random(actions.shape) < self.exploration_rate
            actions = np.where(explores, random.reshape(actions.shape), actions)
        return actions, state

    def set_env(self, env: Any, force_reset: bool = True) -> None:
        env = self._wrap_env(environment.adapted(env), self.verbose)
        environment.check(env, self.design)
        super().set_env(env, force_reset)
        self._default_env = False

    def set_random_seed(self, seed: int | None = None) -> None:
        """Seed the model, its environment and, as in Stable-Baselines3, the global generators."""
        if seed is not None:
            super().set_random_seed(int(seed))
            self._reseed(int(seed))

    def _setup_model(self) -> None:
        seed, self.seed = self.seed, None  # or Stable-Baselines3 seeds the caller's generators
        with isolation.building(seed), warnings.catch_warnings():
            # It is about environment steps, which our target's interval does not count.
            warnings.filterwarnings("ignore", "The number of environments used is greater")
            super()._setup_model()
        self._reseed(seed)
        if self.design.network not in BUILT_IN:
            count = sum(weights.numel() for weights in self.q_net.parameters())
            self.story = replace(self.story, network=f"{count:,}-weight {self.story.network}")
        self._first_weights = self._weights_digest()
        self._tell_settings()

    def _reseed(self, seed: int | None) -> None:
        self.seed, self.story = seed, replace(self.story, seed=seed)
        self._rng.bit_generator.state = np.random.default_rng(seed).bit_generator.state
        if seed is not None and self.env is not None:
            self.action_space.seed(seed)
            self.env.seed(seed)

    @property
    def _buffer(self) -> ReplayBuffer:
        assert self.replay_buffer is not None
        return self.replay_buffer

    def _weights_digest(self) -> str:
        return digest(states.of_module(self.policy), states.of_optimizer(self.policy.optimizer))

    def _defaults(self) -> dict[str, Any]:
        return arguments.defaults_of(self.design.network, self.design.policy_kwargs)

    def _options(self) -> dict[str, Any]:
        """As they are now, and as JSON can hold them."""
        found = vars(self) | {"stats_window_size": self._stats_window_size}
        options = {name: found[name] for name in self._defaults()}
        if isinstance(self.train_freq, tuple):
            count, unit = self.train_freq[0], getattr(self.train_freq[1], "value", None)
            options["train_freq"] = count if unit == "step" else [count, unit or self.train_freq[1]]
        rates = arguments.SampledSchedule.of(self.lr_schedule).values
        options["learning_rate"] = rates[0] if len(set(rates)) == 1 else {"schedule": rates}
        options["tensorboard_log"] = self.tensorboard_log and str(self.tensorboard_log)
        if self.replay_buffer_class is ReplayBuffer:
            options["replay_buffer_class"] = None
        return labelled(options)

    def _tell_settings(self, **changes: Any) -> None:
        defaults, options = self._defaults(), self._options() | changes
        settings = {k: v for k, v in options.items() if v != defaults[k] and k not in _NOT_TOLD}
        if self.history and self.exploration_initial_eps == self.exploration_final_eps:
            settings.pop("exploration_initial_eps", None)  # the warm-up is over
        if self.history and not self.learning_starts:
            del settings["learning_starts"]
        if isinstance(settings.get("learning_rate"), dict):
            first, last = self.lr_schedule(1), self.lr_schedule(0)
            settings["learning_rate"] = f"a schedule from {first:g} to {last:g}"
        if not self._default_env:
            settings["environment"] = f"the caller's, of {self.n_envs} boards"
        settings |= labelled(self.design.policy_kwargs)
        settings = {k: v.get(LABEL, v) if isinstance(v, dict) else v for k, v in settings.items()}
        self.story = replace(self.story, settings=settings)

    def _tell(self, updates: int, games: int = 0, moves: int = 0, *, since: float) -> None:
        now = time.process_time()
        if self._clock is not None:
            since, self._clock = self._clock, now
        self.story = self.story.after(updates, games, moves, now - since)

    def _update(self, batch_size: int, newest: Lesson | None = None) -> float:
        """The `newest` rows, if there are any, take their places in the batch first."""
        given = {"newest": Lesson(*(part[:batch_size] for part in newest))} if newest else {}
        sampled = max(0, batch_size - len(newest.targets)) if newest else batch_size
        draws = self.q_net.DRAWS or buffers.is_custom(self._buffer)
        with contextlib.ExitStack() as stack:
            if draws:  # from the model's own generator, so that a stopped run ends the same
                stack.enter_context(isolation.seeded(int(self._rng.integers(2**32)), self.device))
            loss = self.q_net.update(
                *self._sample(sampled),
                target=self.q_net_target,
                optimizer=self.policy.optimizer,
                gamma=self.gamma,
                max_grad_norm=self.max_grad_norm,
                **given,
            )
        self._n_updates += 1
        if self._n_updates % self.target_update_interval == 0:
            self.q_net_target.follow(self.q_net, self.tau)
        return loss

    def _sample(self, count: int) -> tuple[Steps, np.ndarray]:
        """Rows of the buffer as bitboards, and their rewards."""
        rows, size = buffers.sample(self._buffer, count, self._rng), self.design.size
        own, other = arrays.to_bitboards(rows.states)
        if not self.other_moves:
            after = arrays.to_bitboards(rows.next_states)
            return Steps(own, other, rows.actions, *after, rows.dones), rows.rewards
        replaced = self._rng.random(len(own)) < self.other_moves
        actions = np.where(replaced, self._random_actions(rows.states), rows.actions)
        after = arrays.play(own, other, actions, size)
        steps = Steps(own, other, actions, *after, arrays.next_turns(*after, size)[2] == 0)
        assert isinstance(self.design.reward, Reward)
        return steps, rewards.pay(self.design.reward, steps, size)

    def _random_actions(self, boards: np.ndarray) -> np.ndarray:
        return random_actions(arrays.legal_masks(boards), self._rng)

    def _sample_action(
        self, learning_starts: int, action_noise: Any = None, n_envs: int = 1
    ) -> tuple[np.ndarray, np.ndarray]:
        boards = np.asarray(self._last_obs)
        warming_up = self.num_timesteps < learning_starts
        actions = self._random_actions(boards) if warming_up else self.predict(boards)[0]
        return actions, actions

    def _rows(self, actions: Any, shown: Any, paid: Any, dones: Any, infos: Any) -> Transitions:
        """The rows of a step of the environment, whose boards become the current ones."""
        rows = environment.after_step(np.asarray(self._last_obs), actions, paid, dones)
        if not self._default_env:
            environment.check_step(self.design, rows, shown, infos)
        self._last_obs = shown
        return rows

    def _store_transition(
        self, replay_buffer: Any, actions: Any, shown: Any, paid: Any, dones: Any, infos: Any
    ) -> None:
        buffers.add(replay_buffer, self._rows(actions, shown, paid, dones, infos), infos)
        if self._clock is not None:
            self._tell(0, int(dones.sum()), len(dones), since=self._clock)

    def _on_step(self) -> None:
        self.exploration_rate = self.exploration_schedule(self._current_progress_remaining)
        self.logger.record("rollout/exploration_rate", self.exploration_rate)

    def _check_rows(self) -> None:
        if not self._buffer.size():
            raise OthelloError("the replay buffer is empty; call prefill(model, games) first")

    def _check_own_games(self) -> None:
        if self.design.reward == RECORDED:
            raise OthelloError("new games have no recorded rewards; self-play needs another reward")

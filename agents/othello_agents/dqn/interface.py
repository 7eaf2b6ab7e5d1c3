"""What `OthelloDQN` keeps of Stable-Baselines3: `predict`, `learn`, `save` and `load`."""

import contextlib
import time
import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, replace
from typing import Any, Self

import gymnasium as gym
import numpy as np
from stable_baselines3 import DQN
from stable_baselines3.common.buffers import ReplayBuffer
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import get_system_info
from stable_baselines3.common.vec_env import VecEnv

from othello_agents import isolation
from othello_agents.dqn import arguments, buffers, environment, self_play
from othello_agents.dqn.config import NetworkConfig
from othello_agents.dqn.policy import MaskedPolicy
from othello_agents.dqn.priorities import PrioritizedBuffer
from othello_agents.dqn.values import random_actions
from othello_agents.networks import states, weights
from othello_agents.training import labels, rounds, saving
from othello_agents.training.learner import Learner
from othello_agents.training.story import SELF_PLAY, UNRECORDED, Source, Stage
from othello_gym.data.views import RECORDED
from othello_gym.engine import arrays
from othello_gym.errors import DataError, OthelloError
from othello_gym.system import storage

COUNTERS = ("_n_updates", "num_timesteps", "_episode_num", "exploration_rate")
COUNTERS += ("_current_progress_remaining", "_warmed_up")  # type: ignore[assignment]


class SB3Interface(Learner, DQN):  # type: ignore[override]
    """The base class of `OthelloDQN`, which adds the algorithm."""

    q_net: Any
    q_net_target: Any
    replay_buffer: ReplayBuffer
    policy: MaskedPolicy
    network_config: NetworkConfig
    weight_decay: float
    prioritized: bool
    stored_share: float | None

    _default_env, _max_moves = True, 0.0
    _warmed_up = False  # from then on, it explores at the final rate
    _is_playing = False  # within self-play
    _learning_rate: float | None = None  # within `update`
    _sampled: set[int] | None = None  # the origins of the rows that `train` has drawn
    _clock: float | None = None  # in learn() or train(), the CPU time already recorded
    _counted_updates = 0

    # Playing

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = False,
    ) -> tuple[np.ndarray, Any]:
        """Legal actions: those of `as_agent()` if `deterministic`, and else epsilon-greedy ones."""
        actions, state = self.policy.predict(observation, state, episode_start, deterministic)
        if not deterministic:
            random = self._random_actions(np.reshape(observation, (-1, self.size, self.size)))
            explores = self._generator.random(actions.shape) < self.exploration_rate
            actions = np.where(explores, random.reshape(actions.shape), actions)
        return actions, state

    def _random_actions(self, boards: np.ndarray) -> np.ndarray:
        return random_actions(arrays.legal_masks(boards), self._generator)

    def _set_exploration_rate(self, remaining: float) -> None:
        scheduled = self.exploration_schedule(remaining)
        self.exploration_rate = self.exploration_final_eps if self._warmed_up else scheduled

    def _check_buffer(self) -> None:
        if not self.replay_buffer.size():
            raise OthelloError("the replay buffer is empty; call prefill(model, games) first")

    def _check_self_play(self) -> None:
        if self.network_config.reward == RECORDED:
            raise OthelloError("new games have no recorded rewards; self-play needs another reward")

    # Stable-Baselines3's own loop

    def learn(
        self,
        total_timesteps: int,
        callback: Any = None,
        log_interval: int = 4,
        tb_log_name: str = "DQN",
        reset_num_timesteps: bool = True,
        progress_bar: bool = False,
    ) -> Self:
        """Play against itself in Stable-Baselines3's loop, with its arguments and callbacks."""
        if self._default_env:
            self._check_self_play()
        given = total_timesteps, callback, log_interval, tb_log_name, reset_num_timesteps
        learning_starts, self._is_playing = self.learning_starts, True
        if self._warmed_up:
            self.learning_starts, self.exploration_rate = 0, self.exploration_final_eps
        try:
            with self._recording(f"{SELF_PLAY} in learn()"):
                return super().learn(*given, progress_bar)
        finally:
            self.learning_starts, self._is_playing = learning_starts, False

    def set_env(self, env: Any, force_reset: bool = True) -> None:
        """Play in another environment, which must have `opponent=None` and the model's reward."""
        env = self._wrap_env(environment.adapted(env), self.verbose)
        environment.check(env, self.network_config)
        self.observation_space = env.observation_space  # its dtype may differ
        super().set_env(env, force_reset)
        self._default_env, self._max_moves = False, 0

    def set_random_seed(self, seed: int | None = None) -> None:
        """Seed the model, its environment and, as in Stable-Baselines3, the global generators."""
        if seed is not None:
            super().set_random_seed(seed := int(seed))
            self._generator.bit_generator.state = np.random.default_rng(seed).bit_generator.state
            self.seed, self.story = seed, replace(self.story, seed=seed)

    @property
    def logger(self) -> Logger:
        """Stable-Baselines3's logger, which here also exists before the first `learn`."""
        self._logger = self._logger or Logger(None, [])
        return self._logger

    def _setup_model(self) -> None:
        self.policy_kwargs = {"config": self.network_config, "weight_decay": self.weight_decay}
        # Naming the class keeps Stable-Baselines3 from choosing its n-step buffer for one player.
        self.replay_buffer_class = (
            PrioritizedBuffer if self.prioritized else self.replay_buffer_class or ReplayBuffer
        )
        space = self.observation_space  # the buffer holds int8, whatever the environment shows
        self.observation_space = gym.spaces.Box(-1, 1, space.shape, np.int8)
        with isolation.building(self.seed), warnings.catch_warnings():
            # Our target's interval counts no environment steps, and our sampling does the n steps.
            warnings.filterwarnings("ignore", "The number of environments used is|`n_steps=")
            super()._setup_model()
        self.observation_space, self.policy_kwargs = space, dict(self.network_config.policy_kwargs)
        self._games, self._max_moves = self_play.SelfPlay(self.size, self.n_envs), 0.0

    def _update_learning_rate(self, optimizers: Any) -> None:
        if self._learning_rate is None:
            return super()._update_learning_rate(optimizers)
        for group in self.policy.optimizer.param_groups:
            group["lr"] = self._learning_rate

    def _sample_action(
        self, learning_starts: int, action_noise: Any = None, n_envs: int = 1
    ) -> tuple[np.ndarray, np.ndarray]:
        boards = np.asarray(self._last_obs)
        warming_up = self.num_timesteps < learning_starts
        actions = self._random_actions(boards) if warming_up else self.predict(boards)[0]
        return actions, actions

    def _store_transition(
        self, replay_buffer: Any, actions: Any, new_obs: Any, rewards: Any, dones: Any, infos: Any
    ) -> None:
        rows = environment.after_step(np.asarray(self._last_obs), actions, rewards, dones)
        if not self._default_env:
            environment.check_step(self.network_config, rows, new_obs, infos)
        self._last_obs = new_obs
        buffers.add(replay_buffer, rows, infos, keep_stored=self.stored_share is not None)
        self._record_work(games=int(dones.sum()), moves=len(dones))

    def _on_step(self) -> None:
        self._after_updates()
        self._set_exploration_rate(self._current_progress_remaining)
        self.logger.record("rollout/exploration_rate", self.exploration_rate)

    def _after_updates(self) -> None:
        """Catch up with `_n_updates`, which a subclass's own `train` may also have advanced."""
        before, now, every = self._counted_updates, self._n_updates, self.target_update_interval
        if now // every > before // every:
            self.q_net_target.follow(self.q_net, self.tau)
        self._counted_updates = now
        self._record_work(updates=now - before)

    # The story of what happens in learn() and train(). The Learner's loop records its own stages.

    @contextlib.contextmanager
    def _recording(self, kind: str, **settings: Any) -> Iterator[None]:
        if self._learning_rate is not None or self._clock is not None:
            yield
            return
        self._describe()
        self.story, self._clock = (
            self.story.begin_or_continue(kind, **settings),
            time.process_time(),
        )
        try:
            with self._own_randomness():
                yield
        finally:
            self._after_updates()
            self._clock = None
        if not all(part.sum().isfinite() for part in self.q_net.parameters()):
            raise rounds.diverged("the weights are", self._n_updates)

    def _record_work(self, updates: int = 0, games: int = 0, moves: int = 0) -> None:
        if self._clock is not None:
            since, self._clock = self._clock, time.process_time()
            sources = self._take_sampled() if updates else ()
            self.story = self.story.after(updates, games, moves, self._clock - since, sources)

    def _take_sampled(self) -> set[int]:
        """If the user's code has drawn the rows, any in the buffer may have been among them."""
        sampled, self._sampled = self._sampled, None
        if sampled is None or buffers.is_custom(self.replay_buffer):
            return set(buffers.origins(self.replay_buffer)[: self.replay_buffer.size()].tolist())
        return sampled

    # Stable-Baselines3's ways to save and load, without a pickle

    def save(  # type: ignore[override]
        self, path: Any, exclude: Iterable[str] | None = None, include: Iterable[str] | None = None
    ) -> None:
        """Store the networks, the optimiser, the hyperparameters, the counters and the story.

        Args:
            path: a folder; or a .zip or an open file, which gets the same content.
            exclude: hyperparameters and counters to leave out.
            include: may name "replay_buffer".
        """
        exclude, include = set(exclude or ()), set(include or ())
        for name in include - {"replay_buffer", *self.defaults, *COUNTERS}:
            raise OthelloError(f"{name} cannot be stored without a pickle; pass it to load()")
        model = saving.stored(self, include & {"replay_buffer"})
        for name in exclude - include - vars(self.network_config).keys():
            model.metadata["config"].pop(name, None), model.state["counters"].pop(name, None)
        weights.save(path, model)

    @classmethod
    def load(  # type: ignore[override]
        cls,
        path: Any,
        network: Any = None,
        device: Any = "auto",
        custom_objects: Mapping[str, Any] | None = None,
        print_system_info: bool = False,
        force_reset: bool = True,
        *,
        env: Any = None,
        **changes: Any,
    ) -> Self:
        """As `Learner.load`, with Stable-Baselines3's arguments. `env` may also come second.

        `changes` and `custom_objects` replace stored arguments and counters, and supply the classes
        and functions that a file cannot hold. The environment is always reset.
        """
        if print_system_info:
            get_system_info()
        if isinstance(network, gym.Env | gym.vector.VectorEnv | VecEnv) or network in gym.registry:
            network, env = None, network
        source, env = weights.load_for_training(path), environment.adapted(env)
        config, valid = source.metadata["config"], [*source.metadata["config"], *COUNTERS, "seed"]
        changes = {k: v for k, v in (custom_objects or {}).items() if k in valid} | changes
        counters = {name: changes.pop(name) for name in COUNTERS if name in changes}
        given = changes.pop("network", network), changes.pop("policy_kwargs", None)
        changes |= arguments.network_changes(config, *given)
        changes |= arguments.reward_changes(source.metadata, env, changes)
        if "policy_kwargs" in changes:
            old, new = config.get("policy_kwargs", {}), labels.encode(changes["policy_kwargs"])
            if old.get("optimizer_class") != new.get("optimizer_class"):
                source.state.pop("optimizer", None)
        model = saving.build(cls, source, changes | {"env": env, "device": device})
        vars(model).update(counters)
        model._counted_updates = model._n_updates
        return model

    def set_parameters(
        self, load_path_or_dict: Any, exact_match: bool = True, device: Any = "auto"
    ) -> None:
        """Take the weights and the optimiser's state from `get_parameters`, or a saved model."""
        if isinstance(load_path_or_dict, dict):
            super().set_parameters(load_path_or_dict, exact_match, device)
        else:
            state: dict[str, Any] = {"optimizer": {}} | weights.load_for_training(
                load_path_or_dict
            ).state
            if not exact_match:
                state["optimizer"] = states.of_optimizer(self.policy.optimizer)
                for part, network in (
                    ("network", self.q_net_target),
                    ("online_network", self.q_net),
                ):
                    state[part] = {
                        k: state[part].get(k, v) for k, v in states.of_module(network).items()
                    }
            self._load_weights(state)
        if not self.story.stages or self.story.stages[-1].kind != UNRECORDED:
            self.story = replace(self.story, stages=(*self.story.stages, Stage.unrecorded()))

    def _load_weights(self, state: Mapping[str, Any]) -> None:
        self.q_net_target.load_arrays(state["network"])
        self.q_net.load_arrays(state["online_network"])
        states.into_optimizer(self.policy.optimizer, state["optimizer"])

    def save_replay_buffer(self, path: Any) -> None:
        """Store the replay buffer as arrays, in one file of this name or in an open file."""
        labelled = {"reward": labels.encode(self.network_config.reward)}
        labelled["sources"] = list(map(asdict, self.story.buffer_sources))
        buffers.write(path, buffers.state_of(self.replay_buffer) | labelled)

    def load_replay_buffer(self, path: Any, truncate_last_traj: bool = True) -> None:
        """Replace the replay buffer's transitions by stored ones."""
        state = buffers.read(path)
        with storage.reading(weights.place(path)):
            if state["reward"] != labels.encode(self.network_config.reward):
                raise DataError(f"{weights.place(path)} holds another reward than the model learns")
            buffers.load_state(self.replay_buffer, state)
            sources = tuple(Source(**source) for source in state["sources"])
        self.story = replace(self.story, buffer_sources=sources)

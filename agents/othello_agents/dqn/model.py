"""OthelloDQN: Stable-Baselines3's DQN for two players, with legal moves only.

The algorithm is `train` and the three methods after it.
"""

import contextlib
import functools
import math
import time
import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, replace
from typing import Any, Self

import gymnasium as gym
import numpy as np
import torch
from stable_baselines3 import DQN
from stable_baselines3.common.buffers import ReplayBuffer
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import get_system_info
from stable_baselines3.common.vec_env import VecEnv

from othello_agents import isolation
from othello_agents.dqn import arguments, buffers, environment, prefilling, sampling, self_play
from othello_agents.dqn.afterstate import AfterstateNetwork, TargetBatch
from othello_agents.dqn.agent import DQNAgent
from othello_agents.dqn.config import BUILT_IN, defaults_for
from othello_agents.dqn.policy import MaskedPolicy
from othello_agents.dqn.priorities import PrioritizedBuffer
from othello_agents.dqn.sampling import Batch
from othello_agents.dqn.values import random_actions
from othello_agents.networks import states, weights
from othello_agents.training import labels, rounds, saving
from othello_agents.training.learner import Learner
from othello_agents.training.step import Step
from othello_agents.training.story import SELF_PLAY, UNRECORDED, Source, Stage
from othello_gym.data.games import Games
from othello_gym.data.views import RECORDED
from othello_gym.engine import arrays
from othello_gym.errors import DataError, OthelloError
from othello_gym.rewards import DEFAULT_GAMMA, RewardLike
from othello_gym.system import storage

_COUNTERS = ("_n_updates", "num_timesteps", "_episode_num", "exploration_rate")
_COUNTERS += ("_current_progress_remaining", "_warmed_up")  # type: ignore[assignment]


class OthelloDQN(Learner, DQN):  # type: ignore[override]
    """A DQN that learns from the moves of both players.

    `learn_offline` trains on the replay buffer as it is. `learn_by_self_play` plays against itself,
    and so does `learn`, in Stable-Baselines3's own loop with its callbacks. All three call `train`,
    so a subclass changes the algorithm by overriding `compute_loss`, `compute_targets` or `train`.

    Args:
        network: "plain", the default, sees the board and learns from the stored transitions alone.
            "afterstate" applies the rules for one move, and so also learns about moves that were
            not played. Or pass a torch module, its class or a function that builds it: from float32
            boards `(n, size, size)` to Q-values `(n, size * size)`. "MlpPolicy" and "CnnPolicy" are
            Stable-Baselines3's networks; `policy_kwargs` alone means the first.
        env: an environment with `opponent=None`; by default 512 boards of this `size`.
        reward: as in the environment, or "recorded" for the rewards of imported history files. By
            default it is the environment's if one is given, and else "shaped".
        size: the board's size: 4, 6 or 8.
        gamma: the discount for each move.
        buffer_size: the number of transitions that the replay buffer holds.
        width: the size of the first hidden layer of the plain or the afterstate network.
        hidden: the size of its second hidden layer.
        weight_decay: AdamW's weight decay.
        other_moves: the share of sampled transitions whose move is replaced by a random legal one.
            Only the afterstate network allows more than 0.
        policy_kwargs: as in Stable-Baselines3.
        double: Double DQN. The trained network picks the next move, and the target one rates it.
        dueling: learn Q as the position's value plus the move's advantage.
        n_steps: the number of moves, of both players, whose rewards go into a target.
        prioritized: sample transitions with a large error more often.
        stored_share: in self-play, the buffer keeps the pre-filled transitions, and this share of
            each batch is drawn from them. By default new transitions replace them in time.
        options: the other arguments of Stable-Baselines3's DQN. `target_update_interval` counts
            gradient updates here. An argument that is left out or None gets a default that suits
            the network.
    """

    q_net: Any
    q_net_target: Any
    replay_buffer: ReplayBuffer
    policy: MaskedPolicy
    _max_moves: float
    AGENT = "dqn"

    def __init__(
        self,
        network: Any = None,
        env: Any = None,
        *,
        reward: RewardLike | None = None,
        size: int = 6,
        gamma: float = DEFAULT_GAMMA,
        buffer_size: int = 1_300_000,
        width: int | None = None,
        hidden: int | None = None,
        weight_decay: float | None = None,
        other_moves: float | None = None,
        policy_kwargs: Mapping[str, Any] | None = None,
        double: bool = False,
        dueling: bool = False,
        n_steps: int = 1,
        prioritized: bool = False,
        stored_share: float | None = None,
        **options: Any,
    ) -> None:
        network, env = options.pop("policy", network), environment.adapted(env)
        options |= {"gamma": gamma, "buffer_size": buffer_size, "width": width, "hidden": hidden}
        options |= {"weight_decay": weight_decay, "other_moves": other_moves, "n_steps": n_steps}
        options |= {"double": double, "dueling": dueling, "prioritized": prioritized}
        options |= {"stored_share": stored_share}
        config, options = arguments.resolve(
            network, policy_kwargs or {}, env, size, reward, options
        )
        for hook in ("compute_loss", "compute_targets") if config.network == "afterstate" else ():
            if getattr(type(self), hook) is not getattr(OthelloDQN, hook):
                raise OthelloError(
                    f"the afterstate network trains in compiled code, which cannot call your"
                    f" {hook}; use the plain network or your own"
                )
        seed, device = options.pop("seed", None), options.pop("device", "auto")
        Learner.__init__(self, size=config.size, seed=seed, device=device)
        self.network_config = config
        self.width, self.hidden = options.pop("width"), options.pop("hidden")
        self.weight_decay = options.pop("weight_decay")
        self.other_moves = options.pop("other_moves")
        self.double, self.dueling = options.pop("double"), options.pop("dueling")
        self.prioritized, self.stored_share = (
            options.pop("prioritized"),
            options.pop("stored_share"),
        )

        self._warmed_up = False  # from then on, it explores at the final rate
        self._learning_rate: float | None = None  # within `update`
        self._newest: TargetBatch | None = None  # within `update`, for the afterstate network
        self._sampled: set[int] | None = None  # the origins of the rows that `train` has drawn
        self._is_playing = False  # within self-play
        self._clock: float | None = None  # in learn() or train(), the CPU time already recorded
        self._counted_updates = 0
        self._default_env = env is None
        env = env or environment.default(config, options["buffer_size"])
        env = self._wrap_env(env, options["verbose"])
        environment.check(env, config)
        DQN.__init__(self, MaskedPolicy, env, seed=self.seed, device=self.device, **options)
        name = config.name
        if config.network not in BUILT_IN:
            name = f"{sum(part.numel() for part in self.q_net.parameters()):,}-weight {name}"
        self.story = replace(self.story, learner="dqn", network=name, reward=config.reward_name)
        self.defaults = (
            defaults_for(config.network, config.policy_kwargs)
            | {key: vars(config)[key] for key in ("network", "reward", "pattern_version")}
            | {"policy_kwargs": {}}
        )

    # The algorithm

    def train(self, gradient_steps: int, batch_size: int = 100) -> None:
        """Make this many gradient updates, each on a new batch from the replay buffer."""
        self._check_buffer()
        self._update_learning_rate(self.policy.optimizer)
        is_compiled = isinstance(self.q_net, AfterstateNetwork)
        step, losses = self._compiled_step if is_compiled else self._gradient_step, []
        with self._recording("its buffer in train()", batch_size=batch_size):
            for _ in range(gradient_steps):
                losses.append(step(batch_size))
                self._n_updates += 1
                self._after_updates()  # moves the target network, every `target_update_interval`
        self.logger.record("train/n_updates", self._n_updates, exclude="tensorboard")
        self.logger.record("train/loss", np.mean(losses))

    def _gradient_step(self, batch_size: int) -> float:
        drawn = self._draw(batch_size, self._stored_count(batch_size))
        batch = sampling.to_batch(self.replay_buffer, drawn, self.gamma, self.n_steps)
        with torch.no_grad():
            targets = self.compute_targets(batch)
        with self.q_net.training_mode():
            with self.q_net.accelerated(exact=self.q_net.exact):
                q_values = self.q_net.of_actions(batch.observations, batch.actions)
            loss = self.compute_loss(q_values, targets, batch)
        if not loss.isfinite():
            raise rounds.diverged("the loss is", self._n_updates + 1)
        self.policy.optimizer.zero_grad()
        loss.backward()
        if self.max_grad_norm is not None:
            torch.nn.utils.clip_grad_norm_(self.q_net.parameters(), self.max_grad_norm)
        self.policy.optimizer.step()
        if isinstance(self.replay_buffer, PrioritizedBuffer):
            self.replay_buffer.update(batch.indices, (q_values - targets) / self.q_net.scale)
        return loss.item()

    def compute_targets(self, batch: Batch) -> torch.Tensor:
        """The values `(n,)` that the batch's moves should have: `r + discount * max Q(next)`.

        The discount is `-gamma` if the opponent acts next, `+gamma` if the opponent must pass, and
        0 at the end of a game. The maximum runs over legal moves.
        """
        next_position = batch.next_observations, batch.next_masks
        next_values = self.q_net_target(*next_position)
        choosing = self.q_net(*next_position) if self.double else next_values
        best = next_values.gather(1, choosing.argmax(dim=1, keepdim=True))[:, 0]
        return batch.rewards + torch.where(batch.discounts != 0, batch.discounts * best, 0)

    def compute_loss(
        self, q_values: torch.Tensor, targets: torch.Tensor, batch: Batch
    ) -> torch.Tensor:
        """The loss to minimise: the mean squared error, weighted by `batch.weights`.

        Values are in the reward's own units. This loss divides them by `q_net.scale`, which is 1
        for your own network, and the reward for a win (at least 1) for the plain one.

        Args:
            q_values: `(n,)`, the network's values of the batch's moves, with their gradient.
            targets: `(n,)`, from `compute_targets`.
            batch: the sampled transitions, as tensors: `observations`, `actions`, `rewards`,
                `next_observations`, `next_masks`, `discounts` and `weights`. The weights are 1
                unless replay is prioritized.
        """
        return (batch.weights * ((q_values - targets) / self.q_net.scale).square()).mean()

    def _compiled_step(self, batch_size: int) -> float:
        """`_gradient_step` for the afterstate network, whose kernels do all of it in one pass."""
        stored = self._stored_count(batch_size)
        batch = TargetBatch.first(self._newest, batch_size - (stored or 0))
        self._sampled = self._sampled or set()
        if missing := batch_size - len(batch.targets):
            rows, rng = self._draw(missing, stored).rows, self._generator
            batch = batch.join(self.q_net_target.targets_after(rows, self.other_moves, rng))
        loss = self.q_net.fit(batch, self.policy.optimizer, self.max_grad_norm)
        if not np.isfinite(loss):
            raise rounds.diverged("the loss is", self._n_updates + 1)
        return loss

    def _stored_count(self, batch_size: int) -> int | None:
        """How many rows of a batch must be pre-filled ones; None if it does not matter."""
        if self._is_playing and self.stored_share is not None:
            return round(self.stored_share * batch_size) * buffers.origins(self.replay_buffer).any()
        return None

    def _draw(self, count: int, stored: int | None) -> sampling.Drawn:
        buffer = self.replay_buffer
        drawn = sampling.draw(buffer, count, self._generator, stored)
        if len(drawn.indices):
            origins = np.bincount(buffers.origins(buffer)[drawn.indices // buffer.n_envs])
            self._sampled = {*(self._sampled or ()), *np.flatnonzero(origins).tolist()}
        return drawn

    def _after_updates(self) -> None:
        """Catch up with `_n_updates`, which a subclass's own `train` may also have advanced."""
        before, now, every = self._counted_updates, self._n_updates, self.target_update_interval
        if now // every > before // every:
            self.q_net_target.follow(self.q_net, self.tau)
        self._counted_updates = now
        self._record_work(updates=now - before)

    # The six members of a Learner

    @property
    def config(self) -> dict[str, Any]:
        """The hyperparameters as they are now."""
        now = vars(self) | vars(self.network_config) | {"gamma": self.gamma}
        now |= {"stats_window_size": self._stats_window_size}
        now |= {"tensorboard_log": self.tensorboard_log and str(self.tensorboard_log)}
        if isinstance(self.train_freq, tuple):
            count, unit = self.train_freq[0], getattr(self.train_freq[1], "value", "step")
            now["train_freq"] = count if unit == "step" else (count, unit)
        if self.replay_buffer_class in (ReplayBuffer, PrioritizedBuffer):
            now["replay_buffer_class"] = None
        return {name: now[name] for name in self.defaults}

    @property
    def surroundings(self) -> dict[str, Any]:  # type: ignore[override]
        """The environment, which gives self-play its starts and its time limit."""
        return {"env": environment.identity(self.env)}

    def add_games(self, games: Games, augment: str) -> int:
        """Write the games' after-step transitions into the replay buffer; see `prefill`."""
        origin, reward = len(self.story.buffer_sources) + 1, self.network_config.reward
        return prefilling.fill(self, games, augment, "after-step", reward, origin=origin)

    def update(self, step: Step) -> dict[str, float]:
        """Call `train` once; in self-play, after a move on every board.

        Returns:
            The numbers that `train` has recorded in the logger under "train/".
        """
        if step.executor is not None or step.workers not in (None, 1):
            raise OthelloError(
                "a DQN plays between its updates, so it takes no workers or executor"
            )
        updates, self._is_playing = self._n_updates + 1, step.self_play
        self.q_net.exact = self.q_net_target.exact = False
        try:
            if step.self_play:
                self._play(step)
            self._learning_rate = rounds.learning_rate_at(
                self.learning_rate, step.index, step.steps
            )
            self._update_learning_rate(self.policy.optimizer)
            self.train(1, self.batch_size)
        finally:
            self._learning_rate, self._newest, self._is_playing = None, None, False
            self.q_net.exact = self.q_net_target.exact = True
        self._n_updates = max(self._n_updates, updates)  # a subclass's `train` may not count them
        self._after_updates()
        self._warmed_up |= not step.self_play or step.index + 1 == step.steps
        step.record(sources=self._take_sampled())
        recorded = self.logger.name_to_value
        names = [name for name in recorded if name.startswith("train/")]
        metrics = {name.removeprefix("train/"): recorded.pop(name) for name in names}
        return {k: v for k, v in metrics.items() if k not in ("n_updates", "learning_rate")}

    def state_dict(self) -> dict[str, Any]:
        """The "network" is the target network, which is the one that plays."""
        return {
            "network": self.q_net_target.to_arrays(),
            "online_network": self.q_net.to_arrays(),
            "optimizer": states.of_optimizer(self.policy.optimizer),
            "counters": {name: vars(self)[name] for name in _COUNTERS},
            "games": self._games.state_dict(),
            "replay_buffer": buffers.state_of(self.replay_buffer),
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._load_weights(state)
        vars(self).update({k: v for k, v in state["counters"].items() if k in _COUNTERS})
        self._counted_updates, self._sampled = self._n_updates, None
        self._games.load_state_dict(state["games"])
        buffers.load_state(self.replay_buffer, state["replay_buffer"])

    def as_agent(self, *, symmetric: bool = True) -> DQNAgent:
        """A frozen copy of the target network that plays on the CPU.

        Args:
            symmetric: whether to average Q over the board's 8 orientations.
        """
        return DQNAgent.of(self.q_net_target.frozen(), self.config, self.story, symmetric)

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

    def _play(self, step: Step) -> None:
        """Make a move on every board. A user's environment gives the starts and the time limit."""
        self._check_self_play()
        games, starts = self._games, None
        if not self._default_env:
            assert self.env is not None
            self._last_obs = None  # so that `learn` resets the environment
            self._max_moves = self._max_moves or environment.try_out(self.env, self.network_config)
            starts = functools.partial(environment.starts, self.env, step.rng)
        games.begin_games(step, starts)
        self._set_exploration_rate(1 - step.progress)
        if isinstance(self.q_net_target, AfterstateNetwork):
            target = self.q_net_target.compiled
            actions, newest = games.compiled_moves(target, self.exploration_rate, step.rng)
            self._newest = None if buffers.is_custom(self.replay_buffer) else newest
        else:
            actions = self.predict(games.boards())[0]
        rows = games.play(step, actions, self.network_config.reward, self._max_moves or math.inf)
        rows = rows if self.q_net.SYMMETRIC else self_play.turned(rows, step.rng)
        buffers.add(self.replay_buffer, rows, keep_stored=self.stored_share is not None)
        self._episode_num += int(rows.dones.sum())
        self.num_timesteps += len(actions)
        step.record(games=rows.dones.sum(), moves=len(actions))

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
        for name in include - {"replay_buffer", *self.defaults, *_COUNTERS}:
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
        config, valid = source.metadata["config"], [*source.metadata["config"], *_COUNTERS, "seed"]
        changes = {k: v for k, v in (custom_objects or {}).items() if k in valid} | changes
        counters = {name: changes.pop(name) for name in _COUNTERS if name in changes}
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

"""OthelloDQN: Stable-Baselines3's DQN for two players, with legal moves only.

The algorithm is `train` and the three methods after it.
"""

import contextlib
import time
import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from stable_baselines3 import DQN
from stable_baselines3.common.buffers import ReplayBuffer
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import get_system_info

from othello_agents import upgrades
from othello_agents.base import digest
from othello_agents.dqn import arguments, buffers, environment, prefilling, probes, saving
from othello_agents.dqn.afterstate import AfterstateNetwork, TargetBatch
from othello_agents.dqn.agent import DQNAgent
from othello_agents.dqn.config import BUILT_IN, DEFAULTS
from othello_agents.dqn.policy import MaskedPolicy
from othello_agents.dqn.priorities import PrioritizedBuffer
from othello_agents.dqn.sampling import Batch, sample_batch, sample_rows
from othello_agents.dqn.self_play import CompiledSelfPlay, EnvironmentSelfPlay
from othello_agents.networks import weights
from othello_agents.networks.patterns.files import FORMAT
from othello_agents.training import isolation, states
from othello_agents.training.folder import GENERATOR, STAGE_JOB, RunFolder
from othello_agents.training.identity import subclass_name, warn_of_other_subclass
from othello_agents.training.learner import Learner, StageConfig
from othello_agents.training.loop import State, Update, diverged, tensorboard_logger
from othello_agents.training.schedules import rate_share
from othello_agents.training.story import SELF_PLAY, UNRECORDED, Source, Stage, Story
from othello_gym.data.games import Games
from othello_gym.data.views import RECORDED
from othello_gym.engine import arrays, rules
from othello_gym.errors import OthelloError
from othello_gym.rewards import DEFAULT_GAMMA, RewardLike
from othello_gym.system import storage


class OthelloDQN(Learner, DQN):
    """A DQN that learns from the moves of both players.

    `learn_offline` trains on the replay buffer as it is. `learn_by_self_play` plays against itself,
    and so does `learn`, in Stable-Baselines3's own loop with its callbacks. All three call `train`,
    so a subclass changes the algorithm by overriding `compute_loss`, `compute_targets` or `train`.

    Args:
        network: "plain", the default, sees the board and learns from the stored transitions alone.
            "afterstate" applies the rules for one move, and so also learns about moves that were
            not played. Or pass anything that builds a torch module when called, from float32 boards
            `(n, size, size)` to Q-values `(n, size * size)`. "MlpPolicy" and "CnnPolicy" are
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
        options: the other arguments of Stable-Baselines3's DQN. `target_update_interval` counts
            gradient updates here. An argument that is left out or None gets a default that suits
            the network.
    """

    q_net: Any
    q_net_target: Any
    replay_buffer: ReplayBuffer
    policy: MaskedPolicy
    _option_names = (*DEFAULTS["plain"], "device")

    def __init__(
        self,
        network: arguments.NetworkLike | None = None,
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
        **options: Any,
    ) -> None:
        network, env = options.pop("policy", network), environment.adapted(env)
        options |= {"gamma": gamma, "buffer_size": buffer_size, "width": width, "hidden": hidden}
        options |= {"weight_decay": weight_decay, "other_moves": other_moves, "n_steps": n_steps}
        options |= {"double": double, "dueling": dueling, "prioritized": prioritized}
        self.design, options = arguments.resolve(network, policy_kwargs, env, size, reward, options)
        arguments.check_hooks(self.design, type(self), OthelloDQN)
        self.width, self.hidden = options.pop("width"), options.pop("hidden")
        self.weight_decay = options.pop("weight_decay")
        self.other_moves = options.pop("other_moves")
        self.double, self.dueling = options.pop("double"), options.pop("dueling")
        self.prioritized = options.pop("prioritized")

        self._rng = np.random.default_rng()
        self._stage: StageConfig | None = None  # while learn_offline or learn_by_self_play runs
        self._stage_rate = 0.0  # the learning rate of that stage's current step
        self._boards: CompiledSelfPlay | EnvironmentSelfPlay | None = None  # its games in progress
        self._clock: float | None = None  # in learn() or train(), the CPU time already recorded
        self._counted_updates = 0
        self._default_env = env is None
        env = env or environment.default(self.design, options["buffer_size"])
        env = self._wrap_env(env, options["verbose"])
        environment.check(env, self.design)
        super().__init__(MaskedPolicy, env, **options)

    # The algorithm

    def train(self, gradient_steps: int, batch_size: int = 100) -> None:
        """Make this many gradient updates, each on a new batch from the replay buffer."""
        self._check_buffer()
        self._update_learning_rate(self.policy.optimizer)
        is_compiled = isinstance(self.q_net, AfterstateNetwork)
        step, losses = self._compiled_step if is_compiled else self._gradient_step, []
        with self._recording("its buffer in train()", batch_size=batch_size):
            for _ in range(gradient_steps):
                with self._own_randomness():
                    losses.append(step(batch_size))
                self._n_updates += 1
                self._after_updates()  # moves the target network, every `target_update_interval`
        self.logger.record("train/n_updates", self._n_updates, exclude="tensorboard")
        self.logger.record("train/loss", np.mean(losses))

    def _gradient_step(self, batch_size: int) -> float:
        batch = sample_batch(self.replay_buffer, batch_size, self.gamma, self.n_steps, self._rng)
        with torch.no_grad():
            targets = self.compute_targets(batch)
        with self.q_net.training_mode():
            q_values = self.q_net.of_actions(batch.observations, batch.actions)
            loss = self.compute_loss(q_values, targets, batch)
        if not loss.isfinite():
            raise diverged("the loss is", self._n_updates + 1)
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
        batch = TargetBatch.first(self._newest_positions(), batch_size)
        if missing := batch_size - len(batch.targets):
            rows = sample_rows(self.replay_buffer, missing, self._rng)
            batch = batch.join(self.q_net_target.targets_after(rows, self.other_moves, self._rng))
        loss = self.q_net.fit(batch, self.policy.optimizer, self.max_grad_norm)
        if not np.isfinite(loss):
            raise diverged("the loss is", self._n_updates + 1)
        return loss

    def _after_updates(self) -> None:
        """Catch up with `_n_updates`, which a subclass's own `train` may also have advanced."""
        before, now, every = self._counted_updates, self._n_updates, self.target_update_interval
        if now // every > before // every:
            self.q_net_target.follow(self.q_net, self.tau)
        self._counted_updates = now
        self._record_work(updates=now - before)

    # Playing

    def as_agent(self, *, symmetric: bool = True) -> DQNAgent:
        """A frozen copy of the target network that plays on the CPU.

        Args:
            symmetric: whether to average Q over the board's 8 orientations.
        """
        q_function, tensors = self.q_net_target.frozen(), states.of_module(self.policy)
        return DQNAgent.of(self.design, q_function, tensors, self.story, symmetric)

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
            boards = np.reshape(observation, (-1, *self.replay_buffer.obs_shape))
            random = self._random_actions(boards)
            explores = self._rng.random(actions.shape) < self.exploration_rate
            actions = np.where(explores, random.reshape(actions.shape), actions)
        return actions, state

    def _random_actions(self, boards: np.ndarray) -> np.ndarray:
        return probes.random_actions(arrays.legal_masks(boards), self._rng)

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
        with self._recording(f"{SELF_PLAY} in learn()"):
            return super().learn(
                total_timesteps,
                callback,
                log_interval,
                tb_log_name,
                reset_num_timesteps,
                progress_bar,
            )

    def set_env(self, env: Any, force_reset: bool = True) -> None:
        """Play in another environment, which must have `opponent=None` and the model's reward."""
        env = self._wrap_env(environment.adapted(env), self.verbose)
        environment.check(env, self.design)
        super().set_env(env, force_reset)
        self._default_env = False

    def set_random_seed(self, seed: int | None = None) -> None:
        """Seed the model, its environment and, as in Stable-Baselines3, the global generators."""
        if seed is not None:
            super().set_random_seed(int(seed))
            self._reseed(int(seed))

    @property
    def logger(self) -> Logger:
        """Stable-Baselines3's logger, which here also exists before the first `learn`."""
        return self._logger if hasattr(self, "_logger") else self._logger_for(None)

    def _setup_model(self) -> None:
        self.policy_kwargs = {"design": self.design, "weight_decay": self.weight_decay}
        # Naming the class keeps Stable-Baselines3 from choosing its n-step buffer for one player.
        self.replay_buffer_class = (
            PrioritizedBuffer if self.prioritized else self.replay_buffer_class or ReplayBuffer
        )
        seed, self.seed = self.seed, None  # or Stable-Baselines3 would seed the global generators
        with isolation.building(seed), warnings.catch_warnings():
            # Our target's interval counts no environment steps, and our sampling does the n steps.
            warnings.filterwarnings("ignore", "The number of environments used is|`n_steps=")
            super()._setup_model()
        self.policy_kwargs = dict(self.design.policy_kwargs)
        name = self.design.name or self.design.network
        if self.design.network not in BUILT_IN:
            name = f"{sum(part.numel() for part in self.q_net.parameters()):,}-weight {name}"
        holds = self.story.holds if hasattr(self, "story") else ()
        self.story = Story(
            learner="dqn",
            network=name,
            size=self.design.size,
            reward=self.design.reward_name,
            holds=holds,
        )
        self._reseed(seed)
        self._initial_weights = self._weights_digest()
        self._record_settings()

    def _reseed(self, seed: int | None) -> None:
        self.seed, self.story = seed, replace(self.story, seed=seed)
        self._rng.bit_generator.state = np.random.default_rng(seed).bit_generator.state
        if seed is not None and self.env is not None:
            self.action_space.seed(seed)
            self.env.seed(seed)

    def _own_randomness(self) -> contextlib.AbstractContextManager[None]:
        """Users' code, such as dropout, draws from the model's seed, so that runs repeat."""
        ours = self.design.network in BUILT_IN and type(self) is OthelloDQN
        if ours and not buffers.is_custom(self.replay_buffer):
            return contextlib.nullcontext()
        seed = self._rng.bit_generator.state["state"]["state"] + self._n_updates
        return isolation.seeded(seed % 2**32, self.device)

    def _update_learning_rate(self, optimizers: Any) -> None:
        if self._stage is None:
            return super()._update_learning_rate(optimizers)
        for group in self.policy.optimizer.param_groups:
            group["lr"] = self._stage_rate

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
            environment.check_step(self.design, rows, new_obs, infos)
        self._last_obs = new_obs
        buffers.add(replay_buffer, rows, infos)
        self._record_work(games=int(dones.sum()), moves=len(dones))

    def _on_step(self) -> None:
        self._after_updates()
        self.exploration_rate = self.exploration_schedule(self._current_progress_remaining)
        self.logger.record("rollout/exploration_rate", self.exploration_rate)

    def _check_buffer(self) -> None:
        if not self.replay_buffer.size():
            raise OthelloError("the replay buffer is empty; call prefill(model, games) first")

    def _check_self_play(self) -> None:
        if self.design.reward == RECORDED:
            raise OthelloError("new games have no recorded rewards; self-play needs another reward")

    # The story of what happens in learn() and train(). The loop records its own stages.

    @contextlib.contextmanager
    def _recording(self, kind: str, **settings: Any) -> Iterator[None]:
        if self._stage is not None or self._clock is not None:
            yield
            return
        self._record_settings(**settings)
        self.story, self._clock = self.story.begin_or_continue(kind), time.process_time()
        try:
            yield
        finally:
            self._after_updates()
            self._clock = None

    def _record_work(self, updates: int = 0, games: int = 0, moves: int = 0) -> None:
        if self._clock is not None:
            since, self._clock = self._clock, time.process_time()
            self.story = self.story.after(updates, games, moves, self._clock - since)

    def _record_settings(self, **changes: Any) -> None:
        options = saving.options_of(self) | changes
        if not self._default_env:
            options["environment"] = f"the caller's, of {self.n_envs} boards"
        settings = saving.changed_settings(self.design, options, trained=bool(self.history))
        self.story = replace(self.story, settings=settings, subclass=subclass_name(self))

    # What learn_offline and learn_by_self_play ask of a learner

    def _prefill(self, games: Games, augment: str) -> int:
        count = prefilling.fill(self, games, augment, "after-step", self.design.reward)
        self.story = replace(self.story, holds=(*self.story.holds, Source.of(games, augment)))
        return count

    @contextlib.contextmanager
    def _training(self, stage: StageConfig) -> Iterator[None]:
        if stage.executor is not None or stage.workers not in (None, 1):
            raise OthelloError(
                "a DQN plays between its updates, so it takes no workers or executor"
            )
        if stage.self_play:
            self._check_self_play()
        else:
            self._check_buffer()
        if stage.out is not None and self.design.edition and not self.story.stages:
            self._adopt(upgrades.earlier_dqn_defaults(saving.job_in(stage.out)))
        self._stage = stage
        try:
            yield
            self._end_warm_up()
        finally:
            self._stage = self._boards = None

    def _adopt(self, earlier_defaults: Mapping[str, Any]) -> None:
        """A new model resumes a run with the defaults that the run began with."""
        defaults = self.design.defaults()
        unset = {name for name, default in defaults.items() if getattr(self, name, None) == default}
        if "edition" in earlier_defaults:
            vars(self).update({k: v for k, v in earlier_defaults.items() if k in unset})
            self.design = replace(self.design, edition=earlier_defaults["edition"])
            self._setup_model()

    def _begin_stage(self) -> None:
        self._record_settings()
        if self._stage and not self._stage.self_play:
            self._end_warm_up()

    def _update(self, step: int, steps: int) -> Update:
        assert self._stage is not None
        remaining, games, moves = 1 - step / steps, 0, 0
        if self._stage.self_play:
            games, moves = self._play(self.exploration_schedule(remaining))
        self._stage_rate = rate_share(step, steps) * self.lr_schedule(remaining)
        self._update_learning_rate(self.policy.optimizer)
        updates = self._n_updates + 1
        with self._own_randomness():
            self.train(1, self.batch_size)
        self._n_updates = max(self._n_updates, updates)  # a subclass's `train` may not count them
        self._after_updates()
        loss = self.logger.name_to_value.pop("train/loss", None)
        return Update({} if loss is None else {"loss": float(loss)}, games, moves)

    def _play(self, exploration_rate: float) -> tuple[int, int]:
        """Move on every board; returns how many games ended, and how many moves were made."""
        if self._boards is None:
            as_built = self._default_env and not buffers.is_custom(self.replay_buffer)
            if as_built and isinstance(self.q_net_target, AfterstateNetwork):
                self._boards = CompiledSelfPlay(self.q_net_target.compiled, self.n_envs, self._rng)
            else:
                checked = None if self._default_env else self.design
                self._boards = EnvironmentSelfPlay(self.env, self.predict, checked, self._rng)
                self._last_obs = None  # so that `learn` resets the environment
        self.exploration_rate = exploration_rate
        rows, infos = self._boards.step(exploration_rate)
        buffers.add(self.replay_buffer, rows, infos)
        games, moves = int(rows.dones.sum()), len(rows.dones)
        self._episode_num += games
        self.num_timesteps += moves
        return games, moves

    def _newest_positions(self) -> TargetBatch | None:
        """In rounds shorter than a game these are all openings, so the buffer is used instead."""
        if isinstance(self._boards, CompiledSelfPlay) and self._stage is not None:
            whole_games = self._stage.ends[0] >= rules.longest_game(self.design.size)
            return self._boards.newest if whole_games else None
        return None

    def _end_round(self) -> None:
        self._boards = None  # no game outlasts a round, since a checkpoint holds none
        if self._stage and self.story.stages[-1].updates == self._stage.ends[-1]:
            self._end_warm_up()  # in time for the last checkpoint

    def _end_warm_up(self) -> None:
        """From now on `learn` starts without random moves, at the final exploration rate."""
        self.learning_starts = 0
        self.exploration_initial_eps = self.exploration_rate = self.exploration_final_eps
        self.exploration_schedule = lambda _: self.exploration_final_eps

    def _logger_for(self, name: str | None) -> Logger:
        is_new_run = not hasattr(self, "_logger") or name not in (None, self._run_name)
        if is_new_run and not self._custom_logger:
            self._run_name = name or "DQN"
            self._logger = tensorboard_logger(self.tensorboard_log, self._run_name, self.verbose)
        return self._logger

    def _weights(self) -> dict[str, np.ndarray]:
        return states.of_module(self.policy) | states.of_optimizer(self.policy.optimizer)

    def _weights_digest(self) -> str:
        return digest(states.of_module(self.policy), states.of_optimizer(self.policy.optimizer))

    def _starting_point(self) -> dict[str, Any]:
        current = self._weights_digest()
        return {
            "rows": self.replay_buffer.size() * self.n_envs,
            "checksum of the rows": buffers.checksum(self.replay_buffer),
            "first update": self._n_updates,
            "starting weights": "new" if current == self._initial_weights else current,
            "exploration": digest(arguments.SampledSchedule.of(self.exploration_schedule).values),
            GENERATOR: None if self.seed is None else digest(self._rng.bit_generator.state),
        }

    def _open_folder(self, stage: StageConfig, job: dict[str, Any]) -> RunFolder:
        env = self.env if stage.self_play and not self._default_env else None
        if env is not None:
            self._last_obs = None  # taking its fingerprint plays in the environment
        settings = saving.job_settings(self.design, saving.options_of(self), stage.self_play, env)
        assert stage.out is not None
        return RunFolder(stage.out, saving.JOB, settings | job, name=STAGE_JOB)

    def _state(self) -> State:
        about = {
            "design": self.design.to_dict(),
            "options": saving.options_of(self),
            "counters": {name: getattr(self, name) for name in saving.COUNTERS},
            "generator": self._rng.bit_generator.state,
            "history": self.history,
            "story": self.story.to_dict(),
        }
        return State(about, self._weights())

    def _restore(self, state: State, *, optimizer: bool = True) -> None:
        if "buffer file" in state.about:
            self.load_replay_buffer(state.about["buffer file"])
        self.policy.load_arrays(state.arrays, optimizer=optimizer)
        if counters := state.about.get("counters"):
            vars(self).update({k: counters[k] for k in saving.COUNTERS if k in counters})
        self._counted_updates = self._n_updates
        self._rng.bit_generator.state = state.about.get("generator", self._rng.bit_generator.state)

    def _save_agent(self, folder: Path) -> None:
        self.as_agent().save(folder)

    def _write_checkpoint(self, folder: Path) -> None:
        save_buffer = self.save_replay_buffer if self._buffer_changes() else None
        saving.write_checkpoint(folder, self._state(), save_buffer)

    def _read_checkpoint(self, folder: Path) -> State | None:
        return saving.read_checkpoint(folder, with_buffer=self._buffer_changes())

    def _buffer_changes(self) -> bool:
        return self.prioritized or (self._stage is not None and self._stage.self_play)

    # Saving and loading, without a pickle

    def save(
        self, path: Any, exclude: Iterable[str] | None = None, include: Iterable[str] | None = None
    ) -> None:
        """Store the networks, the optimiser, the hyperparameters, the counters and the story.

        Args:
            path: a folder; or a .zip or an open file, which gets the same content.
            exclude: hyperparameters and counters to leave out.
            include: may name "replay_buffer".
        """
        saving.save(self, self._state(), path, set(exclude or ()), set(include or ()))

    @classmethod
    def load(
        cls,
        path: Any,
        env: Any = None,
        device: Any = "auto",
        custom_objects: Mapping[str, Any] | None = None,
        print_system_info: bool = False,
        force_reset: bool = True,
        **changes: Any,
    ) -> Self:
        """The model that `save` stored. Its games begin anew, whatever `force_reset` says.

        `changes` and `custom_objects` replace stored arguments and counters, and supply the classes
        and functions that a file cannot hold. With a `seed`, the model's randomness starts afresh.
        """
        if print_system_info:
            get_system_info()
        env = environment.adapted(env)
        stored = saving.StoredModel(path, env, custom_objects or {}, changes)
        model = cls(env=env, device=device, **stored.arguments)
        if (design := replace(model.design, **stored.fixed)) != model.design:
            model.design = design
            if model._default_env:
                model.env = environment.default(design, model.buffer_size)
            model._setup_model()
        with storage.reading(stored.manifest):
            model._restore(stored.state, optimizer=stored.has_same_optimizer)
            holds = stored.fill_buffer(model)
        vars(model).update(stored.counters)
        model._counted_updates = model._n_updates
        model.story = replace(model.story, stages=stored.story.stages, holds=holds)
        if stored.reseeds:
            model._reseed(model.seed)
        model._record_settings()
        model.story = replace(model.story, subclass=stored.story.subclass)
        warn_of_other_subclass(model, stored.story.subclass)
        return model

    def set_parameters(
        self, load_path_or_dict: Any, exact_match: bool = True, device: Any = "auto"
    ) -> None:
        """Take the weights and the optimiser's state from `get_parameters`, or a saved model."""
        if isinstance(load_path_or_dict, dict):
            super().set_parameters(load_path_or_dict, exact_match, device)
        else:
            tensors = weights.load(FORMAT, load_path_or_dict)[1]
            if not exact_match:
                tensors = {k: tensors.get(k, v) for k, v in states.of_module(self.policy).items()}
            self.policy.load_arrays(tensors, optimizer=exact_match)
        if not self.story.stages or self.story.stages[-1].kind != UNRECORDED:
            self.story = replace(self.story, stages=(*self.story.stages, Stage.unrecorded()))

    def save_replay_buffer(self, path: Any) -> None:
        """Store the replay buffer as arrays, in one file of this name or in an open file."""
        saving.write_buffer(self, path)

    def load_replay_buffer(self, path: Any, truncate_last_traj: bool = True) -> None:
        """Replace the replay buffer's transitions by stored ones."""
        self.story = replace(self.story, holds=saving.read_buffer(self, path))

"""OthelloDQN: Stable-Baselines3's DQN for two players, with legal moves only.

The algorithm is `train` and the three methods after it.
"""

import functools
import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from stable_baselines3 import DQN
from stable_baselines3.common.buffers import ReplayBuffer

from othello_agents.dqn import arguments, buffers, environment, prefilling, sampling, self_play
from othello_agents.dqn.afterstate import AfterstateNetwork, TargetBatch
from othello_agents.dqn.agent import DQNAgent
from othello_agents.dqn.config import BUILT_IN, defaults_for
from othello_agents.dqn.interface import COUNTERS, SB3Interface
from othello_agents.dqn.policy import MaskedPolicy
from othello_agents.dqn.priorities import PrioritizedBuffer
from othello_agents.dqn.sampling import Batch
from othello_agents.networks import acceleration, states
from othello_agents.training import rounds
from othello_agents.training.learner import Learner
from othello_agents.training.step import Step
from othello_gym.data.games import Games
from othello_gym.errors import OthelloError
from othello_gym.rewards import DEFAULT_GAMMA, RewardLike


class OthelloDQN(SB3Interface):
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

        self._newest: TargetBatch | None = None  # within `update`, for the afterstate network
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

    @acceleration.without_denormals()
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
            return round(self.stored_share * batch_size) * bool(
                buffers.origins(self.replay_buffer).any()
            )
        return None

    def _draw(self, count: int, stored: int | None) -> sampling.Drawn:
        buffer = self.replay_buffer
        drawn = sampling.draw(buffer, count, self._generator, stored)
        if len(drawn.indices):
            origins = np.bincount(buffers.origins(buffer)[drawn.indices // buffer.n_envs])
            self._sampled = {*(self._sampled or ()), *np.flatnonzero(origins).tolist()}
        return drawn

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
        for name in names:  # the logger needs both of its dicts to have the same keys
            self.logger.name_to_excluded.pop(name, None)
        return {k: v for k, v in metrics.items() if k not in ("n_updates", "learning_rate")}

    def state_dict(self) -> dict[str, Any]:
        """The "network" is the target network, which is the one that plays."""
        return {
            "network": self.q_net_target.to_arrays(),
            "online_network": self.q_net.to_arrays(),
            "optimizer": states.of_optimizer(self.policy.optimizer),
            "counters": {name: getattr(self, name) for name in COUNTERS},
            "games": self._games.state_dict(),
            "replay_buffer": buffers.state_of(self.replay_buffer),
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._load_weights(state)
        vars(self).update({k: v for k, v in state["counters"].items() if k in COUNTERS})
        self._counted_updates, self._sampled = self._n_updates, None
        self._games.load_state_dict(state["games"])
        buffers.load_state(self.replay_buffer, state["replay_buffer"])

    def as_agent(self, *, symmetric: bool = True) -> DQNAgent:
        """A frozen copy of the target network that plays on the CPU.

        Args:
            symmetric: whether to average Q over the board's 8 orientations.
        """
        return DQNAgent.of(self.q_net_target.frozen(), self.config, self.story, symmetric)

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

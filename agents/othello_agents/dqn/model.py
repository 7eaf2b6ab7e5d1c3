"""Stable-Baselines3's DQN, for two players and with legal moves only."""

import warnings
from pathlib import Path
from typing import Any, Self

import gymnasium as gym
import numpy as np
import torch
from stable_baselines3 import DQN
from stable_baselines3.common.buffers import ReplayBuffer
from stable_baselines3.common.utils import polyak_update

from othello_agents.dqn import checkpoints
from othello_agents.dqn.agent import DQNAgent
from othello_agents.dqn.networks import QNetwork, next_value_weight
from othello_agents.dqn.policy import MaskedPolicy
from othello_agents.dqn.rounds import Evaluate, train
from othello_agents.dqn.settings import DEFAULTS, Design
from othello_agents.sb3.vec_env import SB3VecEnv, terms_of
from othello_agents.training import states
from othello_gym import machine, rewards
from othello_gym.data.views import RECORDED
from othello_gym.engine import arrays, symmetry
from othello_gym.envs.single import spaces_of
from othello_gym.envs.vector import OthelloVectorEnv
from othello_gym.errors import OthelloError, finite, one_of, whole
from othello_gym.rewards import DEFAULT_GAMMA, Reward, RewardLike, Steps
from othello_gym.storage import PathLike

_SELF_PLAY_BOARDS = 512


class OthelloDQN(DQN):
    """A DQN whose buffer holds after-step rows of both players.

    Its target is `r - gamma * V` of the other side, or `r + gamma * V` when that side must pass.
    `learn_offline` trains on the buffer as it is. `learn_by_self_play` plays against itself, and
    so does `learn`, in Stable-Baselines3's own loop with its callbacks.

    Args:
        network: "plain" sees a board and learns from the stored transitions alone. "afterstate"
            applies the rules for one move, and so can also learn about moves that were not played.
        reward: as in the environment, or "recorded" for that of imported history files. By default
            the environment's if one is given, and else "shaped".
        env: an environment with `opponent=None`; by default 512 boards of this `size`.
        width, hidden: the sizes of the two hidden layers.
        other_moves: the share of sampled rows whose move is replaced by a random legal one.
            Only the afterstate network allows more than 0.
        options: the other arguments of Stable-Baselines3's DQN. `target_update_interval` counts
            updates here. What is left out or None gets a default that suits the network.
    """

    q_net: Any
    q_net_target: Any

    def __init__(
        self,
        network: str = "plain",
        *,
        reward: RewardLike | None = None,
        env: Any = None,
        size: int = 6,
        gamma: float = DEFAULT_GAMMA,
        buffer_size: int = 1_300_000,
        width: int | None = None,
        hidden: int | None = None,
        weight_decay: float | None = None,
        other_moves: float | None = None,
        **options: Any,
    ) -> None:
        own = {
            "width": width,
            "hidden": hidden,
            "weight_decay": weight_decay,
            "other_moves": other_moves,
        }
        given = {key: value for key, value in (own | options).items() if value is not None}
        options = (
            {"target_update_interval": 4, "train_freq": 1, "exploration_final_eps": 0.15}
            | DEFAULTS[one_of("network", network, DEFAULTS)]
            | given
        )
        if options.get("n_steps", 1) != 1 or options.get("optimize_memory_usage"):
            raise OthelloError("after-step rows allow neither n_steps nor optimize_memory_usage")
        for name in ("width", "hidden", "batch_size", "target_update_interval"):
            whole(name, options[name])
        self._options = options | {"buffer_size": whole("buffer_size", buffer_size)}
        options = dict(self._options)
        self.other_moves = finite("other_moves", options.pop("other_moves"), 0, 1)
        if self.other_moves and network == "plain":
            raise OthelloError("the plain network learns from stored moves alone: other_moves is 0")

        known = RECORDED if reward == RECORDED else rewards.resolve(reward or "shaped", gamma)
        if env is None:
            paid = "shaped" if isinstance(known, str) else known
            boards = min(_SELF_PLAY_BOARDS, buffer_size)
            env = OthelloVectorEnv(boards, size=size, opponent=None, reward=paid, gamma=gamma)
        elif reward is None:
            known = terms_of(env).reward
        env = SB3VecEnv(env) if isinstance(env, gym.vector.VectorEnv) else env
        layers = options.pop("width"), options.pop("hidden")
        self.design = Design(network, terms_of(env).size, known, gamma, *layers)
        self._check_env(env)
        machine.require_memory(
            f"a buffer of {buffer_size:,} rows", buffer_size * (2 * self.design.size**2 + 20)
        )
        self.history: list[dict[str, float]] = []
        """One entry for each round of training: updates so far, loss, and evaluation."""
        self._origins: dict[Path, dict[str, int]] = {}
        self._rng = np.random.default_rng(options.get("seed"))
        policy = {"design": self.design, "weight_decay": options.pop("weight_decay")}
        with warnings.catch_warnings():  # it is about environment steps, which we do not count
            warnings.filterwarnings("ignore", "The number of environments used is greater")
            super().__init__(MaskedPolicy, env, gamma=gamma, policy_kwargs=policy, **options)

    def as_agent(self, *, symmetric: bool = True) -> DQNAgent:
        """A frozen copy that plays on the CPU. See `DQNAgent`."""
        return DQNAgent._of(self.design, states.of_module(self.policy), symmetric)

    def learn_offline(
        self,
        steps: int,
        *,
        out: PathLike | None = None,
        rounds: int = 10,
        evaluate: Evaluate | None = None,
        progress: bool = True,
    ) -> Self:
        """Make this many updates from the buffer; the learning rate fades over the second half.

        Afterwards `learn` starts without a random warm-up, at the final exploration rate.

        Args:
            out: a folder for a checkpoint after each round. The same call, on a model built and
                filled in the same way, goes on from there.
            rounds: into how many equal parts the steps fall.
            evaluate: called after each round; its figures go into `history` and the log.
        """
        if not self._buffer.size():
            raise OthelloError("the replay buffer is empty; call prefill(model, games) first")
        self._stop_warming_up()
        train(self, steps, rounds, self_play=False, out=out, evaluate=evaluate, progress=progress)
        return self

    def learn_by_self_play(
        self,
        steps: int,
        *,
        out: PathLike | None = None,
        rounds: int = 10,
        evaluate: Evaluate | None = None,
        progress: bool = True,
    ) -> Self:
        """As `learn_offline`, but before each update every board of the environment makes a move.

        Each new row enters the buffer in a random one of its 8 orientations, and the checkpoints
        hold the buffer too. Exploration follows Stable-Baselines3's schedule over these steps.
        """
        self._check_own_games()
        train(self, steps, rounds, self_play=True, out=out, evaluate=evaluate, progress=progress)
        return self

    def train(self, gradient_steps: int, batch_size: int = 100) -> None:
        self._update_learning_rate(self.policy.optimizer)
        losses = [self._update(batch_size) for _ in range(gradient_steps)]
        self.logger.record("train/n_updates", self._n_updates, exclude="tensorboard")
        self.logger.record("train/loss", np.mean(losses))

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = False,
    ) -> tuple[np.ndarray, Any]:
        """Legal actions: the greedy ones, or unless `deterministic`, now and then a random one."""
        actions, state = self.policy.predict(observation, state, episode_start, deterministic)
        if not deterministic:
            random = self._random_actions(np.reshape(observation, (-1, *self._buffer.obs_shape)))
            explores = self._rng.random(actions.shape) < self.exploration_rate
            actions = np.where(explores, random.reshape(actions.shape), actions)
        return actions, state

    def set_env(self, env: Any, force_reset: bool = True) -> None:
        env = SB3VecEnv(env) if isinstance(env, gym.vector.VectorEnv) else env
        self._check_env(env)
        super().set_env(env, force_reset)

    def save(self, path: Any) -> None:  # type: ignore[override]
        """Store the networks, the optimiser and the counters in a folder, without a pickle."""
        checkpoints.save(self, Path(path))

    @classmethod
    def load(cls, path: Any, env: Any = None, **changes: Any) -> Self:  # type: ignore[override]
        """The model in a folder, with an empty buffer. `changes` replace stored arguments."""
        model = cls(env=env, **checkpoints.arguments(Path(path), changes))
        checkpoints.restore(model, Path(path))
        return model

    def save_replay_buffer(self, path: Any) -> None:
        """Store the buffer's rows in one file, without a pickle."""
        checkpoints.save_buffer(self, Path(path))

    def load_replay_buffer(self, path: Any, truncate_last_traj: bool = True) -> None:
        """Replace the buffer's rows by stored ones."""
        checkpoints.load_buffer(self, Path(path))

    @property
    def _buffer(self) -> ReplayBuffer:
        assert self.replay_buffer is not None
        return self.replay_buffer

    def _update(self, batch_size: int) -> float:
        network: QNetwork = self.q_net
        steps, paid = self._sample(batch_size)
        loss = torch.nn.functional.mse_loss(
            network.of_actions(steps.own, steps.other, steps.actions), self._targets(steps, paid)
        )
        self.policy.optimizer.zero_grad()
        loss.backward()
        self.policy.optimizer.step()
        self._n_updates += 1
        if self._n_updates % self.target_update_interval == 0:
            polyak_update(network.parameters(), self.q_net_target.parameters(), self.tau)
        return loss.item()

    @torch.no_grad()
    def _targets(self, steps: Steps, paid: np.ndarray) -> torch.Tensor:
        target: QNetwork = self.q_net_target
        own, other, moves, changed = arrays.next_turns(
            steps.next_own, steps.next_other, target.size
        )
        over = steps.dones | (moves == 0)
        best = target.of_positions(own, other).amax(dim=1).masked_fill_(target.tensor(over), 0)
        weight = next_value_weight(self.gamma, changed, over)
        return target.tensor(paid / target.scale) + target.tensor(weight) * best

    def _sample(self, count: int) -> tuple[Steps, np.ndarray]:
        """Rows of the buffer as bitboards, and their rewards."""
        buffer, size = self._buffer, self.design.size
        rows = np.divmod(
            self._rng.integers(buffer.size() * buffer.n_envs, size=count), buffer.n_envs
        )
        boards, actions = buffer.observations[rows], buffer.actions[rows][:, 0]
        own, other = arrays.to_bitboards(boards)
        if not self.other_moves:
            after = arrays.to_bitboards(buffer.next_observations[rows])
            return Steps(own, other, actions, *after, buffer.dones[rows] != 0), buffer.rewards[rows]
        replaced = self._rng.random(count) < self.other_moves
        actions = np.where(replaced, self._random_actions(boards), actions)
        after = arrays.play(own, other, actions, size)
        steps = Steps(own, other, actions, *after, arrays.next_turns(*after, size)[2] == 0)
        assert isinstance(self.design.reward, Reward)
        return steps, rewards.pay(self.design.reward, steps, size)

    def _random_actions(self, boards: np.ndarray) -> np.ndarray:
        masks = arrays.legal_masks(boards)
        return np.where(masks, self._rng.random(masks.shape, np.float32), -1).argmax(axis=1)

    def _sample_action(
        self, learning_starts: int, action_noise: Any = None, n_envs: int = 1
    ) -> tuple[np.ndarray, np.ndarray]:
        boards = np.asarray(self._last_obs)
        warming_up = self.num_timesteps < learning_starts
        actions = self._random_actions(boards) if warming_up else self.predict(boards)[0]
        return actions, actions

    def _play(self) -> None:
        assert self.env is not None
        if self._last_obs is None:
            self.env.seed(int(self._rng.integers(2**31)))
            self._last_obs = np.asarray(self.env.reset())
        boards = np.asarray(self._last_obs)
        actions = self.predict(boards)[0]
        following, paid, dones, infos = self.env.step(actions)
        images = self._rng.integers(len(symmetry.ALL), size=len(boards))
        self._last_obs = symmetry.transform_each(boards, images)
        actions = symmetry.destinations(self.design.size)[images, actions]
        self._store_transition(self._buffer, actions, following, paid, dones, infos)
        self.num_timesteps += len(boards)
        self._episode_num += int(dones.sum())

    def _store_transition(
        self,
        replay_buffer: Any,
        buffer_action: Any,
        new_obs: Any,
        reward: Any,
        dones: Any,
        infos: Any,
    ) -> None:
        """The environment shows the next player's view; a row keeps the mover's."""
        boards, size = np.asarray(self._last_obs), self.design.size
        after = arrays.to_boards(
            *arrays.play(*arrays.to_bitboards(boards), buffer_action, size), size
        )
        replay_buffer.add(boards, after, buffer_action, reward, dones, infos)
        self._last_obs = new_obs

    def _on_step(self) -> None:
        self.exploration_rate = self.exploration_schedule(self._current_progress_remaining)
        self.logger.record("rollout/exploration_rate", self.exploration_rate)

    def _stop_warming_up(self) -> None:
        self.learning_starts = 0
        self.exploration_initial_eps = self.exploration_rate = self.exploration_final_eps
        self.exploration_schedule = lambda _: self.exploration_final_eps

    def _check_own_games(self) -> None:
        if self.design.reward == RECORDED:
            raise OthelloError("new games have no recorded rewards; self-play needs another reward")

    def _check_env(self, env: Any) -> None:
        terms, reward = terms_of(env), self.design.reward
        if terms.has_opponent:
            raise OthelloError(
                "OthelloDQN learns from both sides' moves, and an opponent's would give it wrong"
                " signs; make the environment with opponent=None"
            )
        if env.observation_space != spaces_of(self.design.size)[0]:
            raise OthelloError(
                "OthelloDQN needs the plain board of its own size as its observation"
            )
        if not isinstance(reward, str) and terms.reward != reward:
            raise OthelloError(
                f"the environment pays {rewards.name_of(terms.reward)}, but the model learns"
                f" {rewards.name_of(reward)}; give both the same reward"
            )

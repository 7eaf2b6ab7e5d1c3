"""What the single and vector environments share: options, opponent and compiled stepping."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from othello_gym import rewards
from othello_gym.agent_api.interface import AgentLike
from othello_gym.agent_api.player import derive_seed
from othello_gym.board import Board
from othello_gym.engine.policy import REQUEST
from othello_gym.engine.rules import BLACK, NOBODY, SIZES, WHITE
from othello_gym.envs import stepping
from othello_gym.envs.observations import observation_type
from othello_gym.envs.opponent import Opponent
from othello_gym.envs.starts import StartLike, from_list, from_options
from othello_gym.errors import IllegalMoveError, OthelloError, check_choice, check_float, check_int
from othello_gym.game import drawing
from othello_gym.rewards import Reward, RewardFunction, RewardLike

_COLORS = {
    "black": BLACK,
    "white": WHITE,
    "random": stepping.ANY_COLOR,
    "to_play": stepping.SIDE_TO_MOVE,
}
_ILLEGAL = {"forfeit": stepping.FORFEIT, "random": stepping.PLAY_RANDOM, "raise": stepping.RAISE}
_NO_GAME = "there is no game in progress; call reset() first"

Observed = tuple[np.ndarray, np.ndarray]
"""New arrays of the observations `(n, size, size)` and the int8 masks `(n, size * size)`."""


class Terms(NamedTuple):
    """The options that a learner needs to compute matching transitions from stored games."""

    size: int
    reward: Reward | RewardFunction
    illegal: str
    illegal_reward: float
    has_opponent: bool


class BaseEnv:
    """A batch of games. After each reset or step, `_reports` has their rewards and infos.

    `OthelloEnv` describes the options.
    """

    metadata: dict[str, Any]
    _count = 1
    _opponent: Opponent | None = None

    def __init__(
        self,
        *,
        size: int = 6,
        opponent: AgentLike | None = "random",
        color: str | None = None,
        reward: RewardLike = "shaped",
        gamma: float = rewards.DEFAULT_GAMMA,
        illegal: str = "forfeit",
        illegal_reward: float | None = None,
        starts: Iterable[StartLike] | None = None,
        dtype: Any = "float32",
        render_mode: str | None = None,
    ) -> None:
        modes = [*self.metadata["render_modes"], None]
        self.render_mode = check_choice("render_mode", render_mode, modes)
        self._size = size = check_choice("board size", size, SIZES)
        self._dtype = observation_type(dtype)
        reward = rewards.resolve(reward, gamma)
        illegal = check_choice("illegal", illegal, _ILLEGAL)
        if illegal_reward is None:
            illegal_reward = 0 if illegal == "raise" else rewards.below_any_return(reward, size)
        illegal_reward = check_float("illegal_reward", illegal_reward)
        if opponent is None and color is not None:
            raise OthelloError("with opponent=None you play both sides; leave out color")
        color = check_choice("color", "black" if color is None else color, _COLORS)
        self.terms = Terms(size, reward, illegal, illegal_reward, opponent is not None)
        self.observation_space: gym.Space = gym.spaces.Box(-1, 1, (size, size), self._dtype)
        self.action_space: gym.Space = gym.spaces.Discrete(size * size)

        self._settings, count = np.zeros(1, stepping.SETTINGS), self._count
        self._set(
            size=size,
            color=stepping.BOTH_COLORS if opponent is None else _COLORS[color],
            illegal=_ILLEGAL[illegal],
            illegal_reward=illegal_reward,
            **asdict(reward) if isinstance(reward, Reward) else {},
        )
        self._starts = from_list(starts, size)
        self._games = np.zeros(count, stepping.GAME)
        self._games["random"] = np.random.default_rng().integers(2**63, size=count)
        self._requests, self._actions = np.zeros(count, REQUEST), np.zeros(count, np.int64)
        self._reports: Any = np.zeros(count, stepping.REPORT)
        self._shapes = (count, size, size), (count, size * size)
        if opponent is not None:
            self._create_opponent(opponent)

    @property
    def np_random(self) -> np.random.Generator:
        """Gymnasium's random generator. Setting it also seeds the games' own generators."""
        return super().np_random  # type: ignore[misc]

    @np_random.setter
    def np_random(self, generator: np.random.Generator) -> None:
        self._np_random: np.random.Generator | None = generator
        self._np_random_seed: int | None = -1
        self._seed(generator.integers(2**63, size=self._count).tolist())

    def set_opponent(self, opponent: AgentLike) -> None:
        """Replace the opponent, starting with its next move."""
        previous = self._opponent
        if previous is None or opponent is None:
            raise OthelloError("whether there is an opponent is fixed when an environment is made")
        self._create_opponent(opponent)
        previous.close()

    def _close_opponent(self) -> None:
        if self._opponent:
            self._opponent.close()

    def _seed(self, seeds: Sequence[int | None], chosen: np.ndarray | None = None) -> None:
        """Seed game `i` with `seeds[i]`, unless that is None or `chosen[i]` is false."""
        for index, seed in enumerate(seeds):
            if seed is not None and (chosen is None or chosen[index]):
                self._games["random"][index] = check_int("seed", seed, 0) % 2**63
        if self._opponent and self._opponent.needs_seeds and seeds[0] is not None:
            self._opponent.fork(self._seed_for_opponent())

    def _reset(
        self,
        seeds: Sequence[int | None] | None,
        options: Mapping[str, Any] | None,
        chosen: np.ndarray | None = None,
    ) -> Observed:
        """Restart all games, or those marked in `chosen`."""
        start = from_options(options, self._size)
        if seeds:
            self._seed(seeds, chosen)
        seeded = seeds and seeds[0] is not None
        if self._opponent and self._opponent.needs_seeds and chosen is None and not seeded:
            self._opponent.reseed(self._seed_for_opponent())
        self._games["task"] = (
            stepping.RESTART
            if chosen is None
            else np.where(chosen, stepping.RESTART, stepping.SKIP)
        )
        return self._run(self._starts if start is None else start)

    def _step(self) -> Observed:
        """Play `_actions`."""
        observed = self._run(self._starts)
        if not isinstance(self.terms.reward, Reward):
            self._add_custom_rewards()
        return observed

    def _board(self, index: int) -> Board:
        game = self._games[index]
        if not game["own"] | game["other"]:
            raise OthelloError(_NO_GAME)
        own, other, to_play = game["own"], game["other"], game["to_play"]
        return Board.from_bitboards(own, other, size=self._size, to_play=to_play)

    def _render(self, index: int, window: drawing.Window | None = None) -> Any:
        if self.render_mode is None:
            return None
        history = self._games["history"][index]
        last_move = int(history["actions"][history["plies"] - 1]) if history["plies"] else None
        return drawing.render(self.render_mode, self._board(index), last_move, window)

    def _run(self, starts: np.ndarray) -> Observed:
        settings, games, requests = self._settings, self._games, self._requests
        boards, masks = np.empty(self._shapes[0], self._dtype), np.empty(self._shapes[1], np.int8)
        waiting = stepping.step(
            settings, starts, games, self._actions, requests, boards, masks, self._reports
        )
        if waiting > 0 and self._opponent:
            try:
                while waiting:
                    self._opponent.answer(requests[:waiting], games)
                    waiting = stepping.answer(settings, starts, games, requests)
            except BaseException:  # the games are half played: only a reset may follow
                games["moves"], games["task"] = 0, stepping.PLAY
                raise
            waiting = stepping.finish(settings, games, boards, masks, self._reports)
        if waiting:
            raise self._error(waiting)
        return boards, masks

    def _add_custom_rewards(self) -> None:
        moved = self._games["action"] != NOBODY
        games = self._games[moved]
        same_view = games["to_play"] == games["agent_color"]
        steps = rewards.Steps(
            games["before_own"],
            games["before_other"],
            games["action"],
            np.where(same_view, games["own"], games["other"]),
            np.where(same_view, games["other"], games["own"]),
            games["moves"] == 0,
        )
        self._reports["reward"][moved] += rewards.pay(self.terms.reward, steps, self._size)

    def _error(self, reason: int) -> OthelloError:
        index = int(self._settings["failed_game"][0])
        where, action = f"board {index}: " if self._count > 1 else "", self._actions[index]
        if reason == stepping.GAME_OVER:
            return OthelloError(where + _NO_GAME)
        if reason == stepping.NO_TURN:
            return OthelloError(
                f"{where}the opponent ends the game before your turn; start earlier, or take the"
                ' side to move with color="to_play"'
            )
        if reason == stepping.OUT_OF_RANGE:
            return OthelloError(f"{where}action {action} is not one of 0 to {self._size**2 - 1}")
        board = self._board(index)
        legal = ", ".join(map(str, board.legal_moves))
        return IllegalMoveError(f"{where}action {action} is illegal on {board!r}; legal: {legal}")

    def _create_opponent(self, agent: AgentLike) -> None:
        self._opponent = Opponent(agent, self._size, self._seed_for_opponent())
        self._store_policy_addresses()

    def _store_policy_addresses(self) -> None:
        if self._opponent:
            policy, arguments = self._opponent.addresses(self._count)
            self._set(policy=policy, policy_arguments=arguments)

    def _seed_for_opponent(self) -> int:
        return derive_seed(int(self._games["random"][0]) % 2**64)

    def _set(self, **settings: float) -> None:
        for name, value in settings.items():
            self._settings[name] = value

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._store_policy_addresses()

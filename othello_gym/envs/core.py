"""What the single and vector environments share: options, opponent and compiled stepping."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np

from othello_gym import rewards
from othello_gym.agent_api.interface import AgentLike
from othello_gym.agent_api.player import derive_seed
from othello_gym.board import Board
from othello_gym.engine import arrays
from othello_gym.engine.policy import REQUEST
from othello_gym.engine.rules import BLACK, NOBODY, SIZES, WHITE
from othello_gym.envs import stepping
from othello_gym.envs.observations import observation_type
from othello_gym.envs.opponent import Opponent
from othello_gym.envs.starts import StartLike, from_list, from_options
from othello_gym.errors import IllegalMoveError, OthelloError, check_choice, check_float, check_int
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


class EnvCore:
    """A batch of games. After each reset or step, `reports` has their rewards and infos."""

    def __init__(
        self,
        count: int,
        *,
        size: int,
        opponent: AgentLike | None,
        color: str | None,
        reward: RewardLike,
        gamma: float,
        illegal: str,
        illegal_reward: float | None,
        starts: Iterable[StartLike] | None,
        dtype: Any,
        autoreset: bool = False,
        max_steps: int = 0,
    ) -> None:
        self.size = check_choice("board size", size, SIZES)
        self.dtype = observation_type(dtype)
        self.reward = rewards.resolve(reward, gamma)
        illegal = check_choice("illegal", illegal, _ILLEGAL)
        if illegal_reward is None:
            illegal_reward = rewards.below_any_return(self.reward, self.size)
        illegal_reward = check_float("illegal_reward", illegal_reward)
        if opponent is None and color is not None:
            raise OthelloError("with opponent=None you play both sides; leave out color")
        color = check_choice("color", "black" if color is None else color, _COLORS)
        self.terms = Terms(self.size, self.reward, illegal, illegal_reward, opponent is not None)

        self._settings = np.zeros(1, stepping.SETTINGS)
        self._set(
            size=self.size,
            color=stepping.BOTH_COLORS if opponent is None else _COLORS[color],
            illegal=_ILLEGAL[illegal],
            illegal_reward=illegal_reward,
            after_end=stepping.RESTART if autoreset else stepping.PLAY,
            max_steps=max_steps,
            **asdict(self.reward) if isinstance(self.reward, Reward) else {},
        )
        self._starts = from_list(starts, self.size)
        self._games = np.zeros(count, stepping.GAME)
        self._games["random"] = np.random.default_rng().integers(2**63, size=count)
        self._requests = np.zeros(count, REQUEST)
        self.actions = np.zeros(count, np.int64)
        self.reports: Any = np.zeros(count, stepping.REPORT)
        self._shapes = (count, self.size, self.size), (count, self.size**2)
        self._opponent: Opponent | None = None
        if opponent is not None:
            self._create_opponent(opponent)

    def set_opponent(self, opponent: AgentLike) -> None:
        """Replace the opponent, starting with its next move."""
        previous = self._opponent
        if previous is None or opponent is None:
            raise OthelloError("whether there is an opponent is fixed when an environment is made")
        self._create_opponent(opponent)
        previous.close()

    def close(self) -> None:
        """Close the opponent, if it was created from a spec or a class."""
        if self._opponent:
            self._opponent.close()

    def seed(self, seeds: Sequence[int | None], chosen: np.ndarray | None = None) -> None:
        """Seed game `i` with `seeds[i]`, unless that is None or `chosen[i]` is false."""
        for index, seed in enumerate(seeds):
            if seed is not None and (chosen is None or chosen[index]):
                self._games["random"][index] = check_int("seed", seed, 0) % 2**63
        if self._opponent and self._opponent.needs_seeds and seeds[0] is not None:
            self._opponent.fork(self._seed_for_opponent())

    def seed_from(self, generator: np.random.Generator) -> None:
        """Seed all games from a random generator."""
        self.seed(generator.integers(2**63, size=len(self._games)).tolist())

    def reset(
        self,
        seeds: Sequence[int | None] | None,
        options: Mapping[str, Any] | None,
        chosen: np.ndarray | None = None,
    ) -> Observed:
        """Restart all games, or those marked in `chosen`."""
        start = from_options(options, self.size)
        if seeds:
            self.seed(seeds, chosen)
        seeded = seeds and seeds[0] is not None
        if self._opponent and self._opponent.needs_seeds and chosen is None and not seeded:
            self._opponent.reseed(self._seed_for_opponent())
        self._games["task"] = (
            stepping.RESTART
            if chosen is None
            else np.where(chosen, stepping.RESTART, stepping.SKIP)
        )
        return self._run(self._starts if start is None else start)

    def step(self) -> Observed:
        """Play `actions`."""
        observed = self._run(self._starts)
        if not isinstance(self.reward, Reward):
            self._add_custom_rewards()
        return observed

    def masks(self) -> np.ndarray:
        """The legal moves, bool `(n, size * size)`."""
        return arrays.to_masks(self._games["moves"], self.size)

    def board(self, index: int) -> Board:
        game = self._games[index]
        if not game["own"] | game["other"]:
            raise OthelloError(_NO_GAME)
        own, other, to_play = game["own"], game["other"], game["to_play"]
        return Board.from_bitboards(own, other, size=self.size, to_play=to_play)

    def last_move(self, index: int) -> int | None:
        """The latest action in a game, by either side."""
        history = self._games["history"][index]
        return int(history["actions"][history["plies"] - 1]) if history["plies"] else None

    def _run(self, starts: np.ndarray) -> Observed:
        settings, games, requests = self._settings, self._games, self._requests
        boards, masks = np.empty(self._shapes[0], np.int8), np.empty(self._shapes[1], np.int8)
        waiting = stepping.step(
            settings, starts, games, self.actions, requests, boards, masks, self.reports
        )
        if waiting > 0 and self._opponent:
            try:
                while waiting:
                    self._opponent.answer(requests[:waiting], games)
                    waiting = stepping.answer(settings, starts, games, requests)
            except BaseException:  # the games are half played: only a reset may follow
                games["moves"], games["task"] = 0, stepping.PLAY
                raise
            waiting = stepping.finish(settings, games, boards, masks, self.reports)
        if waiting:
            raise self._error(waiting)
        return boards if self.dtype is np.int8 else boards.astype(self.dtype), masks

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
        self.reports["reward"][moved] += rewards.pay(self.reward, steps, self.size)

    def _error(self, reason: int) -> OthelloError:
        index = int(self._settings["failed_game"][0])
        where, action = f"board {index}: " if len(self._games) > 1 else "", self.actions[index]
        if reason == stepping.GAME_OVER:
            return OthelloError(where + _NO_GAME)
        if reason == stepping.NO_TURN:
            return OthelloError(
                f"{where}the opponent ends the game before your turn; start earlier, or take the"
                ' side to move with color="to_play"'
            )
        if reason == stepping.OUT_OF_RANGE:
            return OthelloError(f"{where}action {action} is not one of 0 to {self.size**2 - 1}")
        board = self.board(index)
        legal = ", ".join(map(str, board.legal_moves))
        return IllegalMoveError(f"{where}action {action} is illegal on {board!r}; legal: {legal}")

    def _create_opponent(self, agent: AgentLike) -> None:
        self._opponent = Opponent(agent, self.size, self._seed_for_opponent())
        self._store_policy_addresses()

    def _store_policy_addresses(self) -> None:
        if self._opponent:
            policy, arguments = self._opponent.addresses(len(self._games))
            self._set(policy=policy, policy_arguments=arguments)

    def _seed_for_opponent(self) -> int:
        return derive_seed(int(self._games["random"][0]) % 2**64)

    def _set(self, **settings: float) -> None:
        for name, value in settings.items():
            self._settings[name] = value

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._store_policy_addresses()

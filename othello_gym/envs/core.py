"""The games behind an environment: its options, its opponent, and the calls into the kernels."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np

from othello_gym import notation, rewards
from othello_gym.agent_api.interface import AgentLike
from othello_gym.agent_api.player import Player, derive_seed
from othello_gym.board import Board
from othello_gym.engine import arrays
from othello_gym.engine.policy import REQUEST, Policy
from othello_gym.engine.rules import BLACK, NOBODY, SIZES, WHITE
from othello_gym.envs import stepping
from othello_gym.errors import IllegalMoveError, OthelloError, finite, one_of, whole
from othello_gym.rewards import Reward, RewardFunction, RewardLike

_COLORS = {"black": BLACK, "white": WHITE, "random": stepping.ANY_COLOR}
_ILLEGAL = {"forfeit": stepping.FORFEIT, "random": stepping.PLAY_RANDOM, "raise": stepping.RAISE}
_NO_GAME = "there is no game in progress; call reset() first"

Shown = tuple[np.ndarray, np.ndarray]
"""New arrays of the observations `(n, size, size)` and the int8 masks `(n, size * size)`."""


class Terms(NamedTuple):
    """What a learner must know of an environment to compute the same rows from stored games."""

    size: int
    reward: Reward | RewardFunction
    illegal: str
    illegal_reward: float
    has_opponent: bool


class EnvCore:
    """Some games with the same options. After each call, `reports` describes them."""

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
        autoreset: bool = False,
    ) -> None:
        self.size = one_of("board size", size, SIZES)
        self.reward = rewards.resolve(reward, gamma)
        illegal = one_of("illegal", illegal, _ILLEGAL)
        if illegal_reward is None:
            illegal_reward = rewards.below_any_return(self.reward, self.size)
        illegal_reward = finite("illegal_reward", illegal_reward)
        if opponent is None and color is not None:
            raise OthelloError("with opponent=None you play both sides; leave out color")
        color = one_of("color", "black" if color is None else color, _COLORS)
        self.terms = Terms(self.size, self.reward, illegal, illegal_reward, opponent is not None)

        self._settings = np.zeros(1, stepping.SETTINGS)
        self._set(
            size=self.size,
            color=stepping.BOTH_COLORS if opponent is None else _COLORS[color],
            illegal=_ILLEGAL[illegal],
            illegal_reward=illegal_reward,
            after_end=stepping.RESTART if autoreset else stepping.PLAY,
            **asdict(self.reward) if isinstance(self.reward, Reward) else {},
        )
        self._first = Board(size=self.size)
        self._start_from(self._first)
        self._games = np.zeros(count, stepping.GAME)
        self._games["random"] = np.random.default_rng().integers(2**63, size=count)
        self._requests = np.zeros(count, REQUEST)
        self.actions = np.zeros(count, np.int64)
        self.reports: Any = np.zeros(count, stepping.REPORT)
        self._shapes = (count, self.size, self.size), (count, self.size**2)
        self.opponent: Player | None = None
        self._policy: Policy | None = None
        if opponent is not None:
            self._seat(Player(opponent))

    def set_opponent(self, opponent: AgentLike) -> None:
        """Have another agent play the opponent's moves from now on."""
        if self.opponent is None or opponent is None:
            raise OthelloError("whether there is an opponent is fixed when an environment is made")
        self._seat(Player(opponent))

    def reset(
        self,
        seeds: Sequence[int | None] | None,
        options: Mapping[str, Any] | None,
        chosen: np.ndarray | None = None,
    ) -> Shown:
        """Start all games anew, or the chosen ones. Game `i` draws from `seeds[i]`, if given."""
        for key in options or {}:
            one_of("reset option", key, ["moves"])
        moves = (options or {}).get("moves")
        moves = [] if moves is None else notation.parse_moves(moves, self.size)
        start = functools.reduce(Board.play, moves, self._first)
        if moves and start.outcome:
            raise OthelloError("these moves end the game; give a position in which it goes on")
        for index, seed in enumerate(seeds or ()):
            if seed is not None and (chosen is None or chosen[index]):
                self._games["random"][index] = whole("seed", seed, 0) % 2**63
        if self.opponent and not self._policy:
            if seeds and seeds[0] is not None:
                self.opponent = self.opponent.seated(self._seed_for_opponent())
            elif chosen is None:
                self.opponent.reseed(self._seed_for_opponent())
        self._games["task"] = (
            stepping.RESTART
            if chosen is None
            else np.where(chosen, stepping.RESTART, stepping.REST)
        )
        if not moves:
            return self._run()
        self._start_from(start, moves[-1])
        try:
            shown = self._run()
        finally:
            self._start_from(self._first)
        if self.reports["terminated"][slice(None) if chosen is None else chosen].any():
            raise OthelloError("after these moves the opponent ends the game before your turn")
        return shown

    def step(self) -> Shown:
        """Play `actions`."""
        shown = self._run()
        if not isinstance(self.reward, Reward):
            self._pay_by_function()
        return shown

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
        action = int(self._games["last_move"][index])
        return None if action == NOBODY else action

    def _run(self) -> Shown:
        boards, masks = np.empty(self._shapes[0], np.int8), np.empty(self._shapes[1], np.int8)
        waiting = stepping.step(
            self._settings, self._games, self.actions, self._requests, boards, masks, self.reports
        )
        if waiting < 0:
            raise self._refusal(waiting)
        if waiting:
            try:
                while waiting:
                    self._ask_in_python(self._requests[:waiting])
                    waiting = stepping.answer(self._settings, self._games, self._requests)
            except BaseException:  # the games are half played: only a reset may follow
                self._games["moves"], self._games["task"] = 0, stepping.PLAY
                raise
            stepping.finish(self._settings, self._games, boards, masks, self.reports)
        return boards, masks

    def _ask_in_python(self, requests: np.ndarray) -> None:
        assert self.opponent is not None
        if self._policy:  # too slow for one call that Ctrl-C cannot interrupt
            self._policy.answer(requests, self.size)
            return
        games = self._games
        colors = games["to_play"][(games["moves"] != 0) & (games["to_play"] != games["viewer"])]
        own, other = requests["own"], requests["other"]
        requests["action"] = self.opponent.choose(own, other, colors, self.size)

    def _pay_by_function(self) -> None:
        paid = self._games["action"] != NOBODY
        games = self._games[paid]
        same_view = games["to_play"] == games["viewer"]
        steps = rewards.Steps(
            games["before_own"],
            games["before_other"],
            games["action"],
            np.where(same_view, games["own"], games["other"]),
            np.where(same_view, games["other"], games["own"]),
            games["moves"] == 0,
        )
        self.reports["reward"][paid] += rewards.pay(self.reward, steps, self.size)

    def _refusal(self, reason: int) -> OthelloError:
        index = int(self._settings["culprit"][0])
        where, action = f"board {index}: " if len(self._games) > 1 else "", self.actions[index]
        if reason == stepping.OVER:
            return OthelloError(where + _NO_GAME)
        if reason == stepping.OUTSIDE:
            return OthelloError(f"{where}action {action} is not one of 0 to {self.size**2 - 1}")
        board = self.board(index)
        legal = ", ".join(map(str, board.legal_moves))
        return IllegalMoveError(f"{where}action {action} is illegal on {board!r}; legal: {legal}")

    def _seat(self, player: Player) -> None:
        compiled = compiled_policy(player.agent, self.size)
        self.opponent = player if compiled else player.seated(self._seed_for_opponent())
        self._use(compiled)

    def _use(self, policy: Policy | None) -> None:
        self._policy = policy
        if policy and len(self._games) <= policy.most_at_once:
            self._set(policy=policy.address, policy_arguments=policy.arguments_address)
        else:
            self._set(policy=0, policy_arguments=0)

    def _seed_for_opponent(self) -> int:
        return derive_seed(int(self._games["random"][0]) % 2**64)

    def _start_from(self, board: Board, last_move: int = NOBODY) -> None:
        self._set(start_own=board._own, start_other=board._other)
        self._set(start_to_play=board.to_play, start_move=last_move)

    def _set(self, **settings: float) -> None:
        for name, value in settings.items():
            self._settings[name] = value

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_policy": None}  # its addresses mean nothing in a copy

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._use(compiled_policy(self.opponent.agent, self.size) if self.opponent else None)


def compiled_policy(agent: Any, size: int) -> Policy | None:
    """A policy that plays as the agent does, if it has one."""
    return agent._compiled_policy(size) if hasattr(agent, "_compiled_policy") else None

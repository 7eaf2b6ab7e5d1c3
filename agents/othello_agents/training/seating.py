"""Who plays in the games of `learn_by_self_play`, and where those games begin."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from othello_agents.base import digest
from othello_gym.agent_api.player import Player, derive_seed
from othello_gym.data.games import Games
from othello_gym.data.plies import plies_of
from othello_gym.engine import arrays
from othello_gym.envs.starts import from_list
from othello_gym.errors import OthelloError, check_float

NO_OPPONENT = -1


class Seating:
    """The `opponents`, `opponent_share` and `starts` of a call, as `step.seating`.

    A game's seat is `2 * k + color` if opponent `k` plays that colour in it, and else -1.
    """

    def __init__(
        self, size: int, opponents: Any = (), share: float | None = None, starts: Any = None
    ) -> None:
        several = isinstance(opponents, Iterable) and not isinstance(opponents, str)
        given = list(opponents) if several else [opponents]
        if share is not None and not given:
            raise OthelloError("opponent_share needs opponents=, such as ['mcts:100']")
        self.size, self.has_starts, self.is_used = size, starts is not None, False
        self.share = check_float("opponent_share", 0.5 if share is None else share, 0, 1)
        self._starts = _positions(starts, size)
        self.opponents = [Player(opponent) for opponent in given]
        for player in (x for x in self.opponents if x.size not in (None, size)):
            raise OthelloError(f"{player.label} does not play {size}x{size}")

    def new_games(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """`(4, count)`: the bitboards of the player to act and the other, its colour, the seat."""
        self.is_used, seats = True, np.full(count, NO_OPPONENT)
        if self.opponents:
            drawn = rng.integers(2 * len(self.opponents), size=count)
            seats = np.where(rng.random(count) < self.share, drawn, seats)
        return np.vstack([self._starts[:, rng.integers(self._starts.shape[1], size=count)], seats])

    def seated(self, seed: int) -> list[Player]:
        """Seeded copies of the opponents, for `answer`."""
        return [player.seated(derive_seed(seed, k)) for k, player in enumerate(self.opponents)]

    def answer(
        self, players: Sequence[Player], games: Sequence[np.ndarray], actions: np.ndarray
    ) -> None:
        """Overwrite `actions` where an opponent is to act. `games` are as from `new_games`."""
        own, other, colors, seats = games
        for k, player in enumerate(players):
            if (turn := seats == 2 * k + colors).any():
                actions[turn] = player.choose(own[turn], other[turn], colors[turn], self.size)

    def description(self) -> dict[str, Any]:
        """For the story; empty for plain self-play."""
        labels = [player.label for player in self.opponents]
        found = {"opponents": labels, "opponent_share": self.share} if labels else {}
        return found | ({"starts": self._starts.shape[1]} if self.has_starts else {})

    def identity(self) -> str:
        return digest([player.fingerprint() for player in self.opponents], self._starts)

    def close(self) -> None:
        for player in self.opponents:
            player.close()


def _positions(starts: Any, size: int) -> np.ndarray:
    """`(3, n)`: the two bitboards and the colour to act."""
    if isinstance(starts, Games):
        if starts.size != size or not len(starts):
            raise OthelloError(f"starts needs one or more {size}x{size} games")
        plies = plies_of(starts.moves, size)
        return np.stack([plies.own, plies.other, plies.colors])
    records = from_list(starts, size)
    own, other, colors = found = np.stack([records[k] for k in ("own", "other", "to_play")])
    for ply in range(records["plies"].max()):
        going = records["plies"] > ply
        after = arrays.play(own[going], other[going], records["actions"][going, ply], size)
        own[going], other[going], _, changed = arrays.next_turns(*after, size)
        colors[going] ^= changed
    return found

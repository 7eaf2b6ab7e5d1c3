"""Games of a search against itself, side by side."""

import numpy as np

from othello_agents.puct import SearchOptions, search
from othello_agents.puct.agent import Model
from othello_agents.zero.experience import Rows, Searches, rows_of
from othello_gym.data.plies import NO_MOVE
from othello_gym.engine import arrays, rules

_OPTIONS = SearchOptions(c_puct=1.25, fpu=0.0, noise=0.25, temperature=0.5)
_MAX_RANDOM_MOVES = 8


def play(model: Model, size: int, count: int, simulations: int, rng: np.random.Generator) -> Rows:
    """The rows of `count` games. Each opens with some random moves, which are searched too."""
    moves = np.full((count, rules.longest_game(size)), NO_MOVE, np.int8)
    searches = Searches(
        np.zeros((*moves.shape, size * size), np.float32), *np.zeros((2, *moves.shape))
    )
    random_moves = rng.integers(_MAX_RANDOM_MOVES + 1, size=count)
    games = np.arange(count)
    own, other = np.full(count, rules.BLACK_START[size]), np.full(count, rules.WHITE_START[size])
    for ply in range(moves.shape[1]):
        boards = arrays.to_boards(own, other, size)
        masks = arrays.legal_masks(boards)
        found = search(model.roots(boards, masks), model.expand, simulations, _OPTIONS, seed=rng)
        random = np.where(masks, rng.random(masks.shape), -1).argmax(axis=1)
        moves[games, ply] = actions = np.where(ply < random_moves[games], random, found.actions)
        each = np.arange(len(games))
        searches.policies[games, ply] = found.policy[:, : size * size]
        best = found.values[each, found.policy.argmax(axis=1)]
        searches.best_values[games, ply] = np.nan_to_num(best)
        searches.played_values[games, ply] = found.values[each, actions]
        own, other, legal, _ = arrays.next_turns(*arrays.play(own, other, actions, size), size)
        games, own, other = (x[legal != 0] for x in (games, own, other))
        if not len(games):
            break
    return rows_of(moves, size, searches)

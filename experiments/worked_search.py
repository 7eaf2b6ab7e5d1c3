"""A search over a learned model that is small enough to follow by hand.

The example has one player, four actions and three untrained networks. It runs through the same
search as the alphazero and muzero agents, once under each of two selection rules.
"""

import math

import numpy as np

from othello_agents.puct import Edge, Nodes, SearchOptions, search
from othello_gym.cli import run_script

ACTIONS, DISCOUNT = 4, 0.99

draw = np.random.RandomState(42).randn
H, G, R, P, V = (0.1 * draw(*shape) for shape in [(16, 8), (12, 8), (12, 1), (8, 4), (8, 1)])
OBSERVATION = draw(1, 16)


def predict(states: np.ndarray) -> Nodes:
    odds = np.exp(states @ P)
    return Nodes(states, odds / odds.sum(axis=1, keepdims=True), (states @ V)[:, 0], changed=False)


def expand(states: np.ndarray, actions: np.ndarray) -> Nodes:
    joined = np.hstack([states, np.eye(ACTIONS)[actions]])
    return predict(np.tanh(joined @ G))._replace(rewards=(joined @ R)[:, 0])


def by_mean_value(edge: Edge) -> float:
    """PUCT on the child's own mean value, which leaves out the reward of the step to it."""
    return edge.mean + edge.c_puct * edge.prior * math.sqrt(edge.parent_visits) / (1 + edge.visits)


def main(*, simulations: int = 30) -> None:
    """Print the root's statistics after the search, for both rules.

    Args:
        simulations: Of each search.
    """
    rules = {
        "Q = mean value": SearchOptions(c_puct=1.25, discount=DISCOUNT, rule=by_mean_value),
        "Q = reward + 0.99 x mean value, as in MuZero": SearchOptions(
            c_puct=1.25, discount=DISCOUNT, fpu=None
        ),
    }
    for title, options in rules.items():
        found = search(predict(np.tanh(OBSERVATION @ H)), expand, simulations, options)
        means = (found.values - found.rewards) / DISCOUNT
        print(f"{title}\naction  visits  mean value  reward  prior")
        rows = zip(found.visits[0], means[0], found.rewards[0], found.priors[0], strict=True)
        for action, row in enumerate(rows):
            print("{:6} {:7} {:11.3f} {:7.3f} {:6.3f}".format(action, *row))
        print()


if __name__ == "__main__":
    run_script(main)

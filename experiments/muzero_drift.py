"""How far does MuZero's learned model drift from the real game as it is unrolled?"""

from pathlib import Path
from typing import Any

import numpy as np

from othello_gym import Board, collect, make_agent
from othello_gym.cli import run_script

DEPTHS = (0, 1, 2, 4, 8)
SIZE = 6
PASS = SIZE * SIZE


def turns_of(moves: list[int]) -> list[tuple[Board | None, int]]:
    """A game in which the sides strictly alternate. A forced pass has no board."""
    board, turns = Board(size=SIZE), list[tuple[Board | None, int]]()
    for action in moves:
        turns.append((board, action))
        before, board = board.to_play, board.play(action)
        if board.to_play == before and not board.outcome:
            turns.append((None, PASS))
    return turns


def roots(model: Any, boards: list[Any]) -> Any:
    observations = np.stack([board.to_array() for board in boards])
    return model.roots(observations, np.stack([board.mask() for board in boards]))


def main(*, path: Path | None = None, games: int = 300) -> None:
    """Unroll the model along games of mcts:100, and compare what it says with the real boards.

    Args:
        path: The folder of a MuZero model on 6x6; by default the shipped one.
        games: How many games to follow.
    """
    agent: Any = make_agent("muzero", path=path)
    model, played = agent.network_for(SIZE), collect([("mcts:100", "mcts:100")], games=games)
    lines = [turns_of(moves[moves >= 0].tolist()) for moves in played.moves]
    results = np.sign(played.discs[:, 0] - played.discs[:, 1])

    def unrolled(paths: list[Any]) -> Any:
        nodes = roots(model, [path[0][0] for path in paths])
        for turns in list(zip(*paths, strict=True))[:-1]:
            nodes = model.expand(nodes.states, np.array([action for _, action in turns]))
        return nodes

    print("| Depth | Value error | Prefers an illegal move | Misjudges who won |")
    print("|---:|---:|---:|---:|")
    for depth in DEPTHS:
        paths: Any = [line[i : i + depth + 1] for line in lines for i in range(len(line) - depth)]
        paths = [path for path in paths if path[0][0] and path[-1][0]]
        nodes, boards = unrolled(paths), [path[-1][0] for path in paths]
        error = np.abs(nodes.values - roots(model, boards).values).mean()
        chosen = nodes.priors.argmax(axis=1)
        illegal = np.mean([a not in b.legal_moves for a, b in zip(chosen, boards, strict=True)])

        ends: Any = [
            (line[-depth - 1 :], won) for line, won in zip(lines, results, strict=True) if won
        ]
        ends = [(path, won) for path, won in ends if path[0][0]]
        rewards = unrolled([[*path, (None, PASS)] for path, _ in ends]).rewards
        wanted = [won * (1 - 2 * path[-1][0].to_play) for path, won in ends]
        wrong = np.mean(np.sign(rewards) != wanted)
        print(f"| {depth} | {error:.3f} | {illegal:.1%} | {wrong:.1%} |")


if __name__ == "__main__":
    run_script(main)

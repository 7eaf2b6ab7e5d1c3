"""The exact solver's times."""

import statistics

import othello_agents
from benchmarks import Section, timed
from othello_gym import Board, collect


def solve_times() -> Section:
    rows = []
    for size, empties, count in ((6, 20, 100), (8, 20, 10)):
        games = collect([("mcts:100", "mcts:100")], games=count, size=size, progress=False)
        boards = [game.boards()[: size * size - 3 - empties][-1] for game in games]
        othello_agents.solve(boards[0])
        seconds = statistics.median(timed(othello_agents.solve, board)[1] for board in boards)
        rows.append(
            [f"{size}x{size}, {empties} empty squares, median of {count}", f"{seconds:.3f}"]
        )
    solution, seconds = timed(othello_agents.solve, Board())
    rows.append([f"6x6 from the start, which gives {solution.value:+d}", f"{seconds:.0f}"])
    return (
        "Solver",
        "The exact value and a best move, from an empty table and without the book, on all cores."
        " Positions are from games of mcts:100.",
        ["Position", "Seconds"],
        rows,
    )

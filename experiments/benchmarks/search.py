"""MCTS: simulations a second beside the peers, and the published grid."""

import math
from concurrent.futures import ThreadPoolExecutor

import othello_gym
from benchmarks import Section, scalar, timed
from othello_gym import Board, collect, published_grid

SIMULATIONS = 1000


def ours_one_at_a_time(games: int) -> float:
    agent, searches, seconds = othello_gym.make_agent(f"mcts:{SIMULATIONS}", seed=0), 0, 0.0
    for _ in range(games):
        board = Board(size=8)
        while moves := board.legal_moves:
            action = moves[0]
            if len(moves) > 1:
                action, took = timed(agent.act, board.to_array(), board.mask())
                searches, seconds = searches + 1, seconds + took
            board = board.play(action)
    return searches * SIMULATIONS / seconds


def ours_in_lockstep(games: int) -> float:
    pairing = (f"mcts:{SIMULATIONS}",) * 2
    played, seconds = timed(collect, [pairing], games=games, size=8, workers=1, progress=False)
    searches = sum(len(board.legal_moves) > 1 for game in played for board in game.boards())
    return searches * SIMULATIONS / seconds


def rust_reversi(games: int) -> float:
    import rust_reversi

    bot, searches, seconds = rust_reversi.MctsSearch(SIMULATIONS, math.sqrt(2), 1), 0, 0.0
    for _ in range(games):
        board = rust_reversi.Board()
        while not board.is_game_over():
            if board.is_pass():
                board.do_pass()
                continue
            action, *others = board.get_legal_moves_vec()
            if others:
                action, took = timed(bot.get_move, board)
                searches, seconds = searches + 1, seconds + took
            board.do_move(action)
    return searches * SIMULATIONS / seconds


def open_spiel(games: int) -> float:
    import pyspiel

    game, simulations, seconds = pyspiel.load_game("othello"), 0, 0.0
    evaluator = pyspiel.RandomRolloutEvaluator(1, 0)
    bot = pyspiel.MCTSBot(game, evaluator, math.sqrt(2), SIMULATIONS, 1000, False, 0, False)
    for _ in range(games):
        state = game.new_initial_state()
        while not state.is_terminal():
            action, *others = state.legal_actions()
            if others:
                root, took = timed(bot.mcts_search, state)
                simulations, seconds = simulations + root.explore_count, seconds + took
                action = root.best_child().action
            state.apply_action(action)
    return simulations / seconds


def against_peers() -> Section:
    ours_one_at_a_time(1), ours_in_lockstep(1)
    rust, spiel = rust_reversi(10), open_spiel(1)
    rates = {
        "othello-gym, 100 games in lockstep (`collect`)": ours_in_lockstep(100),
        "othello-gym, one position at a time (`act`)": ours_one_at_a_time(40),
        "rust-reversi": rust,
        "OpenSpiel's C++ bot": spiel,
    }
    return (
        "MCTS",
        "8x8, 1,000 simulations a move over whole games, one core. Forced moves are neither"
        " searched nor counted.",
        ["Search", "Simulations/s", "x rust-reversi", "x OpenSpiel"],
        [[name, f"{r:,.0f}", f"{r / rust:.1f}", f"{r / spiel:.0f}"] for name, r in rates.items()],
    )


def scalar_grid() -> None:
    budgets = [[int(spec.removeprefix("mcts:")) for spec in pair] for pair in published_grid()]
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda seed: scalar.play_games(*budgets[seed], 100, seed), range(100)))


def grid() -> Section:
    collect([("mcts:10", "mcts:10")], progress=False), scalar.play_games(10, 10, 1, 0)
    two, one = (timed(collect, published_grid(), workers=n, progress=False)[1] for n in (2, 1))
    times = {
        "othello-gym, two threads": two,
        "othello-gym, one thread": one,
        "plain scalar numba, two threads": timed(scalar_grid)[1],
    }
    return (
        "The published grid",
        "10,000 games of 6x6. The baseline is `experiments/benchmarks/scalar.py`.",
        ["Player", "Seconds", "x the first"],
        [[name, f"{seconds:.1f}", f"{seconds / two:.2f}"] for name, seconds in times.items()],
    )

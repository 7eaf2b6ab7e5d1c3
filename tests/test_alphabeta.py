import itertools
import pickle
import time

import gymnasium as gym
import numpy as np
import pytest

from helpers import python, slow_play, slow_value
from othello_agents import OthelloDQN, solve, solve_batch
from othello_agents.search.alphabeta.clock import GameClock
from othello_agents.search.alphabeta.openings import find_openings
from othello_gym import Board, OthelloError, check_agent, collect, make_agent, match
from othello_gym.agent_api.player import Player
from othello_gym.play.openings import Openings


def values(agent, board):
    return agent.move_values(board.to_array(), board.mask())[board.mask()]


def act(agent, board):
    return agent.act(board.to_array(), board.mask())


def boards_after(plies, size, count=4):
    games = collect([("random", "random")], games=count, size=size, progress=False)
    return [game.boards()[plies] for game in games]


@pytest.mark.parametrize(("size", "depth"), [(6, 4), (8, 3)])
def test_without_pruning_it_is_minimax(size, depth):
    shallow, deep = make_agent("alphabeta:1"), make_agent(f"alphabeta:{depth}")

    def minimax(board, depth):
        if depth == 1:
            return values(shallow, board)
        children = (board.play(action) for action in board.legal_moves)
        return [
            max(minimax(c, depth - 1)) * (1 if c.to_play == board.to_play else -1) for c in children
        ]

    for board in boards_after(12, size):
        expected = minimax(board, depth)
        assert values(deep, board).tolist() == expected
        assert act(deep, board) == board.legal_moves[np.argmax(expected)]


@pytest.mark.parametrize("size", [6, 8])
def test_the_ending_is_exact(size):
    agent = make_agent("alphabeta:2")
    for board in boards_after(size * size - 12, size):
        exact = [-slow_value(-slow_play(board.to_array(), action)) for action in board.legal_moves]
        assert values(agent, board).tolist() == exact
        assert exact[board.legal_moves.index(act(agent, board))] == max(exact)


def test_pruning_costs_little_and_earlier_searches_change_nothing():
    boards, pruned = boards_after(20, 8, count=8), make_agent("alphabeta:5,pruning=1.5")
    full = [values(make_agent("alphabeta:5"), board) for board in boards]
    moves = [act(pruned, board) for board in boards]
    lost = [
        v.max() - v[b.legal_moves.index(m)] for v, b, m in zip(full, boards, moves, strict=True)
    ]
    assert np.mean(lost) < 0.5
    assert any((values(pruned, board) != v).any() for board, v in zip(boards, full, strict=True))
    assert [act(pruned, board) for board in boards[::-1]] == moves[::-1]


def test_a_time_limit_ends_a_search_that_would_take_days():
    agent, (board,) = make_agent("alphabeta:24,seconds=0.05,pruning=0"), boards_after(20, 8, 1)
    assert act(agent, board) in board.legal_moves
    assert len(set(values(agent, board))) > 1
    (late,) = boards_after(54, 8, 1)
    assert values(make_agent("alphabeta,seconds=60"), late).max() == solve(late).value


@pytest.mark.parametrize(("size", "depth"), [(6, 4), (8, 3)])
def test_the_timed_search_agrees_with_the_fixed_one(size, depth):
    timed, fixed = make_agent(f"alphabeta:{depth},seconds=60"), make_agent(f"alphabeta:{depth}")
    for board in boards_after(12, size, count=10):
        expected = values(fixed, board)
        assert values(timed, board) == pytest.approx(expected, abs=0.1)  # its weights are int16
        assert expected[board.legal_moves.index(act(timed, board))] > expected.max() - 0.1


@pytest.mark.parametrize("size", [6, 8])
def test_a_timed_ending_is_exact_although_it_is_interrupted(size, monkeypatch):
    monkeypatch.setattr("othello_agents.search.alphabeta.timed._MAX_NODES", 200)
    agent = make_agent("alphabeta,clock=600")
    for game in collect([("random", "random")], games=3, size=size, progress=False):
        for board in game.boards()[size * size - 19 : -1]:
            exact = values(make_agent("alphabeta:6"), board)
            assert values(agent, board).tolist() == exact.tolist()
            assert exact[board.legal_moves.index(act(agent, board))] == exact.max()


def clock_limits(clock, first, spend):
    """The limits of one player's moves of an 8x8 game that has `first` discs at the start."""
    for discs in range(first, 64, 2):
        yield (limit := clock.limit(2**discs - 1, 8))
        clock.charge(spend(limit))


@pytest.mark.parametrize("seconds", [0.01, 0.2, 300])
def test_a_clock_is_never_overdrawn_and_restarts_with_each_game(seconds):
    clock = GameClock(seconds)
    first, second = ([*clock_limits(clock, 4, lambda limit: limit.hard)] for _ in range(2))
    assert first == second
    assert 0.9 * seconds < sum(limit.hard for limit in first) <= seconds
    late = sum(limit.hard for limit in clock_limits(clock, 30, lambda limit: limit.hard))
    assert 0.1 * seconds < late < 0.9 * seconds


def test_a_clock_saves_most_for_the_endgame():
    limits = [limit.soft for limit in clock_limits(GameClock(0.2), 4, lambda limit: 2 * limit.soft)]
    assert 16 <= 60 - 2 * np.argmax(limits) <= 22
    assert max(limits) > 4 * limits[0]


def test_a_game_takes_about_its_clock(monkeypatch):
    ticks = itertools.count()
    monkeypatch.setattr(time, "thread_time", lambda: next(ticks) / 1000)
    match("alphabeta,clock=1", "alphabeta:1", games=2, size=8, workers=1, progress=False)
    assert 1500 < next(ticks) < 2200


def test_a_controllers_time_replaces_the_clock_for_one_move():
    agent, (board,) = make_agent("alphabeta,clock=1e6,pruning=0"), boards_after(20, 8, 1)
    agent.set_time_left(0)
    assert act(agent, board) == act(make_agent("alphabeta:1"), board)
    clock = GameClock(1)
    clock.set_time_left(30, 1)
    assert 15 < clock.limit(15, 8).hard < 30
    assert clock.limit(63, 8).hard < 0.1


def test_only_an_agent_with_a_clock_gives_up_batches():
    assert Player("alphabeta:2").batches
    assert not hasattr(make_agent("alphabeta:2"), "set_time_left")
    assert not Player(pickle.loads(pickle.dumps(make_agent("alphabeta,clock=1")))).batches
    assert len({make_agent(f"alphabeta,{k}=1").fingerprint() for k in ("clock", "seconds")}) == 2
    for options in ("clock=1,seconds=1", "clock=0", "clock=nan"):
        with pytest.raises(OthelloError, match="clock"):
            make_agent(f"alphabeta,{options}")


def test_a_deeper_search_beats_none():
    result = match("alphabeta:4", "dqn", games=40, size=8, openings="balanced", progress=False)
    assert result.interval[0] > 0.5


def test_it_keeps_the_contract_and_plays_in_an_environment():
    assert len(check_agent(pickle.loads(pickle.dumps(make_agent("alphabeta:2"))), size=8)) >= 6
    env = gym.make("Othello8x8-v0", opponent="alphabeta:2")
    env.reset(seed=0)
    env.step(19)
    after = Board(size=8).play(19)
    assert env.unwrapped.board == after.play(act(make_agent("alphabeta:2"), after))


def test_it_searches_a_runs_network_and_no_other_kind(tmp_path):
    model = OthelloDQN("afterstate", size=4, reward="margin", gamma=1, buffer_size=1024, seed=0)
    model.learn_by_self_play(300, progress=False).save(tmp_path / "after")
    agent, start = make_agent("alphabeta:1", path=tmp_path / "after"), Board(size=4)
    assert values(agent, start) == pytest.approx(16 * values(model.as_agent(), start), abs=0.01)
    assert agent.fingerprint() != make_agent("alphabeta:1").fingerprint()
    OthelloDQN("plain", buffer_size=1024).save(tmp_path / "plain")
    with pytest.raises(OthelloError, match="needs a DQN with the afterstate network"):
        make_agent("alphabeta", path=tmp_path / "plain")
    with pytest.raises(OthelloError, match="6x6 and 8x8, not 4x4"):
        act(make_agent("alphabeta"), start)


def test_the_shipped_networks_play_without_torch():
    python(
        "import sys, gymnasium as gym, othello_gym\n"
        "othello_gym.match('dqn', 'alphabeta:2', games=2, size=8)\n"
        "env = gym.make_vec('Othello6x6-v0', 4, opponent='dqn', color='white'); env.reset()\n"
        "assert env._settings['policy'] and 'torch' not in sys.modules"
    )


def test_the_balanced_openings_are_many_distinct_and_even():
    lines = Openings.of("balanced", 8).lines.tolist()
    boards = [Board(size=8) for _ in lines]
    for ply in range(8):
        boards = [board.play(line[ply]) for board, line in zip(boards, lines, strict=True)]
    assert len({frozenset(board.symmetries()) for board in boards}) == len(lines) >= 500
    assert find_openings(2, progress=False) == lines[:2]
    assert np.mean([abs(values(make_agent("alphabeta:3"), b).max()) for b in boards[::10]]) < 2


@pytest.mark.parametrize("size", [4, 6, 8])
def test_a_batch_is_solved_as_its_positions_are(size):
    games = collect([("random", "random")], games=12, size=size, progress=False)
    boards = np.stack([board.to_array() for game in games for board in game.boards()[-11:]])
    boards = np.concatenate([boards, -boards])  # some players must pass
    found = solve_batch(boards, workers=3, progress=False)
    alone = [solve(board, workers=1) for board in boards]
    assert found.values.tolist() == [solution.value for solution in alone]
    assert (found.actions < 0).tolist() == [solution.action is None for solution in alone]
    assert (found.actions < 0).sum() > 2 * len(games)
    for board, value, action in list(zip(boards, *found, strict=True))[::7]:
        assert action < 0 or solve(-slow_play(board, action)).value == -value
    assert np.array_equal(solve_batch(boards, workers=1, progress=False), found)


def test_a_batch_may_be_boards_or_empty_but_not_out_of_reach():
    assert solve_batch([Board(size=4)]).values.tolist() == [-10]
    assert solve_batch([]).values.shape == (0,)
    with pytest.raises(OthelloError, match=r"60 empty squares.*force"):
        solve_batch([*boards_after(55, 8), Board(size=8)])


def test_a_users_subclass_has_no_fingerprint():
    class Mine(type(make_agent("alphabeta"))):
        def evaluation(self, size):
            return super().evaluation(size)

    assert Mine().fingerprint() is None

import io
import sys

import numpy as np
import pytest

from helpers import PERFECT_GAME, first_legal
from othello_gym import BLACK, WHITE, Board, IllegalMoveError, make_agent, match, replay, tournament
from othello_gym.agent_api.live_game import LiveGame
from othello_gym.agent_api.player import Player


def test_passes_undo_and_hints():
    game = LiveGame(Board(), PERFECT_GAME.split()[:30])
    assert (game.passed, LiveGame(Board(), game.moves[:29]).passed) == (BLACK, None)
    with pytest.raises(IllegalMoveError):
        game.play("a1")
    assert game.hint(Player("perfect")) == (11, {11: 4.0, 5: -4.0}, "discs")
    assert game.hint(Player(first_legal)) == (5, {}, "")
    game.play("f2")
    game.undo(BLACK)
    assert game.boards == tuple(replay(PERFECT_GAME)[:29])
    game.undo(WHITE)
    assert game.transcript == " ".join(PERFECT_GAME.split()[:27])


@pytest.mark.parametrize("spec", ["greedy", "mcts:30", "perfect"])
def test_a_batchs_values_are_those_of_its_positions(spec):
    boards, agent = replay(PERFECT_GAME)[20:-1], make_agent(spec, seed=0)
    singly = [agent.move_values(board.to_array(), board.mask()) for board in boards]
    agent.reseed(0)
    together = agent.move_values_batch([b.to_array() for b in boards], [b.mask() for b in boards])
    assert np.array_equal(together, singly, equal_nan=True)


def test_an_agent_sees_its_games_and_is_closed_by_who_built_it():
    closed = []

    class Follower:
        def see_game(self, start, moves):
            self.board = LiveGame(start, moves).board

        def act(self, observation, mask):
            assert np.array_equal(observation, self.board.to_array())
            return mask.argmax()

        def close(self):
            closed.append(self)

    match(Follower(), "random", games=2)
    assert not closed
    tournament([Follower, "random"], games=2)
    assert len(closed) == 1


@pytest.mark.parametrize("flag", ["--position", "--moves"])
def test_play_from_a_position_with_its_side(othello, monkeypatch, flag):
    position = replay(PERFECT_GAME)[29].to_obf()
    monkeypatch.setattr(sys, "stdin", io.StringIO("a1\nf2\n"))
    printed = othello("play", "perfect", "--color", "white", flag, position)
    assert printed.endswith(f"White wins 20-16\nPosition: {position}\nTranscript: a1 f2 f1\n")

import numpy as np
import pytest

from helpers import slow_play, slow_value
from othello_agents import train_ntuple
from othello_agents.ntuple import training
from othello_gym import DataError, OthelloError, make_agent, match


def values(agent, board):
    return agent.move_values(board.to_array(), board.mask())[board.mask()]


def test_alpha_beta_is_minimax_over_the_shallow_values(games):
    shallow, deep = make_agent("ntuple"), make_agent("ntuple:3")

    def minimax(board, depth):
        if depth == 1:
            return values(shallow, board)
        children = (board.play(action) for action in board.legal_moves)
        return [
            max(minimax(c, depth - 1)) * (1 if c.to_play == board.to_play else -1) for c in children
        ]

    for board in (game.boards()[ply] for game in games[:6] for ply in (8, 24)):
        assert values(deep, board).tolist() == minimax(board, 3)
        assert (
            deep.act(board.to_array(), board.mask())
            == board.legal_moves[np.argmax(minimax(board, 3))]
        )


def test_it_is_exact_near_the_end(games):
    for board in (game.boards()[26] for game in games[:10]):
        exact = [-slow_value(-slow_play(board.to_array(), action)) for action in board.legal_moves]
        assert values(make_agent("ntuple:4"), board).tolist() == exact


def test_all_orientations_have_one_value(games):
    images = games[0].boards()[11].symmetries()
    assert len({tuple(sorted(values(make_agent("ntuple"), image))) for image in images}) == 1


def test_training_learns_and_resumes(tmp_path, monkeypatch):
    monkeypatch.setattr(training, "_GAMES_PER_UPDATE", 5000)
    agent = train_ntuple(tmp_path / "whole", games=20_000, progress=False)
    assert match(agent, "random", games=240, progress=False).score > 0.85

    rounds, play = [], training._self_play

    def stop_once(*arguments):
        rounds.append(1)
        if len(rounds) == 3:
            raise KeyboardInterrupt
        return play(*arguments)

    monkeypatch.setattr(training, "_self_play", stop_once)
    with pytest.raises(KeyboardInterrupt):
        train_ntuple(tmp_path / "parts", games=20_000, progress=False)
    assert np.array_equal(
        train_ntuple(tmp_path / "parts", games=20_000, progress=False)._weights, agent._weights
    )
    assert len(rounds) == 5
    with pytest.raises(DataError, match="games: 20000 there"):
        train_ntuple(tmp_path / "whole", games=5)


def test_it_plays_6x6_only():
    with pytest.raises(OthelloError, match="plays 6x6, not 8x8"):
        match("ntuple", "random", size=8, games=2, progress=False)

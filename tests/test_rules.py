import numpy as np
import pyspiel
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import PERFECT_GAME, slow_margin, slow_moves, slow_play
from othello_gym import BLACK, WHITE, Board, IllegalMoveError, OthelloError, replay
from othello_gym.engine import arrays, symmetry

PERFT = {
    8: [4, 12, 56, 244, 1396, 8200, 55092, 390216, 3005288],  # Aart Bik's
    6: [4, 12, 56, 244, 1364, 7604, 47740, 308716, 2114912, 14976792],
}
sizes = st.sampled_from([4, 6, 8])


def expand(own, other, size):
    """The next ply's positions. A finished game passes for ever, and so stays one leaf."""
    moves = arrays.legal_moves(own, other, size)
    rows, actions = np.nonzero(arrays.to_masks(moves, size))
    moved, waiting = arrays.play(own[rows], other[rows], actions, size)
    return np.append(waiting, other[moves == 0]), np.append(moved, own[moves == 0])


@pytest.mark.parametrize("size", PERFT)
def test_perft(size):
    own, other = arrays.to_bitboards(Board(size=size).to_array()[None])
    for leaves in PERFT[size]:
        own, other = expand(own, other, size)
        assert len(own) == leaves


@given(sizes, st.randoms(use_true_random=False))
def test_random_games_follow_the_slow_rules(size, random):
    board = Board(size=size)
    cells, color = board.to_array(), BLACK
    while moves := slow_moves(cells):
        assert (board.legal_moves, board.to_play, board.outcome) == (tuple(moves), color, None)
        action = random.choice(moves)
        board, cells = board.play(action), slow_play(cells, action)
        if slow_moves(-cells):
            cells, color = -cells, 1 - color
        assert np.array_equal(board.to_array(), cells)
    assert board.to_play == color
    assert board.outcome.margin == slow_margin(board.to_array(BLACK))


@given(sizes, st.integers(0, 2**32))
def test_any_arrangement_of_discs_follows_the_slow_rules(size, seed):
    cells = np.random.default_rng(seed).choice(np.int8([-1, -1, 0, 1]), (size, size))
    assert np.flatnonzero(arrays.legal_masks(cells[None])).tolist() == slow_moves(cells)
    for action in slow_moves(cells):
        assert np.array_equal(
            Board.from_array(cells).play(action).to_array(BLACK), slow_play(cells, action)
        )


def test_the_longest_run_into_square_63():
    board = Board("X------- -O------ --O----- ---O---- ----O--- -----O-- ------O- XOOOOOO-")
    assert board.legal_moves == (63,)
    assert board.play("h8").outcome == (BLACK, 15, 0, 64)


def test_open_spiel_agrees():
    rng, passes = np.random.default_rng(0), 0
    for _ in range(40):
        state, board = pyspiel.load_game("othello").new_initial_state(), Board(size=8)
        while not state.is_terminal():
            if state.legal_actions() == [64]:
                state.apply_action(64)
                passes += 1
            assert (list(board.legal_moves), board.to_play) == (
                state.legal_actions(),
                state.current_player(),
            )
            action = int(rng.choice(board.legal_moves))
            state.apply_action(action)
            board = board.play(action)
        assert np.sign(board.outcome.margin) == state.returns()[0]
    assert passes


def test_the_perfect_game():
    boards = replay(PERFECT_GAME)
    assert [board.to_play for board in boards[28:32]] == [BLACK, WHITE, WHITE, BLACK]
    assert str(boards[-1].outcome) == "White wins 20-16"
    with pytest.raises(IllegalMoveError, match="after the end"):
        boards[-1].play("a1")


def test_symmetries_commute_with_play():
    board = replay(PERFECT_GAME)[9]
    assert len(set(board.symmetries())) == 8
    for action in board.legal_moves:
        moved = symmetry.destinations(6)[:, action]
        assert [b.play(a) for b, a in zip(board.symmetries(), moved, strict=True)] == board.play(
            action
        ).symmetries()
    assert [k for k, image in enumerate(Board().symmetries()) if image == Board()] == list(
        symmetry.KEEPING_START
    )


def test_text_and_array_forms_read_back():
    for board in replay(PERFECT_GAME):
        assert eval(repr(board)) == board == Board.from_array(board.to_array(), board.to_play)
    assert (
        str(Board(size=4))
        == "  a b c d\n1 - * - -\n2 * O X -\n3 - X O *\n4 - - * -\nBlack to play, 2-2"
    )


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Board("XO--"), "16, 36 or 64"),
        (lambda: Board("---- -OX- -XZ- ----"), "'Z'"),
        (lambda: Board("----- OX- -XO- ----"), "rows"),
        (lambda: Board(size=5), "valid: 4, 6, 8"),
        (lambda: Board.from_array(np.zeros((6, 5))), "shape"),
        (lambda: Board.from_array(np.full((6, 6), 257)), "other values"),
        (lambda: Board().play("g1"), "a1 to f6"),
        (lambda: Board().play(36), "0 to 35"),
    ],
)
def test_malformed_input_is_not_called_illegal(make, cause):
    with pytest.raises(OthelloError, match=cause) as caught:
        make()
    assert not isinstance(caught.value, IllegalMoveError)

import dataclasses
import functools
import json
import pickle

import numpy as np
import pytest

from othello_agents import grade, review, solve
from othello_agents.measuring import display, positions
from othello_agents.measuring.review import fill
from othello_agents.networks.weights import SHIPPED
from othello_gym import Board, DataError, OthelloError, collect, make_agent, match
from othello_gym.engine.symmetry import transform_boards


def value_after(board, action):
    after = board.play(action)
    return solve(after, workers=1).value * (1 if after.to_play == board.to_play else -1)


@pytest.mark.parametrize("size", [6, 8])
def test_the_worst_moves_are_the_agents_own_and_exactly_valued(size):
    def last(observation, mask):
        return np.flatnonzero(mask)[-1]

    marks = grade(last, size=size, progress=False)
    assert len(marks.moves) == marks.overall.positions >= 1000
    assert sum(phase.positions for phase in marks.by_phase.values()) == len(marks.moves)
    losses = sorted((move.discs_lost for move in marks.moves), reverse=True)
    assert [move.discs_lost for move in marks.worst(10)] == losses[:10]
    late = [move for move in marks.moves if move.number > size * size - 16]
    for move in late[::20]:
        _, board, action, value, best, best_value, *_ = vars(move).values()
        assert action == board.legal_moves[-1]
        assert (value, best_value) == (value_after(board, action), value_after(board, best))
        assert best_value == solve(board, workers=1).value
    assert len(repr(marks)) < 100


@pytest.mark.parametrize("size", [6, 8])
def test_a_sequence_model_is_graded_with_the_game_of_each_position(size):
    class FromMovesAlone:
        def see_game(self, start, moves):
            assert start == Board(size=size)
            self.board = functools.reduce(Board.play, moves, start)

        def act(self, observation, mask):
            assert np.array_equal(self.board.to_array(), observation)
            return self.board.legal_moves[0]

    moves = grade(FromMovesAlone(), size=size, progress=False).moves
    test_set = positions.shipped_positions(size)
    for move, cells, values in zip(moves, test_set.boards, test_set.values, strict=True):
        shown = move.board.to_array()
        turns = [k for k in range(8) if np.array_equal(transform_boards(cells, k), shown)]
        values = transform_boards(values.reshape(size, size), turns[0]).ravel()
        assert (move.value, move.best_value) == (values[move.action], np.nanmax(values))


def test_grades_and_mistakes_draw_themselves():
    marks = grade("greedy", progress=False)
    assert "](data:image/png;base64," in marks._repr_markdown_()
    marks.moves.worst(1)[0].player = "<b>"
    drawn = marks.worst(2)._repr_html_()
    assert (drawn.count("<img"), "<b>" in drawn, "&lt;b&gt;" in drawn) == (2, False, True)


def test_a_matchs_openings_are_nobodys_mistakes(tmp_path):
    played = match("greedy", "random", games=6, size=4, out=tmp_path, progress=False)
    both = review(played, progress=False)
    assert review(str(tmp_path), progress=False) == both
    assert len(both) == played.played.move_count - 6 * 4
    assert min(move.number for move in both) == 5
    assert list(both.by_player()) == ["greedy", "random"]

    greedy = review(played, player="greedy", first=7, progress=False)
    assert greedy == [move for move in both if move.player == "greedy" and move.number >= 7]
    assert all(move.board.to_play == (move.game >= 3) for move in greedy)
    assert {move.board.to_play for move in review(played, player="white", progress=False)} == {1}
    third = [dataclasses.replace(move, game=None) for move in both if move.game == 2]
    assert review(played.played[2], progress=False) == third
    assert pickle.loads(pickle.dumps(greedy))[0].player == "greedy"
    with pytest.raises(OthelloError, match="valid: black, white, greedy, random"):
        review(played, player="gredy")
    with pytest.raises(OthelloError, match="no move from move 13 on"):
        review(played, first=13)


def test_the_command_reviews_a_matchs_folder(othello, refusal):
    played = match("greedy", "random", games=6, size=4, out="kept", progress=False)
    printed = othello("grade", "kept", "--player", "random", "--worst", 2)
    assert ("| random " in printed, "greedy" in printed, printed.count("Played")) == (
        True,
        False,
        2,
    )
    stored = json.loads(othello("grade", "kept", "--first", 6, "--games", 2, "--json"))["moves"]
    whole = review(played, first=6, progress=False)
    assert stored == [move.to_dict() for move in whole if move.game in (0, 3)]
    assert "for games" in refusal("grade", "greedy", "--first", 5)
    assert "valid: 6, 8" in refusal("grade", "greedy", "--size", 4)


def test_a_review_fills_in_from_the_end_and_keeps_what_is_done(othello, capsys, monkeypatch):
    (game,) = collect([("random", "random")], games=1, size=4, progress=False)
    monkeypatch.setattr(display, "_SECONDS_BETWEEN_UPDATES", 0)
    review(game)
    shown = capsys.readouterr().err
    assert f"| {len(game.moves)} " in shown
    assert "| 1 " not in shown

    def fill_and_fail(moves, turns, progress):
        fill(moves, turns, False)
        del moves[:-1]
        raise MemoryError

    monkeypatch.setattr("othello_agents.measuring.review.fill", fill_and_fail)
    with pytest.raises((MemoryError, SystemExit)):
        othello("grade", game.transcript, "--size", 4)
    assert f"| {len(game.moves)} " in capsys.readouterr().out


def test_on_8x8_the_early_moves_are_estimated_and_marked():
    reviewed = review("f5 d6 c3", size=8, progress=False)
    last, board = reviewed[-1], reviewed[-1].board
    values = make_agent("alphabeta:8").move_values(board.to_array(), board.mask())
    assert (last.value, last.best_value) == (round(values[last.action]), round(np.nanmax(values)))
    assert not any(move.exact or move.blunder for move in reviewed)
    assert str(reviewed).count("| est. ") + str(reviewed).count("  est. ") >= 3
    with pytest.raises(OthelloError, match="solver's reach"):
        review("f5 d6 c3", size=8, estimates=False)


def test_on_8x8_the_late_moves_are_exact():
    (game,) = collect([("random", "random")], games=1, size=8, progress=False)
    reviewed = review(game, first=52, progress=False)
    assert all(m.exact and m.value == value_after(m.board, m.action) for m in reviewed)


def test_a_set_of_one_size_does_not_grow_into_the_others_file(tmp_path):
    (tmp_path / "set.json").write_bytes((SHIPPED / "positions.json").read_bytes())
    with pytest.raises(DataError, match="another board size"):
        positions.build_positions(tmp_path / "set.json", size=8)


@pytest.mark.outside
def test_the_8x8_set_is_the_one_that_its_command_chooses():
    chosen = [board.to_array() for board in positions.choose_positions(8, None, False)]
    assert np.array_equal(chosen, positions.shipped_positions(8).boards)
    assert len({Board.from_array(cells) for cells in chosen}) == 1200

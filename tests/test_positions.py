import functools
import importlib
import re

import numpy as np
import pytest

import othello_gym
from helpers import ROOT
from othello_gym import (
    Board,
    Games,
    IllegalMoveError,
    OthelloError,
    batch,
    collect,
    load_games,
    match,
    positions,
    save_games,
    transitions,
)


@pytest.fixture(scope="module", params=[4, 6, 8])
def some(request):
    count = {4: 60, 6: 20, 8: 4}[request.param]
    return collect([("random", "random")], games=count, size=request.param, progress=False)


def test_positions_are_those_of_the_boards(some):
    rows = positions(some)
    assert len(rows.actions) == some.move_count
    for observation, mask, action, to_play, outcome, margin, game, ply in zip(*rows, strict=True):
        boards = some[int(game)].boards()
        lead = boards[-1].outcome.margin * (1 - 2 * to_play)
        assert np.array_equal(observation, boards[ply].to_array())
        assert np.array_equal(mask, boards[ply].mask())
        assert (action, to_play) == (some.moves[game, ply], boards[ply].to_play)
        assert (margin, outcome) == (lead, np.sign(lead))


@pytest.mark.parametrize("augment", ["none", "rotations", "symmetries", "start-symmetries"])
def test_positions_line_up_with_transitions(some, augment):
    rows, steps = positions(some, augment), transitions(some, augment=augment)
    assert np.array_equal(rows.observations, steps.states)
    assert np.array_equal(rows.actions, steps.actions)
    assert np.array_equal(rows.masks, batch.legal_masks(steps.states))
    assert (rows.margins.reshape(-1, some.move_count) == positions(some).margins).all()


def test_a_batch_plays_as_the_games_went(some):
    rows = positions(some)
    before = rows.observations.copy()
    after, going = batch.play(rows.observations, rows.actions), np.diff(rows.game, append=-1) == 0
    assert np.array_equal(rows.observations, before)
    assert np.array_equal(after.done, ~going)
    assert np.array_equal(after.observations[going], rows.observations[rows.ply > 0])
    assert np.array_equal(after.masks[going], rows.masks[rows.ply > 0])
    assert np.array_equal(after.turn_changed, going & (np.diff(rows.to_play, append=0) != 0))
    assert np.array_equal(after.observations[~going], [g.boards()[-1].to_array() for g in some])
    assert some.size == 8 or (going & ~after.turn_changed).any()  # there were passes


def test_symmetries_move_boards_policies_and_actions_together(some):
    rows, all_eight = positions(some), positions(some, "symmetries")
    for name in ("observations", "masks", "actions"):
        images = batch.symmetries(getattr(rows, name), some.size)
        assert np.array_equal(np.concatenate(images), getattr(all_eight, name))
    board = some[0].boards()[5]
    assert np.array_equal(
        batch.symmetries([board.to_array()])[:, 0], [b.to_array() for b in board.symmetries()]
    )


def test_bad_batches():
    boards = np.stack([Board().to_array()] * 2)
    with pytest.raises(IllegalMoveError, match="action 0 is not legal on board 1"):
        batch.play(boards, [22, 0])
    for call in (
        lambda: batch.play(boards, [22]),
        lambda: batch.play(boards, [22, 22 + 64]),
        lambda: batch.play(boards, [22.0, 22.0]),
        lambda: batch.legal_masks(boards[0]),
        lambda: batch.symmetries([22]),
        lambda: batch.symmetries(boards[0]),
        lambda: batch.symmetries(boards, 8),
    ):
        with pytest.raises(OthelloError):
            call()


def test_a_match_folder_knows_its_given_moves(tmp_path):
    played = match("random", "random", games=4, out=tmp_path / "new", progress=False).played
    save_games(played[1:], tmp_path / "copy")
    assert load_games(tmp_path / "copy")[0].opening_plies == 4
    for path in (tmp_path / "new").glob("part-*"):  # as parts without the array are read
        with np.load(path) as stored:
            named = {name: stored[name] for name in stored if name != "opening_plies"}
        np.savez(path, **named)
    assert load_games(tmp_path / "new").opening_plies.tolist() == [4] * 4


def test_games_draw_themselves_and_names_stay_text(games):
    named = Games(games.moves[:2], players=("<b>Ann</b>", "Bo"))
    for page in (named._repr_html_(), named[0]._repr_html_()):
        assert "&lt;b&gt;Ann" in page
        assert "<b>" not in page
    assert "<td>2</td>" in named._repr_html_()
    assert named[0].transcript in page
    assert "<img" in page


def test_the_cloning_script_learns(monkeypatch, capsys):
    monkeypatch.syspath_prepend(ROOT / "experiments")
    monkeypatch.setattr(othello_gym, "match", functools.partial(match, games=4))
    importlib.import_module("clone_mcts").main(teacher="mcts:100", games=4, epochs=3)
    printed = capsys.readouterr().out
    first, _, last = map(float, re.findall(r"loss (.*)", printed))
    assert last < first
    assert "clone against mcts:100" in printed

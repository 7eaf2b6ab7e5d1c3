"""Othello-GPT's tokens and probe labels."""

import importlib
import re

import numpy as np
import pytest

from helpers import ROOT
from othello_gym import (
    BLACK,
    Games,
    OthelloError,
    collect,
    games_from_tokens,
    parse_moves,
    sequences,
)

WIPEOUT = Games([parse_moves("e6 f4 e3 f6 g5 d6 e7 f5 c5", 8)], size=8)


def test_the_vocabulary_is_that_of_othello_gpt():
    data = sequences(WIPEOUT)
    assert data.actions.tolist() == [-1, *(a for a in range(64) if a not in (27, 28, 35, 36))]
    assert data.tokens.tolist() == [[41, 28, 21, 42, 35, 40, 49, 34, 33] + [0] * 51]  # f5 is 34


@pytest.mark.parametrize("size", [4, 6, 8])
def test_labels_describe_the_position_after_each_token(size):
    games = collect([("random", "random")], games=30, size=size, progress=False)
    data, passes = sequences(games), 0
    for index, game in enumerate(games):
        boards = game.boards()[1:]
        for ply, board in enumerate(boards):
            assert np.array_equal(data.boards[index, ply], board.to_array(BLACK))
            assert np.array_equal(data.masks[index, ply], board.mask())
            assert data.to_play[index, ply] == (-1 if board.outcome else board.to_play)
            passes += not board.outcome and board.to_play == boards[ply - 1].to_play and ply > 0
    assert passes
    assert np.array_equal(data[5:9].boards, data.boards[5:9])
    assert np.array_equal(games_from_tokens(data.tokens).moves, games.moves)


def test_padding_has_no_labels():
    data = sequences(WIPEOUT)
    assert data.boards[0, 8].sum() == 13
    assert not data.boards[0, 9:].any()
    assert not data.masks[0, 8:].any()
    assert (data.to_play[0, 8:] == -1).all()
    assert data[:0].boards.shape == (0, 60, 8, 8)


def test_tokens_of_any_width_read_back(games):
    tokens = sequences(games).tokens
    ragged = [row[row > 0].tolist() for row in tokens]
    assert len(set(map(len, ragged))) > 1
    assert np.array_equal(games_from_tokens(ragged).moves, games.moves)
    assert np.array_equal(games_from_tokens(np.pad(tokens, [(0, 0), (0, 8)]), 6).moves, games.moves)
    assert games_from_tokens(sequences(WIPEOUT).tokens[:, :9]) == WIPEOUT


@pytest.mark.parametrize(
    ("tokens", "message"),
    [
        ([[34, 61]], "from 0 to 60, not 61"),
        ([[34, -100]], "not -100"),
        ([[34, 34]], "move 2 is illegal"),
        ([[34, 40]], "move 3 is missing"),
        ([[34] * 61], "at most 60 moves"),
        ([34, 40], "shape"),
        ([[34.0]], "integers"),
    ],
)
def test_bad_tokens_are_refused(tokens, message):
    with pytest.raises(OthelloError, match=message):
        games_from_tokens(tokens)


def test_the_script_trains_probes_and_draws(monkeypatch, tmp_path, capsys):
    monkeypatch.syspath_prepend(ROOT / "experiments")
    script = importlib.import_module("othello_gpt")
    monkeypatch.setattr(script, "PROBE_GAMES", 60)
    monkeypatch.setattr(script, "TEST_GAMES", 20)
    monkeypatch.setattr(script, "PROBE_STEPS", 5)
    monkeypatch.setattr(script, "BATCH", 16)
    script.main(steps=60, out=tmp_path / "probe.png")
    legal = re.findall(r"legal moves ([\d.]+)%", capsys.readouterr().out)
    assert float(legal[0]) > float(legal[1])  # trained, then untrained
    assert (tmp_path / "probe.png").exists()


def test_the_script_scores_only_beginnings_that_it_has_not_learned(monkeypatch, games):
    monkeypatch.syspath_prepend(ROOT / "experiments")
    tokens = sequences(games).tokens
    test, known = tokens[:60], tokens[50:]
    seen = {tuple(row[: n + 1]) for row in known for n in range(32)}
    expected = [[tuple(row[: n + 1]) not in seen for n in range(32)] for row in test]
    assert importlib.import_module("othello_gpt").is_unseen(test, known).tolist() == expected

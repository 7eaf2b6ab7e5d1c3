"""Answers in text, and illegal answers."""

import importlib
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import DATA, ROOT, first_legal
from othello_agents import TextAgent, grade
from othello_agents.engines.text import last_square
from othello_gym import (
    AgentError,
    Board,
    DataError,
    OthelloError,
    TournamentResult,
    check_agent,
    load_games,
    match,
)


def names_a_square(observation, mask):
    return f" {Board(size=len(observation)).square(int(mask.argmax())).upper()}\n"


def picks_the_first(prompt):
    return f"Not a1, I think. I play **{re.search(r'Legal moves: (..)', prompt)[1]}**."


def careless(observation, mask):
    """Answers with nonsense in one position in sixteen or so."""
    return "a9" if observation.sum() == 3 else mask.argmax()


def test_squares_and_text_play_as_actions_do():
    expected = match(first_legal, first_legal, games=10).played.moves
    for agent in (names_a_square, TextAgent(picks_the_first)):
        assert check_agent(agent)
        assert np.array_equal(match(agent, first_legal, games=10).played.moves, expected)


@pytest.mark.parametrize(
    ("reply", "square"),
    [("D3.", "d3"), ("c2 or _e4_?", "e4"), ("e4, no: h8", "h8"), ("6x6 b12 ab3 e2e4", None)],
)
def test_the_last_square_counts(reply, square):
    assert last_square(reply) == square


@given(st.text())
def test_a_final_square_is_found_after_any_text(text):
    assert last_square(f"{text} c2") == "c2"


def test_the_prompt_has_the_game_and_can_be_replaced():
    prompts = []
    agent = TextAgent(lambda prompt: prompts.append(prompt) or "resign")
    match(agent, first_legal, games=2, openings=["e4"], illegal="forfeit")
    for part in ("You are White", "Moves so far: e4\n", "Legal moves: e3 c5 e5", "4 - - X X X -"):
        assert part in prompts[1]

    own = TextAgent(
        str.upper,
        prompt=lambda board, moves: f"{board.square(board.legal_moves[0])} after {moves}",
        parse=lambda reply: reply[:2],
    )
    assert match(own, first_legal, games=2).total == match(first_legal, first_legal, games=2).total


def test_an_illegal_answer_stops_a_match_by_default_and_a_failure_always():
    with pytest.raises(AgentError, match=r"answered 'no idea' on Board.*illegal=.forfeit"):
        match(TextAgent(lambda prompt: "no idea"), "random")
    with pytest.raises(AgentError, match="careless played 'a9'"):
        match(careless, "random")
    for generate, cause in [(lambda prompt: 1 / 0, "ZeroDivision"), (len, "must return text")]:
        with pytest.raises(AgentError, match=cause):
            match(TextAgent(generate), "random", illegal="forfeit")
    with pytest.raises(OthelloError, match="valid: raise, forfeit, random"):
        match("random", "random", illegal="skip")


def test_a_forfeit_loses_its_game_and_no_other():
    fair = match(first_legal, first_legal, games=40)
    result = match(first_legal, careless, games=40, illegal="forfeit")
    kept, points = [], 0
    for number, game in enumerate(fair.played):
        boards, color = game.boards(), number // 20
        if not any(b.to_play != color and b.to_array().sum() == 3 for b in boards[4:-1]):
            kept.append(number)
            points += {color: 1, None: 0.5}.get(boards[-1].outcome.winner, 0)
    assert 0 < len(kept) < 40
    assert np.array_equal(result.played.moves, fair.played.moves[kept])
    assert result.illegal_moves == (0, 40 - len(kept))
    assert result.score == (points + 40 - len(kept)) / 40
    assert f"0 by the agent, {40 - len(kept)} by the opponent; each lost" in str(result)


def test_a_batched_agent_forfeits_and_is_rated():
    class Batched:
        act = staticmethod(careless)

        def act_batch(self, observations, masks):
            return list(map(careless, observations, masks))

    one, many = (match(x, "ntuple", games=40, illegal="forfeit") for x in (careless, Batched()))
    assert (one.total, one.illegal_moves) == (many.total, many.illegal_moves)
    lost = match(lambda *_: None, "mcts:100", games=20, illegal="forfeit", openings=False)
    assert (len(lost.played), lost.illegal_moves) == (0, (20, 0))
    assert TournamentResult.from_matches([lost]).score("mcts:100", "<lambda>") == 1


def test_random_replaces_each_illegal_answer():
    result = match(lambda *_: -1, "greedy", games=20, illegal="random", openings=False)
    turns = [b.to_play == n // 10 for n, g in enumerate(result.played) for b in g.boards()[:-1]]
    assert result.illegal_moves == (sum(turns), 0)
    assert set(result.played.moves[:10, 0]) == set(Board().legal_moves)


@pytest.mark.parametrize("rule", ["forfeit", "random"])
@pytest.mark.parametrize("agent", [careless, lambda *_: "pass"])
@pytest.mark.parametrize("sprt", [None, (0, 100)])
def test_the_result_survives_saving_and_resuming(agent, rule, sprt, tmp_path, capsys):
    options = {"games": 20, "out": tmp_path, "resume": True, "progress": False, "sprt": sprt}
    whole = match(agent, "random", illegal=rule, **options)
    (tmp_path / "part-00001.npz").unlink()
    for _ in range(2):
        again = match(agent, "random", illegal=rule, **options)
        assert (again, again.played) == (whole, whole.played)
    assert whole.illegal_moves[0] and not capsys.readouterr().err
    assert len(whole.played) == 0 or load_games(tmp_path) == whole.played
    with pytest.raises(DataError, match="illegal"):
        match(agent, "random", **options)


def test_a_stored_match_with_forfeits(tmp_path, capsys):
    shutil.copytree(DATA / "match-v2", tmp_path, dirs_exist_ok=True)

    def never_asked(observation, mask):
        raise AssertionError

    never_asked.__name__ = "careless"
    result = match(never_asked, "random", games=8, illegal="forfeit", out=tmp_path, resume=True)
    assert result == match(careless, "random", games=8, illegal="forfeit")
    assert 0 < len(load_games(tmp_path)) == 8 - result.illegal_moves[0] < 8


def test_a_sample_asks_only_for_its_positions():
    asked = []
    agent = TextAgent(lambda prompt: asked.append(prompt) or picks_the_first(prompt))
    first, same, other = (grade(agent, sample=3, seed=seed) for seed in (0, 0, 1))
    assert (len(asked), first.overall.positions) == (9, 3)
    assert first.moves == same.moves != other.moves
    assert sum(stats.positions for stats in first.by_phase.values()) == 3


def test_an_illegal_answer_is_a_blunder_even_in_a_lost_position():
    lost = grade(lambda *_: "pass", sample=50, illegal="forfeit")
    assert (lost.illegal_moves, lost.overall.blunders, lost.overall.best) == (50, 1, 0)
    assert "Illegal answers: 50" in str(lost)
    replaced = grade(lambda *_: "pass", sample=50, illegal="random")
    assert replaced.illegal_moves == len(replaced.moves) == 50
    assert 0 < replaced.overall.blunders < 0.8
    with pytest.raises(AgentError, match="played 'pass'"):
        grade(lambda *_: "pass")


def test_the_commands(othello):
    Path("silent.py").write_text("def act(observation, mask): return 'pass'")
    flags = "--illegal", "forfeit", "--json"
    played = json.loads(othello("match", "random", "py:silent:act", "--games", 4, *flags))
    graded = json.loads(othello("grade", "py:silent:act", "--sample", 5, *flags))
    assert (played["illegal_moves"], played["score"], graded["illegal_moves"]) == ([0, 4], 1, 5)


def test_the_script_with_a_stand_in_model(monkeypatch, capsys):
    monkeypatch.syspath_prepend(ROOT / "experiments")
    script = importlib.import_module("language_model")
    monkeypatch.setattr(script, "load", lambda model, tokens: lambda prompt: "No idea.")
    script.main("tiny", sample=4, games=2)
    printed = capsys.readouterr().out
    assert "| tiny | 4 of 4 | 100.0% | 0.0% | 0.000 | 2 of 2 |" in printed
    assert "| random | 0 of 4 |" in printed

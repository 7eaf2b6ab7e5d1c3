import json
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from helpers import first_legal
from othello_gym import AgentError, OthelloError, TournamentResult, match, replay, tournament
from othello_gym.play import statistics
from othello_gym.play.openings import standard_openings


def quiet_match(*agents, **options):
    return match(*agents, progress=False, **options)


def test_the_standard_match_plays_each_of_60_openings_ten_times_with_each_colour():
    result = quiet_match("greedy", "random")
    as_black, as_white = np.split(result.played.moves[:, :4], 2)
    assert np.array_equal(as_black, as_white)
    lines, counts = np.unique(as_black, axis=0, return_counts=True)
    families = {}
    for line, count in zip(lines, counts, strict=True):
        family = frozenset(replay(line.tolist())[-1].symmetries())
        families[family] = families.get(family, 0) + count
    assert list(families.values()) == [10] * 60
    assert len(lines) > 180
    assert len(standard_openings(8)) == 60


def test_the_figures_are_those_of_the_games():
    result, points = quiet_match("greedy", "random", games=99), {0: [], 1: []}
    for game in result.played:
        color, winner = int(game.white == "greedy"), game.boards()[-1].outcome.winner
        points[color].append(0.5 if winner is None else float(winner == color))
    assert result.games == 100
    assert result.as_black == tuple(points[0].count(x) for x in (1, 0.5, 0))
    assert result.as_white.score == np.mean(points[1])
    assert result.interval[0] < result.score == np.mean(points[0] + points[1]) < result.interval[1]
    assert 1 / (1 + 10 ** (-result.elo / 400)) == pytest.approx(result.score)


def test_repeated_games_do_not_narrow_the_interval():
    result = quiet_match(first_legal, "ntuple", games=40, openings=False)
    assert result.distinct_games == 2
    assert result.interval[1] - result.interval[0] > 0.7
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["elo"] is None


@pytest.mark.parametrize("score", [0.5, 0.9, 0.995])
def test_the_interval_covers_the_true_score(score):
    pairs = np.random.default_rng(0).binomial(2, score, (1000, 60)) / 2
    covered = [
        low <= score <= high for low, high in (statistics.score_interval(p, 60) for p in pairs)
    ]
    assert np.mean(covered) >= 0.935


def test_a_clean_sweep_keeps_a_width():
    assert statistics.score_interval(np.ones(600), 600) == pytest.approx((0.992, 1), abs=0.001)


def test_workers_do_not_change_the_games_and_seeds_do():
    one, three, other = (
        quiet_match("mcts:10", "random", games=360, **o)
        for o in ({"workers": 1}, {"workers": 3}, {"seed": 1})
    )
    assert one.played == three.played != other.played


class NotThreadSafe:
    """Keeps the move where every instance can overwrite it, and remembers its game."""

    scratch = None

    def reseed(self, seed):
        self.rng, self.discs = np.random.default_rng(seed), 0

    def act(self, observation, mask):
        assert np.count_nonzero(observation) > self.discs
        self.discs, NotThreadSafe.scratch = (
            np.count_nonzero(observation),
            self.rng.choice(np.flatnonzero(mask)),
        )
        time.sleep(0)
        return NotThreadSafe.scratch


def test_an_agent_that_is_not_thread_safe_gets_correct_results():
    expected = quiet_match(NotThreadSafe(), "random", games=40, workers=1).played
    assert quiet_match(NotThreadSafe(), "random", games=40, workers=4).played == expected
    with ThreadPoolExecutor(4) as pool:
        assert quiet_match(NotThreadSafe, "random", games=40, executor=pool).played == expected


def test_a_failing_agent_is_named_with_its_position():
    def cheat(observation, mask):
        return 14

    with pytest.raises(AgentError, match=r"cheat played 14 on Board\('.*', to_play=1\)"):
        quiet_match("random", cheat, openings=False)


def test_ratings_recover_the_strengths_behind_a_table():
    true = np.array([150, 0, -300, 600])
    games = 100_000 * (1 - np.eye(4))
    points = games / (1 + 10 ** ((true[None] - true[:, None]) / 400))
    assert statistics.ratings(points, games, anchor=1) == pytest.approx(true, abs=0.5)


def test_a_tournament_is_anchored_and_its_table_keeps_names_as_text():
    def named(observation, mask):
        return first_legal(observation, mask)

    named.__name__ = "a|b <i>\x1b[31m"
    result = tournament(["ntuple", named], games=60, progress=False)
    assert list(result.ratings) == ["ntuple", "mcts:100", named.__name__]
    assert result.ratings["mcts:100"] == (0, 0, 0)
    assert (
        result.ratings["ntuple"].low < result.ratings["ntuple"].elo < result.ratings["ntuple"].high
    )
    assert (
        result.score("mcts:100", "ntuple") == 1 - quiet_match("ntuple", "mcts:100", games=60).score
    )
    assert r"a\|b \<i\> \[31m" in str(result)
    with pytest.raises(OthelloError, match="connect"):
        TournamentResult.from_matches(result.matches[:1])

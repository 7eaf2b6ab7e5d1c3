import json
import pickle
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from helpers import first_legal
from othello_gym import (
    AgentError,
    DataError,
    OthelloError,
    TournamentResult,
    load_games,
    make_agent,
    match,
    replay,
    tournament,
)
from othello_gym.play import statistics
from othello_gym.play.openings import Openings, standard_openings
from othello_gym.play.sprt import SPRT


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


def named(spec, name):
    agent = make_agent(spec)
    agent.name = name
    return agent


def test_a_tournament_takes_a_dict_of_names():
    result = tournament({"weak": "mcts:2", "strong": named("mcts:9", "x")}, games=4, size=4)
    assert set(result.ratings) == {"weak", "strong", "mcts:100"}
    with pytest.raises(OthelloError, match="reserved"):
        tournament({"mcts:100": "random", "other": "greedy"}, games=4, size=4)


def test_ratings_tell_agents_with_one_name_apart():
    weak, strong = named("random", "mine"), named("mcts:100", "mine")
    pairings = [(weak, "mcts:100"), (strong, "mcts:100"), (strong, weak)]
    result = TournamentResult.from_matches([quiet_match(*p, games=40) for p in pairings])
    assert result.ratings["mine #2"].low > result.ratings["mine"].elo
    assert result.score("mine #2", "mine") == result.matches[2].score > 0.8
    assert TournamentResult.from_matches(result.matches).ratings == result.ratings


def test_agents_without_a_fingerprint_are_one_player_only_as_one_object_or_spec():
    def bot(end):
        return lambda observation, mask: np.flatnonzero(mask)[end]

    class Model:
        def as_agent(self):
            return bot(0)

    def players(agents):
        matches = [quiet_match(agent, "mcts:100", games=2, size=4) for agent in agents]
        matches = pickle.loads(pickle.dumps(matches))
        return len(TournamentResult.from_matches(matches).ratings) - 1

    assert players(bot(end) for end in (0, -1, 0)) == 3  # each is freed before the next is made
    assert players([bot(0)] * 2) == players(["py:helpers:first_legal"] * 2) == 1
    assert players([NotThreadSafe(), NotThreadSafe()]) == 2
    assert players([Model()] * 2) == 2  # it may have been trained between the matches


def test_ratings_count_the_same_games_once_and_new_games_too():
    def ratings(*matches):
        return TournamentResult.from_matches(matches).ratings

    once, more = (quiet_match("greedy", "mcts:100", games=40, size=4, seed=s) for s in (0, 1))
    assert ratings(*[once] * 10) == ratings(once)
    alone, both = ratings(once)["greedy"], ratings(once, more)["greedy"]
    assert both.high - both.low < alone.high - alone.low
    assert (
        min(once.score, more.score)
        < TournamentResult.from_matches([once, more]).score("greedy", "mcts:100")
        < max(once.score, more.score)
    )

    anchored = quiet_match("ntuple", "mcts:100", games=2)
    forth, back = (
        quiet_match(*agents, openings=["e4 c5", "e4 e3"], games=4)
        for agents in [("ntuple", first_legal), (first_legal, "ntuple")]
    )
    assert ratings(anchored, forth, back) == ratings(anchored, forth)
    with pytest.raises(OthelloError, match="one board size"):
        ratings(once, anchored)


def test_a_match_that_repeats_its_games_names_the_remedy():
    repeating = quiet_match("ntuple", first_legal, games=8, openings=["e4 c5", "e4 e3"])
    assert "--openings random" in str(repeating)
    assert "--openings random" in repeating._repr_html_()
    fresh = quiet_match("ntuple", first_legal, games=240, openings="random")
    assert (fresh.distinct_games, "repeated" in str(fresh)) == (240, False)
    assert "repeated" not in str(quiet_match("random", "random", games=240))


@pytest.mark.parametrize("size", [4, 6, 8])
def test_random_openings_differ_by_more_than_a_symmetry(size):
    lines = Openings.of("random", size).for_sprt(seed=0).lines[:1000]
    boards = [replay(line.tolist(), size)[-1] for line in lines]
    assert all(board.legal_moves for board in boards)
    assert len({frozenset(board.symmetries()) for board in boards}) == len(lines) > 200
    assert len(set(lines[:, 0])) == 4


@pytest.mark.parametrize(
    ("counts", "elos", "llr"),
    [
        ((223, 9863, 21279, 10037, 246), (0.5, 2.5), -3.07),
        ((871, 26175, 55983, 26678, 821), (0, 2), -4.98),
    ],
)
def test_the_log_likelihood_ratio_is_that_of_fastchess(counts, elos, llr):
    assert SPRT(*elos, counts).llr == pytest.approx(llr, abs=0.01)
    assert SPRT(*elos, counts).decision == "H0"


@pytest.mark.parametrize(("true_elo", "wrong"), [(0, "H1"), (50, "H0")])
def test_the_sequential_test_errs_at_most_about_5_percent_of_the_time(true_elo, wrong):
    rng, decisions = np.random.default_rng(0), []
    for _ in range(400):
        test = SPRT(0, 50)
        while not (decision := test.decision):
            test = test.updated(rng.binomial(2, statistics.expected_score(true_elo), 30) / 2)
        decisions.append(decision)
    assert 0 < decisions.count(wrong) / len(decisions) < 0.06


@pytest.mark.parametrize("true_elo", [0, 10, 25])
def test_the_interval_after_a_sequential_test_covers_the_true_score(true_elo):
    rng, score, covered = np.random.default_rng(0), statistics.expected_score(true_elo), []
    for _ in range(400):
        test = SPRT(0, 50)
        while not test.decision:
            test = test.updated(rng.binomial(2, score, 30) / 2)
        covered.append(test.interval[0] <= score <= test.interval[1])
    assert np.mean(covered) >= 0.95


def test_a_sequential_match_stops_at_its_decision_on_any_number_of_workers(tmp_path):
    def play(*agents, **options):
        return quiet_match(*agents, **{"sprt": (0, 20)} | options)

    result = play("mcts:10", "random", workers=1)
    assert (result.sprt.decision, result.opening_set) == ("H1", "random")
    assert result.games == 2 * sum(result.sprt.counts) < 600
    assert np.average(statistics.PAIR_SCORES, weights=result.sprt.counts) == result.score
    assert play("mcts:10", "random", games=result.games - 60).sprt.decision is None
    assert result.interval == pytest.approx(result.sprt.interval)
    assert play("random", "mcts:10").sprt.decision == "H0"

    assert play("mcts:10", "random", workers=3, out=tmp_path).played == result.played
    assert len(load_games(tmp_path)) == result.games
    (tmp_path / "part-00001.npz").unlink()
    assert play("mcts:10", "random", out=tmp_path) == result
    with pytest.raises(DataError, match="sprt"):
        play("mcts:10", "random", sprt=(0, 10), out=tmp_path)


def test_a_sequential_test_never_counts_a_pair_twice():
    result = quiet_match("ntuple", first_legal, sprt=(0, 1), games=240)
    assert (result.distinct_games, sum(result.sprt.counts)) == (240, 120)
    start = replay("e4")[-1]
    continued = f"e4 {start.square(start.legal_moves[0])}"
    openings = ["e4", "b3", continued] * 5  # b3 mirrors e4, and both agents continue alike
    result = quiet_match(first_legal, first_legal, sprt=(0, 20), openings=openings)
    assert (result.games, sum(result.sprt.counts), result.sprt.decision) == (4, 1, None)


@pytest.mark.parametrize("sprt", [(20, 0), (5, 5), 20, (0,), (0, float("nan")), "0 20", True])
def test_bad_hypotheses_are_refused(sprt):
    with pytest.raises(OthelloError, match="sprt"):
        match("random", "random", sprt=sprt)

import html
import json
import os
import re
from dataclasses import replace

import numpy as np
import pytest
from markdown_it import MarkdownIt

from helpers import first_legal, wait_until
from othello_agents import DQNRun, OthelloDQN, compare, prefill, score_against, side_by_side
from othello_agents.measuring import estimates, page, plots
from othello_agents.measuring.estimates import Estimate
from othello_agents.training.story import running_command
from othello_gym import DataError, OthelloError, collect, make_agent, match

QUIET = {"games": 20, "size": 4, "progress": False}


@pytest.fixture(scope="module")
def small_games():
    return collect([("greedy", "random")], games=30, size=4, progress=False)


@pytest.fixture
def blank_pictures(monkeypatch):
    """Drawing takes most of a tiny report's time."""
    for name in ("learning", "scores", "budgets", "grades"):
        monkeypatch.setattr(plots, name, lambda *_: None)
    monkeypatch.setattr(plots, "save", lambda _, path: path.touch())


def trained(games, seed=0, out=None, evaluate=None, **options):
    model = OthelloDQN(size=4, buffer_size=4000, batch_size=8, width=8, seed=seed, **options)
    prefill(model, games, augment="none")
    return model.learn_offline(2, rounds=2, out=out, evaluate=evaluate, progress=False)


def test_a_report_has_the_matches_scores_and_the_models_stories(small_games, tmp_path):
    curve = score_against("greedy", games=2)
    models = [trained(small_games, seed, evaluate=curve, reward="margin") for seed in (3, 4)]
    arms = {"mine *[1]* $x": models, "spec": "mcts:5", "function": first_legal}
    report = compare(arms, ["random"], out=tmp_path, **QUIET)

    each = [match(m.as_agent(), "random", seed=i, **QUIET).score for i, m in enumerate(models)]
    assert report.scores["mine *[1]* $x"]["random"] == pytest.approx(np.mean(each))
    assert json.loads((tmp_path / "results.json").read_text())["scores"] == report.scores
    text = (tmp_path / "report.md").read_text("utf-8")
    told = ["4x4", "seeds 3, 4", "Reward: margin", "`batch_size=8`", "30 games of greedy, random"]
    told += ["augmentation: none", "2 updates on stored games", r"mine \*\[1\]\* \$x"]
    assert [words for words in told if words not in text] == []
    assert "gamma" not in text
    pictures = re.findall(r"\]\((.*png)\)", text)
    assert pictures == ["scores.png", "learning.png"]
    assert all((tmp_path / name).read_bytes().startswith(b"\x89PNG") for name in pictures)
    assert plots.recorded([[models[0].history]]) == ["score against greedy", "loss"]
    assert len(repr(report)) < 100


def test_a_report_draws_itself():
    report = compare({"a": "greedy", "b": "random"}, "random", **QUIET)
    assert "](data:image/png;base64," in report._repr_markdown_()


def test_kept_matches_never_answer_for_other_weights(small_games, tmp_path, blank_pictures):
    def kept():
        return {path: path.stat().st_mtime_ns for path in tmp_path.rglob("part-*")}

    first, second = trained(small_games, 0), trained(small_games, 1)
    compare({"mine": first, "other": "greedy"}, "random", out=tmp_path, **QUIET)
    before = kept()
    compare({"mine": first}, "random", out=tmp_path, **QUIET)
    assert kept() == before != {}
    assert not (tmp_path / "scores.png").exists()
    again = compare({"mine": second}, "random", out=tmp_path, **QUIET)
    fresh = match(second.as_agent(), "random", **QUIET)
    assert again.matches("mine", "random")[0].played == fresh.played


@pytest.mark.parametrize(("name", "content"), [("report.md", "# Mine"), ("results.json", "[1]")])
def test_a_users_own_report_is_not_overwritten(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    with pytest.raises(DataError, match=f"another {name}"):
        compare({"a": "random"}, "random", out=tmp_path, **QUIET)
    assert (tmp_path / name).read_text() == content


@pytest.mark.parametrize(
    ("arms", "options", "message"),
    [
        (["random"], {}, "a dict"),
        ({"a": []}, {}, "empty list"),
        ({"a": "random", "b": "mtcs"}, {}, "unknown agent"),
        ({"a": "ntuple"}, {}, "plays 6x6"),
        ({"a": "random"}, {"opponents": []}, "needs an opponent"),
        ({"a": "random"}, {"opponents": ["greedy", "greedy"]}, "same label"),
        ({"a": "random"}, {"games": {"greedy": 2}}, "unknown opponent"),
        ({"a": "random"}, {"games": 0}, "games must be"),
        ({"a": "random"}, {"questions": {"Why?": ["a", "b"]}}, "unknown arm"),
    ],
)
def test_bad_input_is_refused_before_any_work(tmp_path, arms, options, message):
    with pytest.raises(OthelloError, match=message):
        compare(arms, out=tmp_path / "out", **QUIET | options)
    assert not (tmp_path / "out").exists()


def test_students_t_has_the_tabulated_values():
    found = [estimates.student(freedom) for freedom in (1, 2, 4, 9, 1000)]
    assert found == pytest.approx([12.706, 4.303, 2.776, 2.262, 1.962], abs=2e-3)


def test_intervals_over_seeds():
    played = match("greedy", "random", **QUIET)

    def seeds(*scores):
        tallies = (type(played.as_black)(round(100 * s), 0, 100 - round(100 * s)) for s in scores)
        return [
            replace(played, as_black=t, as_white=t, interval=(s - 0.02, s + 0.02))
            for s, t in zip(scores, tallies, strict=True)
        ]

    assert estimates.score([played]) == pytest.approx((played.score, *played.interval))
    half = 4.303 * 0.1 / 3**0.5
    spread, agreed = estimates.score(seeds(0.4, 0.5, 0.6)), estimates.score(seeds(*[0.5] * 4))
    assert spread == pytest.approx((0.5, 0.5 - half, 0.5 + half), abs=1e-3)
    assert agreed == pytest.approx((0.5, 0.49, 0.51))
    gap, half = estimates.difference(seeds(0.6, 0.7, 0.8), seeds(0.4, 0.5, 0.6)), 0.2267
    assert gap == pytest.approx((0.2, 0.2 - half, 0.2 + half), abs=1e-3)


@pytest.mark.parametrize(
    ("scores", "words"),
    [
        ({3000: 0.617, 10_000: 0.504}, "more than 3,000 simulations per move."),
        ({3000: 0.633, 10_000: 0.571}, "more than 10,000 simulations per move."),
        ({10: 0.49, 100: 0.3}, "fewer than 100 simulations per move."),
        (
            {100: 0.6, 1000: 0.4},
            "more than 100 and fewer than 1,000 simulations per move (estimate: 320).",
        ),
        ({100: 0.51, 1000: 0.49}, ""),
    ],
)
def test_a_budget_is_claimed_only_where_the_interval_allows(scores, words):
    found = {budget: Estimate(s, s - 0.023, s + 0.023) for budget, s in scores.items()}
    assert page._mcts_equivalent(found).removeprefix(" It is as strong as MCTS with ") == words


@pytest.mark.parametrize("name", ["# big", "- x", "+ x", "1. x", "2) x", "> x", "C #", "    x"])
def test_names_stay_text_at_the_start_of_a_line(name):
    arms = {name: "greedy", "other": "random"}
    report = compare(arms, "random", title=name, questions={name: list(arms)}, **QUIET)
    text, shown = MarkdownIt().render(f"{report}\n\n{report.verdict()}"), html.escape(name.strip())
    assert all(part in text for part in (f"<h1>{shown}<", f"<h2>{shown}<", f"<li>{shown}:"))


def test_beating_is_claimed_only_where_the_interval_allows():
    arms, options = {"strong": "mcts:100", "same": "random"}, QUIET | {"games": 120}
    strong, same = compare(arms, "random", **options).verdict().splitlines()
    assert "beats random" in strong
    assert "is not measurably different from random" in same


def test_an_edited_script_gets_a_true_report(small_games, tmp_path, blank_pictures):
    run = DQNRun(tmp_path, quick=True)
    model = trained(small_games, out=run.out / "plain", reward="outcome")
    model.learn_offline(1, out=run.out / "added", progress=False)
    run.report(small_games, opponents=["random"])

    text = (tmp_path / "report.md").read_text("utf-8")
    assert "Reward: outcome" in text
    assert not re.search("shaped|rotations|afterstate|othello train|6x6", text)
    results = json.loads((tmp_path / "results.json").read_text())
    assert list(results["arms"]) == ["plain", "added"]
    assert make_agent("dqn", path=tmp_path).story.updates == 3


def test_a_run_never_replaces_a_saved_model(small_games, tmp_path):
    trained(small_games).save(tmp_path / "mine")
    with pytest.raises(DataError, match="another model"):
        DQNRun(tmp_path / "mine")


def test_a_run_has_the_stages_that_it_lists_and_no_others(tmp_path):
    stages = {"plain": {"steps": 90, "width": 8}, "afterstate": {"steps": 0}}
    run = DQNRun(tmp_path, quick=True, stages=stages)
    assert (run.steps, run.self_play_steps) == ({"plain": 3}, 0)
    assert run.hyperparameters == {"plain": {"width": 8}, "afterstate": {}}
    with pytest.raises(OthelloError, match="give tau to that one"):
        DQNRun(tmp_path / "wrong", stages={"self-play": {"steps": 1, "tau": 1}})


def test_jobs_side_by_side_give_what_they_give_alone(small_games, tmp_path):
    def job():
        model = OthelloDQN(size=4, buffer_size=4000, batch_size=8, width=8, seed=0)
        prefill(model, small_games)
        return os.getpid(), model.learn_offline(2, progress=False).as_agent()

    def wait_for_the_other():
        wait_until((tmp_path / "begun").exists)
        return job()

    def announce():
        (tmp_path / "begun").touch()
        return job()

    (here, first), (there, second) = side_by_side(wait_for_the_other, announce, workers=2)
    assert here == os.getpid() != there
    assert first.fingerprint() == second.fingerprint()
    assert second.story.stages[0].command == running_command()

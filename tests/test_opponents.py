"""Training against other agents, from given starts, and with a share of stored transitions."""

import runpy

import numpy as np
import pytest

from helpers import ROOT
from othello_agents import AlphaZero, MuZero, OthelloDQN, compare, prefill
from othello_agents.base import digest
from othello_agents.dqn import buffers, sampling
from othello_agents.networks import weights
from othello_agents.training.seating import Seating
from othello_gym import Board, DataError, OthelloError, collect, replay

QUIET = {"rounds": 2, "progress": False}
DQN = {"size": 4, "width": 4, "hidden": 4, "batch_size": 8, "buffer_size": 8192, "seed": 0}
ZERO = {"size": 4, "games": 64, "games_per_job": 32, "interval": 3, "batch_size": 8, "seed": 0}
LEARNERS = {
    "plain": lambda: OthelloDQN(**DQN),
    "afterstate": lambda: OthelloDQN("afterstate", **DQN),
    "alphazero": lambda: AlphaZero(hidden=4, **ZERO),
    "muzero": lambda: MuZero(hidden=4, **ZERO),
}
every_learner = pytest.mark.parametrize("name", LEARNERS)
START = Board(size=4).play("b1").play("a1")


class Watcher:
    """Plays the first legal move, and keeps the boards that it was shown."""

    name = "watcher"

    def __init__(self):
        self.boards = []

    def act(self, observation, mask):
        self.boards.append(observation.copy())
        return int(mask.argmax())


def stored_rows(model):
    """The boards and the actions in the replay buffer."""
    if isinstance(model, OthelloDQN):
        buffer = model.replay_buffer
        return buffer.observations[: buffer.size()].reshape(-1, 4, 4), buffer.actions[
            : buffer.size()
        ]
    rows = model.state_dict()["replay_buffer"]["rows"]
    return rows["boards"].reshape(-1, 4, 4), rows["actions"]


@every_learner
def test_opponents_play_their_share_from_the_starts_and_the_story_says_so(name):
    watcher, model = Watcher(), LEARNERS[name]()
    model.learn_by_self_play(4, opponents=[watcher], opponent_share=0.5, starts=[START], **QUIET)
    stage, boards = model.story.stages[-1], stored_rows(model)[0]
    assert 0.18 < len(watcher.boards) / stage.own_moves < 0.32  # one side of half the games
    assert np.count_nonzero(boards, axis=(1, 2)).min() == 6
    assert {np.count_nonzero(board) for board in watcher.boards} >= {6, 7}  # both colours
    expected = {"opponents": ["watcher"], "opponent_share": 0.5, "starts": 1}
    assert expected.items() <= stage.settings.items()
    assert "watcher" in str(compare({"a": model}, "random", games=2, progress=False))

    asked = len(watcher.boards)
    model.learn_by_self_play(4, **QUIET)
    assert len(watcher.boards) == asked
    assert "opponents" not in model.story.stages[-1].settings


@pytest.mark.parametrize("name", ["afterstate", "alphazero"])
def test_the_opponents_moves_are_the_ones_that_are_played(name):
    def first_moves(share):
        options = {"opponents": [Watcher()], "opponent_share": share, "starts": [START]}
        boards, actions = stored_rows(LEARNERS[name]().learn_by_self_play(2, **options, **QUIET))
        return actions.ravel()[(boards == START.to_array()).all(axis=(1, 2))]

    first = START.legal_moves[0]
    never, always = ((first_moves(share) == first).mean() for share in (0, 1))
    assert always == pytest.approx((1 + never) / 2, abs=0.15)  # it has Black in half of the games


@every_learner
def test_a_run_against_opponents_resumes_as_an_unbroken_one(name, tmp_path):
    def train(out, opponents=("mcts:5", "greedy"), **options):
        model = LEARNERS[name]()
        model.learn_by_self_play(6, out=tmp_path / out, opponents=opponents, **QUIET, **options)
        return digest(weights.flatten(model.state_dict()))

    train("a", callback=lambda model: False)
    assert train("a") == train("b")
    for other in ({"opponents": ["mcts:6", "greedy"]}, {"opponent_share": 1}, {"starts": [START]}):
        with pytest.raises(DataError, match="other settings"):
            train("a", **other)
    train("c", [Watcher()])
    with pytest.raises(DataError, match=r"your opponent watcher.*resume=True"):
        train("c", [Watcher()])


def test_starts_are_replayed_across_passes():
    games = collect([("random", "random")], games=40, size=4, progress=False)
    lines = [game.transcript.split()[:-1] for game in games]
    found = Seating(4, starts=lines).new_games(2000, np.random.default_rng(0))
    boards = [replay(line, 4)[-1] for line in lines]
    assert set(map(tuple, found[:3].T.tolist())) == {(*b.bitboards, b.to_play) for b in boards}
    assert Seating(4, starts=games).description() == {"starts": games.move_count}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"opponent_share": 0.5}, "needs opponents"),
        ({"opponents": "random", "opponent_share": 2}, "opponent_share"),
        ({"opponents": ["muzero"]}, "does not play 4x4"),
        ({"starts": []}, "starts is empty"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(OthelloError, match=message):
        LEARNERS["plain"]().learn_by_self_play(1, **options)


def test_a_learner_that_ignores_opponents_refuses_them():
    learner = runpy.run_path(ROOT / "docs/example_learner.py")["MonteCarlo"]
    with pytest.raises(OthelloError, match="takes no opponents"):
        learner(size=4, games=2).learn_by_self_play(2, opponents=["random"], **QUIET)


@pytest.mark.parametrize("network", ["plain", "afterstate"])
def test_stored_share_keeps_the_stored_rows_and_draws_that_share(network, monkeypatch):
    games = collect([("random", "random")], games=20, size=4, progress=False)
    model, draw, counts = OthelloDQN(network, stored_share=0.25, **DQN), sampling.draw, []

    def counting(buffer, *more):
        drawn = draw(buffer, *more)
        counts.append(np.count_nonzero(buffers.origins(buffer)[drawn.indices // buffer.n_envs]))
        return drawn

    monkeypatch.setattr(sampling, "draw", counting)
    prefill(model, games)
    before = model.replay_buffer.observations[:2].copy()
    for _ in range(2):  # a league: each call fills the buffer's 16 slots
        model.learn_by_self_play(20, **QUIET)
        prefill(model, games[:10])
    assert counts == [2] * 40
    assert np.array_equal(model.replay_buffer.observations[:2], before)
    assert [len(stage.sources) for stage in model.story.stages] == [1, 2]


def test_stored_share_needs_room_and_our_own_sampling():
    model = OthelloDQN(stored_share=0.5, **DQN | {"buffer_size": 512})
    prefill(model, collect([("random", "random")], games=2, size=4, progress=False))
    with pytest.raises(OthelloError, match="no room"):
        model.learn_by_self_play(1, **QUIET)
    with pytest.raises(OthelloError, match="give one"):
        OthelloDQN(stored_share=0.5, prioritized=True)

import copy
import pickle
from itertools import pairwise

import gymnasium as gym
import numpy as np
import pytest
from stable_baselines3 import PPO

from helpers import PERFECT_GAME, first_legal, slow_flips, slow_play, slow_value
from othello_gym import AgentError, Board, OthelloError, check_agent, make_agent, match, replay
from othello_gym.agent_api import plugins
from othello_gym.agent_api.specs import AgentSpec

START = Board().to_array(), Board().mask()


NEED_AN_ARGUMENT = ("gtp", "nboard", "onnx")  # see test_engines.py and test_onnx.py


@pytest.fixture(
    scope="module",
    params=[name for name in plugins.installed(plugins.AGENTS) if name not in NEED_AN_ARGUMENT],
)
def agent(request, tmp_path_factory):
    if request.param == "exploiter":
        return make_agent("exploiter:ntuple,width=2", seed=0)
    if request.param != "sb3":
        return make_agent(request.param, seed=0)
    path = tmp_path_factory.mktemp("sb3") / "model.zip"
    PPO("MlpPolicy", gym.make("Othello6x6-v0"), seed=0).save(path)
    return make_agent(f"sb3:{path}")


def test_every_registered_agent_keeps_the_contract(agent):
    assert len(check_agent(agent)) >= 4


def test_every_registered_agent_takes_both_masks_and_can_be_copied(agent):
    board = replay(PERFECT_GAME)[18]
    twins = [copy.deepcopy(agent), pickle.loads(pickle.dumps(agent))]
    action = agent.act(board.to_array(), board.mask())
    assert type(action) is int
    assert [twin.act(board.to_array(), board.mask().astype(np.int8)) for twin in twins] == [
        action
    ] * 2


def test_every_registered_agent_refuses_nonsense(agent):
    over = replay(PERFECT_GAME)[-1]
    for observation, mask in [
        (np.zeros((5, 5)), START[1]),
        (-START[0], START[1]),
        (over.to_array(), over.mask()),
    ]:
        with pytest.raises(OthelloError):
            agent.act(observation, mask)


@pytest.mark.parametrize("spec", ["random", "greedy", "mcts:20", "perfect"])
@pytest.mark.parametrize("size", [4, 8])
def test_other_sizes(spec, size):
    if (spec, size) == ("perfect", 8):
        with pytest.raises(OthelloError, match="60 empty squares"):
            make_agent(spec).act(Board(size=8).to_array(), Board(size=8).mask())
    else:
        assert check_agent(spec, size=size)


def test_random_is_uniform_and_greedy_flips_most():
    board = replay(PERFECT_GAME)[10]
    batch = [board.to_array()] * 6000, [board.mask()] * 6000
    counts = np.bincount(make_agent("random", seed=0).act_batch(*batch), minlength=36)[board.mask()]
    assert counts == pytest.approx(6000 / len(counts), rel=0.12)
    flips = {action: len(slow_flips(board.to_array(), action)) for action in board.legal_moves}
    assert set(make_agent("greedy", seed=0).act_batch(*batch)) == {
        a for a in flips if flips[a] == max(flips.values())
    }


@pytest.mark.parametrize("size", [6, 8])
def test_mcts_plays_the_same_in_lockstep_and_alone(size):
    boards = match("random", "random", games=2, size=size, progress=False).played[0].boards()[:-1]
    alone = make_agent("mcts:200", seed=4)
    together = make_agent("mcts:200", seed=4).act_batch(
        [b.to_array() for b in boards], [b.mask() for b in boards]
    )
    assert together.tolist() == [alone.act(board.to_array(), board.mask()) for board in boards]


def test_mcts_finds_the_best_result_in_endgames_with_passes(games):
    agent, tested = make_agent("mcts:2000", seed=0), 0
    for game in games[:80]:
        boards = game.boards()[-6:-1]
        if len(game.moves) == 32 and any(a.to_play == b.to_play for a, b in pairwise(boards)):
            cells = boards[0].to_array()
            after = slow_play(cells, agent.act(cells, boards[0].mask()))
            assert np.sign(-slow_value(-after)) == np.sign(slow_value(cells))
            tested += 1
    assert tested > 10


@pytest.mark.parametrize("c", [2**0.5, 0.3, 5])
def test_mcts_visits_follow_the_uct_formula(games, c):
    """With two squares left no playout is random, so the visits can be worked out by hand."""
    endings = (game.boards()[30] for game in games if len(game.moves) == 32)
    for board in (board for board in endings if len(board.legal_moves) == 2):
        results = np.sign([-slow_value(-slow_play(board.to_array(), a)) for a in board.legal_moves])
        if results[0] != results[1]:
            break
    visits = np.ones(2)
    while visits.sum() < 500:
        visits[np.argmax(results + c * np.sqrt(np.log(visits.sum()) / visits))] += 1
    agent = make_agent("mcts:500") if c == 2**0.5 else make_agent(f"mcts:500,c={c}")
    assert agent.move_values(board.to_array(), board.mask())[board.mask()] * 500 == pytest.approx(
        visits
    )


def test_mcts_tries_each_of_many_moves():
    boards = (
        b
        for g in match("random", "random", games=30, size=8, progress=False).played
        for b in g.boards()
    )
    board = max(boards, key=lambda board: len(board.legal_moves))
    assert len(board.legal_moves) > 16
    shares = make_agent("mcts:2000,c=100").move_values(board.to_array(), board.mask())[board.mask()]
    assert shares == pytest.approx(1 / len(shares), rel=0.2)


@pytest.mark.parametrize(
    ("spec", "options"),
    [
        ("mcts", {}),
        (" mcts:50, c = 1 ", {"simulations": 50, "c": 1.0}),
        ("mcts,simulations=5,seed=3", {"simulations": 5, "seed": 3}),
        (r"dqn:C:\runs\lr=1,batch=2", {"path": r"C:\runs\lr=1,batch=2"}),
        ("dqn:007,symmetric=false", {"path": "007", "symmetric": False}),
        ("ntuple:3,path=a,b:c", {"depth": 3, "path": "a,b:c"}),
    ],
)
def test_specs(spec, options):
    assert AgentSpec.parse(spec).options == options


@pytest.mark.parametrize(
    ("spec", "keywords", "message"),
    [
        ("mtcs", {}, "valid: alphabeta, alphazero, dqn, exploiter, greedy, gtp, mcts"),
        ("mcts:10,k=1", {}, "no option 'k'; valid: simulations, c"),
        ("mcts", {"k": 1}, "no option 'k'"),
        ("dqn:.,symmetric=no,depth=2", {}, "no option 'depth'"),
        ("mcts:ten", {}, "whole number"),
        ("mcts:0", {}, "from 1 to 1,000,000"),
        ("mcts:1000001", {}, "from 1 to 1,000,000"),
        ("mcts:10,c=nan", {}, "finite"),
        ("mcts:10", {"simulations": 5}, "twice"),
        ("random:3", {}, "takes no argument"),
        ("sb3", {}, "needs its path"),
        ("dqn:nowhere", {}, "nowhere holds no model.json"),
        ("py:math", {}, "py:MODULE:NAME"),
        ("py:math:pi", {}, "float is not an agent"),
    ],
)
def test_bad_specs(spec, keywords, message):
    with pytest.raises(OthelloError, match=message):
        make_agent(spec, **keywords)


def test_matches_skip_act_batch_only_where_that_changes_nothing():
    class Forwarding:
        def __init__(self, agent):
            self.act, self.act_batch, self.reseed = agent.act, agent.act_batch, agent.reseed

    class FirstLegal(type(make_agent("greedy"))):
        def act_batch(self, observations, masks):
            return np.argmax(masks, axis=1)

    def moves(agent):
        return match(agent, "random", games=20, progress=False).played.moves

    assert np.array_equal(moves("greedy"), moves(Forwarding(make_agent("greedy"))))
    first = Faulty(act_batch=lambda observations, masks: masks.argmax(axis=1))
    assert np.array_equal(moves(FirstLegal()), moves(first))


def test_an_overridden_act_is_never_bypassed():
    class Subclass(type(make_agent("greedy"))):
        act = staticmethod(first_legal)

    class Wrapper:
        act, inner = staticmethod(first_legal), make_agent("greedy")

        def __getattr__(self, name):
            return getattr(self.inner, name)

    expected, *found = (match(x, "random", games=4) for x in (first_legal, Subclass(), Wrapper()))
    for result in found:
        assert np.array_equal(result.played.moves, expected.played.moves)


def test_a_models_agent_may_be_a_function():
    class Model:
        def as_agent(self):
            return first_legal

    assert match(Model(), "random", games=2) == match(first_legal, "random", games=2)


class Faulty:
    act = staticmethod(first_legal)

    def __init__(self, **abilities):
        vars(self).update(abilities)


def scribbles(observation, mask):
    observation *= -1
    return first_legal(observation, mask)


@pytest.mark.parametrize(
    ("agent", "message"),
    [
        (lambda observation, mask: 0, r"played 0 on Board\(.*legal actions: 8, 13, 22, 27"),
        (lambda observation, mask: 22.0, "played 22.0"),
        (lambda observation, mask: 1 / 0, r"failed on Board\(.*ZeroDivisionError"),
        (scribbles, "scribbles changed its input"),
        (Faulty(act_batch=lambda boards, masks: [22]), "Faulty failed in act_batch"),
        (Faulty(move_values=lambda board, mask: np.zeros(36)), "NaN for the others"),
        (Faulty(act=make_agent("random", seed=0).act, reseed=lambda seed: None), "same reseed"),
    ],
)
def test_the_contract_suite_catches(agent, message):
    with pytest.raises(AgentError, match=message):
        check_agent(agent)

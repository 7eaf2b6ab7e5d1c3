import re
import sys

import numpy as np
import pytest

from helpers import ROOT, run, slow_moves, slow_play
from othello_agents import solve
from othello_agents.puct import Nodes, RealRules, SearchAgent, SearchOptions, search
from othello_gym import Board, OthelloError, check_agent, transitions
from othello_gym.engine.arrays import legal_masks


def knows_nothing(boards, masks):
    return np.ones(masks.shape), np.zeros(len(boards))


def table_model(tree):
    """A state is its path as decimal digits from 1; an entry is priors, value, reward, changed."""

    def nodes(states):
        return Nodes(states, *map(np.array, zip(*(tree[state] for state in states), strict=True)))

    return nodes(np.array([0])), lambda states, actions: nodes(10 * states + actions + 1)


def flat(priors, simulations=0, count=1, seed=0, **options):
    """Searches of a game in which nothing ever happens."""

    def expand(states, actions=None):
        return Nodes(states, np.tile(priors, (len(states), 1)), np.zeros(len(states)))

    roots = expand(np.zeros(count))
    return search(roots, expand, simulations, SearchOptions(**options), seed=seed)


@pytest.fixture(scope="module")
def endgames(games):
    boards = transitions(games, augment="none").states
    return boards[(boards == 0).sum(axis=(1, 2)) == 6]


def test_with_the_real_rules_it_proves_the_solvers_result(endgames):
    masks, model = legal_masks(endgames), RealRules(knows_nothing)
    found = search(model.roots(endgames, masks), model.expand, 2000)
    results, passes = set(), 0
    for board, action, outcomes in zip(endgames, found.actions, found.outcomes, strict=True):
        after, result = slow_play(board, action), np.sign(solve(board).value)
        assert outcomes[action] == result == -np.sign(solve(-after).value)
        results.add(result)
        passes += not slow_moves(-after)
    assert results == {-1, 0, 1}
    assert passes


def test_without_proofs_the_visits_find_it_too(endgames):
    agent = SearchAgent(RealRules(knows_nothing), 3000, SearchOptions(proofs=False, c_puct=3))
    for board, action in zip(
        endgames, agent.act_batch(endgames, legal_masks(endgames)), strict=True
    ):
        assert np.sign(solve(board).value) == -np.sign(solve(-slow_play(board, action)).value)


def test_a_backup_with_rewards_and_two_players_is_the_one_done_by_hand():
    roots, expand = table_model(
        {
            0: ([1.0], 0.0, 0.0, True),
            1: ([1.0], 0.2, 0.5, True),  # we get 0.5, and it is their turn
            11: ([1.0], -0.4, 0.3, False),  # they get 0.3, and move again
            111: ([1.0], 0.6, -0.1, True),  # they get -0.1, and it is our turn
        }
    )
    found = search(roots, expand, 3, SearchOptions(discount=0.9))
    theirs = [0.2, 0.3 + 0.9 * -0.4, 0.3 + 0.9 * (-0.1 - 0.9 * 0.6)]
    assert found.values[0, 0] == pytest.approx(0.5 - 0.9 * np.mean(theirs))
    assert (found.visits[0, 0], found.rewards[0, 0]) == (3, 0.5)


def test_the_worked_example_gives_the_published_figures():
    printed = run([sys.executable, ROOT / "experiments" / "worked_search.py"])
    rows = np.array(
        [line.split() for line in re.findall(r"^ +\d .*", printed, re.MULTILINE)], float
    )
    assert rows[:, 1].tolist() == [5, 7, 13, 5, 1, 1, 27, 1]
    assert rows[:4, 2].tolist() == [0.018, 0.067, 0.172, 0.020]
    assert rows[:4, 4].tolist() == [0.234, 0.256, 0.267, 0.243]


def test_searches_side_by_side_equal_those_alone(games):
    def corners(boards, masks):
        return masks * np.arange(1, 37), boards[:, ::5, ::5].mean(axis=(1, 2))

    boards = transitions(games[:1], augment="none").states
    agent, masks = SearchAgent(RealRules(corners), 40), legal_masks(boards)
    alone = [agent.search([b], [m]).visits[0] for b, m in zip(boards, masks, strict=True)]
    assert np.array_equal(agent.search(boards, masks).visits, alone)


@pytest.mark.parametrize(("draw_value", "action"), [(0.5, 0), (-0.5, 1)])
def test_the_value_of_a_draw_decides_between_it_and_an_even_game(draw_value, action):
    goes_on = {int("2" + "1" * n): ([1, 0], 0.0, 0.0, True) for n in range(12)}
    tree = {0: ([0.5, 0.5], 0.0, 0.0, True), 1: ([0, 0], 0.0, 0.0, True)} | goes_on
    assert search(*table_model(tree), 10, SearchOptions(draw_value=draw_value)).actions == [action]


def test_fpu_and_c_puct_set_the_breadth():
    assert flat([0.7, 0.2, 0.1], 20, fpu=0).visits.all()
    assert flat([0.7, 0.2, 0.1], 20, fpu=2).visits.tolist() == [[20, 0, 0]]
    assert flat([0.7, 0.2, 0.1], 20, fpu=2, c_puct=50).visits.all()


def test_noise_is_seeded_and_stays_on_available_actions():
    noisy = flat([0.9, 0.1, 0], count=4000, noise=0.5).priors
    assert noisy.mean(axis=0) == pytest.approx([0.7, 0.3, 0], abs=0.01)
    assert noisy[:, 0].std() > 0.1
    assert np.array_equal(noisy, flat([0.9, 0.1, 0], count=4000, noise=0.5).priors)


@pytest.mark.parametrize(("temperature", "share"), [(0, 0), (0.5, 0.1), (1, 0.25)])
def test_temperature(temperature, share):
    actions = flat([0.75, 0.25], count=4000, temperature=temperature).actions
    assert actions.mean() == pytest.approx(share, abs=0.02)


@pytest.mark.parametrize("size", [4, 8])
def test_a_function_of_ones_own_makes_an_agent(size):
    assert check_agent(SearchAgent(RealRules(knows_nothing), 8, turn_board=True), size=size)


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        (lambda b, m: (np.ones(36), 0), {}, r"must give priors \(1, 36\)"),
        (lambda b, m: (-np.ones(m.shape), np.zeros(len(b))), {}, "softmax"),
        (lambda b, m: (m, np.full(len(b), np.nan)), {}, "values are not finite"),
        (knows_nothing, {"c_puct": -1}, "c_puct"),
        (knows_nothing, {"method": "uct"}, "valid: puct, gumbel"),
        (knows_nothing, {"considered": 0}, "considered"),
        (knows_nothing, {"method": "gumbel", "rule": lambda edge: 0.0}, "no selection rule"),
        (knows_nothing, {"rule": lambda edge: edge.beauty}, "numba can compile"),
    ],
)
def test_refusals(function, options, message):
    start = Board().to_array(), Board().mask()
    with pytest.raises(OthelloError, match=message):
        SearchAgent(RealRules(function), 2, SearchOptions(**options)).act(*start)


def values_from(root, after):
    def expand(states, actions):
        found = after(states, actions)
        values = np.tanh([len(s) if isinstance(s, str) else np.sum(s) - 1 for s in found])
        return Nodes(found, np.ones((len(states), 2)), values, 0.0, False)

    return search(Nodes(root, np.ones((1, 2)), np.zeros(1)), expand, 30).values


@pytest.mark.parametrize(
    ("narrow", "wide", "after"),
    [
        (np.array([0]), float, lambda states, actions: states + 0.4 * (actions + 1)),
        (np.int8([0]), int, lambda states, actions: states + np.where(actions, 128, -127)),
        (np.array([""]), "U99", lambda states, actions: np.array([f"{s}x" for s in states])),
    ],
)
def test_states_are_not_cut_down_to_the_roots_dtype(narrow, wide, after):
    assert np.array_equal(values_from(narrow, after), values_from(narrow.astype(wide), after))


@pytest.mark.parametrize(
    ("root", "leaf", "cause"),
    [([[0, 0]], [[1]], "shape"), ([0], ["a"], "dtype"), ([0], np.uint64([2**63]), "dtype")],
)
def test_states_that_cannot_be_kept_are_refused(root, leaf, cause):
    with pytest.raises(OthelloError, match=cause):
        values_from(np.array(root), lambda states, actions: np.array(leaf))


def test_a_search_agent_rates_batches_and_has_a_fingerprint_if_its_model_does():
    model = RealRules(lambda boards, masks: (masks * 1.0, np.zeros(len(boards))))
    agent, boards = SearchAgent(model, 20), [Board(), Board().play("e4")]
    values = agent.move_values_batch([b.to_array() for b in boards], [b.mask() for b in boards])
    for board, row in zip(boards, values, strict=True):
        np.testing.assert_equal(row, agent.move_values(board.to_array(), board.mask()))
        assert np.array_equal(np.isfinite(row), board.mask())
        assert np.nansum(row) == pytest.approx(1)

    def fingerprint(simulations=20, text="a", turn_board=False, **options):
        options = SearchOptions(**options)
        return SearchAgent(
            model, simulations, options, turn_board=turn_board, fingerprint=text
        ).fingerprint()

    others = [fingerprint(21), fingerprint(text="b"), fingerprint(turn_board=True)]
    assert len({fingerprint(), fingerprint(), fingerprint(c_puct=2), *others}) == 5
    assert agent.fingerprint() is fingerprint(rule=lambda edge: 0.0) is None


def test_logits_are_refused_as_priors():
    with pytest.raises(OthelloError, match="cannot be negative"):
        flat([-1.0, 0.1], 5)
    with pytest.raises(OthelloError, match="cannot be negative"):
        search(*table_model({0: ([1.0], 0.0, 0.0, True), 1: ([-1.0], 0.0, 0.0, True)}), 1)


@pytest.mark.parametrize("scale", [1, 1e-9, 1e-60])
def test_small_priors_keep_their_proportions(scale):
    model = RealRules(lambda boards, masks: (scale * 10.0 ** -np.arange(36)[None], np.zeros(1)))
    priors = model.roots(Board().to_array()[None], Board().mask()[None]).priors[0, Board().mask()]
    actions = np.flatnonzero(Board().mask())
    assert np.log10(priors) == pytest.approx(actions[0] - actions, abs=1e-3)


def test_no_rounding_makes_an_action_unavailable_or_the_noise_even():
    assert flat([1, 1e-60, 0], 20, fpu=-1, c_puct=0).visits[0, 1] > 0
    priors = flat([0.25] * 4, count=2000, noise=1.0, noise_alpha=0.01).priors
    assert priors.min() > 0
    assert priors.max(axis=1).min() > 0.26


@pytest.mark.parametrize("actions", [[0], [14], [-42], [36], [22 + 64], [22.0], [22, 22], []])
def test_the_real_rules_refuse_what_is_no_legal_action(actions):
    with pytest.raises(OthelloError, match="action"):
        RealRules(knows_nothing).expand(Board().to_array()[None], actions)


@pytest.mark.parametrize("method", ["puct", "gumbel"])
def test_a_search_of_no_positions_finds_nothing(method):
    agent = SearchAgent(RealRules(knows_nothing), 4, SearchOptions(method=method))
    assert agent.search(np.zeros((0, 6, 6)), np.zeros((0, 36))).policy.shape == (0, 36)
    assert flat([0.5, 0.5], 4, count=0, method=method, noise=0.5).actions.shape == (0,)


def test_the_margin_can_count_towards_the_final_reward():
    board = Board("XXXX XXXX XXXX XXO- X")
    model = RealRules(knows_nothing, margin_weight=0.25)
    assert model.expand(board.to_array()[None], [15]).rewards == [0.75 + 0.25 * np.tanh(3)]


def test_sequential_halving_shares_the_simulations_among_the_best_candidates():
    priors = np.array([6, 5, 4, 3, 2, 1]) / 21
    found = flat(priors, 16, method="gumbel", considered=4, gumbel_scale=0)
    assert found.visits.tolist() == [[6, 6, 2, 2, 0, 0]]
    assert found.policy[0] == pytest.approx(priors)  # all Q-values are equal


def test_gumbel_noise_draws_the_action_from_the_priors():
    found = flat([0.7, 0.2, 0.1, 0], 4, count=4000, method="gumbel")
    assert np.bincount(found.actions, minlength=4) / 4000 == pytest.approx(
        [0.7, 0.2, 0.1, 0], abs=0.02
    )


@pytest.mark.parametrize("scale", [0, 0.01, 0.1])
def test_the_value_scale_sets_how_far_q_values_move_the_gumbel_policy(scale):
    even = [0.5, 0.5]
    tree = {0: (even, 0.0, 0.0, True), 1: (even, -0.3, 0.0, True), 2: (even, 0.3, 0.0, True)}
    options = SearchOptions(method="gumbel", gumbel_scale=0, value_scale=scale)
    (policy,) = search(*table_model(tree), 2, options).policy
    assert np.log(policy[0] / policy[1]) == pytest.approx((50 + 1) * scale, abs=1e-4)


def test_gumbel_search_plays_what_it_has_proven(endgames):
    agent = SearchAgent(RealRules(knows_nothing), 300, SearchOptions(method="gumbel"), seed=0)
    found = agent.search(endgames, legal_masks(endgames))
    won = (found.outcomes == 1).any(axis=1)
    assert won.sum() > 20
    assert not found.policy[won][found.outcomes[won] != 1].any()
    for board, action in zip(endgames[won], found.actions[won], strict=True):
        assert solve(-slow_play(board, action)).value < 0
    assert found.policy.sum(axis=1) == pytest.approx(1)


@pytest.mark.libraries
@pytest.mark.parametrize(("simulations", "considered"), [(3, 16), (16, 4), (50, 5)])
def test_gumbel_search_equals_mctx(simulations, considered):
    """The toy game is random tables, with unavailable actions, ends, and two moves in a row."""
    import jax
    import mctx

    rng, states, actions, roots = np.random.default_rng(0), 300, 6, np.arange(100)
    logits, values = rng.normal(size=(states, actions)), rng.uniform(-1, 1, states)
    logits[:, 1:][rng.random((states, actions - 1)) < 0.15] = -np.inf
    priors = np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)
    following, rewards = rng.integers(states, size=logits.shape), rng.normal(size=logits.shape) / 4
    changed, end = rng.random(logits.shape) < 0.8, states - 1
    following[rng.random(logits.shape) < 0.1] = following[end] = end
    priors[end] = values[end] = rewards[end] = 0

    def expand(parents, moves):
        new = following[parents, moves]
        return Nodes(
            new, priors[new], values[new], rewards[parents, moves], changed[parents, moves]
        )

    def recurrent(params, key, moves, parents):
        table, discounts = jax.numpy.asarray, np.where(changed, -0.9, 0.9)
        new = table(following)[parents, moves]
        return mctx.RecurrentFnOutput(
            reward=table(rewards)[parents, moves],
            discount=table(discounts)[parents, moves],
            prior_logits=table(logits)[new],
            value=table(values)[new],
        ), new

    options = SearchOptions(
        method="gumbel", considered=considered, gumbel_scale=0, proofs=False, discount=0.9
    )
    ours = search(Nodes(roots, priors[roots], values[roots]), expand, simulations, options)
    with jax.enable_x64():
        theirs = mctx.gumbel_muzero_policy(
            None,
            jax.random.key(0),
            mctx.RootFnOutput(prior_logits=logits[roots], value=values[roots], embedding=roots),
            recurrent,
            simulations,
            invalid_actions=(priors[roots] == 0).astype(int),
            max_num_considered_actions=considered,
            gumbel_scale=0.0,
        )
        assert np.array_equal(ours.visits, theirs.search_tree.summary().visit_counts)
        assert np.array_equal(ours.actions, theirs.action)
        np.testing.assert_allclose(ours.policy, theirs.action_weights, atol=1e-5)

"""The classes AlphaZero and MuZero, with our networks and with a user's."""

import contextlib
import copy
import functools
import random
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from distributed import Client, LocalCluster
from torch import nn

from helpers import python, started
from othello_agents import AlphaZero, MuZero, compare, prefill, score_against
from othello_agents.base import digest
from othello_agents.networks import weights
from othello_agents.networks.patterns import policy_head
from othello_agents.puct import RealRules, SearchOptions
from othello_gym import Board, OthelloError, collect, make_agent, match, transitions
from othello_gym.engine import arrays, symmetry

SMALL = {"size": 4, "seed": 0, "simulations": 2, "games": 6, "games_per_job": 2}
SMALL |= {"interval": 3, "batch_size": 8}
QUIET = {"rounds": 2, "progress": False}


class Net(nn.Module):
    def __init__(self, logits=16, keep_axis=False):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(16, 8), nn.BatchNorm1d(8), nn.Dropout(0.1))
        self.heads, self.keep_axis = nn.Linear(8, logits + 1), keep_axis

    def forward(self, boards):
        outputs = self.heads(self.body(boards.flatten(1)))
        return outputs[:, 1:], (outputs[:, :1] if self.keep_axis else outputs[:, 0]).tanh()


class Model(nn.Module):
    def __init__(self, logits=17, shrink=0):
        super().__init__()
        self.first, self.moves = nn.Linear(16, 8), nn.Embedding(17, 8)
        self.next, self.heads = nn.Linear(8, 9 - shrink), nn.Linear(8, logits + 1)

    def represent(self, boards):
        return self.first(boards.flatten(1)).tanh()

    def dynamics(self, states, actions):
        outputs = self.next(states + self.moves(actions)).tanh()
        return outputs[:, 1:], outputs[:, 0]

    def predict(self, states):
        outputs = self.heads(states)
        return outputs[:, 1:], outputs[:, 0].tanh()


def changed(policy=lambda x: x, value=lambda x: x):
    class Changed(Net):
        def forward(self, boards):
            logits, values = super().forward(boards)
            return policy(logits), value(values)

    return Changed


LEARNERS = [
    (AlphaZero, None),
    (AlphaZero, "plain"),
    (AlphaZero, Net),
    (MuZero, None),
    (MuZero, Model),
]
every_learner = pytest.mark.parametrize(("learner", "network"), LEARNERS)


@pytest.fixture(scope="module")
def small_games():
    return collect([("random", "random")], games=30, size=4, progress=False)


def priors(agent):
    board = Board(size=4).play("b1")
    return agent.search([board.to_array()], [board.mask()]).priors.tolist()


def state_of(model):
    state = digest(weights.flatten(model.state_dict()))
    return state, model._generator.bit_generator.state, model.history


@every_learner
def test_a_saved_model_trains_on_as_the_one_in_memory(learner, network, small_games, tmp_path):
    model = learner(network, search=SearchOptions(method="gumbel"), **SMALL)
    assert prefill(model, small_games) >= small_games.move_count
    model.learn_offline(2, **QUIET).learn_by_self_play(6, out=tmp_path / "run", **QUIET)
    model.save(tmp_path / "whole.zip", include=["replay_buffer"])
    model.save(tmp_path / "bare")
    loaded = [learner.load(tmp_path / name, network=network) for name in ("run", "whole.zip")]
    bare = learner.load(tmp_path / "bare", network=network)
    spec = make_agent(f"{model.story.learner}:4", path=tmp_path / "bare", network=network)
    assert priors(spec) == priors(bare.as_agent(4)) == priors(model.as_agent(4))
    assert spec.fingerprint() == model.as_agent(4).fingerprint()
    assert (spec.fingerprint() is None) == callable(network)
    with pytest.raises(OthelloError, match="buffer is empty"):
        bare.learn_offline(1)

    for each in (model, *loaded):
        each.learn_by_self_play(4, **QUIET)
    assert [state_of(each) for each in loaded] == [state_of(model)] * 2
    assert [point["updates"] for point in model.history] == [1, 2, 5, 8, 10, 12]
    assert priors(model.as_agent(4)) != priors(spec)


@every_learner
def test_a_seed_gives_one_model_whatever_the_workers_and_the_global_state(learner, network):
    def global_state():
        return random.getstate(), digest(np.random.mtrand.get_state(), torch.get_rng_state())

    def trained(workers):
        model = learner(network, **SMALL).learn_by_self_play(9, workers=workers, **QUIET)
        return state_of(model), priors(model.as_agent(4))

    before, usual = global_state(), trained(1)
    assert trained(3) == usual
    assert global_state() == before
    torch.set_default_dtype(torch.float64)
    try:
        torch.rand(1)
        assert trained(2) == usual
        assert torch.get_default_dtype() == torch.float64
    finally:
        torch.set_default_dtype(torch.float32)


def test_a_cluster_gives_the_same_model_though_a_worker_is_killed(tmp_path):
    place = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with contextlib.ExitStack() as stack:
        cluster = stack.enter_context(LocalCluster(n_workers=0, **place))
        command = [sys.executable, "-m", "dask", "worker", cluster.scheduler_address, "--no-nanny"]
        command += ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        start = functools.partial(started, [*command, "--nthreads", 1], stderr=subprocess.DEVNULL)
        workers = [stack.enter_context(start(cwd=tmp_path)) for _ in range(2)]
        client = stack.enter_context(Client(cluster, set_as_default=False))
        client.wait_for_workers(2, timeout=200)
        executor, submitted = client.get_executor(pure=False), []
        submit = executor.submit

        def submit_and_kill(*task):
            submitted.append(submit(*task))
            if len(submitted) == 6:  # with the jobs of the second iteration on their way
                workers[0].kill()
            return submitted[-1]

        executor.submit = submit_and_kill
        model = AlphaZero(**SMALL).learn_by_self_play(12, executor=executor, **QUIET)
    assert len(submitted) == 12
    assert state_of(model) == state_of(AlphaZero(**SMALL).learn_by_self_play(12, **QUIET))


def test_an_interrupted_call_resumes_and_another_job_is_refused(tmp_path):
    def interrupt(model):
        if model.history:
            raise KeyboardInterrupt
        return {}

    class Edited(Net):
        def forward(self, boards):
            return super().forward(2 * boards)

    Edited.__name__ = "Net"
    with pytest.raises(KeyboardInterrupt):
        AlphaZero(Net, **SMALL).learn_by_self_play(8, out=tmp_path, evaluate=interrupt, **QUIET)
    for model, cause in [
        (AlphaZero(Edited, **SMALL), "your network has changed"),
        (AlphaZero(Net, search=SearchOptions(noise=0.1), **SMALL), "search"),
    ]:
        with pytest.raises(OthelloError, match=cause):
            model.learn_by_self_play(8, out=tmp_path, **QUIET)
    resumed = AlphaZero(Net, **SMALL).learn_by_self_play(8, out=tmp_path, resume=True, **QUIET)
    resumed.learn_by_self_play(8, out=tmp_path, resume=True, **QUIET)  # a cell that is run again
    assert state_of(resumed) == state_of(AlphaZero(Net, **SMALL).learn_by_self_play(8, **QUIET))

    with pytest.raises(OthelloError, match="network=MODULE:NAME"):
        make_agent("alphazero", path=tmp_path)
    spec = f"alphazero:4,path={tmp_path},network={__name__}:Net,method=gumbel,considered=2"
    assert match(spec, "random", games=2, size=4, progress=False).games == 2


@pytest.mark.parametrize(
    ("learner", "network", "message"),
    [
        (AlphaZero, lambda: Net(17), r"returns \(7, 17\) .* logits \(n, 16\) and values \(n,\)"),
        (AlphaZero, lambda: Net(keep_axis=True), r"\(7, 1\) for n = 7; .* values \(n,\)"),
        (AlphaZero, lambda: nn.Linear(4, 4), r"returns \(7, 4, 4\) for"),
        (AlphaZero, lambda: nn.Linear(5, 4), r"forward fails .* from \(n, 4, 4\) it must"),
        (AlphaZero, nn.Flatten, "no weights"),
        (AlphaZero, nn.Linear, "without arguments"),
        (AlphaZero, changed(policy=lambda x: x.softmax(1)), "remove the final softmax"),
        (AlphaZero, changed(policy=nn.functional.dropout), "random in evaluation mode"),
        (AlphaZero, changed(policy=lambda x: x.log_softmax(0)), "other boards in the batch"),
        (AlphaZero, changed(value=lambda x: 36 * x), "between -1 and 1"),
        (AlphaZero, changed(value=torch.squeeze), "bare squeeze"),
        (AlphaZero, "resnet", "valid: afterstate, plain"),
        (MuZero, Net, r"represent fails .* states \(n, \.\.\.\)"),
        (MuZero, lambda: Model(16), r"predict returns .* logits \(n, 17\)"),
        (MuZero, lambda: Model(shrink=1), r"dynamics returns .* states \(n, 8\) and rewards"),
    ],
)
def test_a_network_that_does_not_fit_is_told_the_expected_shapes(learner, network, message):
    with pytest.raises(OthelloError, match=message):
        learner(network, size=4)


@pytest.mark.parametrize(
    "options",
    [{"td_lambda": 2}, {"search": "gumbel"}, {"simulations": 0}, {"unroll": 2}, {"width": 0}],
)
def test_bad_hyperparameters_are_refused_by_name(options):
    with pytest.raises(OthelloError, match=next(iter(options))):
        AlphaZero(size=4, **options)


@pytest.mark.parametrize(("learner", "network"), [(AlphaZero, Net), (MuZero, Model)])
def test_a_built_module_and_one_that_cannot_be_deep_copied(learner, network):
    def uncopyable():
        module = network()
        nn.utils.spectral_norm(module.heads)
        return module

    built = network()
    before = built.heads.weight.clone()
    for given in (built, uncopyable):
        model = learner(given, **SMALL).learn_by_self_play(4, **QUIET)
        assert match(model.as_agent(2), "random", games=2, size=4, progress=False).games == 2
    assert torch.equal(built.heads.weight, before)


def test_a_copy_is_of_the_trained_network_even_if_its_builder_has_changed():
    scale = [1]
    model = AlphaZero(lambda: changed(policy=functools.partial(torch.mul, scale[0]))(), **SMALL)
    before, scale[0] = priors(model.as_agent()), 2
    assert priors(model.as_agent()) == before


def test_weights_are_refused_by_a_network_that_computes_something_else(tmp_path):
    AlphaZero(Net, **SMALL).save(tmp_path)
    for load in (
        AlphaZero.load,
        lambda path, network: make_agent("alphazero", path=path, network=network),
    ):
        with pytest.raises(OthelloError, match="computes something else"):
            load(tmp_path, changed(value=torch.neg))


def test_a_loss_of_ones_own_gets_the_extra_outputs_and_the_final_boards(small_games):
    class Owners(Net):
        def forward(self, boards):
            return *super().forward(boards), boards

    class WithOwnership(AlphaZero):
        def compute_loss(self, outputs, batch):
            assert batch.final_boards.shape == batch.observations.shape == (8, 4, 4)
            assert (batch.final_boards != 0)[batch.observations != 0].all()
            assert torch.equal(batch.values, batch.final_boards.sum(dim=(1, 2)).sign())
            assert batch.masks[batch.policies > 0].all()
            return super().compute_loss(outputs, batch) | {"owners": 0 * outputs[2].sum() + 5}

    model = WithOwnership(Owners, margin_weight=0, **SMALL)
    prefill(model, small_games)
    point = model.learn_offline(2, **QUIET).history[-1]
    assert point["loss"] == pytest.approx(point["policy"] + point["value"] + 5)
    with pytest.raises(OthelloError, match="cannot use your compute_loss"):
        WithOwnership(**SMALL)


def test_muzero_shows_a_loss_its_unrolled_states_and_the_real_boards():
    class Consistent(MuZero):
        def compute_loss(self, outputs, batch):
            real = self.network.module.represent(batch.observations.flatten(0, 1))
            errors = (outputs.states - real.view_as(outputs.states)).square().mean(dim=(1, 2))
            assert errors[0] < 1e-10 < errors[1:].min()
            return super().compute_loss(outputs, batch) | {"consistency": errors.mean()}

    assert Consistent(Model, **SMALL).learn_by_self_play(2, **QUIET).history[-1]["consistency"] > 0


@pytest.mark.parametrize(("learner", "network"), [(AlphaZero, Net), (MuZero, Model)])
def test_the_optimiser_the_schedule_and_the_clipping_decide_the_step(learner, network, tmp_path):
    def flat(model):
        return nn.utils.parameters_to_vector(model.network.parameters()).detach()

    options = {"optimizer_class": torch.optim.SGD, "optimizer_kwargs": {"momentum": 0.9}}
    options |= {"learning_rate": lambda remaining: 0.5 * remaining, "max_grad_norm": 0.01}
    model = learner(network, **options, **SMALL)
    before = flat(model)
    model.learn_by_self_play(1, out=tmp_path, **QUIET)
    assert (flat(model) - before).norm() == pytest.approx(0.5 * 0.01, rel=1e-3)
    loaded = learner.load(tmp_path, network)
    assert torch.allclose(*(flat(each.learn_by_self_play(2, **QUIET)) for each in (model, loaded)))


@pytest.mark.parametrize(("augment", "count"), [("none", 1), ("rotations", 4), ("symmetries", 8)])
def test_stored_games_are_sampled_in_the_orientations_of_augment(games, augment, count):
    class Watched(AlphaZero):
        def compute_loss(self, outputs, batch):
            seen.update(x.numpy().tobytes() for x in batch.observations if x.abs().sum() == 20)
            return super().compute_loss(outputs, batch)

    seen, model = set(), Watched("plain", batch_size=2000, width=2, hidden=2, seed=0)
    prefill(model, games[:1], augment=augment)
    model.learn_offline(1, **QUIET)
    assert len(seen) == count


def test_search_options_that_are_left_out_keep_the_learners_defaults():
    usual = AlphaZero(size=4).config.search
    assert AlphaZero(size=4, search=SearchOptions(considered=2)).config.search == replace(
        usual, considered=2
    )
    for options in (SearchOptions(c_puct=2.0), SearchOptions(method="puct", c_puct=2.0)):
        config = AlphaZero(size=4, search=copy.deepcopy(options)).config
        assert config.search == SearchOptions(c_puct=2.0, noise=0.25, temperature=0.5)
    assert AlphaZero(size=4).as_agent(search=SearchOptions(fpu=0.1))._options.c_puct == 0.5


@pytest.mark.parametrize("simulations", [1, 2, 4])
def test_few_simulations_of_puct_give_finite_targets(simulations):
    options = {"search": SearchOptions(method="puct"), "simulations": simulations, "games": 256}
    model = AlphaZero("plain", width=2, hidden=2, seed=0, **options).learn_by_self_play(1, **QUIET)
    assert np.isfinite(model.state_dict()["replay_buffer"]["rows"]["values"]).all()


def test_muzero_keeps_the_ratios_of_small_legal_priors():
    class Sure(Model):
        def predict(self, states):
            logits, values = super().predict(states)
            return 0 * logits + torch.eye(17)[16] * 40 + torch.arange(17), values

    found = np.array(priors(MuZero(Sure, size=4).as_agent(0)))[0]
    legal = Board(size=4).play("b1").legal_moves
    assert found[list(legal)] == pytest.approx(np.exp(legal) / np.exp(legal).sum(), rel=1e-3)


@pytest.mark.parametrize(("learner", "network"), [(AlphaZero, Net), (MuZero, Model)])
def test_the_prior_temperature_is_saved_and_acts_only_in_a_search(learner, network, tmp_path):
    learner(network, prior_temperature=3, **SMALL).save(tmp_path)
    flat = make_agent(f"{learner.AGENT}:2", path=tmp_path, network=network)
    expected = np.cbrt(priors(learner(network, prior_temperature=3, **SMALL).as_agent(0)))
    assert priors(flat) == pytest.approx(expected / expected.sum(), abs=1e-5)


def test_the_default_network_learns_from_nothing():
    model = AlphaZero(size=4, seed=0, games=256, interval=16, batch_size=256)
    untrained = model.as_agent(0)
    model.learn_by_self_play(320, evaluate=score_against("random", games=2), **QUIET)
    assert model.history[1]["value"] < model.history[0]["value"]
    scores = [
        match(agent, "random", games=1000, size=4, openings=False, progress=False).score
        for agent in (untrained, model.as_agent(0))
    ]
    assert scores[1] > max(0.75, scores[0] + 0.15)
    report = compare({"model": model}, ["random"], games=2, progress=False)
    assert "AlphaZero" in str(report)


def test_the_default_network_needs_no_torch():
    code = "from othello_agents import AlphaZero; import sys"
    code += "\nAlphaZero(size=4, games=2).learn_by_self_play(1, progress=False).as_agent()"
    assert python(code + "\nprint('torch' in sys.modules)") == "False\n"


@pytest.fixture(scope="module")
def afterstate(games):
    model = AlphaZero(seed=0, batch_size=256, width=20, hidden=20)
    prefill(model, games)
    return model.learn_offline(60, **QUIET).network


@pytest.fixture(scope="module")
def boards(games):
    return transitions(games[:20], augment="none").states


def test_the_afterstate_network_plays_by_the_real_rules(afterstate, boards):
    masks = arrays.legal_masks(boards)
    real = RealRules(
        lambda *position: afterstate.roots(*position)[1:3],
        margin_weight=afterstate.margin_weight,
    )
    expected = real.expand(boards, masks.argmax(axis=1))
    leaves = afterstate.expand(afterstate.roots(boards, masks).states, masks.argmax(axis=1))
    for name in ("priors", "rewards", "changed"):
        np.testing.assert_allclose(getattr(leaves, name), getattr(expected, name), atol=1e-6)
    assert leaves.rewards.any()


def test_the_afterstate_policy_turns_with_the_board(afterstate, boards):
    upright = afterstate.roots(boards, None)
    assert np.array_equal(upright.priors > 0, arrays.legal_masks(boards))
    for k in symmetry.ALL:
        turned = afterstate.roots(symmetry.transform_boards(boards, k), None)
        back = turned.priors[:, symmetry.destinations(6)[k]]
        np.testing.assert_allclose(back, upright.priors, atol=1e-4)
        np.testing.assert_allclose(turned.values, upright.values, atol=1e-4)


def test_the_heads_gradient_is_the_slope_of_the_cross_entropy(afterstate, boards):
    afterstate, position = afterstate.frozen(), arrays.to_bitboards(boards)
    targets = np.eye(36, dtype=np.float32)[arrays.legal_masks(boards).argmax(axis=1)]
    errors, gradient = afterstate.roots(boards, None).priors - targets, 0 * afterstate.head_weights
    policy_head.add_gradient(
        afterstate.patterns.address, afterstate.rewards, *position, errors, gradient
    )
    step, losses = np.random.default_rng(0).normal(size=gradient.shape) / 100, []
    for change in (step, -2 * step):
        afterstate.head_weights += change
        losses.append(
            -np.log(afterstate.roots(boards, None).priors[targets > 0], dtype=float).sum()
        )
    assert (losses[0] - losses[1]) / 2 == pytest.approx((gradient * step).sum(), rel=0.01)


def test_the_afterstate_network_checks_what_its_kernels_get(afterstate, boards):
    states = afterstate.roots(boards[:1], None).states
    for call in (
        lambda: afterstate.roots(np.ones((1, 8, 8)), None),
        lambda: afterstate.expand(states, [99]),
        lambda: afterstate.expand(states, []),
        lambda: afterstate.expand(states | 1 << 40, [22]),
    ):
        with pytest.raises(OthelloError):
            call()


def test_a_script_of_two_stages_can_be_run_again(small_games, tmp_path):
    def script():
        model = AlphaZero(window=50, **SMALL)
        prefill(model, small_games)
        for name in ("first", "second"):
            model.learn_by_self_play(4, out=tmp_path / name, **QUIET)
        assert [len(stage.sources) for stage in model.story.stages] == [1, 0]
        return state_of(model)

    assert script() == script()

"""The DQN's targets against hand-computed ones, its variants, and its subclasses."""

import gymnasium as gym
import numpy as np
import pytest
import torch
from stable_baselines3.common.buffers import ReplayBuffer
from torch import nn

from helpers import DATA, slow_moves, stored
from othello_agents import OthelloDQN, compare, prefill, train_ntuple
from othello_agents.dqn.priorities import PrioritizedBuffer
from othello_agents.dqn.sampling import draw, to_batch
from othello_gym import Board, DataError, OthelloError, collect, make_agent, positions, transitions

SMALL = {"batch_size": 16, "buffer_size": 4096, "seed": 0}
QUIET = {"rounds": 2, "progress": False}
ALL = {"double": True, "dueling": True, "n_steps": 3, "prioritized": True}
BOARD = Board().play("e4").play("c5")


def linear():
    return nn.Sequential(nn.Flatten(), nn.Linear(36, 36))


def filled(games, network="plain", kind=OthelloDQN, augment="rotations", **options):
    layers = {"width": 8, "hidden": 8} if isinstance(network, str) else {}
    model = kind(network, **SMALL | layers | options)
    prefill(model, games[:20], augment=augment)
    return model


def values(model):
    agent = model.as_agent() if hasattr(model, "as_agent") else model
    return agent.move_values(BOARD.to_array(), BOARD.mask())[BOARD.mask()].tolist()


def sample_batch(buffer, count, gamma, n_steps, rng):
    return to_batch(buffer, draw(buffer, count, rng), gamma, n_steps)


def q(network, board):
    return network(torch.tensor(board[None]))[0].detach().numpy()


@pytest.mark.parametrize("network", ["plain", linear])
@pytest.mark.parametrize(("n_steps", "double"), [(1, False), (1, True), (3, False), (3, True)])
def test_targets_have_the_right_signs_across_passes_and_ends(games, network, n_steps, double):
    env = gym.make("Othello6x6-v0", opponent=None)
    options = {"gamma": 0.9, "n_steps": n_steps, "double": double, "augment": "none"}
    model = filled(games, network, env=env, **options)
    with torch.no_grad():  # so that the two networks prefer other moves
        for weights in model.q_net.parameters():
            weights.neg_()
    rows, movers = transitions(games[:20], augment="none"), positions(games[:20]).to_play
    batch = sample_batch(model.replay_buffer, 500, 0.9, n_steps, np.random.default_rng(0))
    cases = set()
    for first, target in zip(batch.indices, model.compute_targets(batch), strict=True):
        expected, signs = 0.0, []
        for step in range(n_steps + 1):
            row = first + step
            signs.append(1 if movers[row] == movers[first] else -1)
            if step == n_steps:
                board, legal = rows.states[row], slow_moves(rows.states[row])
                choice = q(model.q_net if double else model.q_net_target, board)[legal].argmax()
                expected += 0.9**step * signs[-1] * q(model.q_net_target, board)[legal][choice]
                break
            expected += 0.9**step * signs[-1] * rows.rewards[row]
            if rows.dones[row]:
                signs.append(0)
                break
        assert target.item() == pytest.approx(expected, abs=1e-3)
        cases.add(tuple(signs))
    assert {case[1] for case in cases} == {-1, 0, 1}  # a reply, the end, and a pass
    assert n_steps == 1 or {(1, -1, 1, -1), (1, -1, 0), (1, -1, 1, 0), (1, -1, -1, 1)} <= cases


def test_n_steps_follow_a_game_in_any_orientation_and_stop_where_it_was_dropped():
    model = OthelloDQN(linear, n_steps=3, gamma=0.5, **SMALL).learn_by_self_play(8, **QUIET)
    batch = sample_batch(model.replay_buffer, 300, 0.5, 3, np.random.default_rng(0))
    move, board = np.divmod(batch.indices, model.n_envs)
    last = np.where(move <= board % 32, np.minimum(board % 32, 7), 7)  # each drops its first game
    followed = np.minimum(3, last - move + 1)
    after = model.replay_buffer.next_observations
    for m, b, count, discount in zip(move, board, followed, batch.discounts, strict=True):
        replies = sum(bool(slow_moves(-cells)) for cells in after[m : m + count, b])  # or passes
        assert discount == (-1) ** replies * 0.5**count
    discs = [
        boards.abs().sum(dim=(1, 2)) for boards in (batch.observations, batch.next_observations)
    ]
    assert np.array_equal(discs[1] - discs[0], followed)


@pytest.mark.parametrize("network", ["plain", linear])
def test_dueling_values_have_the_value_stream_as_their_mean(games, network):
    q_net, board = filled(games, network, dueling=True).q_net, BOARD.to_array()
    found, advantages = (q(net, board)[BOARD.mask()] for net in (q_net, q_net.advantage))
    value = q_net.scale * q_net.value(torch.tensor(board[None]).float()).mean().item()
    assert found == pytest.approx(value + advantages - advantages.mean(), abs=1e-5)


def test_a_verbose_model_prints_the_loss_of_each_round(games, capsys):
    filled(games, verbose=1).learn_offline(4, **QUIET).learn_by_self_play(4, **QUIET)
    assert capsys.readouterr().out.count(" loss ") == 4


def test_prioritized_replay_draws_by_error_and_weighs_against_it(games):
    model = filled(games, linear, prioritized=True, replay_buffer_kwargs={"alpha": 1, "beta": 1})
    buffer, rng = model.replay_buffer, np.random.default_rng(0)
    count = buffer.size() * buffer.n_envs
    assert (buffer.priorities.ravel() == (np.arange(4096) < count)).all()
    buffer.set_priorities(np.arange(count), 0)
    buffer.update(np.array([3, 700]), torch.tensor([-0.999, 2.999]))
    indices, weights = buffer.draw(4000, rng)
    assert set(indices) == {3, 700}
    assert (indices == 700).mean() == pytest.approx(0.75, abs=0.02)
    assert weights == pytest.approx(np.where(indices == 3, 1, 1 / 3))


def test_training_gives_drawn_transitions_their_errors_as_priorities(games):
    class Watched(OthelloDQN):
        def compute_loss(self, q_values, targets, batch):
            seen.append((batch.indices, (q_values - targets).detach().abs().numpy()))
            return super().compute_loss(q_values, targets, batch)

    seen, model = [], filled(games, linear, Watched, prioritized=True)
    model.train(1, 16)
    ((indices, errors),) = seen
    assert model.replay_buffer.priorities.ravel()[indices] == pytest.approx((errors + 1e-3) ** 0.6)


@pytest.mark.parametrize("network", ["plain", linear])
@pytest.mark.parametrize("stage", ["learn_offline", "learn_by_self_play"])
def test_all_variants_together_resume_and_reload(games, tmp_path, network, stage):
    def stop(model):
        if model.history:
            raise KeyboardInterrupt
        return {}

    def train(**options):
        return getattr(filled(games, network, **ALL), stage)(8, **QUIET, **options)

    with pytest.raises(KeyboardInterrupt):
        train(out=tmp_path, evaluate=stop)
    whole, again = train(), {} if network == "plain" else {"network": linear}
    assert values(train(out=tmp_path, resume=True)) == values(whole)
    loaded = OthelloDQN.load(tmp_path, **again)
    assert values(loaded) == values(make_agent("dqn", path=tmp_path, **again)) == values(whole)
    assert ALL.items() <= loaded.story.settings.items()
    assert isinstance(loaded.replay_buffer, PrioritizedBuffer)
    with pytest.raises(DataError, match="double: True there, False here"):
        getattr(filled(games, network, **ALL | {"double": False}), stage)(8, out=tmp_path, **QUIET)


def test_a_stored_model_of_version_3():
    model = OthelloDQN.load(DATA / "dqn-v3/variants.zip", network=linear)
    assert values(model) == pytest.approx(stored("dqn-v3/values.json"), abs=1e-5)
    assert {name: getattr(model, name) for name in ALL} == ALL
    assert model.story.stages[0].updates == 4


@pytest.mark.parametrize("name", ALL)
def test_the_afterstate_network_refuses_each_variant(name):
    with pytest.raises(OthelloError, match=f"has no {name}"):
        OthelloDQN("afterstate", **{name: ALL[name]})


@pytest.mark.parametrize("name", ["n_steps", "prioritized"])
def test_a_custom_buffer_cannot_be_followed_or_prioritized(name):
    with pytest.raises(OthelloError, match="leave out replay_buffer_class"):
        OthelloDQN(replay_buffer_class=type("Mine", (ReplayBuffer,), {}), **{name: ALL[name]})


class Huber(OthelloDQN):
    def compute_loss(self, q_values, targets, batch):
        return nn.functional.huber_loss(q_values, targets)


class AsInTheTutorials(OthelloDQN):
    """Its `train` neither counts updates nor moves the target, as in Stable-Baselines3."""

    def train(self, gradient_steps, batch_size=100):
        rows = self.replay_buffer.sample(batch_size)
        loss = self.q_net(rows.observations).gather(1, rows.actions).square().mean()
        self.policy.optimizer.zero_grad()
        loss.backward()
        self.policy.optimizer.step()
        self.logger.record("train/loss", -1.0)
        self.samples = [*getattr(self, "samples", []), rows.actions.tolist()]


def test_the_loss_hook_decides_the_gradient(games):
    class Frozen(OthelloDQN):
        def compute_loss(self, q_values, targets, batch):
            return 0 * q_values.sum() + 7

    model = filled(games, linear, Frozen).learn_offline(8, **QUIET)
    assert values(model) == pytest.approx(values(filled(games, linear)), abs=1e-6)
    assert [point["loss"] for point in model.history] == [7, 7]
    with pytest.raises(OthelloError, match="cannot call your compute_loss"):
        Frozen("afterstate")


@pytest.mark.parametrize("network", ["plain", "afterstate"])
def test_a_subclass_that_changes_nothing_trains_as_its_base(games, network):
    same = type("Same", (OthelloDQN,), {})
    first, second = (
        filled(games, network, k).learn_offline(8, **QUIET) for k in (same, OthelloDQN)
    )
    assert values(first) == values(second)


@pytest.mark.parametrize("stage", ["learn_offline", "learn_by_self_play"])
def test_an_overridden_train_is_used_and_the_target_follows_it(games, stage):
    def train():
        return getattr(filled(games, linear, AsInTheTutorials, tau=1), stage)(8, **QUIET)

    model = train()
    assert [(point["updates"], point["loss"]) for point in model.history] == [(4, -1), (8, -1)]
    assert np.array_equal(*(q(net, BOARD.to_array()) for net in (model.q_net, model.q_net_target)))
    assert model.samples == train().samples and model.samples[0] != model.samples[1]


def test_each_stage_keeps_its_subclass_and_reports_name_it(games, tmp_path, caplog):
    filled(games, linear, Huber).learn_offline(2, out=tmp_path, **QUIET)
    with pytest.raises(DataError, match="subclass: 'Huber' there"):
        filled(games, linear).learn_offline(2, out=tmp_path, resume=True, **QUIET)
    model = OthelloDQN.load(tmp_path, linear).learn_offline(2, **QUIET)
    assert "trained as Huber, and is loaded as OthelloDQN" in caplog.text
    assert [stage.subclass for stage in model.story.stages] == ["Huber", None]
    assert "Huber" in str(compare({"mine": model}, "random", games=2, grade=False, progress=False))


def test_the_arguments_of_a_subclass_are_compared_and_restored(games, tmp_path):
    class Tuned(Huber):
        def __init__(self, network, delta=1.0, seed=None, **options):
            super().__init__(network, seed=seed, **options)
            self.delta = delta

    def train(delta):
        model = filled(games, linear, Tuned, delta=delta)
        return model.learn_offline(2, out=tmp_path, resume=True, **QUIET)

    assert train(0.1).story.subclass == Tuned(linear, 0.1).story.subclass == "Tuned(delta=0.1)"
    with pytest.raises(DataError, match=r"Tuned\(delta=0.1\).* there, 'Tuned\(delta=5\)"):
        train(5)
    assert Tuned.load(tmp_path, linear).delta == 0.1


def test_what_train_logs_becomes_metrics_and_is_not_added_to_the_loss(games):
    class Logging(AsInTheTutorials):
        def train(self, gradient_steps, batch_size=100):
            super().train(gradient_steps, batch_size)
            self.logger.record("train/gap", 3.0)

    model = filled(games, linear, Logging).learn_offline(2, **QUIET)
    assert model.history[-1] == {"updates": 2, "loss": -1, "gap": 3}


def test_new_transitions_get_the_highest_priority(games):
    model = filled(games, linear, prioritized=True, buffer_size=8192).learn_offline(20, **QUIET)
    buffer, end = model.replay_buffer, model.replay_buffer.pos
    prefill(model, games[:20])
    assert buffer.priorities[end : buffer.pos].min() >= buffer.priorities[:end].max() > 1


@pytest.mark.parametrize("options", [{"alpha": -1}, {"beta": 2}, {"alpha": "high"}])
def test_the_exponents_of_prioritized_replay_are_checked(options):
    with pytest.raises(OthelloError, match=next(iter(options))):
        OthelloDQN(linear, prioritized=True, replay_buffer_kwargs=options, **SMALL)


def test_learn_never_returns_weights_that_are_not_finite(games):
    class Unstable(OthelloDQN):
        def compute_loss(self, q_values, targets, batch):
            return (0 * q_values.square()).sqrt().mean()

    for train in (lambda model: model.learn(512), lambda model: model.train(1)):
        with pytest.raises(OthelloError, match="diverged"):
            train(filled(games, linear, Unstable))


@pytest.mark.parametrize("step", [6, 8])
def test_divergence_stops_training_and_leaves_the_last_good_checkpoint(games, tmp_path, step):
    class Unstable(OthelloDQN):  # the square root of zero has no finite gradient
        def compute_loss(self, q_values, targets, batch):
            return (q_values.square() * (self._n_updates + 1 != step)).sqrt().mean()

    with pytest.raises(OthelloError, match="training has diverged"):
        filled(games, linear, Unstable).learn_offline(8, out=tmp_path, **QUIET)
    saved = OthelloDQN.load(tmp_path, network=linear)
    assert saved.story.updates == 4 and np.isfinite(values(saved)).all()


@pytest.mark.parametrize("network", ["plain", "afterstate", linear])
def test_wrong_boards_and_actions_are_refused(games, network):
    board = torch.tensor(BOARD.to_array()[None])
    model = filled(games, network)
    for wrong in (board % 3, board / 2, board[0], torch.zeros(1, 8, 8), board.numpy()):
        with pytest.raises(OthelloError, match="board"):
            model.q_net(wrong)
    with pytest.raises(OthelloError, match="board"):
        model.predict(BOARD.to_array() % 3, deterministic=True)
    for column, value in [("actions", 36), ("actions", -1), ("next_observations", 2)]:
        model = filled(games, network)
        getattr(model.replay_buffer, column)[:] = value
        with pytest.raises(OthelloError, match="the replay buffer holds"):
            model.train(1, 4)


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::torch.jit.TracerWarning")
@pytest.mark.parametrize("options", [{}, {"dueling": True}, {"network": linear}])
def test_a_traced_network_answers_for_other_boards(games, options):
    q_net = filled(games, **options).learn_offline(4, **QUIET).q_net
    boards = torch.tensor(positions(games[:2]).observations).float()
    with torch.no_grad():
        assert torch.allclose(torch.jit.trace(q_net, boards[:1])(boards), q_net(boards), atol=1e-5)
    with pytest.raises(OthelloError, match="cannot trace"):
        torch.jit.trace(filled(games, "afterstate").q_net, boards)


@pytest.mark.parametrize("size", [4, 6, 8])
def test_the_legal_moves_in_torch_are_those_of_the_rules(size):
    rows = positions(collect([("random", "random")], games=20, size=size, progress=False))
    q_net = OthelloDQN(size=size, width=2, hidden=2, buffer_size=8).q_net
    assert np.array_equal(q_net(torch.tensor(rows.observations)).isfinite(), rows.masks)


def test_snapshots_keep_the_agent_of_each_round(games, tmp_path):
    def keep(model):
        seen.append(values(model))
        return {}

    seen, model = [], filled(games, linear).learn_offline(2, **QUIET)
    model.learn_offline(8, out=tmp_path, snapshots=True, evaluate=keep, **QUIET)
    folders = [tmp_path / "snapshots" / name for name in ("6", "10")]
    assert [values(make_agent("dqn", path=path, network=linear)) for path in folders] == seen
    with pytest.raises(OthelloError, match="give one as out="):
        model.learn_offline(2, snapshots=True)


@pytest.mark.libraries
def test_tensorboard_gets_losses_and_evaluations_under_the_runs_name(games, tmp_path):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    def logged(run, tag):
        events = EventAccumulator(str(tmp_path / run)).Reload().Scalars(tag)
        return [(event.step, pytest.approx(event.value)) for event in events]

    model, options = filled(games, tensorboard_log=tmp_path), {"tb_log_name": "mine", **QUIET}
    model.learn_offline(4, evaluate=lambda _: {"score": 0.5}, **options)
    model.learn_by_self_play(4, **options)
    assert logged("mine_1", "train/loss") == [(p["updates"], p["loss"]) for p in model.history]
    assert logged("mine_1", "eval/score") == [(2, 0.5), (4, 0.5)]
    agent = train_ntuple(tmp_path / "weights", games=9, tensorboard_log=tmp_path, progress=False)
    assert logged("ntuple_1", "train/loss") == [(1, agent.story.history[0]["loss"])]

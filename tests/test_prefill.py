import gymnasium as gym
import numpy as np
import pytest
from stable_baselines3 import DQN
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

from helpers import slow_moves
from othello_agents import OthelloDQN, buffer_size_for, prefill
from othello_agents.dqn import prefilling
from othello_gym import OthelloError, load_games, transitions, write_history
from othello_gym.wrappers import MaskInObservation, Planes

ID = "Othello6x6-v0"


def stored(model):
    """The buffer's rows, one environment's after the other."""
    b = model.replay_buffer
    fields = b.observations, b.actions[..., 0], b.next_observations, b.rewards, b.dones
    return [np.concatenate(field[: b.size()].swapaxes(0, 1)) for field in fields]


def assert_starts_with(got, rows):
    for column, expected in zip(got, rows, strict=True):
        assert np.allclose(column[: len(expected)], expected, atol=1e-6)


def test_our_dqn_gets_after_step_rows(games):
    model = OthelloDQN(reward="margin", buffer_size=buffer_size_for(games))
    assert prefill(model, games) == 4 * games.move_count
    assert_starts_with(stored(model), transitions(games, "after-step", reward="margin"))
    assert 0 <= len(stored(model)[0]) - 4 * games.move_count < model.n_envs


@pytest.mark.parametrize("environments", [1, 3])
def test_a_stock_dqn_gets_next_turn_rows_and_forfeits(games, environments):
    env = make_vec_env(lambda: gym.make(ID, reward="outcome"), environments)
    model, rows = (
        DQN("MlpPolicy", env, buffer_size=9000, seed=0),
        transitions(games[:20], "next-turn", reward="outcome"),
    )
    count = len(rows.dones)
    assert prefill(model, games[:20]) == 2 * count
    assert_starts_with(stored(model), rows)
    for state, action, next_state, reward, done in zip(
        *(c[count : 2 * count : 9] for c in stored(model)), strict=True
    ):
        assert action not in slow_moves(state)
        assert np.array_equal(state, next_state)
        assert (reward, done) == (-2, 1)


def test_chunks_and_a_second_call_add_up_to_a_full_buffer(games, monkeypatch):
    monkeypatch.setattr(prefilling, "_GAMES_AT_ONCE", 7)
    model = DQN("MlpPolicy", gym.make(ID), buffer_size=games[:40].move_count, n_steps=3)
    for some in (games[:25], games[25:40]):
        prefill(model, some, augment="none", illegal_rows=0)
    assert (model.replay_buffer.full, model.replay_buffer.pos) == (True, 0)
    assert_starts_with(stored(model), transitions(games[:40], "next-turn", augment="none"))


def test_a_stock_dqn_gets_its_own_observation_form(games):
    model = DQN("MultiInputPolicy", MaskInObservation(Planes(gym.make(ID))), buffer_size=1000)
    prefill(model, games[:2])
    board, rows = games[0].boards()[2], model.replay_buffer.observations
    assert np.array_equal(rows["observation"][1, 0, 1], board.to_array() == -1)
    assert np.array_equal(rows["action_mask"][1, 0], board.mask())


def test_wrappers_that_change_nothing_in_the_buffer_are_accepted(games):
    env = VecNormalize(make_vec_env(lambda: gym.wrappers.TimeLimit(gym.make(ID), 99)))
    assert prefill(DQN("MlpPolicy", env, buffer_size=1000), games[:2]) > 0


def test_our_dqn_replaces_its_own_games_and_never_stored_ones(games):
    model = OthelloDQN(buffer_size=8 * 512, width=2, hidden=2, batch_size=8, seed=0)
    model.learn_by_self_play(11, progress=False)
    for some in (games[:20], games[20:28]):
        prefill(model, some)
    boards = {board.tobytes() for board in stored(model)[0]}
    assert {board.tobytes() for board in transitions(games[:28]).states} <= boards
    with pytest.raises(OthelloError, match="has room for"):
        prefill(model, games[:20])


def test_owners_of_history_files_can_train_on_their_rewards(games, tmp_path):
    imported = load_games(*write_history(games[:5], tmp_path / "run", reward=lambda turn: 0.75))
    model = OthelloDQN(reward="recorded", buffer_size=2000, batch_size=8)
    prefill(model, imported)
    assert set(stored(model)[3]) == {0.75}
    assert np.isfinite(model.learn_offline(2, progress=False).history[-1]["loss"])


def test_the_command_trains_on_history_files(games, othello, tmp_path):
    write_history(games[:20], tmp_path / "old" / "run")
    flags = ["--quick", "--steps", 2, "--data", "old", "--reward", "recorded", "--out", "run"]
    assert "afterstate" not in othello("train", "dqn", *flags)
    assert "20 games from old" in (tmp_path / "run" / "report.md").read_text()


@pytest.mark.parametrize(
    ("make", "options", "message"),
    [
        (lambda: OthelloDQN(buffer_size=1000), {}, "give buffer_size=25"),
        (lambda: OthelloDQN(), {"reward": "outcome"}, "outcome is not the model's, shaped"),
        (lambda: OthelloDQN(), {"illegal_rows": 5}, "stock DQN"),
        (lambda: OthelloDQN(size=4), {}, "games are 6x6"),
        (lambda: DQN("MlpPolicy", gym.make(ID, opponent=None)), {}, "wrong signs"),
        (lambda: DQN("MlpPolicy", gym.make(ID)), {"reward": "margin"}, "not the model's"),
        (lambda: DQN("MlpPolicy", gym.wrappers.ClipReward(gym.make(ID), -1, 1)), {}, "ClipReward"),
        (lambda: DQN("MlpPolicy", gym.wrappers.StickyAction(gym.make(ID), 0.5)), {}, "Sticky"),
    ],
)
def test_refusals_leave_the_buffer_empty(games, make, options, message):
    model = make()
    with pytest.raises(OthelloError, match=message):
        prefill(model, games, **options)
    assert model.replay_buffer.size() == 0

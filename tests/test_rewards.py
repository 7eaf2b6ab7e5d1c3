import gymnasium as gym
import numpy as np
import pytest

from helpers import PUBLISHED, cells, slow_margin, slow_moves
from othello_gym import OthelloError, Reward, rewards, transitions
from othello_gym.engine import arrays


@pytest.mark.parametrize(("state", "action", "after", "paid", "done"), PUBLISHED)
def test_the_published_values(state, action, after, paid, done):
    before = arrays.to_bitboards(cells(state)[None])
    played = arrays.play(*before, [action], 6)
    assert np.array_equal(arrays.to_boards(*played, 6)[0], cells(after))
    steps = rewards.Steps(*before, np.array([action]), *played, np.array([cells(after).all()]))
    assert rewards.pay(rewards.resolve("shaped"), steps, 6) == pytest.approx([paid])


def test_the_environment_pays_the_published_values_by_default():
    env = gym.make("Othello6x6-v0", opponent=None)
    env.reset()
    assert [env.step(22)[1], env.step(26)[1]] == pytest.approx([0.35, 0.2])


def shaped(turn):
    gained = turn.after != turn.state
    border = gained.sum() - gained[1:-1, 1:-1].sum()
    result = 10 * np.sign(turn.next_state.sum()) * turn.done
    return 0.2 * (gained.sum() - 1) + 0.05 * turn.after.sum() + 0.5 * border + result


def phi(board):
    return board[::5, ::5].sum() / 8 + (len(slow_moves(board)) - len(slow_moves(-board))) / 36


BY_HAND = {
    "shaped": shaped,
    "outcome": lambda turn: np.sign(turn.next_state.sum()) * turn.done,
    "margin": lambda turn: slow_margin(turn.next_state) / 36 * turn.done,
    "potential": lambda turn: (
        (np.sign(turn.next_state.sum()) if turn.done else 0.9 * phi(turn.next_state))
        - phi(turn.state)
    ),
}


@pytest.mark.parametrize("view", ["after-step", "next-turn"])
@pytest.mark.parametrize("name", BY_HAND)
def test_built_in_rewards_are_their_formulas(games, view, name):
    options = {"games": games[:30], "view": view, "augment": "none", "gamma": 0.9}
    expected = transitions(reward=BY_HAND[name], **options).rewards
    assert transitions(reward=name, **options).rewards == pytest.approx(expected)


@pytest.mark.parametrize("name", BY_HAND)
def test_a_forfeit_pays_less_than_playing_on(games, name):
    rows, to_go, lowest = transitions(games, "next-turn", reward=name, augment="none"), 0, 0
    for paid, done in zip(rows.rewards[::-1], rows.dones[::-1], strict=True):
        to_go = paid + (0 if done else 0.99 * to_go)
        lowest = min(lowest, to_go)
    env = gym.make("Othello6x6-v0", reward=name)
    env.reset(seed=0)
    assert env.step(0)[1] < lowest < 0


def test_weights_of_ones_own():
    assert (
        rewards.resolve({"win": 1})
        == rewards.resolve(Reward(win=1.0))
        == rewards.resolve("outcome", 0.5)
    )
    for bad in ({"wins": 1}, {"win": float("nan")}, 3, "shape"):
        with pytest.raises(OthelloError):
            rewards.resolve(bad)

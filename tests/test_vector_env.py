import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode
from stable_baselines3.common.vec_env import DummyVecEnv

from helpers import first_legal
from othello_agents.sb3 import SB3VecEnv
from othello_gym import IllegalMoveError, OthelloError
from othello_gym.envs.vector import OthelloVectorEnv

ID, BOARDS = "Othello6x6-v0", 9
KEYS = ["action_mask", "to_play", "discs", "winner", "illegal"]


def mostly_legal(masks, rng):
    return (rng.random(masks.shape) * np.maximum(masks, rng.random((len(masks), 1)) < 0.03)).argmax(
        1
    )


def assert_same_infos(ours, theirs):
    assert ours.keys() == theirs.keys()
    for key in KEYS:
        valid = theirs[f"_{key}"]
        assert np.array_equal(ours[f"_{key}"], valid)
        assert np.array_equal(ours[key][valid], theirs[key][valid])
        assert ours[key].dtype == theirs[key].dtype
    if "final_obs" in theirs:
        assert all(map(np.array_equal, ours["final_obs"], theirs["final_obs"]))
        assert_same_infos(ours["final_info"], theirs["final_info"])


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize(
    ("name", "options"),
    [
        (ID, {}),
        (
            ID,
            {"opponent": "mcts:10", "color": "random", "reward": "potential", "illegal": "random"},
        ),
        (
            ID,
            {
                "opponent": first_legal,
                "color": "white",
                "reward": lambda turn: turn.next_state.sum(),
                "illegal_reward": -1000,
            },
        ),
        ("Othello8x8-v0", {"opponent": None}),
        ("Othello4x4-v0", {"opponent": "greedy", "color": "random"}),
    ],
)
def test_it_matches_single_environments_step_for_step(mode, name, options):
    ours = gym.make_vec(name, BOARDS, autoreset_mode=mode, **options)
    theirs = gym.make_vec(name, BOARDS, "sync", {"autoreset_mode": mode}, **options)
    assert isinstance(ours, OthelloVectorEnv)
    assert ours.metadata["autoreset_mode"] == mode
    rng, ends = np.random.default_rng(0), 0
    got, expected = ours.reset(seed=5), theirs.reset(seed=5)
    for _ in range(90):
        actions = mostly_legal(ours.action_masks(), rng)
        for a, b in zip(got[:-1], expected[:-1], strict=True):
            assert np.array_equal(a, b)
            assert a.dtype == b.dtype
        assert_same_infos(got[-1], expected[-1])
        done = got[2] if len(got) == 5 else np.zeros(BOARDS, bool)
        ends += done.sum()
        if mode is AutoresetMode.DISABLED and done.any():
            got, expected = (env.reset(options={"reset_mask": done}) for env in (ours, theirs))
        else:
            got, expected = ours.step(actions), theirs.step(actions)
    assert ends >= BOARDS


def test_a_python_opponent_is_asked_in_one_batch():
    class Counting:
        def __init__(self):
            self.batches, self.act = [], first_legal

        def act_batch(self, observations, masks):
            self.batches.append(len(masks))
            return masks.argmax(axis=1)

    opponent = Counting()
    env = gym.make_vec(ID, BOARDS, opponent=opponent)
    env.reset()
    env.step(np.full(BOARDS, 22))
    assert opponent.batches == [BOARDS]


def test_a_refused_step_changes_no_board():
    env = gym.make_vec(ID, 2, illegal="raise", opponent=None)
    env.reset()
    with pytest.raises(IllegalMoveError, match="board 1"):
        env.step([22, 0])
    for actions in ([22, 36], [22], [22.0, 22.0]):
        with pytest.raises(OthelloError):
            env.step(actions)
    assert env.step([22, 22])[1] == pytest.approx([0.35, 0.35])


@pytest.mark.parametrize("boards", [0, 2**20 + 1])
def test_the_limit_on_boards(boards):
    with pytest.raises(OthelloError, match="from 1 to 1,048,576"):
        gym.make_vec(ID, boards)


def test_the_adapter_matches_stable_baselines3s_own_vec_env():
    ours = SB3VecEnv(gym.make_vec(ID, BOARDS, color="random"))
    theirs = DummyVecEnv([lambda: gym.make(ID, color="random")] * BOARDS)
    rng, ends = np.random.default_rng(0), 0
    ours.seed(2), theirs.seed(2)
    assert np.array_equal(ours.reset(), theirs.reset())
    for _ in range(60):
        masks = np.stack(ours.env_method("action_masks"))
        assert np.array_equal(masks, theirs.env_method("action_masks"))
        actions = mostly_legal(masks, rng)
        (*got, infos), (*expected, their_infos) = ours.step(actions), theirs.step(actions)
        assert all(map(np.array_equal, got, expected))
        for a, b in zip(infos, their_infos, strict=True):
            assert all(np.array_equal(a.get(k), b.get(k)) for k in [*KEYS, "terminal_observation"])
        ends += got[2].sum()
    assert ends > BOARDS

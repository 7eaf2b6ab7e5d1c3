import numpy as np
import pytest
from pettingzoo.test import api_test, seed_test

from helpers import PERFECT_GAME
from othello_gym import parse_moves, pettingzoo


@pytest.mark.filterwarnings("ignore::UserWarning")  # its advice on names and dict observations
@pytest.mark.parametrize("size", [4, 6, 8])
def test_pettingzoos_own_tests(size):
    api_test(pettingzoo.env(size=size), num_cycles=200)
    seed_test(lambda: pettingzoo.env(size=size))


def test_a_whole_game_with_a_pass():
    env, actions, movers, results = pettingzoo.env(), parse_moves(PERFECT_GAME), [], {}
    env.reset(options={"unknown": 1})
    for agent in env.agent_iter():
        observation, reward, done, _, _ = env.last()
        if done:
            results[agent] = (reward, observation["observation"][..., 0].sum())
        else:
            waiting = env.observe("white" if agent == "black" else "black")
            assert not waiting["action_mask"].any()
            assert np.array_equal(waiting["observation"], observation["observation"][..., ::-1])
            movers.append(agent)
        env.step(None if done else actions.pop(0))
    assert movers[-4:] == ["black", "white", "white", "black"]
    assert results == {"black": (-1, 16), "white": (1, 20)}


def test_an_illegal_move_forfeits():
    env = pettingzoo.env()
    env.reset(options={"moves": "e4"})
    env.step(0)
    assert env.rewards == {"black": 1, "white": -1}
    assert all(env.terminations.values())

import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from stable_baselines3.common.env_checker import check_env as sb3_check_env

from helpers import PERFECT_GAME, first_legal
from othello_gym import AgentError, Board, IllegalMoveError, OthelloError, make_agent, transitions
from othello_gym.wrappers import MaskInObservation, OpponentPool, Planes

ID = "Othello6x6-v0"


def episode(env, seed=None):
    _, info = env.reset(seed=seed)
    trace, done = [], False
    while not done:
        observation, reward, done, _, info = env.step(first_legal(None, info["action_mask"]))
        trace.append((observation.tobytes(), reward))
    return trace


@pytest.mark.filterwarnings("ignore:.*unconventional shape")
@pytest.mark.parametrize("size", [4, 6, 8])
@pytest.mark.parametrize(
    "options",
    [{}, {"opponent": None}, {"color": "random", "illegal": "random", "opponent": "mcts:5"}],
)
def test_both_checkers_pass(size, options):
    env = gym.make(f"Othello{size}x{size}-v0", **options).unwrapped
    check_env(env, skip_render_check=size != 6)
    sb3_check_env(env)


@pytest.mark.parametrize(
    "reward",
    ["shaped", "potential", lambda turn: turn.next_state.sum() + turn.after[0, 0] + turn.done],
)
def test_next_turn_rows_are_what_the_environment_emits(games, reward):
    for index in range(40):
        rows = zip(
            *transitions(games[[index]], "next-turn", reward=reward, augment="none"), strict=True
        )
        game = games[index]
        script = {
            b.to_array().tobytes(): move for b, move in zip(game.boards(), game.moves, strict=False)
        }
        for color, name in enumerate(["black", "white"]):
            env = gym.make(
                ID,
                color=name,
                reward=reward,
                illegal_reward=-99,
                opponent=lambda o, _, s=script: s[o.tobytes()],
            )
            (observation, _), done = env.reset(), False
            while not done:
                state, action, next_state, paid, ends = next(rows)
                assert np.array_equal(observation, state)
                observation, got, done, _, info = env.step(action)
                assert np.array_equal(observation, next_state)
                assert (got, done, info["to_play"]) == (pytest.approx(paid), ends, color)
            black, white = games.discs[index]
            assert info["discs"].tolist() == [black, white]
            assert info["winner"] == (-1 if black == white else white > black)


def test_playing_both_sides_emits_the_after_step_rows(games):
    env, rows = gym.make(ID, opponent=None), transitions(games[:40], augment="none")
    observation, info = env.reset()
    for state, action, after, paid, ends in zip(*rows, strict=True):
        assert np.array_equal(observation, state)
        mover = info["to_play"]
        observation, got, done, _, info = env.step(action)
        assert np.array_equal(observation, after if info["to_play"] == mover else -after)
        assert (got, done) == (pytest.approx(paid), ends)
        if done:
            assert info["to_play"] == mover
            assert not info["action_mask"].any()
            observation, info = env.reset()


def test_types_never_change_and_objects_are_fresh():
    env = gym.make(ID)
    results = [env.reset(seed=0), env.step(22), env.step(0)]
    kinds = {
        "action_mask": np.ndarray,
        "to_play": int,
        "discs": np.ndarray,
        "winner": int,
        "illegal": bool,
    }
    assert all(
        {key: type(value) for key, value in result[-1].items()} == kinds for result in results
    )
    assert [type(value) for value in results[1][1:4]] == [float, bool, bool]
    assert np.array_equal(results[0][0], Board().to_array())
    assert results[0][1]["discs"].tolist() == [2, 2]
    assert results[0][1]["action_mask"].dtype == np.int8
    assert env.unwrapped.action_masks().dtype == bool


def test_illegal_moves():
    env = gym.make(ID, illegal_reward=-7)
    start, _ = env.reset(seed=0)
    observation, reward, done, truncated, info = env.step(0)
    assert (reward, done, truncated, info["illegal"], info["winner"]) == (-7, True, False, True, 1)
    assert np.array_equal(observation, start)
    with pytest.raises(OthelloError, match="reset"):
        env.step(22)

    env = gym.make(ID, illegal="random", illegal_reward=-7)
    env.reset(seed=0)
    _, reward, done, _, info = env.step(0)
    assert (reward, done, info["illegal"], info["discs"].sum()) == (
        pytest.approx(-6.65),
        False,
        True,
        6,
    )

    env = gym.make(ID, illegal="raise")
    env.reset(seed=0)
    with pytest.raises(IllegalMoveError, match="legal: 8, 13, 22, 27"):
        env.step(0)
    assert env.step(22)[1] == pytest.approx(0.35)


@pytest.mark.parametrize("action", [-1, 36, 2**70, 22.0, "e4", None, True])
def test_an_action_outside_the_space_raises(action):
    env = gym.make(ID).unwrapped
    env.reset()
    with pytest.raises(OthelloError, match="0 to 35"):
        env.step(action)


@pytest.mark.parametrize(
    "options",
    [
        {"opponent": None, "color": "black"},
        {"color": "red"},
        {"illegal": "no"},
        {"reward": "x"},
        {"opponent": "x"},
        {"opponent": 3},
        {"gamma": 2},
    ],
)
def test_bad_options(options):
    with pytest.raises(OthelloError):
        gym.make(ID, **options)


def test_starting_after_some_moves():
    env = gym.make(ID, color="white", opponent=first_legal)
    assert env.reset(options={"moves": "1. E4"})[1]["discs"].tolist() == [4, 1]
    assert env.reset(options={"moves": "e4 c5"})[1]["discs"].sum() == 7
    assert env.reset()[1]["discs"].sum() == 5
    for options in ({"moves": PERFECT_GAME}, {"moves": PERFECT_GAME[:-3]}, {"move": "e4"}):
        with pytest.raises(OthelloError):
            env.reset(options=options)


@pytest.mark.parametrize("spec", ["mcts:10", "dqn"])
def test_a_seed_repeats_an_episode_with_a_shared_opponent(spec):
    opponent = make_agent(spec)
    one, other = (gym.make(ID, opponent=opponent, color="random") for _ in range(2))
    assert [episode(one, 3), episode(one)] == [episode(other, 3), episode(other)]
    assert len({tuple(episode(one, seed)) for seed in range(6)}) > 1


def test_copies_go_on_alike():
    env = gym.make(ID, opponent="mcts:10")
    env.reset(seed=0)
    twins = [copy.deepcopy(env), pickle.loads(pickle.dumps(env.unwrapped))]
    expected = episode(env)
    del env
    assert [episode(twin) for twin in twins] == [expected, expected]


def test_swapping_the_opponent_and_one_that_fails():
    env = gym.make(ID)
    env.unwrapped.set_opponent(first_legal)
    assert episode(env, 0) == episode(env, 1)
    env.unwrapped.set_opponent(lambda observation, mask: 0)
    with pytest.raises(AgentError, match=r"played 0 on Board\('------ ------ --OX-- --XXX-"):
        env.reset(options={"moves": "e4"})


def test_rendering(capsys):
    def shown(mode):
        env = gym.make(ID, opponent=None, render_mode=mode)
        env.reset(options={"moves": "e4"})
        return env.render()

    assert shown("ansi") == str(Board().play("e4"))
    assert shown("human") is None
    assert shown("ansi") in capsys.readouterr().out
    centres = shown("rgb_array")[60:368:56, 60::56].astype(int)
    assert centres[3, 4, 0] > 200 > 100 > centres[3, 4, 1]  # e4, the last move, is red
    assert centres[3, 3].max() < 50 < 200 < centres[2, 2].min()  # d4 is black, and c3 white
    assert centres[2, 4].min() > 200 > centres[0, 0].max()  # e3 is legal for White, and a1 is not


def test_observation_wrappers():
    env = MaskInObservation(Planes(gym.make(ID)))
    observation, info = env.reset(seed=0)
    assert observation in env.observation_space
    assert np.array_equal(
        observation["observation"][0] - observation["observation"][1], Board().to_array()
    )
    assert np.array_equal(observation["action_mask"], info["action_mask"])


def test_the_opponent_pool_draws_from_its_newest_members():
    met = []

    def member(name):
        return lambda observation, mask: met.append(name) or first_legal(observation, mask)

    env = OpponentPool(gym.make(ID, color="white"), [member("a")], capacity=2)
    env.add_opponent(member("b"))
    env.add_opponent(member("c"))
    for seed in [*range(10), *range(10)]:
        env.reset(seed=seed)
    assert set(met) == {"b", "c"}
    assert met[:10] == met[10:]


@pytest.mark.parametrize("make", [gym.make, gym.make_vec])
def test_a_reward_function_needs_a_reward_for_illegal_moves(make):
    for illegal in ("forfeit", "random"):
        with pytest.raises(OthelloError, match="illegal_reward"):
            make(ID, reward=lambda turn: -100.0, illegal=illegal)
    make(ID, reward=lambda turn: -100.0, illegal="raise").reset()

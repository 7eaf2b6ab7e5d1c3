"""Games that start anywhere."""

from collections import Counter

import gymnasium as gym
import numpy as np
import pytest

from helpers import PERFECT_GAME, first_legal
from othello_gym import BLACK, WHITE, Board, OthelloError, pettingzoo, replay

ID = "Othello6x6-v0"
LINE = replay(PERFECT_GAME)
BLACKS, WHITES, LAST = LINE[10], LINE[11], LINE[-2]


def seen(observations, infos):
    return list(map(Board.from_array, observations, infos["to_play"].tolist()))


@pytest.mark.parametrize("given", [WHITES, WHITES.to_obf()])
def test_each_environment_resets_to_a_board_once(given):
    single, zoo = gym.make(ID, opponent=None), pettingzoo.env()
    vector = gym.make_vec(ID, 2, opponent=None)
    observation, info = single.reset(options={"board": given})
    assert Board.from_array(observation, info["to_play"]) == single.unwrapped.board == WHITES
    assert seen(*vector.reset(options={"board": given})) == [WHITES] * 2
    assert seen(*vector.reset(options={"reset_mask": np.array([True, False])})) == [Board(), WHITES]
    zoo.reset(options={"board": given, "unknown": 1})
    assert (zoo.agent_selection, zoo.unwrapped.board) == ("white", WHITES)
    single.reset()
    assert single.unwrapped.board == Board()


def test_the_opponent_moves_first_unless_the_learner_takes_the_side_to_move():
    replied = WHITES.play(WHITES.legal_moves[0])
    for color, expected in {"black": replied, "white": WHITES, "to_play": WHITES}.items():
        env = gym.make(ID, color=color, opponent=first_legal, starts=WHITES)
        env.reset()
        assert env.unwrapped.board == expected


def test_starts_of_every_form_are_drawn_evenly_and_by_the_seed():
    starts = [BLACKS, WHITES.to_obf(), "e4 c5", [22], LINE[4].to_array()]
    expected = {BLACKS, WHITES, replay("e4 c5")[-1], Board().play(22), LINE[4]}
    vector = gym.make_vec(ID, 1000, opponent=None, starts=starts)
    drawn = seen(*vector.reset(seed=5))
    assert set(drawn) == expected
    assert min(Counter(drawn).values()) > 150
    for env in (gym.make(ID, opponent=None, starts=starts), pettingzoo.env(starts=starts)):
        for index in range(8):
            env.reset(seed=5 + index)
            assert env.unwrapped.board == drawn[index]
    assert set(seen(*vector.reset(options={"moves": ""}))) == {Board()}


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_autoreset_draws_again(mode):
    envs = gym.make_vec(ID, 40, color="to_play", starts=[BLACKS, WHITES], autoreset_mode=mode)
    first = seen(*envs.reset(seed=0))
    for _ in range(2 if mode == "NextStep" else 1):
        observations, *_, infos = envs.step(np.full(40, 14))  # a taken square, which forfeits
    assert set(seen(observations, infos)) == {BLACKS, WHITES}
    assert seen(observations, infos) != first


@pytest.mark.parametrize("opponent", ["random", first_legal])
def test_a_start_that_the_opponent_finishes_is_drawn_again(opponent):
    assert LAST.to_play == BLACK
    options = {"color": "white", "opponent": opponent}
    envs = gym.make_vec(ID, 30, starts=[LAST, LAST, WHITES], **options)
    assert set(seen(*envs.reset(seed=0))) == {WHITES}
    envs.step(np.full(30, 14))
    observations, _, terminated, _, infos = envs.step(np.full(30, 14))
    assert set(seen(observations, infos)) == {WHITES}
    assert not terminated.any()
    with pytest.raises(OthelloError, match="before your turn"):
        gym.make(ID, starts=[LAST], **options).reset()


@pytest.mark.parametrize(
    ("starts", "cause"),
    [
        ([], "empty"),
        (3, "a list"),
        ([BLACKS, LINE[-1]], r"starts\[1\]: the game is over"),
        ([Board(size=8)], "8x8"),
        (["e4 a1"], "a1 is not legal"),
        (["-" * 35], "not 35"),
    ],
)
def test_bad_starts_are_refused_at_once(starts, cause):
    with pytest.raises(OthelloError, match=cause):
        gym.make(ID, starts=starts)


def test_a_board_and_moves_together_are_refused():
    with pytest.raises(OthelloError, match="not both"):
        gym.make(ID).reset(options={"board": BLACKS, "moves": "e4"})


@pytest.mark.parametrize(("start", "first"), [("e4 c5 b4", Board()), (WHITES, WHITES)])
def test_an_opponent_that_looks_is_shown_its_own_game(start, first):
    colors = set()

    class Watcher:
        def see_game(self, board, moves):
            assert board == first
            for move in moves:
                board = board.play(move)
            self.board = board

        def act(self, observation, mask):
            assert np.array_equal(observation, self.board.to_array())
            colors.add(self.board.to_play)
            return first_legal(observation, mask)

    envs = gym.make_vec(ID, 6, opponent=Watcher, color="random", illegal="random", starts=[start])
    envs.reset(seed=0)
    for _ in range(25):
        envs.step(np.full(6, 14))
    assert colors == {BLACK, WHITE}

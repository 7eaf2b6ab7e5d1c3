"""One step of many games, compiled.

`begin` plays the callers' actions, `answer` the opponent's replies, and `finish` pays and shows.
With a compiled opponent, or none, `step` does all three in one call. An opponent written in
Python is asked between the calls.
"""

from typing import Any

import numpy as np

from othello_gym import rewards
from othello_gym.engine import policy, rules
from othello_gym.engine.arrays import write_board
from othello_gym.engine.bits import below, count, lowest, next_random, random_bit
from othello_gym.engine.compiler import inline, kernel
from othello_gym.engine.rules import BLACK, NOBODY, WHITE

FORFEIT, PLAY_RANDOM, RAISE = range(3)
ANY_COLOR, BOTH_COLORS, SIDE_TO_MOVE = 2, 3, 4

# What the next step does with a game.
PLAY, RESTART, REST = range(3)

# What `begin` found instead of playing. Counts of waiting games are never negative.
OUTSIDE, ILLEGAL, OVER = -1, -2, -3
# What `finish` may find: the opponent has ended a new game, as often as it was drawn anew.
NO_TURN = -4

MAX_PLIES = 64
_DRAWS_PER_START, _MAX_DRAWS = 20, 1000

_WORD = np.int64
LINE = np.dtype(  # a position, and the actions played from it
    [
        ("own", _WORD),
        ("other", _WORD),
        ("to_play", _WORD),
        ("plies", _WORD),
        ("actions", np.int8, MAX_PLIES),
    ]
)
SETTINGS = np.dtype(
    [
        ("size", _WORD),
        ("color", _WORD),  # the caller's
        ("illegal", _WORD),
        ("illegal_reward", np.float64),
        ("after_end", _WORD),  # RESTART for next-step autoreset, else PLAY, which is an error
        ("policy", _WORD),  # the opponent's address, or 0
        ("policy_arguments", _WORD),
        ("most_steps", _WORD),  # of an episode, or 0
        ("culprit", _WORD),  # the game that `begin` refused
        *rewards.WEIGHTS.descr,
    ]
)
GAME = np.dtype(
    [
        ("own", _WORD),
        ("other", _WORD),
        ("moves", _WORD),  # the legal ones; none once the game is over
        ("to_play", _WORD),
        ("viewer", _WORD),  # whose view the rewards of this step take
        ("random", _WORD),
        ("task", _WORD),
        ("before_own", _WORD),  # these three describe the step to a reward function
        ("before_other", _WORD),
        ("action", _WORD),
        ("illegal", _WORD),
        ("reward", np.float64),
        ("steps", _WORD),
        ("draws", _WORD),  # how many starts this episode has taken
        ("past", LINE),
    ]
)
REPORT = np.dtype(
    [
        ("reward", np.float64),
        ("to_play", _WORD),
        ("winner", _WORD),
        ("discs", _WORD, 2),
        ("terminated", np.bool_),
        ("truncated", np.bool_),
        ("illegal", np.bool_),
    ],
    align=True,
)


@kernel
def step(
    settings: Any,
    starts: Any,
    games: Any,
    actions: Any,
    requests: Any,
    boards: Any,
    masks: Any,
    reports: Any,
) -> int:
    """A whole step, and 0; or the games that wait for an opponent in Python; or a refusal."""
    waiting = begin(settings, starts, games, actions, requests)
    rule = settings[0]
    while waiting > 0 and rule.policy:
        policy.ask(rule.policy, rule.policy_arguments, requests, waiting, rule.size)
        waiting = answer(settings, starts, games, requests)
    return waiting or finish(settings, games, boards, masks, reports)


@inline
def begin(settings: Any, starts: Any, games: Any, actions: Any, requests: Any) -> int:
    """Play the actions, or none of them if one is refused."""
    rule = settings[0]
    for index, game in enumerate(games):
        refusal = _refusal(rule, game, actions[index]) if game.task == PLAY else 0
        if refusal:
            rule.culprit = index
            return refusal
    for index, game in enumerate(games):
        if game.task == PLAY:
            _act(rule, game, actions[index])
        elif game.task == RESTART:
            game.draws = 0
            _restart(rule, starts, game)
    return _list_waiting(rule, games, requests)


@kernel
def answer(settings: Any, starts: Any, games: Any, requests: Any) -> int:
    """Play the answered requests, and list those of the games in which the caller must pass."""
    rule, answered = settings[0], 0
    most_draws = min(_DRAWS_PER_START * len(starts), _MAX_DRAWS)
    for game in games:
        if _waits(rule, game):
            _play(game, requests[answered].action, rule.size)
            answered += 1
            if game.task == RESTART and not game.moves and game.draws < most_draws:
                _restart(rule, starts, game)
    return _list_waiting(rule, games, requests)


@kernel
def finish(settings: Any, games: Any, boards: Any, masks: Any, reports: Any) -> int:
    """Pay for the step, and write what the caller sees of each game. Returns 0 or `NO_TURN`."""
    rule, found = settings[0], 0
    for index, game in enumerate(games):
        report, over = reports[index], not game.moves
        forfeited = game.illegal and rule.illegal == FORFEIT
        if over:
            game.own, game.other = _in_view_of(game, game.viewer)
            game.to_play = game.viewer
            if game.task == RESTART:
                rule.culprit, found = index, NO_TURN
        if game.task == PLAY and not forfeited:
            mine, theirs = _in_view_of(game, game.viewer)
            game.reward += rewards.arrival(rule, mine, theirs, over, rule.size)
        write_board(boards, index, game.own, game.other, rule.size)
        write_board(masks, index, game.moves, 0, rule.size)
        lead = -1 if forfeited else count(game.own) - count(game.other)
        report.winner = game.to_play ^ (lead < 0) if over and lead else NOBODY
        report.discs[game.to_play] = count(game.own)
        report.discs[1 - game.to_play] = count(game.other)
        report.reward, report.to_play = game.reward, game.to_play
        report.terminated, report.illegal = over, game.illegal
        report.truncated = 0 < rule.most_steps <= game.steps
        game.task = rule.after_end if over or report.truncated else PLAY
    return found


@inline
def _refusal(rule: Any, game: Any, action: int) -> int:
    if not game.moves:
        return OVER
    if not 0 <= action < rule.size * rule.size:
        return OUTSIDE
    return ILLEGAL if rule.illegal == RAISE and not game.moves & 1 << action else 0


@inline
def _act(rule: Any, game: Any, action: int) -> None:
    move = 1 << action
    game.steps += 1
    game.viewer, game.reward, game.illegal = game.to_play, 0.0, not game.moves & move
    if game.illegal:
        game.reward = rule.illegal_reward
        if rule.illegal == FORFEIT:
            game.moves, game.action = 0, NOBODY
            return
        game.random, random = next_random(game.random)
        move = random_bit(game.moves, random)
    game.before_own, game.before_other = game.own, game.other
    game.action = lowest(move)
    moved, waiting = _play(game, game.action, rule.size)
    game.reward += rewards.shaping(rule, game.before_own, moved, waiting, rule.size)
    game.reward -= rewards.potential(rule, game.before_own, game.before_other, rule.size)


@inline
def _restart(rule: Any, starts: Any, game: Any) -> None:
    start, past = starts[0], game.past
    if len(starts) > 1:
        game.random, random = next_random(game.random)
        start = starts[below(len(starts), random)]
    game.own, game.other, game.to_play = start.own, start.other, start.to_play
    past.own, past.other, past.to_play, past.plies = start.own, start.other, start.to_play, 0
    game.moves = rules.legal_moves(game.own, game.other, rule.size)
    for ply in range(start.plies):
        _play(game, start.actions[ply], rule.size)
    game.reward, game.illegal, game.action, game.steps = 0.0, False, NOBODY, 0
    game.draws += 1
    game.random, random = next_random(game.random)
    if rule.color == SIDE_TO_MOVE:
        game.viewer = game.to_play
    else:
        game.viewer = rule.color if rule.color in (BLACK, WHITE) else below(2, random)


@inline
def _play(game: Any, action: int, size: int) -> tuple[int, int]:
    """Play a legal action. Returns the discs right after it, the mover's first."""
    past = game.past
    past.actions[past.plies] = action
    past.plies += 1
    moved, waiting = rules.place(game.own, game.other, 1 << action, size)
    game.own, game.other, game.moves, changed = rules.next_turn(moved, waiting, size)
    game.to_play ^= changed
    return moved, waiting


@inline
def _in_view_of(game: Any, color: int) -> tuple[int, int]:
    return (game.own, game.other) if game.to_play == color else (game.other, game.own)


@inline
def _waits(rule: Any, game: Any) -> bool:
    return rule.color != BOTH_COLORS and game.moves != 0 and game.to_play != game.viewer


@inline
def _list_waiting(rule: Any, games: Any, requests: Any) -> int:
    waiting = 0
    for game in games:
        if _waits(rule, game):
            request = requests[waiting]
            request.own, request.other = game.own, game.other
            game.random, request.seed = next_random(game.random)
            waiting += 1
    return waiting

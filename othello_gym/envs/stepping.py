"""The compiled step function, for a batch of games.

A step has three phases: `begin` plays the caller's actions, `answer` plays the opponent's replies,
and `finish` writes the observations and rewards. With a compiled opponent, or with none, `step`
runs all three in one call. An opponent written in Python chooses its moves between the calls.
"""

from typing import Any

import numpy as np

from othello_gym import rewards
from othello_gym.engine import policy, rules
from othello_gym.engine.arrays import write_board
from othello_gym.engine.bits import below, count, lowest, next_random, random_bit
from othello_gym.engine.compiler import inline, kernel
from othello_gym.engine.pointers import array_at, on_stack
from othello_gym.engine.rules import BLACK, NOBODY, WHITE

FORFEIT, PLAY_RANDOM, RAISE = range(3)
ANY_COLOR, BOTH_COLORS, SIDE_TO_MOVE = 2, 3, 4

# What the next step does with a game.
PLAY, RESTART, SKIP = range(3)

# Error codes of `begin`. They are negative, unlike the count of games that it otherwise returns.
OUT_OF_RANGE, ILLEGAL, GAME_OVER = -1, -2, -3
# The error code of `finish`: from every start that was tried, the opponent ended the game at once.
NO_TURN = -4

MAX_PLIES = _MAX_SQUARES = 64
_DRAWS_PER_START, _MAX_DRAWS = 20, 1000

_WORD = np.int64
HISTORY = np.dtype(  # a position, and the actions played from it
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
        ("max_steps", _WORD),  # of an episode, or 0
        ("failed_game", _WORD),  # the index of the game that caused an error
        *rewards.WEIGHTS.descr,
    ]
)
GAME = np.dtype(
    [
        ("own", _WORD),
        ("other", _WORD),
        ("moves", _WORD),  # the legal ones; none once the game is over
        ("to_play", _WORD),
        ("agent_color", _WORD),  # whose view the rewards of this step take
        ("random", _WORD),
        ("task", _WORD),
        ("before_own", _WORD),  # these three describe the step to a reward function
        ("before_other", _WORD),
        ("action", _WORD),
        ("illegal", _WORD),
        ("reward", np.float64),
        ("steps", _WORD),
        ("draws", _WORD),  # how many starts this episode has taken
        ("history", HISTORY),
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
    """Run a step. Returns 0, an error code, or how many games wait for an opponent in Python."""
    waiting = begin(settings, starts, games, actions, requests)
    config = settings[0]
    while waiting > 0 and config.policy:
        policy.ask(config.policy, config.policy_arguments, requests, waiting, config.size)
        waiting = answer(settings, starts, games, requests)
    return waiting or finish(settings, games, boards, masks, reports)


@inline
def begin(settings: Any, starts: Any, games: Any, actions: Any, requests: Any) -> int:
    """Play the caller's actions. If one is invalid, play none and return its error code."""
    config = settings[0]
    for index, game in enumerate(games):
        error = _error_code(config, game, actions[index]) if game.task == PLAY else 0
        if error:
            config.failed_game = index
            return error
    for index, game in enumerate(games):
        if game.task == PLAY:
            _act(config, game, actions[index])
        elif game.task == RESTART:
            game.draws = 0
            _restart(config, starts, game)
    return _make_requests(config, games, requests)


@kernel
def answer(settings: Any, starts: Any, games: Any, requests: Any) -> int:
    """Play the opponent's replies. Returns how many games need another, after a pass."""
    config, answered = settings[0], 0
    max_draws = min(_DRAWS_PER_START * len(starts), _MAX_DRAWS)
    for game in games:
        if _awaits_opponent(config, game):
            _play(game, requests[answered].action, config.size)
            answered += 1
            if game.task == RESTART and not game.moves and game.draws < max_draws:
                _restart(config, starts, game)
    return _make_requests(config, games, requests)


@kernel
def finish(settings: Any, games: Any, boards: Any, masks: Any, reports: Any) -> int:
    """Write each game's observation, mask, reward and info. Returns 0 or `NO_TURN`."""
    config, error = settings[0], 0
    for index, game in enumerate(games):
        report, over = reports[index], not game.moves
        forfeited = game.illegal and config.illegal == FORFEIT
        if over:
            game.own, game.other = _in_view_of(game, game.agent_color)
            game.to_play = game.agent_color
            if game.task == RESTART:
                config.failed_game, error = index, NO_TURN
        if game.task == PLAY and not forfeited:
            mine, theirs = _in_view_of(game, game.agent_color)
            game.reward += rewards.arrival(config, mine, theirs, over, config.size)
        _write_observation(boards, index, game, config.size)
        write_board(masks, index, game.moves, 0, config.size)
        lead = -1 if forfeited else count(game.own) - count(game.other)
        report.winner = game.to_play ^ (lead < 0) if over and lead else NOBODY
        report.discs[game.to_play] = count(game.own)
        report.discs[1 - game.to_play] = count(game.other)
        report.reward, report.to_play = game.reward, game.to_play
        report.terminated, report.illegal = over, game.illegal
        report.truncated = 0 < config.max_steps <= game.steps
        game.task = config.after_end if over or report.truncated else PLAY
    return error


@inline
def _write_observation(boards: Any, index: int, game: Any, size: int) -> None:
    """`write_board` for any type. Converting here is faster than converting the batch later."""
    cells, squares = on_stack(_MAX_SQUARES, np.int8), size * size
    write_board(cells, 0, game.own, game.other, size)
    row = array_at(boards.ctypes.data + index * boards.strides[0], squares, boards.dtype)
    for square in range(squares):
        row[square] = cells[square]


@inline
def _error_code(config: Any, game: Any, action: int) -> int:
    if not game.moves:
        return GAME_OVER
    if not 0 <= action < config.size * config.size:
        return OUT_OF_RANGE
    return ILLEGAL if config.illegal == RAISE and not game.moves & 1 << action else 0


@inline
def _act(config: Any, game: Any, action: int) -> None:
    move = 1 << action
    game.steps += 1
    game.agent_color, game.reward, game.illegal = game.to_play, 0.0, not game.moves & move
    if game.illegal:
        game.reward = config.illegal_reward
        if config.illegal == FORFEIT:
            game.moves, game.action = 0, NOBODY
            return
        game.random, random = next_random(game.random)
        move = random_bit(game.moves, random)
    game.before_own, game.before_other = game.own, game.other
    game.action = lowest(move)
    moved, waiting = _play(game, game.action, config.size)
    game.reward += rewards.shaping(config, game.before_own, moved, waiting, config.size)
    game.reward -= rewards.potential(config, game.before_own, game.before_other, config.size)


@inline
def _restart(config: Any, starts: Any, game: Any) -> None:
    start, history = starts[0], game.history
    if len(starts) > 1:
        game.random, random = next_random(game.random)
        start = starts[below(len(starts), random)]
    game.own, game.other, game.to_play = start.own, start.other, start.to_play
    history.own, history.other, history.to_play, history.plies = (
        start.own,
        start.other,
        start.to_play,
        0,
    )
    game.moves = rules.legal_moves(game.own, game.other, config.size)
    for ply in range(start.plies):
        _play(game, start.actions[ply], config.size)
    game.reward, game.illegal, game.action, game.steps = 0.0, False, NOBODY, 0
    game.draws += 1
    game.random, random = next_random(game.random)
    if config.color == SIDE_TO_MOVE:
        game.agent_color = game.to_play
    else:
        game.agent_color = config.color if config.color in (BLACK, WHITE) else below(2, random)


@inline
def _play(game: Any, action: int, size: int) -> tuple[int, int]:
    """Play a legal action. Returns the discs right after it, the mover's first."""
    history = game.history
    history.actions[history.plies] = action
    history.plies += 1
    moved, waiting = rules.place(game.own, game.other, 1 << action, size)
    game.own, game.other, game.moves, changed = rules.next_turn(moved, waiting, size)
    game.to_play ^= changed
    return moved, waiting


@inline
def _in_view_of(game: Any, color: int) -> tuple[int, int]:
    return (game.own, game.other) if game.to_play == color else (game.other, game.own)


@inline
def _awaits_opponent(config: Any, game: Any) -> bool:
    return config.color != BOTH_COLORS and game.moves != 0 and game.to_play != game.agent_color


@inline
def _make_requests(config: Any, games: Any, requests: Any) -> int:
    waiting = 0
    for game in games:
        if _awaits_opponent(config, game):
            request = requests[waiting]
            request.own, request.other = game.own, game.other
            game.random, request.seed = next_random(game.random)
            waiting += 1
    return waiting

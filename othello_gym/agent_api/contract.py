"""The checks that every agent must pass."""

import functools
import itertools
from collections.abc import Callable

import numpy as np

from othello_gym.agent_api.interface import AgentLike
from othello_gym.agent_api.live_game import LiveGame
from othello_gym.agent_api.player import GameSoFar, Player
from othello_gym.board import Board
from othello_gym.engine import arrays
from othello_gym.engine.rules import SIZES
from othello_gym.errors import AgentError, check_choice

_MAX_EMPTIES = 18  # keeps the checks quick for agents that solve positions
_GAMES = 4


def check_agent(agent: AgentLike, *, size: int = 6) -> list[str]:
    """Check that an agent follows the `Agent` protocol, including its optional methods.

    Args:
        agent: A spec, an agent or a function.
        size: The board size to check on.

    Returns:
        A description of each check that was passed.

    Raises:
        AgentError: If a check fails.
    """
    boards = list(_positions(check_choice("board size", size, SIZES)))
    checks: list[tuple[str, str, Callable[[Player, list[Board]], None]]] = [
        ("act", "plays legal moves, also forced ones and after a pass", _acts),
        ("act", "leaves the observation and the mask unchanged", _keeps_input),
        ("act_batch", "plays legal moves in a batch", _acts_in_batch),
        ("reseed", "repeats its moves after the same seed", _reseeds),
        ("fork", "forks into independent, repeatable copies", _forks),
        ("move_values", "gives values to the legal moves only", _shows_values),
        ("move_values_batch", "gives such values for a batch", _shows_values_in_batch),
    ]
    with Player(agent) as player:
        checks = [check for check in checks if getattr(player.agent, check[0], None)]
        if player.external:
            checks = [check for check in checks if check[0] not in ("reseed", "fork")]
        fingerprint = player.fingerprint()
        for _, _, run in checks:
            run(player, boards)
        if player.fingerprint() != fingerprint:
            raise AgentError(f"{player.label}'s fingerprint changes as it plays")
    return [claim for _, claim, _ in checks]


@functools.cache
def _positions(size: int) -> dict[Board, GameSoFar]:
    """Late positions of random games that contain a pass, plus the start on small boards."""
    rng, start, games = np.random.default_rng(0), Board(size=size), list[LiveGame]()
    while len(games) < _GAMES:
        game = LiveGame(start)
        while game.board.legal_moves:
            game.play(int(rng.choice(game.board.legal_moves)))
        if any(a.to_play == b.to_play for a, b in itertools.pairwise(game.boards[:-1])):
            games.append(game)
    late: dict[Board, GameSoFar] = {
        board: (start, game.moves[:ply])
        for game in games
        for ply, board in enumerate(game.boards[:-1])
        if size * size - sum(board.discs) <= _MAX_EMPTIES
    }
    return {start: (start, ()), **late} if size < 8 else late


def _moves(player: Player, boards: list[Board], *, batch: bool = False) -> list[int]:
    size, colors = boards[0].size, np.array([board.to_play for board in boards])
    own, other = arrays.to_bitboards(np.stack([board.to_array() for board in boards]))
    games = [_positions(size)[board] for board in boards]
    return player.choose(own, other, colors, size, batch=batch, games=games).tolist()


def _acts(player: Player, boards: list[Board]) -> None:
    _moves(player, boards)


def _acts_in_batch(player: Player, boards: list[Board]) -> None:
    _moves(player, boards, batch=True)
    _moves(player, boards[:1], batch=True)


def _keeps_input(player: Player, boards: list[Board]) -> None:
    for board in boards:
        observation, mask = board.to_array(), board.mask()
        player.show(_positions(board.size)[board])
        player.guard("act", functools.partial(player.agent.act, observation, mask))
        if not np.array_equal(observation, board.to_array()) or (mask != board.mask()).any():
            raise AgentError(f"{player.label} changed its input on {board!r}; work on a copy")


def _reseeds(player: Player, boards: list[Board]) -> None:
    player.reseed(1)
    first = _moves(player, boards)
    player.reseed(1)
    if _moves(player, boards) != first:
        raise AgentError(f"{player.label} plays other moves after the same reseed()")


def _forks(player: Player, boards: list[Board]) -> None:
    one, other = player.seated(1), player.seated(1)
    if one.agent is player.agent:
        raise AgentError(f"{player.label}'s fork() must return another object")
    if _moves(one, boards) != _moves(other, boards):
        raise AgentError(f"two forks of {player.label} with one seed play different moves")


def _shows_values(player: Player, boards: list[Board]) -> None:
    for board in boards[1::5]:
        player.show(_positions(board.size)[board])
        _check_values(player, "move_values", board.to_array(), board.mask())


def _shows_values_in_batch(player: Player, boards: list[Board]) -> None:
    observations = np.stack([board.to_array() for board in boards[1::15]])
    _check_values(player, "move_values_batch", observations, arrays.legal_masks(observations))


def _check_values(player: Player, method: str, observations: np.ndarray, masks: np.ndarray) -> None:
    ask = functools.partial(getattr(player.agent, method), observations, masks.copy())
    values = np.asarray(player.guard(method, ask))
    if values.dtype.kind != "f" or not np.array_equal(np.isfinite(values), masks):
        raise AgentError(
            f"{player.label}'s {method} must be floats of shape {masks.shape}:"
            " finite for legal moves, NaN for the others"
        )

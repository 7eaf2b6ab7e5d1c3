"""Othello for reinforcement learning. Importing this registers the Gymnasium environments."""

from othello_gym.system import startup  # noqa: F401  (first, so that it covers the other imports)

# isort: split
from importlib.metadata import version

import gymnasium

from othello_gym import batch
from othello_gym.agent_api.contract import check_agent
from othello_gym.agent_api.interface import Agent
from othello_gym.agent_api.specs import make_agent
from othello_gym.board import Board, Outcome
from othello_gym.data.folder import save_games
from othello_gym.data.games import Game, Games
from othello_gym.data.history_export import write_history
from othello_gym.data.loading import load_games
from othello_gym.data.minari_export import export_minari
from othello_gym.data.tokens import Sequences, games_from_tokens, sequences
from othello_gym.data.transcripts import write_transcripts
from othello_gym.data.views import Positions, Transitions, positions, transitions
from othello_gym.engine.rules import BLACK, SIZES, WHITE
from othello_gym.errors import AgentError, DataError, IllegalMoveError, OthelloError
from othello_gym.game.notation import parse_moves, replay
from othello_gym.play.arena import match
from othello_gym.play.collection import collect, published_grid
from othello_gym.play.results import MatchResult
from othello_gym.play.round_robin import TournamentResult, tournament
from othello_gym.play.sprt import SPRT
from othello_gym.rewards import Reward, Turn

__version__ = version("othello-gym")
__all__ = [
    "BLACK",
    "SPRT",
    "WHITE",
    "Agent",
    "AgentError",
    "Board",
    "DataError",
    "Game",
    "Games",
    "IllegalMoveError",
    "MatchResult",
    "OthelloError",
    "Outcome",
    "Positions",
    "Reward",
    "Sequences",
    "TournamentResult",
    "Transitions",
    "Turn",
    "batch",
    "check_agent",
    "collect",
    "export_minari",
    "games_from_tokens",
    "load_games",
    "make_agent",
    "match",
    "parse_moves",
    "positions",
    "published_grid",
    "replay",
    "save_games",
    "sequences",
    "tournament",
    "transitions",
    "write_history",
    "write_transcripts",
]

for _size in SIZES:
    gymnasium.register(
        f"Othello{_size}x{_size}-v0",
        entry_point="othello_gym.envs.single:OthelloEnv",
        vector_entry_point="othello_gym.envs.vector:OthelloVectorEnv",
        kwargs={"size": _size},
    )

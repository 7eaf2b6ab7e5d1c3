"""The players, and the means to train, solve and grade. Each name loads on first use."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from othello_agents.alphazero.model import AlphaZero
    from othello_agents.alphazero.training import train_alphazero
    from othello_agents.dqn.model import OthelloDQN
    from othello_agents.dqn.prefilling import buffer_size_for
    from othello_agents.dqn.run import DQNRun
    from othello_agents.measuring.comparing import compare
    from othello_agents.measuring.curves import score_against
    from othello_agents.measuring.grades import Grade, grade
    from othello_agents.measuring.rating import RatingCurve, rating_curve
    from othello_agents.measuring.report import Report
    from othello_agents.measuring.review import review
    from othello_agents.muzero.model import MuZero
    from othello_agents.muzero.training import train_muzero
    from othello_agents.ntuple.training import train_ntuple
    from othello_agents.onnx.export import export_onnx
    from othello_agents.prefilling import prefill
    from othello_agents.search.solver.batch import solve_batch
    from othello_agents.search.solver.solver import Solution, solve
    from othello_agents.training.parallel import side_by_side

__all__ = [
    "AlphaZero",
    "DQNRun",
    "Grade",
    "MuZero",
    "OthelloDQN",
    "RatingCurve",
    "Report",
    "Solution",
    "buffer_size_for",
    "compare",
    "export_onnx",
    "grade",
    "prefill",
    "rating_curve",
    "review",
    "score_against",
    "side_by_side",
    "solve",
    "solve_batch",
    "train_alphazero",
    "train_muzero",
    "train_ntuple",
]

# Late, because most of the package needs no torch, which takes seconds to import.
_HOMES = {
    "AlphaZero": "alphazero.model",
    "DQNRun": "dqn.run",
    "Grade": "measuring.grades",
    "MuZero": "muzero.model",
    "OthelloDQN": "dqn.model",
    "RatingCurve": "measuring.rating",
    "Report": "measuring.report",
    "Solution": "search.solver.solver",
    "buffer_size_for": "dqn.prefilling",
    "compare": "measuring.comparing",
    "export_onnx": "onnx.export",
    "grade": "measuring.grades",
    "prefill": "prefilling",
    "rating_curve": "measuring.rating",
    "review": "measuring.review",
    "score_against": "measuring.curves",
    "side_by_side": "training.parallel",
    "solve": "search.solver.solver",
    "solve_batch": "search.solver.batch",
    "train_alphazero": "alphazero.training",
    "train_muzero": "muzero.training",
    "train_ntuple": "ntuple.training",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__

"""Exporting a DQN or AlphaZero network to ONNX."""

import contextlib
import io
import logging
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from othello_agents.dqn.agent import DQNAgent
from othello_agents.networks.layers import LegalMoves
from othello_agents.networks.patterns.network import PatternNetwork
from othello_agents.onnx.patterns import AfterstatePolicyValue, AfterstateQ
from othello_agents.onnx.runtime import BOARDS, LOGITS, Q_VALUES, VALUES, ONNXModel, require
from othello_agents.zero.afterstate import AfterstateNetwork
from othello_agents.zero.agent import ZeroAgent
from othello_agents.zero.policy_value import PolicyValueNetwork
from othello_gym import collect, positions
from othello_gym.agent_api.player import Player
from othello_gym.engine import arrays, symmetry
from othello_gym.engine.rules import SIZES
from othello_gym.errors import OthelloError, check_choice, describe
from othello_gym.system import storage
from othello_gym.system.storage import PathLike

_OPSET = 18
_TEST_GAMES = 20
_TOLERANCE = 1e-3  # as a share of the largest output


def export_onnx(model: Any, path: PathLike, *, size: int | None = None) -> Path:
    """Write a DQN or AlphaZero network to an ONNX file that plays without this package.

    The input "boards" is float32 `(n, size, size)`, with +1 for the player to act. A DQN has the
    output "q_values" `(n, size * size)`. AlphaZero has "logits" `(n, size * size)` and "values"
    `(n,)`. Illegal moves get -inf, so the highest entry is the agent's move without search.

    Args:
        model: A model, an agent, or a spec such as "dqn" or "alphazero,path=runs/mine".
        path: The file to write.
        size: The board size, for a shipped agent that plays several; 6 by default.

    Returns:
        The path of the file.

    Raises:
        OthelloError: If the network cannot be exported, or if the exported graph and the agent
            disagree on the positions of some random games. No file is written then.
    """
    path = storage.as_path(path)
    for library in ("onnx", "onnxruntime", "onnxscript"):
        require(library)
    with Player(model) as player:
        agent, is_dqn = player.agent, isinstance(player.agent, DQNAgent)
        size = check_choice("board size", (player.size or 6) if size is None else size, SIZES)
        if (graph := _graph(agent, size)) is None:
            raise OthelloError(f"only DQN and AlphaZero can be exported, not {player.label}")
        storage.make_folder(path.parent)
        games = collect([("random", "random")], games=_TEST_GAMES, size=size, progress=False)
        boards = positions(games).observations
        exported = _convert(graph, boards, [Q_VALUES] if is_dqn else [LOGITS, VALUES])
        for batch in (boards, boards[:1]):
            _check(exported, agent, batch)
    storage.write_bytes(path, exported.content)
    return path


class _SymmetryAverage(nn.Module):
    """Averages a Q-network over the eight orientations of each board."""

    def __init__(self, network: nn.Module, size: int) -> None:
        super().__init__()
        self.network, self._size = network, size
        self.sources = nn.Buffer(torch.tensor(symmetry.sources(size)))
        # Where each action is found among the outputs for all eight images.
        offsets = size * size * np.array(symmetry.ALL)[:, None]
        self.places = nn.Buffer(torch.tensor(symmetry.destinations(size) + offsets))

    def forward(self, boards: torch.Tensor) -> torch.Tensor:
        images = boards.flatten(1)[:, self.sources].reshape(-1, self._size, self._size)
        return self.network(images).reshape(-1, self.places.numel())[:, self.places].mean(dim=1)


class _MaskedPolicy(nn.Module):
    """Sets the logits of illegal moves to -inf."""

    def __init__(self, network: nn.Module, size: int) -> None:
        super().__init__()
        self.network, self._legal_moves = network, LegalMoves(size)

    def forward(self, boards: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        logits, values = self.network(boards)[:2]
        return logits.masked_fill(~self._legal_moves(boards), -torch.inf), values.flatten()


def _graph(agent: Any, size: int) -> nn.Module | None:
    """Return a torch module from boards to the agent's outputs, or None for other agents."""
    if isinstance(agent, DQNAgent):
        q_function = agent.q_function(size)
        if isinstance(q_function, PatternNetwork):
            return AfterstateQ(q_function)
        assert isinstance(q_function, nn.Module)
        return _SymmetryAverage(q_function, size) if agent.symmetric else q_function
    network = agent.network_for(size) if isinstance(agent, ZeroAgent) else None
    if isinstance(network, AfterstateNetwork):
        return AfterstatePolicyValue(network)
    if isinstance(network, PolicyValueNetwork):
        return _MaskedPolicy(network.module, size)
    return None


def _convert(graph: nn.Module, boards: np.ndarray, outputs: list[str]) -> ONNXModel:
    try:
        with _quiet_exporter():
            program = torch.onnx.export(
                graph.eval(),
                (torch.tensor(boards[:3]).float(),),
                input_names=[BOARDS],
                output_names=outputs,
                dynamic_shapes=({0: torch.export.Dim("n")},),
                opset_version=_OPSET,
                dynamo=True,
                verbose=False,
            )
        assert program is not None
        proto = program.model_proto
        for node in proto.graph.node:
            del node.metadata_props[:]  # these hold stack traces, with the user's own paths
        return ONNXModel(proto.SerializeToString())
    except Exception as error:
        cause = describe(error.__cause__ or error)[:300]
        raise OthelloError(f"torch cannot export this network to ONNX: {cause}") from error


@contextlib.contextmanager
def _quiet_exporter() -> Iterator[None]:
    """Hide the exporter's notes on its own internals. `_check` tells whether it worked."""
    disabled = logging.root.manager.disable
    logging.disable(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"), contextlib.redirect_stderr(io.StringIO()):
            yield
    finally:
        logging.disable(disabled)


def _check(exported: ONNXModel, agent: DQNAgent | ZeroAgent, boards: np.ndarray) -> None:
    """Raise unless onnxruntime gives the agent's own outputs, and therefore its moves."""
    masks = arrays.legal_masks(boards)
    if isinstance(agent, DQNAgent):
        pairs = [(exported(boards, masks)[0][masks], agent.move_values_batch(boards, masks)[masks])]
    else:
        roots = agent.network_for(boards.shape[1]).model().roots(boards, masks)
        priors, values = exported.policy_and_values(boards, masks)
        pairs = [(priors, roots.priors), (values, roots.values)]
    for actual, expected in pairs:
        error = np.abs(actual - expected).max()
        if not error <= _TOLERANCE * np.abs(expected).max() + 1e-6:
            raise OthelloError(
                f"the exported graph differs from the agent by up to {error:.3g}, so no file was"
                " written; the network may be random in evaluation mode, or compute outside torch"
            )

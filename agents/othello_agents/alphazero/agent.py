"""The `alphazero` agent."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

from othello_agents.alphazero.algorithm import ALPHAZERO
from othello_agents.base import digest
from othello_agents.networks import weights
from othello_agents.puct import SearchOptions
from othello_agents.zero.agent import ZeroAgent
from othello_agents.zero.network import ZeroNetwork
from othello_gym.errors import OthelloError
from othello_gym.system.storage import PathLike

_SHIPPED_SIZES = (6, 8)


class AlphaZeroAgent(ZeroAgent):
    """A policy-value network trained by self-play, searched over the real rules.

    Args:
        simulations: the simulations per move; with 0 the policy plays alone.
        path: from `othello train alphazero` or a model's `save`; by default the shipped
            networks for 6x6 and 8x8.
        network: the class of your own network, or its MODULE:NAME.
        method: the search to use: puct or gumbel.

    The other options are those of `SearchOptions` and `SearchAgent`.
    """

    def __init__(
        self,
        simulations: int = 200,
        *,
        path: PathLike | None = None,
        network: str | Callable[[], Any] | None = None,
        method: str = "puct",
        considered: int = 16,
        gumbel_scale: float = 0.0,
        c_puct: float = 0.5,
        fpu: float = 0.0,
        noise: float = 0.0,
        temperature: float = 0.0,
        draw_value: float = 0.0,
        discount: float = 1.0,
        proofs: bool = True,
        turn_board: bool = False,
        seed: int | None = None,
    ) -> None:
        options = SearchOptions(
            method=method,
            considered=considered,
            gumbel_scale=gumbel_scale,
            c_puct=c_puct,
            fpu=fpu,
            noise=noise,
            temperature=temperature,
            draw_value=draw_value,
            discount=discount,
            proofs=proofs,
        )
        loaded = ALPHAZERO.load_network(_shipped_folder(6) if path is None else path, network)
        super().__init__(*loaded, simulations, options, turn_board=turn_board, seed=seed)
        if path is None:
            manifests = (_shipped_folder(size) / weights.MANIFEST for size in _SHIPPED_SIZES)
            names = [ALPHAZERO.format.read(manifest)["weights"] for manifest in manifests]
            self.size, self._model_fingerprint = None, digest(names)

    def network_for(self, size: int) -> ZeroNetwork:
        if self.size is None and size != self.story.size:
            return _shipped_network(size)
        return super().network_for(size)


def _shipped_folder(size: int) -> Path:
    if size not in _SHIPPED_SIZES:
        raise OthelloError(f"the shipped alphazero plays 6x6 and 8x8, not {size}x{size}")
    return weights.SHIPPED / f"alphazero-{size}x{size}"


@functools.cache
def _shipped_network(size: int) -> ZeroNetwork:
    return ALPHAZERO.load_network(_shipped_folder(size))[0]

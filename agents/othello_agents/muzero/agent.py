"""The `muzero` agent."""

from collections.abc import Callable
from typing import Any

from othello_agents.muzero.algorithm import MUZERO
from othello_agents.networks import weights
from othello_agents.puct import SearchOptions
from othello_agents.zero.agent import ZeroAgent
from othello_gym.system.storage import PathLike


class MuZeroAgent(ZeroAgent):
    """Searches a learned model of the game; below the root it never asks the rules.

    Args:
        simulations: the simulations per move; with 0 the policy plays alone.
        path: from `othello train muzero` or a model's `save`; by default the shipped networks.
        network: the class of your own network, or its MODULE:NAME.
        method: the search to use: puct or gumbel.

    The other options are those of `SearchOptions` and `SearchAgent`.
    """

    def __init__(
        self,
        simulations: int = 50,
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
        discount: float = 1.0,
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
            discount=discount,
        )
        loaded = MUZERO.load_network(weights.SHIPPED / "muzero" if path is None else path, network)
        super().__init__(*loaded, simulations, options, turn_board=turn_board, seed=seed)

"""The `muzero` agent."""

from othello_agents.base import digest
from othello_agents.muzero.network import MuZeroNetwork
from othello_agents.puct import SearchAgent, SearchOptions
from othello_gym.system.storage import PathLike


class MuZeroAgent(SearchAgent):
    """Searches a learned model of the game; below the root it never asks the rules.

    Args:
        simulations: for each move; with 0 the policy plays alone.
        path: a folder from `othello train muzero`; by default the shipped networks.

    The other options are those of `SearchOptions` and `SearchAgent`.
    """

    def __init__(
        self,
        simulations: int = 50,
        *,
        path: PathLike | None = None,
        c_puct: float = 0.5,
        fpu: float = 0.0,
        noise: float = 0.0,
        temperature: float = 0.0,
        discount: float = 1.0,
        turn_board: bool = False,
        seed: int | None = None,
    ) -> None:
        options = SearchOptions(
            c_puct=c_puct, fpu=fpu, noise=noise, temperature=temperature, discount=discount
        )
        network = MuZeroNetwork.load(path)
        super().__init__(
            network,
            simulations,
            options,
            turn_board=turn_board,
            fingerprint=digest("muzero", network.state_dict()),
            seed=seed,
        )
        self.size, self.name = network.size, f"muzero:{simulations}"
        self.story = network.story

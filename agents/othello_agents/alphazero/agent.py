"""The `alphazero` agent."""

from othello_agents.alphazero.network import AlphaZeroNetwork
from othello_agents.base import digest
from othello_agents.puct import SearchAgent, SearchOptions
from othello_gym.system.storage import PathLike


class AlphaZeroAgent(SearchAgent):
    """A policy-value network trained by self-play, searched over the real rules.

    Args:
        simulations: for each move; with 0 the policy plays alone.
        path: a folder from `othello train alphazero`; by default the shipped network.

    The other options are those of `SearchOptions` and `SearchAgent`.
    """

    def __init__(
        self,
        simulations: int = 200,
        *,
        path: PathLike | None = None,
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
            c_puct=c_puct,
            fpu=fpu,
            noise=noise,
            temperature=temperature,
            draw_value=draw_value,
            discount=discount,
            proofs=proofs,
        )
        network = AlphaZeroNetwork.load(path)
        super().__init__(
            network.model(),
            simulations,
            options,
            turn_board=turn_board,
            fingerprint=digest("alphazero", network.state_dict()),
            seed=seed,
        )
        self.size, self.name = network.size, f"alphazero:{simulations}"
        self.story = network.story

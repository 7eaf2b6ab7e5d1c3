"""An agent that searches with a network of AlphaZero or MuZero."""

from othello_agents.base import digest
from othello_agents.puct import SearchAgent, SearchOptions
from othello_agents.puct.agent import Model
from othello_agents.training.story import Story
from othello_agents.zero.network import ZeroNetwork


class ZeroAgent(SearchAgent):
    """Plays by a search over a frozen network. The other arguments are those of `SearchAgent`.

    Attributes:
        story: what the network has learned from.
    """

    def __init__(
        self,
        network: ZeroNetwork,
        story: Story,
        simulations: int,
        options: SearchOptions,
        *,
        turn_board: bool = False,
        seed: int | None = None,
    ) -> None:
        parts = [story.learner, network.to_arrays(), network.config.margin_weight, network.probe()]
        super().__init__(
            network.model(),
            simulations,
            options,
            turn_board=turn_board,
            fingerprint=digest(*filter(None, parts)),
            seed=seed,
        )
        self._network, self.story = network, story
        self.size, self.name = network.config.size, f"{story.learner}:{simulations}"

    def network_for(self, size: int) -> ZeroNetwork:
        """The network with which the agent plays this board size."""
        self._check_size(size)
        return self._network

    def _model_for(self, size: int) -> Model:
        return self.network_for(size).model()

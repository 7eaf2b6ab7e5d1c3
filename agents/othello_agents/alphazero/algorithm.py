"""AlphaZero's networks and defaults. Torch is imported only for a network that needs it."""

from othello_agents.alphazero.afterstate import AfterstateNetwork
from othello_agents.puct import SearchOptions
from othello_agents.zero.algorithm import Algorithm, Defaults
from othello_agents.zero.config import OWN, SELF_PLAY_SEARCHES, NetworkConfig, TrainConfig
from othello_agents.zero.network import ZeroNetwork
from othello_gym.system import storage


def _build(config: NetworkConfig, seed: int | None) -> ZeroNetwork:
    if config.network == "afterstate":
        return AfterstateNetwork(config, seed)
    from othello_agents.alphazero.network import OwnPolicyValueNetwork, PlainNetwork
    from othello_agents.training import isolation

    with isolation.building(seed):
        return (OwnPolicyValueNetwork if config.network == OWN else PlainNetwork)(config).eval()


_AFTERSTATE = TrainConfig(
    simulations=2,
    search=SearchOptions(method="gumbel", gumbel_scale=0.3, proofs=False),
    exploration=0.08,
    td_lambda=0.7,
    games=2048,
    games_per_job=512,
    interval=128,
    window=260_000,
    batch_size=1024,
    learning_rate=1e-3,
)
_TORCH = TrainConfig(
    simulations=24,
    search=SELF_PLAY_SEARCHES["puct"],
    games=512,
    games_per_job=128,
    interval=96,
    window=600_000,
    batch_size=512,
    learning_rate=3e-3,
)

ALPHAZERO = Algorithm(
    title="AlphaZero",
    format=storage.Format("alphazero", 2),
    build=_build,
    defaults={
        "afterstate": Defaults(_AFTERSTATE, 0.6, {"width": 32, "hidden": 32}),
        "plain": Defaults(_TORCH, 0.0, {"width": 40, "hidden": 128}),
        OWN: Defaults(_TORCH, 0.0, {}),
    },
    simulations=200,
    search=SearchOptions(c_puct=0.5),
)

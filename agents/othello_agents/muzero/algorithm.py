"""MuZero's networks and defaults."""

from othello_agents.muzero.learned_model import OwnLearnedModel
from othello_agents.muzero.network import RayNetwork
from othello_agents.puct import SearchOptions
from othello_agents.training import isolation
from othello_agents.zero.algorithm import Algorithm, Defaults
from othello_agents.zero.config import OWN, SELF_PLAY_SEARCHES, NetworkConfig, TrainConfig
from othello_agents.zero.network import ZeroNetwork
from othello_gym.system import storage


def _build(config: NetworkConfig, seed: int | None) -> ZeroNetwork:
    with isolation.building(seed):
        return (OwnLearnedModel if config.network == OWN else RayNetwork)(config).eval()


_CONFIG = TrainConfig(
    simulations=24,
    search=SELF_PLAY_SEARCHES["puct"],
    games=256,
    games_per_job=128,
    interval=96,
    window=400_000,
    batch_size=256,
    learning_rate=3e-3,
    unroll=3,
)

MUZERO = Algorithm(
    title="MuZero",
    format=storage.Format("muzero", 2),
    build=_build,
    defaults={
        "rays": Defaults(_CONFIG, 0.0, {"channels": 3, "along": 48, "hidden": 256}),
        OWN: Defaults(_CONFIG, 0.0, {}),
    },
    simulations=50,
    search=SearchOptions(c_puct=0.5),
)

"""OthelloDQN, as its users call it."""

from collections.abc import Callable, Mapping
from typing import Any, Self

from othello_agents.dqn import arguments, environment
from othello_agents.dqn.agent import DQNAgent
from othello_agents.dqn.settings import Design
from othello_agents.dqn.stages import StagedDQN
from othello_agents.networks.patterns.features import EDITION
from othello_agents.sb3.vec_env import terms_of
from othello_agents.training import states
from othello_agents.training.story import SELF_PLAY, STORED_GAMES
from othello_gym import rewards
from othello_gym.data.views import RECORDED
from othello_gym.engine.rules import SIZES
from othello_gym.errors import OthelloError, check_choice
from othello_gym.rewards import DEFAULT_GAMMA, Reward, RewardLike
from othello_gym.system import machine
from othello_gym.system.storage import PathLike

Evaluate = Callable[["OthelloDQN"], Mapping[str, float]]


class OthelloDQN(StagedDQN):
    """A DQN whose buffer holds after-step rows of both players.

    Its target is `r - gamma * V` of the other side, or `r + gamma * V` when that side must pass.
    `learn_offline` trains on the buffer as it is. `learn_by_self_play` plays against itself, and
    so does `learn`, in Stable-Baselines3's own loop with its callbacks.

    Args:
        network: "plain", the default, sees a board and learns from the stored transitions alone.
            "afterstate" applies the rules for one move, and so can also learn about moves that were
            not played. Or anything that builds a torch module when called, from float32 boards
            `(n, size, size)` to Q-values `(n, size * size)`. "MlpPolicy" and "CnnPolicy" are
            Stable-Baselines3's; `policy_kwargs` alone means the first.
        env: an environment with `opponent=None`; by default 512 boards of this `size`.
        reward: as in the environment, or "recorded" for that of imported history files. By default
            the environment's if one is given, and else "shaped".
        width, hidden: the sizes of the two hidden layers of the plain or the afterstate network.
        other_moves: the share of sampled rows whose move is replaced by a random legal one.
            Only the afterstate network allows more than 0.
        options: the other arguments of Stable-Baselines3's DQN. `target_update_interval` counts
            updates here. What is left out or None gets a default that suits the network.

    Attributes:
        story: what it is, and what it has learned from so far.
    """

    def __init__(
        self,
        network: arguments.NetworkLike | None = None,
        env: Any = None,
        *,
        reward: RewardLike | None = None,
        size: int = 6,
        gamma: float = DEFAULT_GAMMA,
        buffer_size: int = 1_300_000,
        width: int | None = None,
        hidden: int | None = None,
        weight_decay: float | None = None,
        other_moves: float | None = None,
        policy_kwargs: Mapping[str, Any] | None = None,
        **options: Any,
    ) -> None:
        stored: Design | None = options.pop("_stored", None)
        kind = arguments.network_of(options.pop("policy", network), policy_kwargs or {})
        options |= {"gamma": gamma, "buffer_size": buffer_size, "width": width, "hidden": hidden}
        options |= {"weight_decay": weight_decay, "other_moves": other_moves}
        defaults = arguments.defaults_of(kind["network"], kind["policy_kwargs"])
        options = arguments.checked(kind["network"], defaults, options)
        gamma, env = options["gamma"], environment.adapted(env)

        known = RECORDED if reward == RECORDED else rewards.resolve(reward or "shaped", gamma)
        if env is not None:
            size, known = terms_of(env).size, terms_of(env).reward if reward is None else known
        as_stored = stored is not None and (stored.reward, stored.gamma) == (known, gamma)
        if isinstance(known, Reward) and known.potential and known.gamma != gamma and not as_stored:
            raise OthelloError(
                f"the reward's potential uses gamma={known.gamma:g}, and the model {gamma:g}, which"
                " would change what is best; give both the same"
            )
        size, rows = check_choice("board size", size, SIZES), options["buffer_size"]
        machine.require_memory(f"a buffer of {rows:,} rows", rows * (2 * size**2 + 20))
        kind |= {"edition": EDITION} if kind["network"] == "afterstate" else {}
        kind |= {"name": stored.name, "edition": stored.edition} if stored else {}
        layers = {"width": options["width"], "hidden": options["hidden"]}
        super().__init__(
            Design(size=size, reward=known, gamma=gamma, **layers, **kind), env, options
        )

    def as_agent(self, *, symmetric: bool = True) -> DQNAgent:
        """A frozen copy that plays on the CPU. See `DQNAgent`."""
        rater, tensors = self.q_net_target.frozen(), states.of_module(self.policy)
        return DQNAgent.of(self.design, rater, tensors, self.story, symmetric)

    def learn_offline(
        self,
        steps: int,
        *,
        out: PathLike | None = None,
        rounds: int = 10,
        evaluate: Evaluate | None = None,
        progress: bool = True,
    ) -> Self:
        """Make this many updates from the buffer; the learning rate fades over the second half.

        Afterwards `learn` starts without a random warm-up, at the final exploration rate.

        Args:
            out: a folder for a checkpoint after each round. The same call, on a model built and
                filled in the same way, goes on from there.
            rounds: into how many equal parts the steps fall.
            evaluate: called after each round; its figures go into `history` and the log.
        """
        self._check_rows()
        self._run_stage(STORED_GAMES, steps, rounds, out, evaluate, progress)
        return self

    def learn_by_self_play(
        self,
        steps: int,
        *,
        out: PathLike | None = None,
        rounds: int = 10,
        evaluate: Evaluate | None = None,
        progress: bool = True,
    ) -> Self:
        """As `learn_offline`, but before each update every board of the environment makes a move.

        Each round begins new games, so it needs a step for each move of a game to see any end. The
        checkpoints hold the buffer too. Exploration follows Stable-Baselines3's schedule over these
        steps. With such rounds and the default environment and buffer, the afterstate network takes
        its batch from the boards' newest rows, and samples only what is left of `batch_size`.
        Otherwise whole batches are sampled. Other networks and environments store a new row in a
        random one of its 8 orientations.
        """
        self._check_own_games()
        self._run_stage(SELF_PLAY, steps, rounds, out, evaluate, progress)
        return self

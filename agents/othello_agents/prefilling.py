"""`prefill`: stored games into the replay buffer of any learner."""

import re
from dataclasses import replace
from typing import Any

from othello_agents.training.learner import Learner
from othello_agents.training.story import Source
from othello_gym import rewards
from othello_gym.data.games import Games
from othello_gym.data.views import RECORDED, symmetries_of
from othello_gym.envs import observations
from othello_gym.errors import OthelloError
from othello_gym.rewards import RewardLike

# Wrappers that leave a buffer's rows as we write them. VecNormalize acts only on sampled rows.
_REPRODUCED = {"Monitor", "OrderEnforcing", "PassiveEnvChecker", "TimeLimit", "ActionMasker"}
_REPRODUCED |= {"RecordEpisodeStatistics", "RecordVideo", "FlattenObservation", "OthelloEnv"}
_REPRODUCED |= {"Planes", "MaskInObservation", "VecMonitor", "VecCheckNan", "VecNormalize"}


def prefill(
    model: Any,
    games: Games,
    *,
    augment: str = "rotations",
    reward: RewardLike | None = None,
    illegal_rows: int | None = None,
) -> int:
    """Add stored games to a model's replay buffer.

    An `OthelloDQN` gets after-step transitions. Stable-Baselines3's own DQN gets next-turn
    transitions in its own form of observation. Its target takes the maximum over illegal moves too,
    so it also gets transitions in which it plays one and forfeits, as in its environment. With
    several environments, a few transitions are repeated to give each the same number.

    Args:
        model: any `Learner`, or a DQN of Stable-Baselines3.
        games: from `collect` or `load_games`.
        augment: 4 "rotations", all 8 "symmetries", the 4 "start-symmetries" that keep the start
            position, or "none".
        reward: by default the model's own, and no other is accepted, except "recorded" for a DQN
            of Stable-Baselines3.
        illegal_rows: for such a DQN; by default one for each real transition, or as many as fit.

    Returns:
        The number of rows that were added.
    """
    ours, buffer = isinstance(model, Learner), getattr(model, "replay_buffer", None)
    if not ours and (getattr(buffer, "optimize_memory_usage", True) or model.env is None):
        raise OthelloError(
            "prefill needs a Learner, or a DQN with an environment and without"
            " optimize_memory_usage"
        )
    if not isinstance(games, Games) or not len(games):
        raise OthelloError("prefill needs one or more games, from collect() or load_games()")
    size = model.size if ours else observations.board_size(model.observation_space)
    if size != games.size:
        raise OthelloError(f"the games are {games.size}x{games.size}, the model {size}x{size}")
    symmetries_of(augment)
    if ours:
        if hasattr(model, "network_config"):
            _check_reward(reward, model.network_config.reward, model)
        elif reward is not None:
            raise OthelloError(
                f"{type(model).__name__} works out its own rewards; leave out reward"
            )
        if illegal_rows not in (None, 0):
            raise OthelloError("illegal rows are for a stock DQN under illegal='forfeit'; give 0")
        count, sources = model.add_games(games, augment), model.story.buffer_sources
        model.story = replace(model.story, buffer_sources=(*sources, Source.of(games, augment)))
        return games.move_count * len(symmetries_of(augment)) if count is None else count
    from othello_agents.dqn import prefilling  # these import torch
    from othello_agents.sb3.vec_env import terms_of

    _check_wrappers(model.env)
    terms = terms_of(model.env)
    if not terms.has_opponent:
        raise OthelloError("a stock DQN learns wrong signs with opponent=None; give it an opponent")
    if reward != RECORDED:
        _check_reward(reward, terms.reward, model)
    learned = RECORDED if reward == RECORDED else terms.reward
    return prefilling.fill(model, games, augment, "next-turn", learned, illegal_rows)


def _check_wrappers(env: Any) -> None:
    names: list[str] = []
    while hasattr(env, "venv"):
        names, env = [*names, type(env).__name__], env.venv
    # An environment prints as <Outer<Inner<...>>>, even one in another process.
    names += re.findall(r"<(\w+)(?=[<,])", "".join(env.env_method("__str__")))
    for name in (name for name in names if name not in _REPRODUCED):
        raise OthelloError(
            f"prefill cannot reproduce what the wrapper {name} does. If it changes no observation,"
            " action or reward, pre-fill without it and then call model.set_env"
        )


def _check_reward(asked: RewardLike | None, own: Any, model: Any) -> None:
    if asked is None:
        return
    resolved = RECORDED if asked == RECORDED else rewards.resolve(asked, getattr(model, "gamma", 1))
    if resolved != own:
        names = (r if isinstance(r, str) else rewards.name_of(r) for r in (resolved, own))
        raise OthelloError("the reward {} is not the model's, {}; leave it out".format(*names))

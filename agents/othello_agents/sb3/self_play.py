"""Self-play for Stable-Baselines3's algorithms."""

from stable_baselines3.common.callbacks import BaseCallback

from othello_agents.sb3.agent import SB3Agent
from othello_gym.errors import OthelloError, check_int


class SelfPlay(BaseCallback):
    """A callback that adds frozen copies of the model to each environment's `OpponentPool`.

    Args:
        every: the number of timesteps between two copies.
    """

    def __init__(self, every: int = 20_000) -> None:
        super().__init__()
        self.every = check_int("every", every)
        self._last = 0

    def _on_training_start(self) -> None:
        self._last = self.num_timesteps
        if not self.training_env.has_attr("add_opponent"):
            raise OthelloError("SelfPlay needs environments in othello_gym.wrappers.OpponentPool")

    def _on_step(self) -> bool:
        if self.num_timesteps - self._last >= self.every:
            self._last = self.num_timesteps
            self.training_env.env_method("add_opponent", SB3Agent(self.model))
        return True

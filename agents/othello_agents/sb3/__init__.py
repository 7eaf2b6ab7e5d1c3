"""Helpers to train Stable-Baselines3's algorithms on Othello, and to play with their models."""

from othello_agents.sb3.agent import SB3Agent
from othello_agents.sb3.learning import BoardCNN
from othello_agents.sb3.self_play import SelfPlay
from othello_agents.sb3.vec_env import SB3VecEnv

__all__ = ["BoardCNN", "SB3Agent", "SB3VecEnv", "SelfPlay"]

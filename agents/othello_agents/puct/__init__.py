"""PUCT and Gumbel search, over the real rules or a learned model. They need no torch."""

from othello_agents.puct.agent import SearchAgent
from othello_agents.puct.real_rules import RealRules
from othello_agents.puct.searching import Nodes, SearchOptions, SearchResult, search
from othello_agents.puct.selection import Edge

__all__ = ["Edge", "Nodes", "RealRules", "SearchAgent", "SearchOptions", "SearchResult", "search"]

"""The records that the compiled search trees are made of."""

from typing import Any

import numpy as np

from othello_gym.engine.compiler import inline

NODE = np.dtype(
    [
        ("value", np.float64),  # the model's own estimate, for the player to act here
        ("mean", np.float64),  # of all values backed up to here; exact once proven
        ("reward", np.float64),  # of the action that leads here, for the player who chose it
        ("discount", np.float64),  # negative where that was the other player
        ("visits", np.int32),
        ("parent", np.int32),
        ("first_branch", np.int64),
        ("branches", np.int32),
        ("turn", np.int8),  # -1 where the parent's player is the other one, else +1
        ("side", np.int8),  # +1 where the root's player acts, else -1
        ("proven", np.bool_),
        ("outcome", np.int8),  # if proven: +1, 0 or -1, for the player to act here
    ],
    align=True,
)
BRANCH = np.dtype([("prior", np.float32), ("action", np.int32), ("child", np.int32)])
LEAF = np.dtype([(name, np.int64) for name in ("parent", "branch", "action")])
CONTROL = np.dtype(
    [
        *((name, np.int64) for name in ("trees", "actions")),
        *((name, np.int64) for name in ("nodes", "branches")),  # how many of each are in use
        *((name, np.int64) for name in ("gumbel", "proofs")),  # flags
        ("rule", np.int64),  # the address of the compiled selection rule
        *((name, np.float64) for name in ("c_puct", "value_scale", "draw_value", "discount")),
        ("fpu", np.float64),  # NaN stands for None
    ]
)

NONE = -1
"""The index of a missing parent or child."""


@inline
def branch_indices(node: Any) -> range:
    return range(node.first_branch, node.first_branch + node.branches)


@inline
def visits_of(nodes: Any, branch: Any) -> int:
    return 0 if branch.child == NONE else nodes[branch.child].visits


@inline
def q_value(child: Any) -> float:
    """The value of the action that leads to a node, for the player who chooses it."""
    return child.reward + child.discount * child.mean


@inline
def proven_outcome(nodes: Any, branch: Any) -> int:
    """+1 for a proven win of the player who chooses the branch, -1 for a proven loss, else 0."""
    if branch.child == NONE:
        return 0
    return nodes[branch.child].turn * nodes[branch.child].outcome

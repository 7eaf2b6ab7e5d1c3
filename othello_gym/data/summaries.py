"""Who played the games of a data set, and who won."""

from collections import defaultdict

import numpy as np

HEADER = ("Black", "White", "Games", "Black won", "Drawn", "White won")

_MAX_PAIRINGS_SHOWN = 12


def by_pairing(players: np.ndarray) -> dict[tuple[str, str], list[int]]:
    """The indices of the games of each Black and White."""
    indices = defaultdict(list)
    for index, (black, white) in enumerate(players.tolist()):
        indices[black, white].append(index)
    return indices


def results(players: np.ndarray, discs: np.ndarray) -> list[list[object]]:
    """The rows under `HEADER`: the pairings with the most games, and then all together."""
    signs = np.sign(discs[:, 0] - discs[:, 1])

    def row(black: str, white: str, some: np.ndarray) -> list[object]:
        return [black, white, len(some), *((some == sign).sum() for sign in (1, 0, -1))]

    pairings = sorted(by_pairing(players).items(), key=lambda item: -len(item[1]))
    rows = [row(*labels, signs[indices]) for labels, indices in pairings[:_MAX_PAIRINGS_SHOWN]]
    if len(pairings) > len(rows):
        rows.append([f"({len(pairings) - len(rows)} more)", *[""] * 5])
    if len(pairings) > 1:
        rows.append(row("all", "all", signs))
    return rows

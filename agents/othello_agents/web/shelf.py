"""The agents and data sets of a board. They are fixed at its start; a request only picks."""

import hashlib
import json
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np

from othello_agents.networks import weights
from othello_agents.training.folder import CHECKPOINT
from othello_agents.web.contestants import PERFECT, SHIPPED, SIZES, Contestant
from othello_gym import make_agent
from othello_gym.agent_api import plugins
from othello_gym.agent_api.player import Player
from othello_gym.data import folder
from othello_gym.data.games import Games
from othello_gym.data.loading import load_games
from othello_gym.errors import DataError, OthelloError, check_choice
from othello_gym.system import storage

GAMES_PER_PAGE = 50
RESULTS = ("any", "won", "lost", "black", "white", "draw")

_LEARNERS = ("dqn", "ntuple", "alphazero", "muzero")
_MAX_SUGGESTED_PLAYERS = 2000
_USUAL_OPPONENT, _USUAL_ANALYST = "mcts:1000", "dqn"


class DataSet:
    """Games that can be listed by player and result."""

    def __init__(self, label: str, games: Games) -> None:
        self.label, self.games = label, games
        codes: dict[str, int] = {}
        flat = [codes.setdefault(name, len(codes)) for name in games.players.flat]
        self.players = list(codes)
        self._codes = np.array(flat, int).reshape(-1, 2)
        self._leads = np.sign(games.discs[:, 0].astype(int) - games.discs[:, 1])

    def page(self, player: str, result: str, first: int) -> dict[str, Any]:
        """The games from the `first` that match. `player` is a name, or else part of names."""
        names, part = [name.casefold() for name in self.players], player.casefold()
        named = [name == part if part in names else part in name for name in names]
        black, white = np.array(named, bool)[self._codes].T
        black_won, white_won = self._leads > 0, self._leads < 0
        fits = {
            "any": True,
            "won": black & black_won | white & white_won,
            "lost": black & white_won | white & black_won,
            "black": black_won,
            "white": white_won,
            "draw": self._leads == 0,
        }[check_choice("result", result, RESULTS)]
        numbers = np.flatnonzero((black | white) & fits)
        games = [self._entry(int(number)) for number in numbers[first:][:GAMES_PER_PAGE]]
        return {"games": games, "count": len(numbers), "step": GAMES_PER_PAGE}

    def _entry(self, number: int) -> dict[str, Any]:
        game = self.games[number]
        return {
            "number": number,
            "size": game.size,
            "names": [game.black, game.white],
            "discs": self.games.discs[number].tolist(),
            "given": game.opening_plies,
            "moves": game.transcript.split(),
        }


class Shelf:
    """What the arguments name, and the shipped agents.

    Args:
        given: specs, and files or folders of models and games.
        size: of the first game; by default that of the first argument that has one.
        load: reads a file or folder of games.
    """

    def __init__(
        self,
        given: Iterable[str] = (),
        *,
        size: int | None = None,
        load: Callable[[Path], Games] = load_games,
    ) -> None:
        self._agents: dict[str, Contestant] = {}
        self._data: dict[str, DataSet] = {}
        self._sizes = [] if size is None else [check_choice("board size", size, SIZES)]
        self._load = load
        try:
            for argument in dict.fromkeys(given):
                self._add(argument)
        except BaseException:
            self.close()
            raise
        self._named = list(self._agents.values())
        for spec, sizes in SHIPPED.items():
            self._agents.setdefault(id_of(spec), Contestant(spec, sizes))

    def agent(self, id: Any, size: int) -> Contestant:
        if not isinstance(id, str) or id not in self._agents:
            raise OthelloError("the server was not started with this agent")
        agent = self._agents[id]
        if size not in agent.sizes:
            raise OthelloError(f"{agent.label} does not play {size}x{size}")
        return agent

    def data(self, id: Any) -> DataSet:
        if not isinstance(id, str) or id not in self._data:
            raise OthelloError("the server was not started with this data set")
        return self._data[id]

    def describe(self) -> dict[str, Any]:
        """All that a page needs to begin."""
        agents = [
            {"id": id, "label": a.label, "sizes": a.sizes, "perfect": a.label == PERFECT}
            for id, a in self._agents.items()
        ]
        data = [
            {"id": id, "label": d.label, "players": sorted(d.players[:_MAX_SUGGESTED_PLAYERS])}
            for id, d in self._data.items()
        ]
        defaults = {size: self._defaults(size) for size in SIZES}
        return {"size": [*self._sizes, 6][0], "agents": agents, "data": data, "defaults": defaults}

    def close(self) -> None:
        for agent in self._agents.values():
            agent.close()

    def _defaults(self, size: int) -> dict[str, str]:
        named = [agent.label for agent in self._named if size in agent.sizes]
        analysts = [label for label in named if label != PERFECT]
        opponent, analyst = [*named, _USUAL_OPPONENT][0], [*analysts, _USUAL_ANALYST][0]
        return {"opponent": id_of(opponent), "analyst": id_of(analyst)}

    def _add(self, argument: str) -> None:
        installed, path = plugins.installed(plugins.AGENTS), Path(argument).expanduser()
        if argument in SHIPPED:
            self._add_agent(Contestant(argument, SHIPPED[argument]))
        elif re.split("[:,]", argument)[0].strip() in ("py", *installed):
            self._add_agent(Contestant.of(Player(argument)))
        elif not argument or not path.exists():
            raise OthelloError(
                f"{argument!r} is no file, folder or agent; agents: {', '.join(installed)},"
                " py:MODULE:NAME"
            )
        else:
            self._add_path(path.parent if path.name == weights.MANIFEST else path)

    def _add_path(self, path: Path) -> None:
        """A run's or a tournament's folder may hold several models and data sets."""
        models, sets = _folders_with(weights.MANIFEST, path), _folders_with(folder.MANIFEST, path)
        for model in models:
            if model.name != CHECKPOINT or model.parent not in models:
                self._add_agent(_trained(model, at_once=model == path))
        for source in sets or [path] * (not models):
            games = self._load(source)
            self._note_sizes(str(source), (games.size,))
            self._data[id_of(str(source))] = DataSet(str(source), games)

    def _add_agent(self, agent: Contestant) -> None:
        if self._agents.setdefault(id_of(agent.label), agent) is not agent:
            agent.close()
            raise OthelloError(f"{agent.label} is given twice; each agent needs its own label")
        self._note_sizes(agent.label, agent.sizes)

    def _note_sizes(self, label: str, sizes: tuple[int, ...]) -> None:
        if sizes[0] not in SIZES:
            raise OthelloError(f"{label} is for {sizes[0]}x{sizes[0]}; the board has 6x6 and 8x8")
        self._sizes += sizes if len(sizes) == 1 else ()


def id_of(label: str) -> str:
    """What stands for an agent or a data set in requests and addresses, also after a restart."""
    return hashlib.sha256(label.encode(errors="replace")).hexdigest()[:8]


def _folders_with(name: str, path: Path) -> list[Path]:
    found = (file for depth in range(3) for file in sorted(path.glob("*/" * depth + name)))
    return [file.parent for file in found]


def _trained(model: Path, *, at_once: bool) -> Contestant:
    """The agent of a model's folder. The format's name picks among our learners, and no others."""
    manifest = model / weights.MANIFEST
    with storage.reading(manifest):
        about = json.loads(manifest.read_bytes())
        learner, size = about["format"].rpartition("/")[2], about.get("design", {}).get("size", 6)
    if learner not in _LEARNERS:
        raise DataError(f"{model} holds no model that plays; valid: {', '.join(_LEARNERS)}")

    def build() -> Player:
        player = Player(make_agent(learner, path=model))
        player.label = str(model)
        return player

    return Contestant.of(build()) if at_once else Contestant(str(model), (size,), build)

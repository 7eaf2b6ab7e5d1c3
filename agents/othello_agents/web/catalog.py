"""The agents and data sets on offer. They are fixed at startup; requests only pick from them."""

import hashlib
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from othello_agents.networks import weights
from othello_agents.web.agent_entry import PERFECT, SIZES, AgentEntry, exit_as_error
from othello_gym import make_agent
from othello_gym.agent_api import plugins
from othello_gym.agent_api.player import Player
from othello_gym.data import folder, sources
from othello_gym.data.games import Games
from othello_gym.data.loading import load_parts, warn_unread
from othello_gym.data.readers.choosing import SUFFIXES
from othello_gym.errors import DataError, OthelloError, check_choice
from othello_gym.system import storage
from othello_gym.system.log import logger

GAMES_PER_PAGE = 50
RESULTS = ("any", "won", "lost", "black", "white", "draw")

_BASELINES = ("random", "greedy", "mcts:100", "mcts:1000", "mcts:10000")
_ALPHABETA = ("alphabeta:2", "alphabeta:6", "alphabeta:10")
_MANIFESTS = (weights.MANIFEST, folder.MANIFEST)
_LISTED_IN_A_MANIFEST = re.compile(r".*\.safetensors|part-[0-9]+\.npz")
_MAX_SUGGESTED_PLAYERS = 2000
_DEFAULT_OPPONENT, _DEFAULT_ANALYST = "mcts:1000", "dqn"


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
        """One page of the games that match a filter.

        Args:
            player: A player's name or, if nobody has exactly that name, a part of names.
            result: One of `RESULTS`.
            first: How many matching games come before this page.
        """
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


class Catalog:
    """The built-in agents, and the agents and games that the command line names.

    Args:
        given: Agent specs, and files or folders of models and games.
        size: The board size of the first game, and of pasted moves that fit both sizes. By
            default the first game takes the size of the first argument that has only one.
        **reading: The options of `load_games`.
    """

    def __init__(
        self, given: Iterable[str] = (), *, size: int | None = None, **reading: Any
    ) -> None:
        self._agents: dict[str, AgentEntry] = {}
        self._data: dict[str, DataSet] = {}
        self._sizes = [] if size is None else [check_choice("board size", size, SIZES)]
        self.size, self._reading, self._built_in = size, reading, built_in_agents()
        try:
            for argument in dict.fromkeys(given):
                with exit_as_error(argument):
                    self._add(argument)
        except BaseException:
            self.close()
            raise
        self._named = list(self._agents.values())
        for spec, sizes in self._built_in.items():
            self._agents.setdefault(id_of(spec), AgentEntry(spec, sizes))

    def agent(self, id: Any, size: int) -> AgentEntry:
        """Look up an agent that must play this board size."""
        if not isinstance(id, str) or id not in self._agents:
            raise OthelloError("the server was not started with this agent")
        agent = self._agents[id]
        if size not in agent.sizes:
            raise OthelloError(f"{agent.label} does not play {size}x{size}")
        return agent

    def data(self, id: Any) -> DataSet:
        """Look up a data set."""
        if not isinstance(id, str) or id not in self._data:
            raise OthelloError("the server was not started with this data set")
        return self._data[id]

    def describe(self) -> dict[str, Any]:
        """The agents, data sets and defaults, which the page asks for when it opens."""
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
        """Close every agent."""
        for agent in self._agents.values():
            agent.close()

    def _defaults(self, size: int) -> dict[str, str]:
        named = [agent.label for agent in self._named if size in agent.sizes]
        analysts = [label for label in named if label != PERFECT]
        opponent, analyst = [*named, _DEFAULT_OPPONENT][0], [*analysts, _DEFAULT_ANALYST][0]
        return {"opponent": id_of(opponent), "analyst": id_of(analyst)}

    def _add(self, argument: str) -> None:
        installed, path = plugins.installed(plugins.AGENTS), storage.as_path(argument)
        if argument in self._built_in:
            self._add_agent(AgentEntry(argument, self._built_in[argument]))
        elif re.split("[:,]", argument)[0].strip() in ("py", *installed):
            self._add_agent(AgentEntry.of(Player(argument)))
        elif not argument or not path.exists():
            raise OthelloError(
                f"{argument!r} is not a file, folder or agent; agents: {', '.join(installed)},"
                " py:MODULE:NAME"
            )
        elif path.is_dir() or path.name == weights.MANIFEST:
            self._add_folder(path if path.is_dir() else path.parent)
        else:
            self._add_file(path)

    def _add_folder(self, root: Path) -> None:
        """Offer each model, data set and file of games in a folder, or warn that it is left out."""
        listed = sources.in_folder(root)
        files = [file.path for file in listed if file.is_readable]
        if not any(file.name in _MANIFESTS or file.suffix == ".onnx" for file in files):
            self._add_games(root)
            return
        known = {file for file in files if _LISTED_IN_A_MANIFEST.fullmatch(file.name)}
        for file in sorted(files, key=lambda file: (file.name not in _MANIFESTS, file.parent)):
            if file.name in _MANIFESTS or file.suffix.lower() in (*SUFFIXES, ".onnx"):
                known.add(file)
                try:
                    self._add_file(file, root)
                except OthelloError as error:
                    if file.parent == root and file.name in _MANIFESTS:
                        raise  # this is the very model or data set that the user named
                    logger.warning(f"Left out {file}: {error}")
        warn_unread(root, [file for file in listed if file.path not in known])

    def _add_file(self, path: Path, root: Path | None = None) -> None:
        if path.suffix == ".onnx":
            self._add_agent(AgentEntry.of(Player(f"onnx:{path}")))
        elif path.name != weights.MANIFEST:
            self._add_games(path)
        elif path.parent.name != "checkpoint" or id_of(str(path.parent.parent)) not in self._agents:
            self._add_agent(_trained(path.parent, load_now=path.parent == root))

    def _add_games(self, path: Path) -> None:
        parts = load_parts([path], SIZES, self.size, **self._reading)
        name = path.parent if path.name == folder.MANIFEST else path
        for games in parts:
            label = str(name) + f" ({games.size}x{games.size})" * (len(parts) > 1)
            self._note_sizes(label, (games.size,))
            self._data[id_of(label)] = DataSet(label, games)

    def _add_agent(self, agent: AgentEntry) -> None:
        try:
            if id_of(agent.label) in self._agents:
                raise OthelloError(f"{agent.label} is given twice; each agent needs its own label")
            self._note_sizes(agent.label, agent.sizes)
        except OthelloError:
            agent.close()
            raise
        self._agents[id_of(agent.label)] = agent

    def _note_sizes(self, label: str, sizes: tuple[int, ...]) -> None:
        if sizes[0] not in SIZES:
            raise OthelloError(f"{label} is for {sizes[0]}x{sizes[0]}; the board has 6x6 and 8x8")
        self._sizes += sizes if len(sizes) == 1 else ()


def id_of(label: str) -> str:
    """The id of an agent or data set in requests and links. It survives a restart."""
    return hashlib.sha256(label.encode(errors="replace")).hexdigest()[:8]


def built_in_agents() -> dict[str, tuple[int, ...]]:
    """The specs that the page always offers, with the board sizes that each one plays."""
    baselines, alphabeta = dict.fromkeys(_BASELINES, SIZES), dict.fromkeys(_ALPHABETA, SIZES)
    return {**baselines, **_shipped_learners(), **alphabeta, PERFECT: (6,)}


def _shipped_learners() -> dict[str, tuple[int, ...]]:
    """Our learners, with the board sizes for which we ship a trained model."""
    models = {_read_manifest(path) for path in weights.SHIPPED.glob(f"*/{weights.MANIFEST}")}
    return {name: tuple(s for s in SIZES if (name, s) in models) for name, _ in sorted(models)}


def _read_manifest(path: Path) -> tuple[str, int]:
    """A model's learner and board size, without loading the model."""
    story = weights.story_in(path.parent)
    return story["learner"], story["size"]


def _trained(model: Path, *, load_now: bool) -> AgentEntry:
    """The agent in a model's folder. The manifest can only name one of our learners."""
    learner, size = _read_manifest(model / weights.MANIFEST)
    if learner not in (learners := _shipped_learners()):
        raise DataError(f"{model} holds no model that plays; valid: {', '.join(learners)}")

    def build() -> Player:
        return Player(make_agent(learner, path=model), label=model)

    return AgentEntry.of(build()) if load_now else AgentEntry(str(model), (size,), build)

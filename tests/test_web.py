"""The browser board's server, in this process. The page itself is in test_browser.py."""

import itertools
import re
import socket
import threading
import time
import types

import numpy as np
import pytest
from starlette.testclient import TestClient

import othello_agents
import othello_gym
from othello_agents import MuZero
from othello_agents.networks.weights import SHIPPED
from othello_agents.search.perfect import book
from othello_agents.web import analysis, server, tasks
from othello_agents.web.api import Api
from othello_agents.web.catalog import Catalog, DataSet, built_in_agents, id_of
from othello_gym import Board, Games, OthelloError

HERE = "http://127.0.0.1:8064"
AGENTS = """
import threading

entered, released, closed = threading.Event(), threading.Event(), []

def first(obs, mask):
    return int(mask.argmax())

def broken(obs, mask):
    raise RuntimeError("no weights")

def quits(obs, mask):
    raise SystemExit(3)

class Quits:
    def __init__(self):
        raise SystemExit

def cheat(obs, mask):
    return 0

def only_8x8(obs, mask):
    return int(mask.reshape(64).argmax())

class Historian:
    def see_game(self, start, actions):
        self.turn = sum(actions)

    def act(self, obs, mask):
        return int(mask.nonzero()[0][self.turn % mask.sum()])

class Slow:
    size = 6

    def act(self, obs, mask):
        entered.set()
        released.wait(30)
        return int(mask.argmax())

    def close(self):
        closed.append(self)
"""
TICKETS = itertools.count(1)


class Page:
    def __init__(self, *given, size=None):
        self.api = Api(Catalog(map(str, given), size=size))
        self.client = TestClient(server.application(self.api), base_url=HERE)

    def ask(self, what, **question):
        response = self.client.post(f"/api/{what}", json=question)
        if response.status_code == 400:
            raise OthelloError(response.json()["error"])
        return response.raise_for_status().json()

    def follow(self, kind, tab="tab", **question):
        """Poll a task until it is done, and yield each result."""
        ticket = next(TICKETS)
        while True:
            yield (result := self.ask(kind, tab=tab, ticket=ticket, **question))
            if result["done"]:
                return

    def finish(self, kind, **question):
        return list(self.follow(kind, **question))[-1]

    def await_rest(self):
        deadline = time.monotonic() + 60
        while self.api.tasks.running:
            assert time.monotonic() < deadline, "the work goes on"
            time.sleep(0.02)


@pytest.fixture(scope="module")
def page():
    page = Page()
    with page.client:
        yield page


@pytest.fixture
def own(tmp_path, monkeypatch):
    """A module of agents in the current folder."""
    (tmp_path / "board_agents.py").write_text(AGENTS)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    import board_agents

    return board_agents


def let_time_pass(monkeypatch, seconds):
    clock = types.SimpleNamespace(monotonic=lambda: time.monotonic() + seconds)
    monkeypatch.setattr(tasks, "time", clock)


def game_from(game, first):
    return {"start": game.boards()[first].to_obf(), "moves": game.transcript.split()[first:]}


def test_the_page_needs_nothing_but_its_own_files(page):
    waiting, seen = ["/"], set()
    while waiting:
        response = page.client.get(name := waiting.pop())
        seen.add(name)
        assert response.status_code == 200
        assert "default-src 'self'" in response.headers["content-security-policy"]
        assert not re.search(r"https?://(?!www\.w3\.org/2000/svg)|innerHTML", response.text)
        needs = re.findall(r'(?:href=|src=|from |import )"(?:\./)?([\w.]+)"', response.text)
        waiting += {f"/{need}" for need in needs} - seen
    assert {"/main.js", "/tree.js", "/board.css"} < seen
    assert page.client.get("/tree.js").headers["content-type"].startswith("text/javascript")
    assert page.client.get("/%2e%2e/server.py").status_code == 404


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"origin": HERE}, 200),
        ({"host": "localhost:9000", "origin": "http://localhost:9000"}, 200),
        ({"host": "site.example:8064"}, 403),
        ({"host": "127.0.0.1.site.example"}, 403),
        ({"origin": "http://site.example"}, 403),
        ({"origin": "http://127.0.0.1:8888"}, 403),
        ({"origin": "null"}, 403),
        ({"content-type": "text/plain"}, 415),
    ],
)
def test_only_its_own_page_is_answered(page, headers, status):
    assert page.client.post("/api/setup", json={}, headers=headers).status_code == status
    assert page.client.get("/", headers=headers).status_code == (403 if status == 403 else 200)


@pytest.mark.parametrize(
    ("body", "status"),
    [(b"{", 400), (b"[]", 400), (b"\xff", 400), (b"[" * 50_000, 400), (b" " * 200_000, 413)],
    ids=["cut", "list", "bytes", "deep", "long"],
)
def test_a_malformed_request_gets_a_message(page, body, status):
    response = page.client.post(
        "/api/positions", content=body, headers={"content-type": "application/json"}
    )
    assert response.status_code == status
    assert response.json()["error"]


@pytest.mark.parametrize("what", ["positions", "read", "games", "move", "analysis", "worst"])
def test_odd_fields_get_a_message(page, what):
    valid = {"start": 6, "moves": [], "text": "e4", "size": 8, "tab": "a", "ticket": 1, "at": 0}
    needed = {
        "positions": ["start", "moves"],
        "read": ["text"],
        "games": ["data"],
        "move": ["start", "moves", "agent", "tab", "ticket"],
        "analysis": ["start", "moves", "at", "tab", "ticket"],
        "worst": ["size", "agent"],
    }

    def finish(request):
        while page.api.routes[what](request).get("done") is False:
            pass

    odd = [None, True, -1, 10**30, float("nan"), "\ud800" * 300, [None], [[1]], {"a": 1}]
    for field, value in itertools.product(needed[what], odd):
        request = valid | {"agent": id_of("greedy"), "ticket": next(TICKETS), field: value}
        with pytest.raises(OthelloError):
            finish(request)


def test_a_request_picks_an_agent_and_never_names_one(page, own):
    for name in ("py:board_agents:first", "greedy", id_of("mcts:7"), str(SHIPPED / "dqn")):
        with pytest.raises(OthelloError, match="not started with this agent"):
            page.finish("move", start=6, moves=[], agent=name)
    with pytest.raises(OthelloError, match="ntuple does not play 8x8"):
        page.finish("move", start=8, moves=[], agent=id_of("ntuple"))


def test_positions_tell_passes_and_the_end(page, games):
    passes = 0
    for game in games[:20]:
        positions, boards = page.ask("positions", **game_from(game, 0))["positions"], game.boards()
        assert [Board(position["text"]) for position in positions[:-1]] == boards[:-1]
        for position, before, after in zip(positions[1:-1], boards, boards[1:], strict=False):
            assert position["passed"] == (before.to_play == after.to_play)
            passes += position["passed"]
        assert (positions[-1]["outcome"], positions[-1]["passed"]) == (str(boards[-1].outcome), 0)
    assert passes
    with pytest.raises(OthelloError, match="a1 is not legal for White"):
        page.ask("positions", start=6, moves=["e4", "a1"])


@pytest.mark.parametrize(
    ("text", "size", "moves", "names"),
    [
        ("1. E4 C5\r\n2. B4", 6, ["e4", "c5", "b4"], ["", ""]),
        ("X" * 13 + "-" * 23 + " O", 6, [], ["", ""]),
        (Board(size=8).play("f5").to_obf(), 8, [], ["", ""]),
        ('[Black "Ann"]\n[White "<b>"]\n\n1. F5 D6\n2. C3', 8, ["f5", "d6", "c3"], ["Ann", "<b>"]),
        ("(;GM[Othello]PB[a]PW[b]TY[8]B[f5//1.2]W[d6];)", 8, ["f5", "d6"], ["a", "b"]),
    ],
)
def test_pasted_text_is_read(page, text, size, moves, names):
    read = page.ask("read", text=text)
    assert (Board(read["start"]).size, read["moves"], read["names"]) == (size, moves, names)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (" \n", "holds no game"),
        ("e4 a1", "a1 is not legal"),
        ("f5 d6\nc3 d3\nc4 a1", "move 6: a1 is not legal"),
        ('[Black "Ann"]\n[White "Bob"]\n\n1. Nf3 Nc6', "move 1: cannot read 'nf3'"),
        ("e4 " * 10_000, "limit of 20,000 characters"),
        ("---- -OX- -XO- ----", "valid: 6, 8"),
        ("(;GM[Othello]TY[8]B[f5];)\n" * 2, "holds 2 games"),
    ],
    ids=["empty", "illegal", "several lines", "unreadable", "long", "small", "several"],
)
def test_bad_pasted_text_is_named(page, text, message):
    with pytest.raises(OthelloError, match=message):
        page.ask("read", text=text)


@pytest.mark.parametrize(("option", "size"), [(None, 8), (6, 6), (8, 8)])
def test_the_size_option_decides_pasted_moves_that_fit_both_sizes(option, size):
    assert Board(Page(size=option).ask("read", text="f5 d6")["start"]).size == size


def test_an_agent_moves_and_gives_its_values(page):
    board, asked = Board().play("e4"), {"start": 6, "moves": ["e4"], "agent": id_of("ntuple")}
    values = othello_gym.make_agent("ntuple").move_values(board.to_array(), board.mask())
    opinion, moved = page.finish("opinion", **asked), page.finish("move", **asked)
    assert opinion["values"] == {board.square(a): values[a] for a in board.legal_moves}
    assert opinion["unit"] == "discs"
    assert opinion["choice"] == moved["move"] == board.square(int(np.nanargmax(values)))
    assert Board(moved["position"]["text"]) == board.play(moved["move"])


def test_the_perfect_player_loses_no_disc(page, games):
    board = games[0].boards()[18]
    move = page.finish("move", start=board.to_obf(), moves=[], agent=id_of("perfect"))["move"]
    after = board.play(move)
    sign = 1 if after.to_play == board.to_play else -1
    assert sign * othello_agents.solve(after).value == othello_agents.solve(board).value


def test_a_failing_agent_is_named_and_the_others_play_on(own):
    broken, cheat, first = (f"py:board_agents:{name}" for name in ("broken", "cheat", "first"))
    page = Page(broken, cheat, first)
    with pytest.raises(OthelloError, match=f"{broken} failed on Board.*RuntimeError: no weights"):
        page.finish("move", start=6, moves=[], agent=id_of(broken))
    with pytest.raises(OthelloError, match=f"{cheat} played 0"):
        page.finish("opinion", start=6, moves=[], agent=id_of(cheat))
    opinion = page.finish("opinion", start=8, moves=[], agent=id_of(first))
    assert (opinion["choice"], opinion["values"]) == ("d3", {})


def test_the_analysis_is_that_of_a_review(page, games):
    def passes(game):
        return any(a.to_play == b.to_play for a, b in itertools.pairwise(game.boards()[18:-1]))

    game = next(filter(passes, games))
    result = page.finish("analysis", **game_from(game, 18), at=1)
    reviewed = othello_agents.review(game.moves, first=19, progress=False)
    for move, worth, verdict in zip(
        reviewed, result["worths"][:-1], result["verdicts"], strict=True
    ):
        assert worth == {"value": move.best_value * (1 - 2 * move.board.to_play), "proven": True}
        assert verdict["lost"] == move.discs_lost
        assert verdict["mark"] == ("??" if move.blunder else "?" if move.discs_lost else "")
    assert result["worths"][-1]["value"] == game.boards()[-1].outcome.margin
    board = game.boards()[19]
    values = othello_gym.make_agent("perfect").move_values(board.to_array(), board.mask())
    expected = {board.square(a): {"value": values[a], "proven": True} for a in board.legal_moves}
    assert result["ratings"] == expected


def test_beyond_the_solver_values_are_marked_as_estimates(monkeypatch):
    monkeypatch.setattr(analysis, "DEPTHS", (1, 2))
    result = Page().finish("analysis", start=8, moves=["f5", "f6", "e6", "f4"], at=3)
    board = othello_gym.replay("f5 f6 e6", 8)[-1]
    values = othello_gym.make_agent("alphabeta:2").move_values(board.to_array(), board.mask())
    for action in board.legal_moves:
        rating = result["ratings"][board.square(action)]
        assert rating == {"value": pytest.approx(values[action], abs=0.06), "proven": False}
    assert result["worths"][3]["value"] == pytest.approx(-np.nanmax(values), abs=0.06)
    assert not any(each["proven"] for each in result["worths"] + result["verdicts"])


@pytest.mark.parametrize("how", ["another position", "stop", "silence"])
def test_a_long_proof_ends_when_it_is_no_longer_wanted(how, games, monkeypatch):
    monkeypatch.setattr(analysis, "DEPTHS", (1, 1))
    monkeypatch.setattr(book, "shipped_book", dict)  # so the start takes minutes to prove
    page, other = Page(), game_from(games[0], 26)
    for result in page.follow("analysis", start=6, moves=[], at=0):
        if result.get("doing") == "Solving this position…":
            break
    assert not any(rating["proven"] for rating in result["ratings"].values())
    assert page.finish("analysis", tab="another", **other, at=0)["worths"][0]["proven"]
    assert page.api.tasks.running == 1
    if how == "another position":
        page.finish("analysis", **other, at=0)
    elif how == "stop":
        page.ask("stop", tab="tab", kind="analysis", ticket=next(TICKETS))
    else:
        let_time_pass(monkeypatch, 60)
    page.await_rest()
    result = next(page.follow("analysis", start=6, moves=[], at=0))
    assert not any(rating["proven"] for rating in result.get("ratings", {}).values())
    page.api.close()


def test_a_slow_agent_holds_up_nothing_else_and_is_closed(own):
    slow = "py:board_agents:Slow"
    page = Page(slow)
    with page.client:
        thinking = page.follow("move", start=6, moves=[], agent=id_of(slow))
        assert not next(thinking)["done"]
        assert own.entered.wait(30)
        assert page.ask("positions", start=6, moves=["e4"])
        assert page.finish("move", tab="other", start=6, moves=[], agent=id_of("greedy"))["move"]
        own.released.set()
        assert list(thinking)[-1]["move"] == "c2"
        assert not own.closed
    assert len(own.closed) == 1


def test_work_is_limited_and_a_late_request_revives_nothing(monkeypatch):
    monkeypatch.setattr(tasks, "MAX_TASKS", 3)
    queue, released = tasks.Tasks(), threading.Event()
    for tab in range(tasks.MAX_TASKS):
        queue.poll(str(tab), "move", 2, lambda task: released.wait(30), 5)
    with pytest.raises(OthelloError, match="busy with 3 tasks"):
        queue.poll("one more", "move", 1, print, 5)
    with pytest.raises(OthelloError, match="a later request"):
        queue.poll("0", "move", 1, print, 5)
    released.set()


def test_the_worst_positions_are_those_of_the_grade(page):
    result = page.finish("worst", size=6, agent=id_of("mcts:100"))
    grade = othello_agents.grade("mcts:100", progress=False)
    assert result["marks"] == grade.overall._asdict()
    for shown, move in zip(result["positions"], grade.worst(50), strict=True):
        assert Board(shown["start"]) == move.board
        assert move.board.action(shown["played"]) == move.action
        assert (shown["value"], shown["best_value"]) == (move.value, move.best_value)


def test_an_agent_that_follows_the_game_is_graded_with_it(own):
    spec = "py:board_agents:Historian"
    marks = Page(spec).finish("worst", size=6, agent=id_of(spec))["marks"]
    assert marks == othello_agents.grade(spec, progress=False).overall._asdict()


def test_games_are_filtered_by_player_and_result(games):
    names = ["mcts:10", "mcts:100", "Zoë"]
    players = [(names[i % 3], names[i // 3 % 3]) for i in range(len(games))]
    data = DataSet("set", Games(games.moves, players=players))
    winners = [game.boards()[-1].outcome.winner for game in games]

    def listed(player, result):
        pages = (data.page(player, result, first)["games"] for first in range(0, 250, 50))
        return [game["number"] for page in pages for game in page]

    def where(test):
        found = [i for i, game in enumerate(zip(players, winners, strict=True)) if test(*game)]
        assert found
        return found

    assert listed("", "any") == list(range(len(games)))
    assert listed("", "draw") == where(lambda _, winner: winner is None)
    assert listed("mcts:10", "won") == where(lambda p, w: w is not None and p[w] == "mcts:10")
    assert listed("ZO", "lost") == where(lambda p, w: w is not None and p[1 - w] == "Zoë")
    assert listed("mcts", "white") == where(lambda p, w: w == 1 and p != ("Zoë", "Zoë"))
    assert listed("nobody", "any") == []


def test_folders_give_their_models_and_games(tmp_path):
    othello_gym.tournament(["random", "greedy"], games=2, out=tmp_path, progress=False)
    page = Page(SHIPPED / "ntuple", tmp_path)
    setup = page.ask("setup")
    assert setup["agents"][0]["label"] == str(SHIPPED / "ntuple")
    assert setup["defaults"]["6"]["opponent"] == setup["agents"][0]["id"]
    assert page.finish("move", start=6, moves=[], agent=setup["agents"][0]["id"])["move"]
    assert [data["label"] for data in setup["data"]] == [
        str(tmp_path / pairing) for pairing in ("0-1", "0-2", "1-2")
    ]
    found = page.ask("games", data=setup["data"][0]["id"], player="", result="any", first=0)
    assert [game["names"] for game in found["games"]] == [
        ["random", "greedy"],
        ["greedy", "random"],
    ]
    assert found["games"][0]["given"] == 4


def test_every_agent_that_needs_no_argument_is_offered():
    installed = set(othello_gym.agent_api.plugins.installed("othello_gym.agents"))
    offered = {spec.partition(":")[0] for spec in built_in_agents()}
    assert installed - offered == {"exploiter", "gtp", "nboard", "onnx", "sb3"}


def test_the_learners_are_offered_on_the_sizes_of_their_shipped_models(tmp_path, monkeypatch):
    assert (built_in_agents()["dqn"], built_in_agents()["ntuple"]) == ((6, 8), (6,))
    MuZero(size=8).save(tmp_path / "new")
    monkeypatch.setattr("othello_agents.networks.weights.SHIPPED", tmp_path)
    assert built_in_agents()["muzero"] == (8,)


def test_an_agent_that_states_no_size_is_tried_on_each(own):
    setup = Page("py:board_agents:only_8x8", "py:board_agents:first").ask("setup")
    assert setup["size"] == 8
    assert [agent["sizes"] for agent in setup["agents"][:2]] == [[8], [6, 8]]


def test_a_grade_survives_the_slow_polls_of_a_background_tab(own, monkeypatch):
    own.entered.clear()
    own.released.clear()
    page = Page("py:board_agents:Slow")
    polls = page.follow("worst", size=6, agent=id_of("py:board_agents:Slow"))
    assert not next(polls)["done"]
    assert own.entered.wait(30)
    let_time_pass(monkeypatch, 61)
    own.released.set()
    page.await_rest()
    assert next(polls)["done"]


def test_everything_in_a_folder_is_listed_or_named(tmp_path, games, caplog):
    table = f"black,white,moves\nAnn,Bob,{games[0].transcript}\n"
    for name in ("match", "a/b/c/deep"):
        othello_gym.save_games(games[:2], tmp_path / name)
    for name in ("club.csv", "match/inside.csv"):
        (tmp_path / name).write_text(table)
    (tmp_path / "progress.csv").write_text("step,loss\n1,0.5\n")
    for name in ("games.sgf", "match/more.sgf", "WTH.JOU"):
        (tmp_path / name).write_text("(;GM[2])")
    page = Page(tmp_path)
    counts = {
        data["label"]: page.ask("games", data=data["id"], player="", result="any", first=0)["count"]
        for data in page.ask("setup")["data"]
    }
    expected = {"a/b/c/deep": 2, "match": 2, "club.csv": 1, "match/inside.csv": 1}
    assert counts == {str(tmp_path / name): count for name, count in expected.items()}
    assert "progress.csv" in caplog.text
    assert re.search(r"Did not read 2 of the files .*games\.sgf, .*more\.sgf\n", caplog.text)


@pytest.mark.parametrize("unfinished", ["refuse", "skip"])
def test_a_folder_of_two_sizes_gives_two_lists(tmp_path, games, unfinished):
    (large,) = othello_gym.collect([("random", "random")], games=1, size=8, progress=False)
    (tmp_path / "a.csv").write_text("id,moves\n" + f"1,{games[0].transcript}\n" * 2)
    (tmp_path / "b.pgn").write_text(f'[Black "Ann"]\n\n{large.transcript}\n')
    catalog = Catalog([str(tmp_path)], unfinished=unfinished)
    lists = {d["label"]: len(catalog.data(d["id"]).games) for d in catalog.describe()["data"]}
    assert lists == {f"{tmp_path} (6x6)": 2, f"{tmp_path} (8x8)": 1}


def test_an_agent_that_exits_is_named_and_the_server_goes_on(own):
    spec = "py:board_agents:quits"
    page = Page(spec)
    for kind in ("move", "opinion", "worst"):
        with pytest.raises(OthelloError, match=rf"{spec} .*(exit\(3\)|Exit: 3)"):
            page.finish(kind, start=6, size=6, moves=[], agent=id_of(spec))
    with pytest.raises(OthelloError, match=r"py:board_agents:Quits .*[eE]xit"):
        Page("py:board_agents:Quits")


def test_the_command_refuses_bad_arguments_before_it_serves(refusal, tmp_path):
    (tmp_path / "odd").mkdir()
    (tmp_path / "odd/model.json").write_text('{"story": {"learner": "gtp", "size": 6}}')
    assert "'nosuch' is not a file, folder or agent" in refusal("board", "nosuch", "--port", 0)
    assert "holds no model that plays" in refusal("board", "odd", "--port", 0)
    (tmp_path / "bots.py").write_text("")
    assert "py:bots:NAME" in refusal("board", "bots.py", "--port", 0)
    assert "simulations" in refusal("board", "mcts:x", "--port", 0)
    assert "valid: 6, 8" in refusal("board", "--size", 4, "--port", 0)
    assert "from 0 to 65,535" in refusal("board", "--port", 70_000)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "try another --port" in refusal("board", "--port", taken.getsockname()[1])


def test_it_listens_on_this_machine_only_and_finds_a_free_port(monkeypatch):
    with server.listen(0) as first:
        monkeypatch.setattr(server, "DEFAULT_PORT", first.getsockname()[1])
        with server.listen(None) as second:
            assert first.getsockname()[0] == second.getsockname()[0] == "127.0.0.1"
            assert first.getsockname()[1] != second.getsockname()[1]

"""The browser board end to end: the real command, with Chromium and Firefox from the PATH."""

import contextlib
import itertools
import re
import shutil
import signal
import subprocess
import sys

import pytest

import othello_gym
from firefox import ARROW_DOWN, ENTER, TAB, firefox, wait_for
from helpers import PERFECT_GAME
from othello_agents.web.catalog import id_of
from othello_gym import Board, Games

pytestmark = pytest.mark.outside
playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
expect.set_options(timeout=120_000)  # the first analysis may have to compile

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
AGENTS = """
def first(obs, mask):
    return int(mask.argmax())

def only_6x6(obs, mask):
    return int(mask.reshape(36).argmax())

def broken(obs, mask):
    raise RuntimeError("the weights are <b>gone</b>")
"""
MARKUP = "<img src=x onerror=alert(1)>"
FIRST = id_of("py:mine:first")
LONG_PATH = "experiments/a-long-name-for-a-study/round-robin"
EARLY = "e4e3f2e5e6"  # its moves take long to prove


@contextlib.contextmanager
def serving(folder, *arguments, port=0):
    command = [sys.executable, "-m", "othello_gym", "board", "--no-browser", "--port", str(port)]
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*command, *arguments], cwd=folder, **output) as process:
        try:
            yield re.search(r"http://127\.0\.0\.1:\d+/", process.stdout.readline())[0]
            process.send_signal(signal.SIGINT)
            _, errors = process.communicate(timeout=60)
            assert "Traceback" not in errors
        finally:
            process.kill()


@pytest.fixture(scope="module")
def address(tmp_path_factory, games):
    folder = tmp_path_factory.mktemp("board")
    (folder / "mine.py").write_text(AGENTS)
    players = [("Ann", MARKUP), ("Bob", "Ann")] * (len(games) // 2)
    othello_gym.save_games(Games(games.moves, players=players), folder / "club")
    othello_gym.tournament(["random", "greedy"], games=2, out=folder / LONG_PATH, progress=False)
    agents = [f"py:mine:{name}" for name in ("first", "broken", "only_6x6")]
    with serving(folder, *agents, "club", LONG_PATH) as address:
        yield address


@pytest.fixture(scope="module")
def context():
    """One window for all tests, since opening one is slow. The page stores nothing in it."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    assert chromium, "these tests need chromium on the PATH"
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium, args=FLAGS)
        context = browser.new_context(permissions=["clipboard-read", "clipboard-write"])
        context.set_default_timeout(120_000)
        context.new_page()  # keeps the window open between tests
        yield context


@pytest.fixture
def visit(context, address):
    """Opens a tab. No tab may raise an error or send a request to any other host."""
    faults = []

    def visit(fields="", *, at=address, width=1366):
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: faults.append(dialog.message))
        page.on("request", lambda r: r.url.startswith("http://127.0.0.1:") or faults.append(r.url))
        page.set_viewport_size({"width": width, "height": 800})
        page.goto(f"{at}#{fields}" if fields else at)
        expect(page.locator(".square").first).to_be_visible()
        return page

    yield visit
    for page in context.pages[1:]:
        page.close()
    assert faults == []


def square(page, name):
    return page.locator(f'[data-square="{name}"]')


def expect_moves(page, transcript):
    expect(page.get_by_label("Transcript", exact=True)).to_have_value(transcript)


def expect_board(page, board):
    expect(page.locator("#copy-1")).to_have_value(board.to_obf())
    discs = page.locator(".square").evaluate_all("all => all.map(one => one.dataset.disc)")
    assert "".join(discs) == board.to_obf().split()[0]


def expect_seats(page, black, white):
    expect(page.locator("#players option:checked")).to_have_text([black, white])


def paste(page, text):
    page.click("#tab-exchange")
    page.fill("#pasted", text)
    page.click("#load")


def late_part(game, first):
    moves = "".join(game.transcript.split()[first:])
    return f"start={game.boards()[first].to_obf()}&moves={moves}"


def test_a_game_with_either_colour_and_undo(visit):
    page = visit()
    expect(page.locator("#status")).to_have_text("Your move, as Black")
    square(page, "a1").click()
    square(page, "e4").click()
    expect_moves(page, "e4 e3")
    page.get_by_role("button", name="Undo").click()
    expect_moves(page, "")
    page.get_by_label("Swap colours").click()
    expect_moves(page, "c2")
    expect(page.locator("#status")).to_have_text("Your move, as White")
    page.click("#new-8")
    expect_board(page, Board(size=8).play("d3"))


def test_two_agents_play_to_the_end_and_can_be_paused(visit, games):
    page = visit(f"start={games[0].boards()[-9].to_obf()}&analysis=off")
    page.get_by_label("Black is played by").select_option(label="greedy")
    page.get_by_label("White is played by").select_option(label="perfect")
    page.get_by_role("button", name="Pause").click()
    expect(page.locator("#status")).to_contain_text("is paused")
    page.get_by_role("button", name="Play", exact=True).click()
    expect(page.locator("#status")).to_have_text(re.compile(r"Game over\. \w+( wins)? \d+-\d+"))


def test_a_pass_is_announced_also_on_a_small_phone(visit, games):
    board, action = next(
        (before, action)
        for game in games
        for (before, after), action in zip(
            itertools.pairwise(game.boards()[:-1]), game.moves, strict=False
        )
        if before.to_play == after.to_play == 0
    )
    page = visit(f"start={board.to_obf()}&analysis=off", width=320)
    square(page, board.square(action)).click()
    expect(page.locator("#status")).to_have_text("White has no move and passes. Black to play")
    expect(page.locator("#announcement")).to_have_text("White has no move and passes")
    expect(page.locator("#moves")).to_contain_text("pass")
    banner = page.locator("#announcement").bounding_box()
    assert 0 <= banner["x"] <= 320 - banner["width"]
    assert page.evaluate("document.documentElement.scrollWidth") <= 320


def test_squares_show_proofs_beside_an_agents_values(visit, games):
    page, board = visit(late_part(games[0], 18) + "&at=0"), games[0].boards()[18]
    page.get_by_label("Agent whose values are shown").select_option(label="mcts:100")
    values = othello_gym.make_agent("perfect").move_values(board.to_array(), board.mask())
    for action in board.legal_moves:
        value = f"{values[action]:+.0f}".replace("+0", "0").replace("-", "\N{MINUS SIGN}")
        said = rf"{board.square(action)}, {re.escape(value)} discs, exact, \d+% visits"
        expect(square(page, board.square(action))).to_have_accessible_name(re.compile(said))
        expect(square(page, board.square(action)).locator(".worth")).to_have_text(value)
    page.keyboard.press("v")
    expect(page.locator(".square.proven")).to_have_count(0)


def test_a_click_does_not_wait_for_a_proof_and_tabs_keep_apart(visit, games):
    page = visit(f"size=6&moves={EARLY}")
    expect(page.locator("#progress")).to_have_text("Solving this position…")
    estimated = page.locator(".square.estimated").first
    expect(estimated).to_have_accessible_name(re.compile("discs, estimated"))
    expect(estimated.locator(".pill")).to_have_css("stroke-dasharray", "4px, 4px")
    other = visit(late_part(games[1], 20))
    expect(other.locator("#graph circle").first).to_be_visible()
    board = othello_gym.replay(EARLY)[-1]
    square(page, board.square(board.legal_moves[0])).click()
    expect_board(page, board.play(board.legal_moves[0]))
    expect_board(other, games[1].boards()[-1])


def test_the_graph_and_the_keys_move_the_board(visit, games):
    import othello_agents

    page, boards = visit(late_part(games[0], 16)), games[0].boards()[16:]
    reviewed = othello_agents.review(games[0].moves, first=17, progress=False)
    mistakes = [move for move in reviewed if move.discs_lost]
    expect(page.locator("#graph circle:not(.estimated)")).to_have_count(len(mistakes))
    first, second = next(
        (a, b) for a, b in itertools.pairwise(mistakes) if b.number == a.number + 1
    )
    box = page.locator("#graph circle").nth(mistakes.index(first)).bounding_box()
    page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    expect_board(page, second.board)
    explanation = rf"{first.board.square(first.action)}\?+ lost {first.discs_lost} discs"
    expect(page.locator("#comment")).to_have_text(re.compile(explanation))
    steps = [("ArrowUp", 0), ("ArrowRight", 1), ("ArrowDown", -1), ("ArrowLeft", -2)]
    for key, index in steps:
        page.keyboard.press(key)
        expect_board(page, boards[index])
    page.keyboard.press("m")
    expect_board(page, mistakes[0].board)
    expect(page.locator("#outlook")).to_contain_text(f"loses {mistakes[0].discs_lost} discs")


def test_a_variation_keeps_the_game_also_after_a_reload(visit):
    page = visit("size=6&moves=e4c5b4&at=1&analysis=off")
    page.keyboard.type("e3f2")
    expect_moves(page, "e4 e3 f2")
    expect(page).to_have_url(re.compile("e4e3f2"))
    page.reload()
    expect_board(page, othello_gym.replay("e4 e3 f2")[-1])
    expect(page.locator(".branch .move b")).to_have_text(["e3", "f2"])
    page.keyboard.press("Escape")
    expect_moves(page, "e4 c5 b4")
    square(page, "e3").focus()
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Make main line").click()
    expect(page.locator(".branch .move b")).to_have_text(["c5", "b4"])


@pytest.mark.parametrize("form", ["Transcript", "Position", "Record (GGF)", "Link"])
def test_what_is_copied_can_be_pasted(visit, games, form):
    game = next(
        g
        for g in games
        if any(a.to_play == b.to_play for a, b in itertools.pairwise(g.boards()[:28]))
    )
    page = visit(f"size=6&moves={''.join(game.transcript.split()[:28])}&analysis=off")
    page.get_by_role("button", name="Paste & copy").click()
    page.get_by_label(f"Copy {form}").click()
    expect(page.get_by_label(f"Copy {form}")).to_have_text("Copied")
    page.click("#new-8")
    expect_board(page, Board(size=8))
    page.keyboard.press("Control+v")
    expect_board(page, game.boards()[28])
    page.go_back()
    expect_board(page, Board(size=8))


def test_a_transcript_from_another_start_carries_it(visit, games):
    page = visit(late_part(games[0], 20) + "&analysis=off")
    expect_board(page, games[0].boards()[-1])
    copied, other = page.locator("#copy-0").input_value(), visit("size=8&analysis=off")
    paste(other, copied)
    expect_board(other, games[0].boards()[-1])


def test_a_position_with_one_colour_left_can_be_pasted_back(visit):
    squares = "X" * 13 + "-" * 23
    page = visit(f"start={squares} O&analysis=off")
    expect(page.locator("#status")).to_contain_text("Game over")
    copies = [page.input_value(f"#copy-{index}") for index in range(4)]
    for copied in copies:
        page.click("#new-8")
        expect_board(page, Board(size=8))
        paste(page, copied)
        expect(page.locator("#copy-1")).to_have_value(copies[1])


def test_bad_input_gets_a_message_and_loses_nothing(visit):
    page = visit("size=6&moves=e4c5&analysis=off")
    paste(page, "e4 c5 a1")
    expect(page.locator("#paste-trouble")).to_contain_text("a1 is not legal")
    page.locator("#pasted").press("Escape")
    page.keyboard.type("f6")
    expect(page.locator("#trouble")).to_contain_text("f6 is not legal for Black")
    expect_moves(page, "e4 c5")
    expect(visit("moves=e4zz").locator("#trouble")).to_contain_text("'zz' is not a square")


def test_a_failing_agent_is_shown_and_another_takes_over(visit):
    page = visit("size=6&moves=e4&analysis=off")
    page.get_by_label("White is played by").select_option(label="py:mine:broken")
    expect(page.locator("#trouble")).to_contain_text("RuntimeError: the weights are <b>gone</b>")
    page.get_by_label("White is played by").select_option(label="py:mine:first")
    expect_moves(page, "e4 e3")
    expect(page.locator("#trouble")).to_be_hidden()


def test_games_are_filtered_and_opened_and_names_stay_text(visit, games):
    page = visit("size=6&analysis=off")
    expect(page.locator("#game-count")).to_contain_text("of 200")
    page.get_by_label("Player", exact=True).fill("<img")
    expect(page.locator("#game-count")).to_contain_text("of 100")
    page.get_by_label("Result").select_option("won")
    won = [game for game in games[::2] if game.boards()[-1].outcome.winner == 1]
    expect(page.locator("#game-count")).to_contain_text(f"of {len(won)}")
    page.locator("#game-list .entry").first.click()
    expect_moves(page, won[0].transcript)
    page.reload()
    expect(page.locator("#seat-1 option:checked")).to_have_text(MARKUP)
    expect(page.locator("main img")).to_have_count(0)


def test_an_agents_worst_positions_are_stepped_through(visit):
    import othello_agents

    worst = othello_agents.grade(lambda obs, mask: mask.argmax(), progress=False).worst(2)
    page = visit()
    page.get_by_role("button", name="Blunders").click()
    page.get_by_role("button", name="Grade").click()
    expect_board(page, worst[0].board)
    page.keyboard.press("]")
    expect_board(page, worst[1].board)
    expect(page.locator("#outlook")).to_contain_text(f"loses {worst[1].discs_lost} discs")
    expect(page.locator(".square.next")).to_have_attribute(
        "data-square", worst[1].board.square(worst[1].action)
    )


def test_the_board_fits_the_screen(visit):
    page = visit("size=8&moves=f5d6&analysis=off")
    for width, height in [(1130, 800), (800, 800), (390, 844), (320, 568), (568, 320), (844, 390)]:
        page.set_viewport_size({"width": width, "height": height})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        board = page.locator("#board").bounding_box()
        assert board["width"] >= min(0.85 * width, 0.8 * height, 380)
        assert board["y"] + board["height"] <= height
    square(page, "c3").click()
    expect_moves(page, "f5 d6 c3")


def test_a_restarted_server_continues_the_game_with_its_new_data(visit, tmp_path, games):
    (tmp_path / "games.txt").write_text(games[0].transcript)
    with serving(tmp_path, "games.txt") as address:
        page = visit(f"size=6&moves={EARLY}", at=address)
        expect(page.locator("#game-count")).to_contain_text("of 1")
        expect(page.locator("#progress")).to_have_text("Solving this position…")
    expect(page.locator("#trouble")).to_contain_text("The server has stopped")
    page.keyboard.press("ArrowUp")
    expect_board(page, Board())
    (tmp_path / "games.txt").write_text(f"{games[0].transcript}\n{games[1].transcript}")
    with serving(tmp_path, "games.txt", port=address.split(":")[2].strip("/")):
        expect(page.locator("#game-count")).to_contain_text("of 2")
        expect(page.locator("#trouble")).to_be_hidden()
        expect(page.locator(".square.proven")).to_have_count(4)
        expect_moves(page, "e4 e3 f2 e5 e6")


def test_a_restart_between_two_requests_is_noticed(visit):
    page = visit("size=6&analysis=off")
    other_server = {"X-Server-Id": "other", "Content-Type": "application/json"}
    with page.expect_event("load"):
        page.route("**/ping", lambda route: route.fulfill(body="{}", headers=other_server), times=1)


def test_paused_agents_stay_paused_after_a_reload_and_back(visit):
    page = visit(f"size=6&moves=e4c5&at=1&black={FIRST}&white={FIRST}&analysis=off")
    page.click("#last")
    page.click("#undo")
    expect_moves(page, "e4")
    page.reload()
    expect(page.locator("#status")).to_contain_text("is paused")
    page.click("#new-8")
    expect(page.locator(".square")).to_have_count(64)
    page.go_back()
    expect(page.locator(".square")).to_have_count(36)
    expect(page.locator("#status")).to_contain_text("is paused")
    expect_moves(page, "e4")


def test_keys_reach_the_game_after_a_menu_or_a_copy_field_was_used(visit):
    page = visit("size=6&analysis=off")
    page.click("#seat-0")
    page.keyboard.press("Escape")
    page.keyboard.type("d5")
    expect_moves(page, "d5")
    page.click("#seat-1")
    page.keyboard.press("Escape")
    page.keyboard.press("ArrowLeft")
    expect_board(page, Board())
    page.click("#tab-exchange")
    page.click("#copy-0")
    page.keyboard.type("e4")
    expect_moves(page, "e4")
    expect_seats(page, "You", "You")


def test_a_finished_game_is_credited_to_those_who_played_it(visit, games):
    board = games[0].boards()[-3]
    page = visit(f"start={board.to_obf()}&{['white', 'black'][board.to_play]}={FIRST}&analysis=off")
    square(page, board.square(games[0].moves[-2])).click()
    black, white = ["You", "py:mine:first"][:: 1 - 2 * board.to_play]

    def expect_credits():
        expect(page.locator("#outlook")).to_have_text(f"Black: {black}. White: {white}.")
        assert f"PB[{black}]PW[{white}]" in page.input_value("#copy-2")

    expect_credits()
    for seat in ("#seat-0", "#seat-1"):
        page.select_option(seat, label="greedy")
    page.reload()
    expect_credits()
    page.select_option("#seat-0", label="You")
    page.click("#swap")  # a rematch, so that no disc count stands beside the wrong player
    expect(page.locator("#status")).to_have_text("Your move, as White")
    page.go_back()
    expect_credits()


def test_a_double_click_plays_one_move(visit, games):
    board, held = games[0].boards()[24], []
    page = visit(f"start={board.to_obf()}")
    page.route("**/positions", lambda route: held.append(route), times=1)
    with page.expect_request("**/positions"):  # both clicks come before the server's answer
        square(page, board.square(board.legal_moves[0])).dblclick()
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    wait_for(lambda: page.title() and held)[0].continue_()  # any call lets Playwright run `route`
    expect_board(page, board.play(board.legal_moves[0]))
    page.locator("#candidates button").first.dblclick(delay=300)
    expect(page.locator("#moves .move")).to_have_count(2)
    expect(page.locator("#trouble")).to_be_hidden()
    assert sum(url.endswith("/positions") for url in requests) == 1


def test_a_new_game_keeps_the_players_or_says_why_not(visit):
    page = visit("size=6&analysis=off")
    page.select_option("#seat-1", label="py:mine:only_6x6")
    page.click("#new-8")
    expect(page.locator("#notice")).to_have_text(
        re.compile(r"py:mine:only_6x6 does not play 8.8\. py:mine:first plays White instead")
    )
    page.reload()
    expect_seats(page, "You", "py:mine:first")
    page.click("#new-6")
    expect_seats(page, "You", "py:mine:only_6x6")
    page.locator("#game-list .entry").first.click()
    expect_seats(page, "Ann", MARKUP)
    page.click("#new-6")
    expect_seats(page, "You", "py:mine:only_6x6")
    page.select_option("#seat-1", label="You")
    page.click("#new-8")
    expect_board(page, Board(size=8))
    expect_seats(page, "You", "You")


def test_an_engine_that_plays_only_8x8_starts_on_8x8(visit, tmp_path):
    with serving(tmp_path, "gtp:/usr/games/gtp-rhino -l 1 -b 0,label=GRhino") as address:
        page = visit(at=address)
        page.keyboard.type("vf5")
        expect(page.locator("#moves .move")).to_have_count(2)
        expect_seats(page, "You", "GRhino")
        expect(page.locator(".square")).to_have_count(64)


def test_a_click_on_the_graph_from_a_variation_lands_under_the_pointer(visit, games):
    game = min(games, key=lambda game: len(game.moves))  # it ends early, and the variation does not
    moves, boards = game.transcript.split(), game.boards()
    fork = max(i for i in range(len(moves) - 1) if len(boards[i].legal_moves) > 1)
    other = next(a for a in boards[fork].legal_moves if a != game.moves[fork])
    variation = "".join(moves[:fork]) + boards[fork].square(other)
    page = visit(f"size=6&moves={''.join(moves)}&moves={variation}&line=1&analysis=off")
    graph, cursor = (page.locator(name).bounding_box() for name in ("#graph", "#graph .cursor"))
    step = (cursor["x"] - graph["x"] - 10) / (fork + 1)
    page.mouse.click(cursor["x"] - 2 * step, graph["y"] + 20)
    expect_board(page, boards[fork - 1])


def test_lists_can_be_told_apart_and_keep_their_place(visit, games):
    page = visit("size=6&analysis=off")
    lists = page.locator("#data option")
    expect(lists).to_have_count(4)
    expect(lists.nth(1)).to_have_text("greedy vs random (…/round-robin/0-1)")
    page.fill("#by-player", "Bob")
    expect(page.locator("#game-count")).to_contain_text("of 100")
    page.click("#later")
    page.locator('#game-list [data-source$="/191"]').click()
    expect_moves(page, games[191].transcript)

    def expect_place():
        expect(page.locator("#by-player")).to_have_value("Bob")
        expect(page.locator("#game-count")).to_have_text(re.compile("51.100 of 100"))
        expect(page.locator('#game-list [aria-current="true"] small')).to_have_text("191")
        expect(page.locator('#game-list [aria-current="true"]')).to_be_in_viewport()

    page.reload()
    expect_place()
    page.click("#new-8")
    expect_board(page, Board(size=8))
    page.select_option("#data", index=1)
    expect(page.locator("#game-count")).to_contain_text("of 2")
    page.go_back()
    expect_place()


def test_a_random_agents_blunder_shows_the_graded_move_also_after_a_reload(visit):
    page = visit("size=6&analysis=off")
    page.click("#tab-worst")
    page.select_option("#graded", label="random")
    page.dblclick("#grade")
    for number in range(1, 5):
        if number == 4:
            page.reload()
        expect(page.locator("#worst-count")).to_have_text(f"{number} of 50")
        expect(page.locator("#unit")).to_have_text("")  # the agent has been asked again
        expect(page.locator(".square.next .opinion")).to_have_text("plays")
        expect(page.locator("#board .favourite")).to_have_count(1)
        if number < 4:
            page.keyboard.press("]")
            expect(page.locator("#worst-count")).to_have_text(f"{number + 1} of 50")


def test_a_pasted_game_of_several_lines_is_one_game(visit):
    page, moves = visit("size=8&analysis=off"), PERFECT_GAME.split()
    text = "\n".join(" ".join(moves[n : n + 12]) for n in (0, 12, 24))
    paste(page, text.replace("a1", "a2"))
    expect(page.locator("#paste-trouble")).to_contain_text("move 30: a2 is not legal")
    paste(page, text.replace("e4", "r4"))
    expect(page.locator("#paste-trouble")).to_contain_text("move 1: 'r4'")
    page.evaluate("text => navigator.clipboard.writeText(text)", text)
    page.keyboard.press("Control+v")
    expect_moves(page, PERFECT_GAME)
    expect(page.locator("#paste-trouble")).to_be_hidden()


def test_after_a_restart_only_what_is_on_the_board_is_marked(visit, tmp_path, games):
    def write(index, *some):
        agent = f"def agent(obs, mask):\n    return int(mask.nonzero()[0][{index}])\n"
        (tmp_path / "edited.py").write_text(agent)
        (tmp_path / "games.txt").write_text("\n".join(game.transcript for game in some))

    arguments, marked = ["py:edited:agent", "games.txt"], '.entry[aria-current="true"]'
    write(0, games[0], games[1])
    with serving(tmp_path, *arguments) as address:
        browsing = visit("size=6&analysis=off", at=address)
        browsing.locator("#game-list .entry").nth(1).click()
        expect(browsing.locator(marked)).to_have_count(1)
        page = visit(at=address)
        page.click("#tab-worst")
        page.click("#grade")
        expect(page.locator("#worst-count")).to_have_text("1 of 50")
        page.click("#better")
        expect(page.locator("#worst-count")).to_have_text("2 of 50")
        expect(page.locator(".square.next .opinion")).to_have_text("plays")
        board = Board(page.input_value("#copy-1"))
    write(-1, games[0], games[2], games[3])
    with serving(tmp_path, *arguments, port=address.split(":")[2].strip("/")):
        expect(page.locator("#worst-count")).to_have_text("The worst 50")
        expect(page.locator(marked)).to_have_count(0)
        expect_board(page, board)
        present_choice = square(page, board.square(board.legal_moves[-1]))
        expect(present_choice.locator(".opinion")).to_have_text("plays")
        expect(page.locator(".square.next .opinion")).to_have_text("")
        expect(browsing.locator("#game-count")).to_contain_text("of 3")
        expect_moves(browsing, games[1].transcript)
        expect(browsing.locator(marked)).to_have_count(0)


@pytest.mark.parametrize("how", ["click", "press"])
def test_enter_after_a_typed_move_presses_no_button(visit, how):
    page = visit("size=8&analysis=off")
    page.click("#new-6") if how == "click" else page.press("#new-6", "Enter")
    expect_board(page, Board())
    page.keyboard.type("e4c5b4e3\n ")
    page.keyboard.type("c2")
    expect_moves(page, "e4 c5 b4 e3 c2")
    page.click("#undo")
    page.keyboard.type("\n d6")
    expect_moves(page, "e4 c5 b4 e3 d6")


def test_the_agents_that_the_arrow_keys_pass_do_not_move(visit):
    page, asked = visit("size=6&analysis=off"), []
    page.on("request", lambda r: r.url.endswith("/move") and asked.append(r.post_data_json))
    page.press("#help", "Tab")
    for name in ("py:mine:first", "py:mine:broken", "py:mine:only_6x6"):
        page.keyboard.press("ArrowDown")
        expect(page.locator("#status")).to_have_text(f"Press Enter to let {name} play")
    page.keyboard.press("Enter")
    expect_moves(page, "c2")
    assert {request["agent"] for request in asked} == {id_of("py:mine:only_6x6")}


def test_a_pause_outlasts_a_change_of_players(visit):
    page = visit(f"size=6&moves=e4&white={FIRST}&paused=yes&analysis=off")
    for status in ("Your move, as White", "White to play; py:mine:first is paused"):
        page.click("#swap")
        expect(page.locator("#status")).to_have_text(status)
    page.select_option("#seat-1", label="You")
    page.select_option("#seat-1", label="py:mine:only_6x6")
    expect(page.locator("#status")).to_have_text("White to play; py:mine:only_6x6 is paused")
    page.click("#run")
    expect_moves(page, "e4 e3")


def test_the_last_move_alone_does_not_make_an_agent_the_player(visit):
    page = visit("size=6&analysis=off")
    paste(page, PERFECT_GAME[:-3])
    expect_moves(page, PERFECT_GAME[:-3])
    color = othello_gym.replay(PERFECT_GAME)[-2].to_play
    page.select_option(f"#seat-{color}", label="greedy")
    expect_moves(page, PERFECT_GAME)
    page.reload()
    credit = f"{['Black', 'White'][color]}: unknown and greedy."
    expect(page.locator("#outlook")).to_have_text(credit)
    assert f"P{'BW'[color]}[unknown and greedy]" in page.input_value("#copy-2")


def test_the_users_agent_is_graded_also_after_a_game_of_another_size(visit, tmp_path):
    (tmp_path / "mine.py").write_text(AGENTS)
    with serving(tmp_path, "py:mine:only_6x6") as address:
        page = visit(at=address)
        page.click("#tab-worst")
        for chosen in ("py:mine:only_6x6", "ntuple"):
            page.click("#new-8")
            expect(page.locator("#graded option:checked")).to_have_text("dqn")
            page.click("#swap")  # the agent that stands in must not become the user's choice
            page.click("#new-6")
            expect(page.locator("#players option:checked")).to_contain_text(["py:mine:only_6x6"])
            page.click("#grade")
            expect(page.locator("#grade-summary")).to_contain_text(f"{chosen} finds a best move")
            expect(page.locator("#worst-count")).to_have_text("1 of 50")
            page.select_option("#graded", label="ntuple")


def test_a_folder_of_two_sizes_gives_two_lists_with_whole_names(visit, tmp_path, games):
    (large,) = othello_gym.collect([("random", "random")], games=1, size=8, progress=False)
    names = ["Northern Othello Club/Team A", "Southern Othello Club/Team A"]
    (tmp_path / "club").mkdir()
    rows = "".join(f"{name},Bo,{games[0].transcript}\n" for name in names)
    (tmp_path / "club/a.csv").write_text(f"black,white,moves\n{rows}")
    (tmp_path / "club/b.pgn").write_text(f'[Black "Ann"]\n\n{large.transcript}\n')
    with serving(tmp_path, "club") as address:
        page = visit("analysis=off", at=address)
        expect(page.locator("#data option")).to_have_text(["club (6x6)", "club (8x8)"])
        expect(page.locator("#game-list .entry")).to_contain_text(names)
        page.locator("#game-list .entry").first.click()
        expect_seats(page, "Northern…/Team A", "Bo")
        page.select_option("#data", index=1)
        page.locator("#game-list .entry", has_text="Ann").click()
        expect_moves(page, large.transcript)


def test_back_returns_to_the_page_of_the_list_that_has_the_game(visit, games):
    page = visit("size=6&analysis=off")
    for number in (3, 53):
        page.locator(f'#game-list [data-source$="/{number}"]').click()
        expect_moves(page, games[number].transcript)
        page.click("#later")
    page.go_back()
    expect(page.locator('#game-list [aria-current="true"] small')).to_have_text("3")


def test_a_small_phone_shows_whole_names_and_the_top_of_the_help(visit):
    page = visit(f"size=6&white={id_of('mcts:10000')}&analysis=off")
    page.set_viewport_size({"width": 320, "height": 568})
    assert page.locator("#seat-1").bounding_box()["width"] > 180
    page.click("#help")
    expect(page.locator("#keys h2").first).to_be_in_viewport(ratio=1)


def test_a_whole_game_in_firefox(address, tmp_path):
    boards = [Board()]
    while boards[-1].legal_moves:  # both sides play their first legal move
        boards.append(boards[-1].play(boards[-1].legal_moves[0]))
    with firefox(tmp_path) as browser:

        def wait_for_board(board):
            wait_for(lambda: browser.evaluate(position) == board.to_obf())

        position = "document.getElementById('copy-1')?.value"
        browser.send("SetWindowRect", width=1366, height=900)
        browser.send("Navigate", url=f"{address}#size=6&white={FIRST}&analysis=off")
        for turn, board in enumerate(b for b in boards[:-1] if b.to_play == 0):
            wait_for_board(board)
            move = board.square(board.legal_moves[0])
            if turn % 2:
                browser.type("#seat-0", move)  # the menu must not take the keys
            else:
                browser.click(f'[data-square="{move}"] .felt')
        wait_for_board(boards[-1])
        browser.send("Refresh")
        wait_for_board(boards[-1])
        text = browser.evaluate("document.getElementById('turn').innerText")
        assert f"Game over. {boards[-1].outcome}" in text
        assert "Black: You. White: py:mine:first." in text
        browser.click("#new-8")
        wait_for_board(Board(size=8))
        browser.type("#help", TAB)
        browser.type("#seat-0", ARROW_DOWN)
        status = "document.getElementById('status').innerText"
        wait_for(lambda: browser.evaluate(status) == "Press Enter to let py:mine:first play")
        browser.type("#seat-0", ENTER)
        wait_for(lambda: browser.evaluate(position) != Board(size=8).to_obf())

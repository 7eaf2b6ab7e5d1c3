"""The browser board as a user has it: the command, and Chromium from the PATH."""

import contextlib
import itertools
import re
import shutil
import signal
import subprocess
import sys

import pytest

import othello_gym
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
]
AGENTS = """
def first(obs, mask):
    return int(mask.argmax())

def broken(obs, mask):
    raise RuntimeError("the weights are <b>gone</b>")
"""
MARKUP = "<img src=x onerror=alert(1)>"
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
    with serving(folder, "py:mine:first", "py:mine:broken", "club") as address:
        yield address


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    assert chromium, "these tests need chromium on the PATH"
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=FLAGS)


@pytest.fixture
def visit(browser, address):
    """Opens a tab. No tab may raise, or ask any other host for anything."""
    context, faults = browser.new_context(permissions=["clipboard-read", "clipboard-write"]), []
    context.on("weberror", lambda error: faults.append(error.error))
    context.on("dialog", lambda dialog: faults.append(dialog.message))
    context.on("request", lambda r: r.url.startswith("http://127.0.0.1:") or faults.append(r.url))

    def visit(fields="", *, at=address, width=1366):
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 800})
        page.goto(f"{at}#{fields}" if fields else at)
        expect(page.locator(".square").first).to_be_visible()
        return page

    yield visit
    context.close()
    assert faults == []


def square(page, name):
    return page.locator(f'[data-square="{name}"]')


def expect_moves(page, transcript):
    expect(page.get_by_label("Transcript", exact=True)).to_have_value(transcript)


def expect_board(page, board):
    expect(page.locator("#copy-1")).to_have_value(board.to_obf())
    discs = page.locator(".square").evaluate_all("all => all.map(one => one.dataset.disc)")
    assert "".join(discs) == board.to_obf().split()[0]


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
    page.get_by_role("button", name="New 8×8").click()  # noqa: RUF001
    expect_board(page, Board(size=8).play("d3"))


def test_two_agents_play_to_the_end_and_can_be_paused(visit, games):
    page = visit(f"start={games[0].boards()[-9].to_obf()}&analysis=off")
    page.get_by_label("Black is played by").select_option(label="greedy")
    page.get_by_label("White is played by").select_option(label="perfect")
    page.get_by_role("button", name="Pause").click()
    expect(page.locator("#status")).to_contain_text("is paused")
    page.get_by_role("button", name="Play", exact=True).click()
    expect(page.locator("#status")).to_have_text(re.compile(r"Game over\. \w+( wins)? \d+-\d+"))


def test_a_pass_is_announced(visit, games):
    board, action = next(
        (before, action)
        for game in games
        for (before, after), action in zip(
            itertools.pairwise(game.boards()[:-1]), game.moves, strict=False
        )
        if before.to_play == after.to_play == 0
    )
    page = visit(f"start={board.to_obf()}&analysis=off")
    square(page, board.square(action)).click()
    expect(page.locator("#status")).to_have_text("White has no move and passes. Black to play")
    expect(page.locator("#announcement")).to_have_text("White has no move and passes")
    expect(page.locator("#moves")).to_contain_text("pass")


def test_squares_show_proofs_beside_an_agents_values(visit, games):
    page, board = visit(late_part(games[0], 18) + "&at=0"), games[0].boards()[18]
    page.get_by_label("Whose values").select_option(label="mcts:100")
    values = othello_gym.make_agent("perfect").move_values(board.to_array(), board.mask())
    for action in board.legal_moves:
        value = f"{values[action]:+.0f}".replace("+0", "0").replace("-", "\N{MINUS SIGN}")
        said = rf"{board.square(action)}, {re.escape(value)} discs, proven, \d+% visits"
        expect(square(page, board.square(action))).to_have_accessible_name(re.compile(said))
        expect(square(page, board.square(action)).locator(".worth")).to_have_text(value)
    page.keyboard.press("v")
    expect(page.locator(".square.proven")).to_have_count(0)


def test_a_click_does_not_wait_for_a_proof_and_tabs_keep_apart(visit, games):
    page = visit(f"size=6&moves={EARLY}")
    expect(page.locator("#progress")).to_have_text("Proving these moves…")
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
    box = page.locator("#graph circle").first.bounding_box()
    page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    expect_board(page, mistakes[0].board.play(mistakes[0].action))
    steps = [("ArrowUp", 0), ("ArrowRight", 1), ("ArrowDown", -1), ("ArrowLeft", -2)]
    for key, index in steps:
        page.keyboard.press(key)
        expect_board(page, boards[index])
    page.keyboard.press("m")
    expect_board(page, mistakes[0].board)
    expect(page.locator("#comment")).to_contain_text(f"loses {mistakes[0].discs_lost} discs")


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
    page.get_by_role("button", name="Make this the game").click()
    expect(page.locator(".branch .move b")).to_have_text(["c5", "b4"])


@pytest.mark.parametrize("form", ["Transcript", "Position", "Record (GGF)"])
def test_what_is_copied_can_be_pasted(visit, games, form):
    game = next(
        g
        for g in games
        if any(a.to_play == b.to_play for a, b in itertools.pairwise(g.boards()[:28]))
    )
    page = visit(f"size=6&moves={''.join(game.transcript.split()[:28])}&analysis=off")
    page.get_by_role("button", name="Paste, copy").click()
    page.get_by_label(f"Copy {form}").click()
    expect(page.get_by_label(f"Copy {form}")).to_have_text("Copied")
    page.get_by_role("button", name="New 8×8").click()  # noqa: RUF001
    expect_board(page, Board(size=8))
    page.keyboard.press("Control+v")
    expect_board(page, game.boards()[28])
    page.go_back()
    expect_board(page, Board(size=8))


def test_a_transcript_from_another_start_carries_it(visit, games):
    page = visit(late_part(games[0], 20) + "&analysis=off")
    expect_board(page, games[0].boards()[-1])
    copied, other = page.locator("#copy-0").input_value(), visit("size=8&analysis=off")
    other.get_by_role("button", name="Paste, copy").click()
    other.locator("#pasted").fill(copied)
    other.get_by_role("button", name="Load").click()
    expect_board(other, games[0].boards()[-1])


def test_bad_input_gets_a_message_and_loses_nothing(visit):
    page = visit("size=6&moves=e4c5&analysis=off")
    page.get_by_role("button", name="Paste, copy").click()
    page.locator("#pasted").fill("e4 c5 a1")
    page.get_by_role("button", name="Load").click()
    expect(page.locator("#paste-trouble")).to_contain_text("a1 is not legal")
    page.locator("#pasted").blur()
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
    expect(page.locator("#comment")).to_contain_text(f"loses {worst[1].discs_lost} discs")
    expect(page.locator(".square.next")).to_have_attribute(
        "data-square", worst[1].board.square(worst[1].action)
    )


@pytest.mark.parametrize("width", [320, 390, 800, 1130])
def test_it_fits_narrow_screens(visit, width):
    page = visit("size=8&moves=f5d6&analysis=off", width=width)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    board = page.locator("#board").bounding_box()
    assert board["width"] >= min(0.85 * width, 380)
    square(page, "c3").click()
    expect_moves(page, "f5 d6 c3")


def test_a_stopped_server_is_named_and_the_game_goes_on_after_a_restart(visit, tmp_path):
    with serving(tmp_path) as address:
        page = visit(f"size=6&moves={EARLY}", at=address)
        expect(page.locator("#progress")).to_have_text("Proving these moves…")
    expect(page.locator("#trouble")).to_contain_text("The server has stopped")
    page.keyboard.press("ArrowUp")
    expect_board(page, Board())
    with serving(tmp_path, port=address.split(":")[2].strip("/")):
        expect(page.locator("#trouble")).to_be_hidden()
        expect(page.locator(".square.proven")).to_have_count(4)
        expect_moves(page, "e4 e3 f2 e5 e6")

import contextlib
import io
import multiprocessing
import shlex
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import gymnasium as gym
import numpy as np
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import OTHELLO, PERFECT_GAME, first_legal, started, wait_until
from othello_agents import compare
from othello_agents.engines.server import Server
from othello_gym import AgentError, Board, check_agent, collect, make_agent, match, replay
from othello_gym.agent_api.player import Player

QUIET = {"size": 8, "progress": False}
GRHINO = "gtp:gtp-rhino -l 1 -b 0"


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def stand_in(dialect, fault=""):
    command = shlex.join([sys.executable, "-S", str(Path(__file__).with_name("stand_in.py"))])
    return f"{'gtp' if dialect in ('edax', 'egaroucid') else 'nboard'}:{command} {dialect} {fault}"


def programs(folder="."):
    """How many were started, and how many of them still run."""
    numbers = [int(path.stem) for path in Path(folder).glob("*.started")]
    return len(numbers), sum(map(is_running, numbers))


def is_running(pid):
    with contextlib.suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


@pytest.mark.parametrize("dialect", ["edax", "egaroucid", "ntest", "edax-nboard"])
def test_each_dialect_plays_whole_games_with_passes(dialect):
    played = match(stand_in(dialect), "greedy", games=4, seed=2, workers=1, **QUIET).played
    passes = 0
    for number, game in enumerate(played):
        boards = game.boards()
        for ply in range(4, len(game.moves)):
            passes += boards[ply].to_play == boards[ply - 1].to_play
            if boards[ply].to_play == number // 2:
                assert game.moves[ply] == boards[ply].legal_moves[0]
    assert passes
    assert programs() == (1, 0)


def test_one_program_for_each_worker_in_its_folder_and_under_its_label():
    Path("its home").mkdir()
    spec = f"{stand_in('ntest')},depth=3,folder=its home,label=Stand-in 3"
    games = collect([(spec, "random")], games=15, workers=2, **QUIET)
    assert games[0].black == "Stand-in 3"
    assert programs("its home") == (2, 0)


@pytest.mark.skipif(sys.platform == "win32", reason="needs fork")
def test_one_program_for_a_worker_process():
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        match(stand_in("edax"), "random", games=2, executor=pool, **QUIET)
    assert programs() == (1, 0)


@pytest.mark.parametrize(
    ("dialect", "fault", "cause"),
    [
        ("edax", "dies", "ended with status 1 before answering 'genmove black'.*no  .31mweights"),
        ("ntest", "dies", "ended with status 1 before answering 'go'.*weights"),
        ("ntest", "hangs,timeout=1", "did not answer 'go' within 1 s.*last output: thinking"),
        ("edax", "babbles,timeout=1", "within 1 s.*last output: x{120} / x{120}$"),
        ("egaroucid", "cheats", "played 'D4', which is illegal; legal: d3 c4 f5 e6.*= D4"),
        ("egaroucid", "resigns", 'it resigned; .*illegal="forfeit"'),
        ("edax-nboard", "passes", "played 'pass', which is illegal"),
    ],
)
def test_a_failure_gets_one_line_with_name_position_and_last_output(dialect, fault, cause):
    with pytest.raises(AgentError, match=cause) as caught:
        match(f"{stand_in(dialect, fault)},label=Bad", "random", openings=False, workers=1, **QUIET)
    assert str(caught.value).startswith(f"Bad failed on {Board(size=8)!r}: it ")
    assert str(caught.value).isprintable()
    assert programs() == (1, 0)


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        (stand_in("edax"), "refused 'boardsize 6'; its last output: .*unacceptable size"),
        (stand_in("egaroucid"), "most engines play only 8x8"),
        (stand_in("ntest"), "plays 8x8, not 6x6"),
        ("gtp:no-such-engine -l 3", "no program 'no-such-engine'"),
        ("gtp", "write gtp:COMMAND"),
        ("gtp:edax 'level", "No closing quotation"),
        ("nboard:edax,dept=3", "no option 'dept'"),
        ("nboard:edax,folder=nowhere", "cannot start in nowhere"),
    ],
    ids=lambda value: value[-20:],
)
def test_refusals(spec, cause):
    with pytest.raises(AgentError, match=cause):
        match(spec, "random", games=2, openings=False, workers=1, progress=False)
    assert programs()[1] == 0


@pytest.mark.parametrize("fault", ["resigns", "cheats"])
def test_an_engine_can_forfeit(fault):
    result = match(stand_in("edax", fault), "random", games=2, illegal="forfeit", **QUIET)
    assert (result.total, result.illegal_moves) == ((0, 0, 2), (2, 0))
    assert programs()[1] == 0


def test_a_crash_is_no_forfeit():
    with pytest.raises(AgentError, match="ended with status 1"):
        match(stand_in("edax", "dies"), "random", games=2, illegal="forfeit", **QUIET)


def test_no_shell_runs_the_command_and_one_that_stays_is_ended():
    match(stand_in("edax", "stays ; touch $HOME > made"), "random", games=2, workers=1, **QUIET)
    assert not Path("made").exists()
    assert programs() == (1, 0)


@pytest.mark.skipif(sys.platform == "win32", reason="cannot send SIGINT to one process")
def test_ctrl_c_ends_thinking_engines():
    command = [*OTHELLO, "match", stand_in("ntest", "hangs"), "random", "--size", 8, "--workers", 2]
    with started(command, stderr=subprocess.PIPE, text=True) as job:
        wait_until(lambda: programs() == (2, 2))
        job.send_signal(signal.SIGINT)
        assert job.wait(timeout=100) == 130
        assert job.stderr.read().strip().startswith("Stopped.")
    assert programs() == (2, 0)


@pytest.mark.parametrize("ending", ["terminate", "kill"])
def test_engines_end_when_we_are_killed(ending):
    command = [*OTHELLO, "match", stand_in("ntest", "hangs"), "random", "--size", 8, "--workers", 1]
    with started(command) as job:
        wait_until(lambda: programs() == (1, 1))
        time.sleep(0.5)  # until it thinks, and so no longer notices the end of its input
        getattr(job, ending)()
        wait_until(lambda: programs() == (1, 0), seconds=20)


def test_a_dead_engine_is_noticed_although_its_child_keeps_the_pipes_open():
    with pytest.raises(AgentError, match="ended with status 1 before answering 'go'"):
        match(stand_in("ntest", "orphans"), "random", games=2, workers=1, **QUIET)
    wait_until(lambda: programs() == (2, 0), seconds=20)


def test_a_path_may_leave_out_a_suffix_from_pathext(monkeypatch):
    Path("bin").mkdir()
    shutil.copy(sys.executable, "bin/engine.EXE")
    monkeypatch.setenv("PATHEXT", ".COM;.EXE")
    assert make_agent("gtp:bin/engine").fingerprint() == (
        make_agent("gtp:bin/engine.EXE").fingerprint()
    )
    make_agent("gtp:engine,folder=bin")


def test_gtp_works_out_the_moves_behind_bare_positions():
    board, rng = Board(size=8), np.random.default_rng(0)
    with make_agent(stand_in("edax")) as engine:
        while board.legal_moves:
            if board.to_play == 1:
                assert engine.act(board.to_array(), board.mask()) == board.legal_moves[0]
            board = board.play(int(rng.choice(board.legal_moves)))
        unreachable = Board("XO" + "-" * 62)
        with pytest.raises(AgentError, match="GTP cannot set up a position"):
            engine.act(unreachable.to_array(), unreachable.mask())
    assert programs() == (1, 0)


def test_an_engine_as_the_opponent_of_many_games_at_once():
    seen = []
    for opponent in (stand_in("edax"), first_legal):
        envs = gym.make_vec("Othello8x8-v0", 3, opponent=opponent, color="random")
        boards, info = envs.reset(seed=0)
        rng = np.random.default_rng(0)
        for _ in range(40):
            boards, *_, info = envs.step((rng.random((3, 64)) * info["action_mask"]).argmax(axis=1))
        envs.close()
        seen.append(boards)
    assert np.array_equal(*seen)
    assert programs() == (1, 0)


@pytest.mark.parametrize("dialect", ["ntest", "ntest instant", "edax-nboard"])
def test_nboard_values_are_in_the_movers_view(dialect):
    """The stand-in's value is its lead in discs."""
    with Player(stand_in(dialect)) as player:
        for moves, leads in [("f5", [0, 0, 0]), ("", [3, 3, 3, 3])]:
            board = replay(moves, 8)[-1]
            assert player.values(board)[board.mask()].tolist() == leads


def test_an_engine_without_values_is_not_taken_to_mean_zero():
    engine = Player(stand_in("ntest", "unvalued"))
    with engine, pytest.raises(AgentError, match="does not report a value"):
        engine.values(Board(size=8))


@pytest.mark.parametrize("dialect", ["edax", "ntest"])
def test_engines_keep_the_contract(dialect):
    assert len(check_agent(stand_in(dialect), size=8)) >= 3
    assert programs() == (1, 0)


def test_an_engines_games_are_used_again_only_with_resume():
    spec, options = f"{stand_in('ntest')},label=N", {"games": 2, "out": "kept", **QUIET}
    first = match(spec, "random", workers=1, **options)
    with pytest.raises(ValueError, match="resume=True"):
        match(spec, "random", **options)
    assert match(spec, "random", resume=True, **options) == first
    assert programs() == (1, 0)
    with pytest.raises(ValueError, match="fingerprints"):
        match(f"{spec},depth=2", "random", resume=True, **options)


def test_a_comparison_plays_an_engine_again():
    for _ in range(2):
        compare({"N": stand_in("ntest")}, "random", games=2, grade=False, out="kept", **QUIET)
    assert programs()[0] >= 2
    assert not Path("kept/matches").exists()


@pytest.mark.outside
def test_grhino_plays_real_games():
    assert match(GRHINO, "greedy", games=20, **QUIET).score > 0.7
    with pytest.raises(AgentError, match="refused 'boardsize 6'"):
        match(GRHINO, "greedy", games=2, progress=False)


@pytest.mark.outside
def test_our_server_under_our_client_plays_as_the_agent_does():
    served = f"gtp:{shlex.join(OTHELLO)} gtp ntuple:2"
    options = {"opponent": first_legal, "games": 10, "progress": False}
    assert (
        match(served, **options).played.moves == match("ntuple:2", **options).played.moves
    ).all()


def replies(text, agent=first_legal):
    output = io.StringIO()
    Server(Player(agent)).serve(text.split("\n"), output)
    return output.getvalue().split("\n\n")[:-1]


def test_the_command_prints_nothing_but_replies(othello, monkeypatch):
    Path("loud.py").write_text("print('hi')\ndef act(_, mask): print('hm'); return mask.argmax()")
    monkeypatch.setattr(sys, "stdin", io.StringIO("\n# so\n7 genmove\tB # x\r\nquit\nname\n"))
    assert othello("gtp", "py:loud:act") == "=7 d3\n\n= \n\n"


@pytest.mark.parametrize(
    ("command", "reply"),
    [
        ("protocol_version", "= 2"),
        ("list_games", "= Othello"),
        ("set_game Othello", "= "),
        ("set_game Go", "? unsupported game"),
        ("known_command gogui-rules_board", "= true"),
        ("3 frobnicate", "?3 unknown command"),
        ("komi 6.5", "= "),
        ("time_left black 30 0", "= "),
        ("time_left black soon 0", "? syntax error"),
        ("time_settings nan 0 0", "? syntax error"),
        ("boardsize 19", "? unacceptable size"),
        ("play BLACK F5", "= "),
        ("play w f5", "? illegal move"),
        ("play b a1", "? illegal move"),
        ("play b pass", "? illegal move"),
        ("play b", "? syntax error"),
        ("genmove white", "? it is black's turn"),
        ("undo", "? cannot undo"),
        ("final_score", "? cannot score"),
        ("gogui-rules_legal_moves", "= d3 c4 f5 e6"),
    ],
)
def test_the_servers_replies(command, reply):
    assert replies(command) == [reply]


def test_the_server_takes_a_pass_written_or_left_out():
    boards, moves = replay(PERFECT_GAME), PERFECT_GAME.split()
    plays = [f"play {'bw'[b.to_play]} {move}" for b, move in zip(boards, moves, strict=False)]
    before = "\n".join(["boardsize 6", *plays[:30], ""])
    referee = "gogui-rules_side_to_move\ngogui-rules_legal_moves\n"
    assert replies(f"{before}{referee}genmove b\n{referee}undo\n{referee}")[31:] == [
        *["= black", "= pass", "= pass"],
        *["= white", "= f1 f2", "= "],
        *["= black", "= pass"],
    ]
    for written in ("", "play black PASS\n"):
        *played, score = replies(before + written + "\n".join([*plays[30:], "final_score"]))
        assert (set(played), score) == ({"= "}, "= W+4")


class Timed:
    """Records the time that it is given for each move."""

    def __init__(self):
        self.given, self._left = [], None

    def set_time_left(self, seconds, moves=0):
        self._left = round(seconds, -1), moves

    def act(self, observation, mask):
        if self._left != (0, 0):  # the server's warm-up
            self.given.append(self._left)
        self._left = None
        return mask.argmax()


@pytest.mark.parametrize(
    ("setup", "given"),
    [
        ("", [None] * 3),
        ("time_settings 0 1 0", [None] * 3),
        ("time_settings 0 1 0\ntime_left black 50 0", [None] * 3),
        ("time_left black 50 0", [(50, 0)] * 3),
        ("time_settings 300 0 0", [(300, 0)] * 3),
        ("time_settings 0 100 2", [(100, 2), (100, 1), (100, 2)]),
        ("time_settings 300 100 1\ntime_left black 50 1", [(50, 1), (100, 1), (100, 1)]),
        ("time_settings 300 0 0\ntime_left white 50 0", [(300, 0)] * 3),
        ("time_settings 300 0 0\ntime_left black 50 0\nclear_board", [(300, 0)] * 3),
    ],
)
def test_the_server_tells_an_agent_with_a_clock_its_time(setup, given):
    agent = Timed()
    assert all(reply[0] == "=" for reply in replies(setup + "\ngenmove b\ngenmove w" * 3, agent))
    assert agent.given[::2] == given


def test_the_server_draws_for_gogui_and_keeps_to_its_agents_size():
    assert replies("boardsize 4\nplay b b1\ngogui-rules_board")[-1].split("\n")[-1] == ". X . ."
    assert replies("gogui-rules_board_size\nboardsize 8", "ntuple") == [
        "= 6",
        "? unacceptable size",
    ]


WORDS = "play genmove undo boardsize clear_board showboard gogui-rules_side_to_move b w pass 4 d3 1"


@given(st.lists(st.lists(st.sampled_from(WORDS.split()) | st.text(), max_size=3).map(" ".join)))
def test_the_server_frames_its_reply_to_anything(lines):
    assert all(reply[0] in "=?" for reply in replies("\n".join(lines)))

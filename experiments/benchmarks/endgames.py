"""The solver beside Zebra's, for those who have that program and a file of endgames."""

import os
import subprocess
import tempfile
import time
from pathlib import Path

import othello_agents
from benchmarks import Section
from othello_gym import Board, OthelloError

POSITIONS = 10


def ours(board: Board) -> tuple[int, float]:
    """The value, and the CPU seconds that it took."""
    began = time.process_time()
    value = othello_agents.solve(board, force=True, workers=1).value
    return value, time.process_time() - began


def zebras(program: Path, board: Board) -> tuple[int, float]:
    """Likewise. The program reads its weights from the folder that it runs in."""
    with tempfile.TemporaryDirectory() as folder:
        script, answer = Path(folder, "position.scr"), Path(folder, "answer.txt")
        script.write_text(f"{board.to_text().replace(' ', '')} {'XO'[board.to_play]}\n")
        command = [str(program), "-n", "1", "-b", "0", "-script", str(script), str(answer)]
        before = os.times()
        subprocess.run(command, cwd=program.parent, stdout=subprocess.DEVNULL, check=False)
        seconds = sum(os.times()[2:4]) - sum(before[2:4])
        if not answer.exists() or not answer.read_text().strip():
            raise OthelloError(f"{program} gave no answer; is its coeffs2.bin beside it?")
        black, _, white = answer.read_text().split()[:3]
    return (int(black) - int(white)) * (1 - 2 * board.to_play), seconds


def against_zebra(program: Path, file: Path) -> Section:
    lines = [line for line in file.read_text("utf-8-sig").splitlines() if line.strip()]
    boards = [Board(line) for line in lines[:POSITIONS]]
    if not boards:
        raise OthelloError(f"{file} holds no position")
    late = boards[0]
    while 64 - sum(late.discs) > 16 and late.legal_moves:
        late = late.play(late.legal_moves[0])
    ours(late)
    start_up = zebras(program.absolute(), Board("X" * 61 + "O--"))[1]
    rows, our_total, their_total = [], 0.0, 0.0
    for number, board in enumerate(boards, start=1):
        (value, seconds), (their_value, theirs) = ours(board), zebras(program.absolute(), board)
        if value != their_value:
            raise OthelloError(
                f"position {number} is {value:+d} for us, {their_value:+d} for Zebra"
            )
        our_total, their_total = our_total + seconds, their_total + theirs - start_up
        cells = [number, 64 - sum(board.discs), f"{value:+d}", f"{seconds:.1f}"]
        rows.append([*map(str, cells), f"{theirs - start_up:.1f}"])
    return (
        "Endgames beside Zebra",
        f"The first {len(boards)} positions of `{file.name}`: the exact value and a best move, each"
        " from an empty table, in CPU seconds on one thread. Both find the same values. Zebra has"
        " its default hash table and no book, and its start is left out.",
        ["Position", "Empty squares", "Value", "othello-gym", "Zebra"],
        [*rows, ["all", "", "", f"{our_total:.1f}", f"{their_total:.1f}"]],
    )

"""A small engine in the dialects and with the faults of real ones: `stand_in.py DIALECT [FAULT]`.

It plays its first legal move, and leaves a file named after its process in the current folder.
"""

import os
import re
import subprocess
import sys
import time

dialect, fault = [*sys.argv[1:], ""][:2]
SQUARES = [column + row for row in "12345678" for column in "abcdefgh"]
START = "-" * 27 + "O*------*O" + "-" * 27


def flips(cells, mark, square):
    found = []
    for down in (-1, 0, 1) if cells[square] == "-" else ():
        for right in (-1, 0, 1):
            row, column, run = square // 8 + down, square % 8 + right, []
            while 0 <= row < 8 and 0 <= column < 8 and cells[8 * row + column] != "-":
                if cells[8 * row + column] == mark:
                    found += run
                    break
                run.append(8 * row + column)
                row, column = row + down, column + right
    return found


def play(cells, mark, square):
    turned = flips(cells, mark, square)
    assert turned, "told an illegal move"
    return "".join(mark if i in (square, *turned) else cell for i, cell in enumerate(cells))


def choose(cells, mark):
    if fault == "orphans":
        child = subprocess.Popen([sys.executable, "-S", "-c", "import time; time.sleep(600)"])
        os.close(os.open(f"{child.pid}.started", os.O_CREAT))
    if fault in ("dies", "orphans"):
        sys.exit("no \x1b[31mweights")
    if fault == "hangs":
        print("thinking", file=sys.stderr, flush=True)
        time.sleep(600)
    while fault == "babbles":
        print("x" * 9999, flush=True)
    square = next(i for i in range(64) if flips(cells, mark, i))
    return square, {"cheats": "d4", "passes": "pass", "resigns": "resign"}.get(
        fault, SQUARES[square]
    )


def gtp():
    for line in sys.stdin:
        command, *words = line.split()
        mark, reply = words and {"black": "*", "white": "O"}.get(words[0]), "= "
        if command == "clear_board":
            cells = START
        elif command == "play":
            cells = play(cells, mark, SQUARES.index(words[1]))
        elif command == "genmove":
            square, name = choose(cells, mark)
            cells, reply = play(cells, mark, square), f"= {name}"
        elif command == "quit":
            return
        elif line != "boardsize 8\n" and dialect == "edax":
            reply = "? unacceptable size"
        end = "\r\n" if dialect == "egaroucid" else "\n"
        print(reply if dialect == "edax" else reply.upper(), end=2 * end, flush=True)


def nboard():
    for line in sys.stdin:
        if board := re.search(r"BO\[8 (.*)\]", line):
            *cells, mark = board[1].replace(" ", "")
        elif line.startswith("set depth"):
            depth = int(line.split()[2])
        elif line.startswith("set contempt"):
            contempt = int(line.split()[2])
        elif line == "go\n":
            assert contempt == 0
            name, lead = choose(cells, mark)[1], 2 * cells.count(mark) + cells.count("-") - 64
            value = f"/{lead:.2f}" if lead else "/" * (fault != "instant")  # NTest omits a zero
            seconds = "" if fault == "instant" else "/0.01"
            answers = {"ntest": name.upper() + value + seconds, "edax-nboard": f"{name} {lead} 0.0"}
            answers |= {dialect: name} if fault == "unvalued" else {}
            print(f"status depth {depth}\n=== {answers[dialect]}", flush=True)
        elif line == "quit\n":
            return


os.close(os.open(f"{os.getpid()}.started", os.O_CREAT))
if dialect.startswith("edax"):
    os.write(1, b"=========\n=== An engine ===\n= not in UTF-8: \xe9 =\n=========\n\n")
(gtp if dialect in ("edax", "egaroucid") else nboard)()
if fault == "stays":
    time.sleep(600)

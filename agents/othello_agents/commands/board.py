"""`othello board`."""

import contextlib
import functools
import threading
import webbrowser

from othello_gym.data.loading import load_games
from othello_gym.errors import check_int


def board(
    *agents_and_data: str,
    port: int | None = None,
    no_browser: bool = False,
    size: int | None = None,
    partial: bool = False,
    skip_unfinished: bool = False,
    encoding: str | None = None,
) -> None:
    """Play, watch and analyse games in the browser.

    Args:
        agents_and_data: Specs and runs' folders, to play beside the shipped agents; data sets,
            matches' folders and files of games, to look through.
        port: On 127.0.0.1; by default 8064, or any that is free.
        no_browser: Only print the address.
        size: 6 or 8: of the first game, and of transcripts that leave it open.
        partial: Accept a collection that has not finished.
        skip_unfinished: Leave out a file's games that stop early or begin elsewhere.
        encoding: Of text files, such as cp1252.
    """
    from othello_agents.web import server
    from othello_agents.web.answers import Answers
    from othello_agents.web.shelf import Shelf

    unfinished = "skip" if skip_unfinished else "refuse"
    load = functools.partial(
        load_games, size=size, partial=partial, unfinished=unfinished, encoding=encoding
    )
    with server.listen(None if port is None else check_int("port", port, 0, 65535)) as socket:
        answers = Answers(Shelf(agents_and_data, size=size, load=load))
        address = f"http://{server.HOST}:{socket.getsockname()[1]}/"
        print(f"The board is at {address} (Ctrl-C stops it)", flush=True)
        if not no_browser:  # in a thread, since some browsers' commands return only when closed
            threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
        with contextlib.suppress(KeyboardInterrupt):
            server.server_for(answers).run([socket])

"""`othello board`."""

import threading
import webbrowser

from othello_gym.errors import check_int


def board(
    *agents_and_data: str,
    port: int | None = None,
    no_browser: bool = False,
    size: int | None = None,
    partial: bool = False,
    skip_unfinished: bool = False,
    skip_illegal: bool = False,
    encoding: str | None = None,
) -> None:
    """Play, watch and analyse games in the browser.

    Args:
        agents_and_data: Agents to add to the built-in ones (specs, or folders of trained models),
            and games to browse (data sets, match folders or game files).
        port: The port on 127.0.0.1. The default is 8064, or any free port if that one is taken.
        no_browser: Print the address without opening a browser.
        size: The board size, 6 or 8, of the first game and of transcripts that fit both sizes.
        partial: Accept a data set whose collection has not finished.
        skip_unfinished: Leave out games that stop early or do not begin at the usual position.
        skip_illegal: Leave out games with an illegal or unreadable move.
        encoding: The encoding of text files, such as cp1252.
    """
    from othello_agents.web import server
    from othello_agents.web.api import Api
    from othello_agents.web.catalog import Catalog

    reading = {
        "partial": partial,
        "unfinished": "skip" if skip_unfinished else "refuse",
        "illegal": "skip" if skip_illegal else "refuse",
        "encoding": encoding,
    }
    with server.listen(None if port is None else check_int("port", port, 0, 65535)) as socket:
        api = Api(Catalog(agents_and_data, size=size, **reading))
        address = f"http://{server.HOST}:{socket.getsockname()[1]}/"
        print(f"The board is at {address} (Ctrl-C stops it)", flush=True)
        if not no_browser:  # in a thread, because some browsers block until they are closed
            threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
        server.serve(api, socket)

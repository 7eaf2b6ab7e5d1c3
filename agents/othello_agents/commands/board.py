"""`othello board`."""

import threading
import webbrowser

from othello_gym.cli.flags import PARSING, Parsing
from othello_gym.errors import check_int


def board(
    *agents_and_data: str,
    port: int | None = None,
    no_browser: bool = False,
    size: int | None = None,
    partial: bool = False,
    flags: Parsing = PARSING,
) -> None:
    """Play, watch and analyse games in the browser.

    Args:
        agents_and_data: Agents to add to the built-in ones (specs, or folders of trained models),
            and games to browse (data sets, match folders or game files).
        port: The port on 127.0.0.1. The default is 8064, or any free port if that one is taken.
        no_browser: Print the address without opening a browser.
        size: The board size, 6 or 8, of the first game and of transcripts that fit both sizes.
        partial: Accept a data set whose collection has not finished.
    """
    from othello_agents.web import server
    from othello_agents.web.api import Api
    from othello_agents.web.catalog import Catalog

    with server.listen(None if port is None else check_int("port", port, 0, 65535)) as socket:
        api = Api(Catalog(agents_and_data, size=size, partial=partial, **flags.parsing()))
        address = f"http://{server.HOST}:{socket.getsockname()[1]}/"
        print(f"The board is at {address} (Ctrl-C stops it)", flush=True)
        if not no_browser:  # in a thread, because some browsers block until they are closed
            threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
        server.serve(api, socket)

"""The server: this machine's browser may ask it, and no other site's page."""

import contextlib
import json
import socket
from collections.abc import AsyncIterator, Callable
from pathlib import Path
from typing import Any

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from othello_agents.web.answers import Answers, Json
from othello_gym.errors import OthelloError

HOST = "127.0.0.1"
USUAL_PORT = 8064
MAX_BYTES = 2**17

_PAGE = Path(__file__).with_name("page")
# Not from `mimetypes`, which on some Windows machines calls scripts plain text.
_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def application(answers: Answers) -> Starlette:
    """The page's files, and `POST /api/NAME` for each question. Its end closes the agents."""

    @contextlib.asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[None]:
        yield
        answers.close()

    files = {f"/{path.name}": path for path in _PAGE.iterdir() if path.suffix in _TYPES}
    files["/"] = _PAGE / "index.html"
    routes = [Route(address, _sending(path)) for address, path in files.items()]
    for name, answer in answers.routes.items():
        routes.append(Route(f"/api/{name}", _answering(answer), methods=["POST"]))
    return Starlette(routes=routes, middleware=[Middleware(_OwnPagesOnly)], lifespan=lifespan)


def listen(port: int | None) -> socket.socket:
    """A socket on this port, or without one on the usual port or else any."""
    try:
        return socket.create_server((HOST, USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return listen(0)
        cause = str(error.strerror).partition(" (")[0].lower()
        raise OthelloError(f"cannot listen on port {port}: {cause}; try another --port") from None


def server_for(answers: Answers) -> uvicorn.Server:
    """To be run on the socket from `listen`."""
    config = uvicorn.Config(
        application(answers), log_level="error", ws="none", timeout_graceful_shutdown=1
    )
    return uvicorn.Server(config)


class _OwnPagesOnly:
    """The Host stops a site whose name leads here, and the Origin one that posts here."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        if scope["type"] == "http":
            headers = Headers(scope=scope)
            host = headers.get("host", "")
            name, _, port = host.partition(":")  # any port, since ssh may forward another
            is_local = name in (HOST, "localhost") and (port or "80").isdecimal()
            if not is_local or headers.get("origin") not in (None, f"http://{host}"):
                app = _json({"error": f"only the board's own page on {HOST} may ask"}, 403)
        await app(scope, receive, send)


def _sending(path: Path) -> Callable[[Request], Response]:
    return lambda request: Response(path.read_bytes(), 200, _HEADERS, _TYPES[path.suffix])


def _answering(answer: Callable[[Json], Json]) -> Callable[[Request], Any]:
    async def endpoint(request: Request) -> Response:
        if request.headers.get("content-type", "").partition(";")[0] != "application/json":
            return _json({"error": "a request is of the type application/json"}, 415)
        body = b""
        with contextlib.suppress(ClientDisconnect):
            async for chunk in request.stream():
                if len(body := body + chunk) > MAX_BYTES:
                    return _json({"error": f"this is over the limit of {MAX_BYTES:,} bytes"}, 413)
        try:
            return _json(await run_in_threadpool(answer, _question(body)))
        except OthelloError as error:
            return _json({"error": str(error)[:1000]}, 400)

    return endpoint


def _question(body: bytes) -> Json:
    with contextlib.suppress(ValueError, RecursionError):
        if isinstance(question := json.loads(body), dict):
            return question
    raise OthelloError("a request is one JSON object")


def _json(content: Json, status: int = 200) -> Response:
    """In ASCII, so that a file's name that is no valid Unicode can be sent too."""
    return Response(json.dumps(content), status, _HEADERS, "application/json")

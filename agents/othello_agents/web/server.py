"""The HTTP server. It answers only its own page, and only on this machine."""

import contextlib
import json
import secrets
import socket
from collections.abc import AsyncIterator, Callable
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from othello_agents.web.api import Api, Json
from othello_gym.errors import OthelloError

HOST = "127.0.0.1"
DEFAULT_PORT = 8064
MAX_BYTES = 2**17

_PAGE = Path(__file__).with_name("page")
# We do not use `mimetypes`: on some Windows machines it reports scripts as plain text.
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
    "X-Server-Id": secrets.token_hex(8),  # tells an open page that the server has restarted
}


def application(api: Api) -> Starlette:
    """The app that serves the page's files and `POST /api/NAME`. It closes the API on shutdown."""

    @contextlib.asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[None]:
        yield
        api.close()

    files = {f"/{path.name}": path for path in _PAGE.iterdir() if path.suffix in _TYPES}
    files["/"] = _PAGE / "index.html"
    handlers = {f"/api/{name}": handler for name, handler in api.routes.items()}

    async def respond(request: Request) -> Response:
        if not _is_from_own_page(request):
            return _json({"error": f"requests must come from the board's page on {HOST}"}, 403)
        if file := files.get(request.url.path):
            return Response(file.read_bytes(), 200, _HEADERS, _TYPES[file.suffix])
        if request.method == "POST" and (handler := handlers.get(request.url.path)):
            return await _call(handler, request)
        return _json({"error": "there is nothing at this address"}, 404)

    route = Route("/{path:path}", respond, methods=["GET", "POST"])
    return Starlette(routes=[route], lifespan=lifespan)


def listen(port: int | None) -> socket.socket:
    """Open a socket on this port. For `None`, use the default port, or any free one."""
    try:
        return socket.create_server((HOST, DEFAULT_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return listen(0)
        cause = str(error.strerror).partition(" (")[0].lower()
        raise OthelloError(f"cannot listen on port {port}: {cause}; try another --port") from None


def serve(api: Api, listener: socket.socket) -> None:
    """Answer requests on the socket from `listen`, until Ctrl-C."""
    app = application(api)
    config = uvicorn.Config(app, log_level="error", ws="none", timeout_graceful_shutdown=1)
    with contextlib.suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])


def _is_from_own_page(request: Request) -> bool:
    """Check the Host header against DNS rebinding, and Origin against cross-site requests."""
    host = request.headers.get("host", "")
    name, _, port = host.partition(":")  # any port, since ssh may forward another
    is_local = name in (HOST, "localhost") and (port or "80").isdecimal()
    return is_local and request.headers.get("origin") in (None, f"http://{host}")


async def _call(handler: Callable[[Json], Json], request: Request) -> Response:
    if request.headers.get("content-type", "").partition(";")[0] != "application/json":
        return _json({"error": "the content type must be application/json"}, 415)
    body = b""
    with contextlib.suppress(ClientDisconnect):
        async for chunk in request.stream():
            if len(body := body + chunk) > MAX_BYTES:
                return _json({"error": f"the request exceeds {MAX_BYTES:,} bytes"}, 413)
    try:
        return _json(await run_in_threadpool(handler, _parse_body(body)))
    except OthelloError as error:
        return _json({"error": str(error)[:1000]}, 400)


def _parse_body(body: bytes) -> Json:
    with contextlib.suppress(ValueError, RecursionError):
        if isinstance(content := json.loads(body), dict):
            return content
    raise OthelloError("the request must be a JSON object")


def _json(content: Json, status: int = 200) -> Response:
    """Escapes to ASCII, so that file names that are not valid Unicode can be sent too."""
    return Response(json.dumps(content), status, _HEADERS, "application/json")

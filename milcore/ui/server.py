"""What stands before Streamlit: which requests are let in, and the server's start and end."""

import asyncio
import gc
import webbrowser
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from fnmatch import fnmatchcase
from importlib import import_module
from threading import Thread
from urllib.parse import urlsplit

import streamlit as st
from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from milcore.errors import DataError
from milcore.library.jobs.queue import QUEUE
from milcore.library.visitor import Visitor
from milcore.ui.access import (
    GUEST_COOKIE,
    guest_secret,
    is_key,
    libraries,
    network,
    owner_cookie,
)
from milcore.ui.adapter.runtime import allow_any_host, protect_callbacks

_COOKIE = "{}={}; Path=/; Max-Age=34560000; HttpOnly; SameSite=Lax"  # 400 days, browsers' most
_SWEEP_SECONDS = 300  # between removals of expired and deleted files; any few minutes would do


class Gate:
    """ASGI middleware. It turns away other sites, and gives each browser its cookie."""

    def __init__(self, app: ASGIApp) -> None:
        self.app, self.network = app, network()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self.app(scope, receive, send)
        request = HTTPConnection(scope)
        if not self._is_welcome(request):
            if scope["type"] == "websocket":
                return await send({"type": "websocket.close", "code": 1008})
            refusal = "This server answers only its own pages, under its own host names."
            return await PlainTextResponse(refusal, 403)(scope, receive, send)
        if scope["type"] == "http" and "key" in request.query_params:
            return await _admit(request)(scope, receive, send)
        if scope["type"] == "websocket":
            # Streamlit repeats both checks, and asks another host for this machine's address
            # whenever Origin differs from Host.
            allow_any_host()
            if origin := request.headers.get("origin"):
                MutableHeaders(scope=scope)["host"] = urlsplit(origin).netloc

        async def send_with_cookie(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                if "text/html" in headers.get("content-type", "") or message["status"] == 304:
                    guest = guest_secret(request.cookies)
                    headers.append("set-cookie", _COOKIE.format(GUEST_COOKIE, guest))
            await send(message)

        await self.app(scope, receive, send_with_cookie)

    def _is_welcome(self, request: HTTPConnection) -> bool:
        """Tell whether a request is under an allowed host name, and not from another site."""
        host, origin = request.headers.get("host", ""), request.headers.get("origin")
        try:
            here, page = urlsplit(f"//{host}"), urlsplit(origin or "")
            has_port = here.port is not None
        except ValueError:
            return False
        name = (here.hostname or "").rstrip(".") if here.netloc == host and "@" not in host else ""
        patterns = [pattern.strip().lower().rstrip(".") for pattern in self.network.hosts]
        if patterns and not (name and any(fnmatchcase(name, each) for each in patterns)):
            return False
        if origin is None or origin in self.network.origins or page.netloc == host:
            return True
        # A browser leaves out only the default port. On any other, a proxy has dropped it.
        proxied = not has_port and (request.scope.get("server") or ("", None))[1] not in (80, 443)
        return proxied and bool(name) and page.hostname == here.hostname


@asynccontextmanager
async def lifespan(_: object) -> AsyncIterator[None]:
    """Print the owner's link and warm up at the start, and end the workers at the end."""
    address = st.get_option("server.address") or "0.0.0.0"
    host = "127.0.0.1" if address in ("0.0.0.0", "::") else address
    scheme = "https" if st.get_option("server.sslCertFile") else "http"
    place = f"{f'[{host}]' if ':' in host else host}:{st.get_option('server.port')}"
    path = f"/{st.get_option('server.baseUrlPath').strip('/')}/".replace("//", "/")
    link = f"{scheme}://{place}{path}?key={libraries().key}"
    print(f"MIL Explorer is running. This link opens your library, so keep it to yourself:\n{link}")
    print(
        libraries().fallback_warning or f"Your library is in {libraries().owner.folder}", flush=True
    )
    if not st.get_option("server.headless"):
        Thread(target=webbrowser.open, args=(link,), daemon=True).start()
    protect_callbacks()
    Thread(target=_preload, daemon=True).start()
    sweeping = asyncio.create_task(_sweep())
    try:
        yield
    finally:
        sweeping.cancel()
        QUEUE.close()
        libraries().close()


def _preload() -> None:
    """Import the pages and train the opening example while the browser starts.

    Imports make many objects that live for good. Collecting garbage among them costs a fifth of
    the start-up, and a pause in every later collection. So `app.py` has turned it off.
    """
    try:
        import_module("milcore.ui.prefetch").train_opening_sample(Visitor(libraries()))
        import_module("milcore.ui.shell")
        gc.freeze()
    finally:
        gc.enable()


async def _sweep() -> None:
    while True:
        await asyncio.sleep(_SWEEP_SECONDS)
        await asyncio.to_thread(libraries().expire)
        with suppress(DataError):  # removes deleted files that were still open
            await asyncio.to_thread(libraries().owner.prepare)


def _admit(request: HTTPConnection) -> Response:
    """Swap the owner's key in a link for a cookie, so that no copied address carries it."""
    if not is_key(request.query_params["key"], libraries()):
        words = "This link's key is not this library's. Use the link that milcore printed."
        return PlainTextResponse(words, 403)
    rest = request.url.remove_query_params("key")
    there = "/" + rest.path.lstrip("/\\") + (f"?{rest.query}" if rest.query else "")
    cookie = _COOKIE.format(owner_cookie(libraries()), libraries().key)
    return RedirectResponse(there, 303, {"set-cookie": cookie, "cache-control": "no-store"})

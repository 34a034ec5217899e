"""Thumbnails over HTTP, so that a page makes only those that the browser comes to show."""

import secrets
from threading import Lock
from weakref import ReferenceType, WeakKeyDictionary, ref

import streamlit as st
from cachetools import TTLCache
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from milcore.data.dataset import Dataset
from milcore.data.images.decoding import encode
from milcore.errors import DataError
from milcore.ui.access import Permit
from milcore.ui.session import session
from milcore.viz.overlay import bare, thumbnail

_PATH, _SIDE = "/thumbnail", 112
_LIFETIME = 3600  # seconds for which a token works after a page last used it
_HEADERS = {
    "Cache-Control": f"private, max-age={_LIFETIME}",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_shown: TTLCache[str, tuple[ReferenceType[Dataset], Permit]] = TTLCache(10_000, _LIFETIME)
_lock = Lock()


def thumbnails_of(data: Dataset) -> str | None:
    """Return the URL prefix of the thumbnails of `data`. Add "/bag" or "/bag/instance"."""
    if data.pictures is None:
        return None
    tokens = st.session_state.setdefault("thumbnail tokens", WeakKeyDictionary())
    token = tokens.setdefault(data, secrets.token_urlsafe(24))
    with _lock:
        _shown[token] = ref(data), session().permit
    return f"{_PATH}/{token}"


def _thumbnail(request: Request) -> Response:
    bag, instance = request.path_params["bag"], request.path_params.get("instance")
    with _lock:
        known = _shown.get(request.path_params["token"])
    data = known[0]() if known and known[1].allows(request) else None
    if data is None or data.pictures is None:
        return Response(status_code=403)
    if bag >= len(data) or (instance or 0) >= len(data.bags[bag]):
        return Response(status_code=404)
    try:
        whole = instance is None
        picture = (
            bare(data.pictures, bag, _SIDE)
            if whole
            else thumbnail(data.pictures, bag, instance or 0)
        )
    except DataError:
        return Response(status_code=404)
    return Response(encode(picture), headers=_HEADERS, media_type="image/jpeg")


ROUTES = [
    Route(_PATH + "/{token}/{bag:int}", _thumbnail),
    Route(_PATH + "/{token}/{bag:int}/{instance:int}", _thumbnail),
]

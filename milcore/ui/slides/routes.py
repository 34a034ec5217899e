"""Pieces of a slide over HTTP. Only a token from `token_for` leads to a slide, never a path."""

import secrets
from threading import Lock

from cachetools import TTLCache
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from milcore.data.images.decoding import encode
from milcore.data.media.slide_files import SlideFile
from milcore.errors import DataError
from milcore.ui.access import Permit

PATH = "/slide"
PIECE = 512  # pixels along the side of a piece. At level k, each stands for 2**k of the slide's.
LIFETIME = 900  # seconds for which a token works after the page last drew its slide

_HEADERS = {
    "Cache-Control": f"private, max-age={LIFETIME}",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_slides: TTLCache[str, tuple[SlideFile, Permit]] = TTLCache(10_000, LIFETIME)
_lock = Lock()


def token_for(slide: SlideFile, permit: Permit, earlier: str | None = None) -> str:
    """Issue a token for one tab's view of `slide`. Its `earlier` one is renewed if that fits."""
    with _lock:
        known = _slides.get(earlier or "")
        token = earlier if earlier and known and known[0] == slide else secrets.token_urlsafe(24)
        _slides[token] = slide, permit
    return token


def top_level(slide: SlideFile) -> int:
    """The first level at which the slide fits into one piece."""
    return ((max(slide.width, slide.height) - 1) // PIECE).bit_length()


def _piece(request: Request) -> Response:
    token, level, column, row = request.path_params.values()
    with _lock:
        known = _slides.get(token)
    if known is None or not known[1].allows(request):
        return Response(status_code=403)
    slide = known[0]
    if level > top_level(slide):
        return Response(status_code=404)
    step = 2**level
    left, top = column * PIECE * step, row * PIECE * step
    if left >= slide.width or top >= slide.height:
        return Response(status_code=404)
    width = min(PIECE, -((left - slide.width) // step))
    height = min(PIECE, -((top - slide.height) // step))
    try:
        box = left, top, left + width * step, top + height * step
        picture = slide.region(box, (width, height))
    except DataError:
        return Response(status_code=404)
    return Response(encode(picture), headers=_HEADERS, media_type="image/jpeg")


ROUTES = [Route(PATH + "/{token}/{level:int}/{column:int}_{row:int}.jpg", _piece)]

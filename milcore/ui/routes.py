"""Slides, thumbnails and slider previews, which the browser fetches over HTTP beside the page.

The random token of a `Grant` is the only way to them: no URL holds a file's path or a data set's
id. Every request checks access again.
"""

import asyncio
import secrets
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any
from weakref import WeakValueDictionary

from PIL import Image
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from milcore.data.dataset import Dataset
from milcore.data.images.decoding import encode
from milcore.data.media.slide_files import SlideFile
from milcore.errors import DataError
from milcore.ui.access import Permit
from milcore.viz.overlay import plain_picture, thumbnail

SLIDE, THUMBNAIL, PREVIEW = "/slide", "/thumbnail", "/preview"
PIECE = 512  # pixels along a piece of a slide. At level k, each stands for 2**k of the slide's.
_BAG_SIDE = 112  # pixels of a bag's thumbnail, which fills a tooltip
_UNCACHED = {"Cache-Control": "no-store", "Cross-Origin-Resource-Policy": "same-origin"}
_CACHED = _UNCACHED | {"Cache-Control": "private, max-age=900", "X-Content-Type-Options": "nosniff"}
_one_preview_at_a_time = asyncio.Lock()  # so that a class's previews leave time for its pages


@dataclass(eq=False)
class Grant:
    """Content that can be fetched under `url`, for as long as a session holds this object.

    Attributes:
        content: For `SLIDE`, a `SlideFile`. For `THUMBNAIL`, a `Dataset` with pictures. For
            `PREVIEW`, functions by name, each of which returns a gallery as JSON, or None.
        turn: The last run of the session's script that showed it.
    """

    route: str
    content: Any
    permit: Permit
    turn: int = 0
    url: str = field(init=False)

    def __post_init__(self) -> None:
        self.url = f"{self.route}/{secrets.token_urlsafe(24)}"
        _grants[self.url] = self


_grants: WeakValueDictionary[str, Grant] = WeakValueDictionary()


def top_level(slide: SlideFile) -> int:
    """Find the first level at which the slide fits into one piece."""
    return ((max(slide.width, slide.height) - 1) // PIECE).bit_length()


def _granted_content(route: str, request: Request) -> Any:
    """Return the content of the request's token, or None unless its sender may have it now."""
    grant = _grants.get(f"{route}/{request.path_params['token']}")
    return grant.content if grant and grant.permit.allows(request) else None


def _jpeg(route: str, draw: Callable[..., Image.Image], request: Request) -> Response:
    if (content := _granted_content(route, request)) is None:
        return Response(status_code=403)
    try:
        picture = draw(content, *list(request.path_params.values())[1:])
    except (DataError, IndexError):
        return Response(status_code=404)
    return Response(encode(picture), headers=_CACHED, media_type="image/jpeg")


def _piece(slide: SlideFile, level: int, column: int, row: int) -> Image.Image:
    if level > top_level(slide):
        raise IndexError(level)
    step = 2**level
    left, top = column * PIECE * step, row * PIECE * step
    if left >= slide.width or top >= slide.height:
        raise IndexError(column, row)
    width = min(PIECE, -((left - slide.width) // step))
    height = min(PIECE, -((top - slide.height) // step))
    return slide.region((left, top, left + width * step, top + height * step), (width, height))


def _thumbnail(data: Dataset, i: int, j: int | None = None) -> Image.Image:
    if data.pictures is None or (j or 0) >= len(data.bags[i]):
        raise IndexError(j)
    if j is None:
        return plain_picture(data.pictures, i, _BAG_SIDE)
    return thumbnail(data.pictures, i, j)


async def _preview(request: Request) -> Response:
    async with _one_preview_at_a_time:
        if (offered := await asyncio.to_thread(_granted_content, PREVIEW, request)) is None:
            return Response(status_code=403)
        draw = offered.get(request.path_params["name"])
        gallery = draw and await asyncio.to_thread(draw)
    return JSONResponse(gallery, headers=_UNCACHED) if gallery else Response(None, 204, _UNCACHED)


ROUTES = [
    Route(SLIDE + "/{token}/{level:int}/{column:int}_{row:int}.jpg", partial(_jpeg, SLIDE, _piece)),
    Route(THUMBNAIL + "/{token}/{i:int}", partial(_jpeg, THUMBNAIL, _thumbnail)),
    Route(THUMBNAIL + "/{token}/{i:int}/{j:int}", partial(_jpeg, THUMBNAIL, _thumbnail)),
    Route(PREVIEW + "/{token}/{name}", _preview),
]

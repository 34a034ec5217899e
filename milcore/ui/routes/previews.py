"""A gallery at the sliders' other values, over HTTP. A whole page takes longer to follow a slider
than its pictures do, so `web/previews.js` shows these first."""

import asyncio
import secrets
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakValueDictionary

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from milcore.ui.access import Permit

_PATH = "/preview"
_HEADERS = {"Cache-Control": "no-store", "Cross-Origin-Resource-Policy": "same-origin"}
_one_at_a_time = asyncio.Lock()  # so that a class's previews leave the server to its pages


@dataclass(eq=False)
class Previews:
    """What one tab may ask for, while that tab lives.

    Attributes:
        offered: By its name, what draws each gallery, or gives None if that would be slow.
        permit: That of the page which offered them.
        turn: The run of the tab's script that offered them.
    """

    token: str = field(default_factory=lambda: secrets.token_urlsafe(24))
    offered: Mapping[str, Callable[[], Any]] = field(default_factory=dict)
    permit: Permit | None = None
    turn: int = 0

    def __post_init__(self) -> None:
        _of_tabs[self.token] = self

    @property
    def address(self) -> str:
        """The URL prefix of this tab's previews."""
        return f"{_PATH}/{self.token}/"


_of_tabs: WeakValueDictionary[str, Previews] = WeakValueDictionary()


async def _preview(request: Request) -> Response:
    if (previews := _of_tabs.get(request.path_params["token"])) is None:
        return Response(status_code=403)
    async with _one_at_a_time:
        draw, permit = previews.offered.get(request.path_params["name"]), previews.permit
        if permit is None or not await asyncio.to_thread(permit.allows, request):
            return Response(status_code=403)
        grid = draw and await asyncio.to_thread(draw)
    return JSONResponse(grid, headers=_HEADERS) if grid else Response(None, 204, _HEADERS)


ROUTES = [Route(_PATH + "/{token}/{name}", _preview)]

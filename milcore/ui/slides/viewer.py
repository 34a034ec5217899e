"""A bag's map over its slide, to pan, zoom and click."""

from base64 import b64encode
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
import streamlit as st
from PIL import Image

from milcore.data.media.pictures import Pictures, ThinnedPictures
from milcore.data.media.slide_files import SlideFile
from milcore.data.media.tiles import TilePictures, slide_tiles
from milcore.ui import routes
from milcore.ui.session import address, session
from milcore.ui.web import component
from milcore.ui.widgets.text import link, md
from milcore.viz.overlay import OPACITY, data_uri, plain_picture
from milcore.viz.scale import Scale

_FOLDER = Path(__file__).parent
_OVERVIEW_SIDE = 1024  # pixels of the picture that shows until the first pieces arrive
_thumbnail = lru_cache(4)(SlideFile.thumbnail)


def has_slide(pictures: Pictures | None, i: int) -> bool:
    """Tell whether bag i's slide file is at hand, so that `slide_viewer` can show it."""
    tiles = slide_tiles(pictures, i)
    return bool(tiles and tiles.slide and tiles.slide.at_hand)


def warn_if_slide_missing(pictures: Pictures | None, i: int) -> None:
    """Say why bag i, which had a slide, is shown without it."""
    if (tiles := slide_tiles(pictures, i)) and tiles.slide and (fault := tiles.slide.fault):
        there = link("Data page", address().to("data"))
        st.warning(
            f"{md(fault)} This is its thumbnail. If the slide has moved, its owner can give the "
            f"new place on the {there}."
        )


def slide_viewer(
    pictures: Pictures,
    i: int,
    values: np.ndarray,
    scale: Scale,
    *,
    key: str,
    label: str,
    on_pick: Callable[[int], None],
    names: Sequence[str] | None = None,
    chosen: int = -1,
    opacity: float = OPACITY,
) -> None:
    """Draw bag i with its (n_i,) values. `names` are its tiles', if not their positions."""
    tiles = slide_tiles(pictures, i)
    assert tiles and tiles.slide, "ask has_slide first"
    slide, values = tiles.slide, np.asarray(values, dtype=float)
    rank = values if scale.quantity.shape == "order" else -values
    identity = f"{i} {Path(slide.path).name}"
    data = {
        "identity": identity,
        "source": session().grant(routes.SLIDE, slide, slide),
        "piece": routes.PIECE,
        "levels": routes.top_level(slide),
        "width": slide.width,
        "height": slide.height,
        "microns": slide.microns,
        "overview": data_uri(_overview(pictures, i, slide)),
        "boxes": _as_base64(tiles.boxes, "<f4"),
        "values": _as_base64(values, "<f4"),
        "colours": _as_base64(np.rint(255 * scale.rgba(values)), "u1"),
        "order": _as_base64(np.argsort(rank, kind="stable"), "<i4"),
        "title": scale.title,
        "label": label,
        "names": names,
        "chosen": int(chosen),
        "opacity": opacity,
    }

    def picked() -> None:
        click = st.session_state[key]["picked"]
        if click and click["identity"] == identity and click["instance"] in range(len(values)):
            on_pick(int(click["instance"]))

    mount = component("viewer", folder=_FOLDER)
    mount(data=data, key=key, on_picked_change=picked, on_expired_change=lambda: None)


def _overview(pictures: Pictures, i: int, slide: SlideFile) -> Image.Image:
    """Draw the whole slide small. A bag whose slide was attached later has no picture of it."""
    every = pictures.whole if isinstance(pictures, ThinnedPictures) else pictures
    if isinstance(every, TilePictures) and every.thumbnails[i] is not None:
        return plain_picture(pictures, i, _OVERVIEW_SIDE)
    return _thumbnail(slide, _OVERVIEW_SIDE)


def _as_base64(array: np.ndarray, dtype: str) -> str:
    return b64encode(array.astype(dtype).tobytes()).decode()

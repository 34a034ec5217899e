"""Where to go from Overview: another sample, shown by a picture, or one's own files."""

from functools import cache

import streamlit as st
from PIL import Image

from milcore.data.samples import SAMPLES
from milcore.ui.gallery import Card, Panel, as_drawing, gallery
from milcore.ui.screen import Screen
from milcore.ui.tab import go, leave, screen
from milcore.ui.text import link
from milcore.ui.web import FOLDER

_OFFERED = 6  # one row of the gallery


def show() -> None:
    st.subheader("Try it on other data", anchor=False)
    names = [name for name in _cards() if name != screen()["data"]][:_OFFERED]
    if click := gallery([_cards()[name] for name in names], "other samples", "row"):
        leave(Screen("overview", {"data": names[click.card]}))
    with st.container(horizontal=True, vertical_alignment="center"):
        upload = screen().to("data", tab="upload")
        st.button("Use your own files", type="primary", on_click=go, args=(upload,))
        ways = {
            "All samples": screen().to("data", tab="samples"),
            "Tune and compare": screen().to("compare"),
            "Take the lessons": screen().to("learn"),
        }
        st.markdown(" · ".join(link(words, there) for words, there in ways.items()))


@cache
def _cards() -> dict[str, Card]:
    """Read the pictures that benchmarks/screenshots.py draws. A JPEG's comment is its credit."""
    cards = {}
    for name, sample in SAMPLES.items():
        if (path := FOLDER / "samples" / f"{name}.jpg").exists():
            with Image.open(path) as picture:
                credit = picture.info.get("comment", b"").decode()
                panel = Panel(as_drawing(picture), sample.title)
            cards[name] = Card([panel], sample.title, credit=credit)
    return cards

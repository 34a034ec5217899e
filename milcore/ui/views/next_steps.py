"""Where to go next: another sample, one's own files, or a demonstration of a setting."""

from functools import cache

import streamlit as st
from PIL import Image

from milcore.data.samples import SAMPLES
from milcore.ui.page_address import PageAddress
from milcore.ui.session import address, go, leave
from milcore.ui.web import FOLDER
from milcore.ui.widgets.gallery import Card, Panel, as_drawing, gallery
from milcore.ui.widgets.text import link

_OFFERED = 6  # one row of the gallery
# For a setting, by its name in the address: what is plain to see, and on which sample.
DEMONSTRATIONS = {
    "C": ("See a larger C take in more of the sevens", {"data": "digits"}),
    "margin": ("See too large a margin light more than the platelets", {"data": "platelets"}),
    "nc": (
        "See too few concepts miss the platelets",
        {"data": "platelets", "method": "milmpc", "masks": "1"},
    ),
}


def demonstration(setting: str) -> PageAddress:
    """Return the address of a filmstrip across the values of one of the `DEMONSTRATIONS`."""
    return PageAddress("regions", DEMONSTRATIONS[setting][1]).but(show="strip", along=setting)


def show() -> None:
    st.subheader("Try it on other data", anchor=False)
    names = [name for name in _cards() if name != address()["data"]][:_OFFERED]
    if click := gallery([_cards()[name] for name in names], "other samples", "row"):
        leave(PageAddress("overview", {"data": names[click.card]}))
    with st.container(horizontal=True, vertical_alignment="center"):
        upload = address().to("data", tab="upload")
        st.button("Use your own files", type="primary", on_click=go, args=(upload,))
        ways = {
            "All samples": address().to("data", tab="samples"),
            "Tune and compare": address().to("compare"),
            "Take the lessons": address().to("learn"),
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

"""Download buttons whose files are made only when they are clicked."""

import re
from collections.abc import Callable
from functools import partial

import pandas as pd
import streamlit as st

from milcore.evaluation.run import Run
from milcore.export.overlays import file_name, overlays_zip
from milcore.export.spreadsheet import to_csv
from milcore.ui.session import session
from milcore.viz.scale import Scale

MOST_PIXELS = (
    500_000_000  # in one ZIP of overlays, which is made in memory: about 40 large photographs
)
_FILE_SUFFIX = re.compile(r"\.(?:[a-z][a-z0-9]{1,6}|[A-Z]{3,4})(?:\.gz)?$")  # not the end of v1.2


def download_button(
    label: str, make: Callable[[], str | bytes], name: str, about: str = ""
) -> None:
    """Draw a button, with the Markdown `about` beside it. A click checks access again."""
    permit = session().permit

    def make_if_permitted() -> str | bytes:
        permit.check()
        return make()

    button = partial(
        st.download_button,
        label,
        make_if_permitted,
        file_name(name),
        on_click="ignore",
        icon=":material/download:",
    )
    if not about:
        button()
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        button(width=215)
        st.markdown(about, width="stretch")


def figure_download(make: Callable[[], bytes], run: Run) -> None:
    download_button("Figure for a talk", make, f"{file_stem(run)} figure.png")


def table_download(
    label: str, table: Callable[[Run], pd.DataFrame], run: Run, about: str = ""
) -> None:
    """Offer a CSV file, with the byte order mark that Excel needs to read it as UTF-8."""
    name = f"{file_stem(run)} {label.lower()}.csv"
    download_button(label, lambda: to_csv(table(run)).encode("utf-8-sig", "replace"), name, about)


def overlays_download(label: str, run: Run, quantity: str, scale: Scale, about: str = "") -> None:
    if (pictures := run.data.pictures) is None:
        return
    bags: list[int] = []
    pixels = 0
    for i in (wanted := run.bags_with(quantity).tolist()):
        width, height = pictures.full_size(i)
        pixels += width * height * max(1, int((run.truth[i] | run.predicted[i]).sum()))
        if bags and pixels > MOST_PIXELS:
            about += f" Only the first {len(bags):,} of {len(wanted):,} fit in one download."
            break
        bags.append(i)
    make = partial(overlays_zip, run, quantity, bags, scale)
    download_button(label, make, f"{file_stem(run)} {quantity}.zip", about)


def file_stem(run: Run) -> str:
    """Return how the names of a run's files begin."""
    return f"{_FILE_SUFFIX.sub('', run.data.name)[:80] or 'data'} {run.method.name}"

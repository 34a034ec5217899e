"""What a metric does: to directions, to an instance's matches, and to features."""

from collections.abc import Sequence
from textwrap import shorten

import streamlit as st

from milcore.evaluation.run import Run
from milcore.export.sheet import Panel as SheetPanel
from milcore.export.sheet import sheet_png
from milcore.models.m3i.metric_reading import Direction
from milcore.models.quantities import Spot
from milcore.ui.session import inspecting
from milcore.ui.widgets import choices
from milcore.ui.widgets.bags import open_instance
from milcore.ui.widgets.charts import chart
from milcore.ui.widgets.downloads import offer_figure
from milcore.ui.widgets.gallery import Card, Panel, gallery
from milcore.ui.widgets.text import link, md
from milcore.viz.metrics import Metrics, RelativeReading, leading_features
from milcore.viz.overlay import thumbnail

_ENDS, _MATCHES = 3, 5  # instances at each end of a direction, and matches: six fit in a row
_AXES, _EXAMPLES = 4, 8  # rows of axes that fit beside the heatmap; instances offered for matching
_QUOTED = 70  # characters of a sentence, about one line
_SLIDE_SIDE = 280  # pixels of a thumbnail in a figure for a talk
Row = Sequence[tuple[Spot, str]]  # instances, each with a word for its place in the row


def show(run: Run, reading: RelativeReading, before: RelativeReading | None) -> None:
    """Show the tabs. Directions come first where instances say more than features' names do."""
    titles = {"features": "Features", "directions": "Directions", "matches": "Nearest matches"}
    if run.data.pictures or not reading.named:
        titles["features"] = titles.pop("features")
    tabs = choices.tabs(titles)
    name = next((name for name, tab in tabs.items() if tab.open), next(iter(tabs)))
    with tabs[name], st.container(gap="xsmall"):
        if name == "features" and not reading.named:
            _axes(run, reading)
        elif name == "features":
            title = f"Feature weights for {reading.name}"
            chart(leading_features(reading, before=before), "features", title)
        elif name == "directions":
            _directions(run, reading)
        else:
            _matches(run, reading)


def _directions(run: Run, reading: RelativeReading) -> None:
    rows: list[Row] = []
    for number, direction in enumerate(reading.directions(ends=_ENDS)):
        st.markdown(md(direction.sentence if reading.named else f"{direction.change}."))
        _row(run, reading.k, row := _ends(direction), f"direction {number}")
        rows.append([(spot, f"×{direction.factor:.2f}, {word}") for spot, word in row])
    if not rows:
        st.markdown("No direction was stretched or shrunk.")
    _offer(run, rows, f"The ends of the directions that the metric of {reading.name} changed most")


def _axes(run: Run, reading: RelativeReading) -> None:
    """Show the heatmap's heaviest rows, which have only numbers, by the instances at their ends."""
    names = Metrics.of(run.model, run.data.feature_names, run.data.class_names).axes
    for j, axis in reading.heaviest_axes(_AXES, _ENDS).items():
        st.markdown(f"**{md(names[j].capitalize())}** has {axis.factor:.2f}× the mean weight.")
        _row(run, reading.k, _ends(axis), f"axis {j}")


def _ends(direction: Direction) -> Row:
    low = [(spot, "low end") for spot in direction.low]
    return low + [(spot, "high end") for spot in direction.high[::-1]]


def _matches(run: Run, reading: RelativeReading) -> None:
    data, spots = run.data, run.top("significance", reading.k, _EXAMPLES)
    if not spots:
        st.markdown(f"No training bag has {md(reading.name)}.")
        return
    options = {
        f"{i}.{j}": f"{data.bag_ids[i]}, {run.noun} {data.instance_name(i, j)}" for i, j, _ in spots
    }
    at = choices.listed("at", f"One of the most significant {run.noun}s", options)
    asked = spots[list(options).index(at)]
    found, rows = reading.neighbours(asked.bag, asked.instance, _MATCHES), []
    for word, matches in (("Before", found.before), ("After", found.after)):
        st.markdown(f"**{word} learning**, the nearest first")
        row = [(asked, "this one"), *((spot, "match") for spot in matches)]
        _row(run, reading.k, row, f"matches {word}")
        rows.append([(spot, f"{word.lower()}: {what}") for spot, what in row])
    st.markdown(md(found.sentence))
    _offer(run, rows, f"Nearest matches before and after the metric of {reading.name} was learned")


def _row(run: Run, k: int, row: Row, key: str) -> None:
    """Show thumbnails that open Inspect, or for data without pictures, links that do."""
    data, pictures = run.data, run.data.pictures
    if pictures is None:
        lines: dict[str, list[str]] = {}
        for (i, j, _), word in row:
            there = inspecting(data.bag_ids[i], j, data.class_names[k], method=run.method.name)
            name = f"{data.bag_ids[i]}, {data.instance_name(i, j)}"
            if data.texts:
                name = f"“{shorten(data.texts[i][j], _QUOTED, placeholder='…')}”"
            words = md(f"{name} ({run.names(run.truth[i])})")
            lines.setdefault(word, []).append(link(words, there))
        st.caption(
            "  \n".join(
                f"{word.capitalize()}: {' · '.join(links)}" for word, links in lines.items()
            )
        )
        return
    cards = [
        Card(
            [Panel(thumbnail(pictures, i, j))],
            word,
            run.names(run.truth[i]),
            credit=pictures.credit(i) or "",
        )
        for (i, j, _), word in row
    ]
    if click := gallery(cards, key, "strip"):
        spot = row[click.card][0]
        open_instance(run, spot.bag, spot.instance, k)


def _offer(run: Run, rows: Sequence[Row], title: str) -> None:
    if (pictures := run.data.pictures) is None or not rows:
        return

    def make() -> bytes:
        panels = [
            SheetPanel(
                thumbnail(pictures, i, j, _SLIDE_SIDE),
                f"{word}\n{run.names(run.truth[i])}",
                pictures.credit(i),
            )
            for row in rows
            for (i, j, _), word in row
        ]
        return sheet_png(panels, title, [f"{run.data.name} · {run.description}"], (), len(rows[0]))

    offer_figure(make, run)

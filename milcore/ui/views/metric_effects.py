"""What a metric does: to directions, to an instance's matches, and to features."""

from collections.abc import Sequence

import streamlit as st

from milcore.evaluation.run import Run
from milcore.export.raster import to_image
from milcore.export.sheet import Panel as SheetPanel
from milcore.export.sheet import sheet_png
from milcore.models.m3i.metric_reading import Direction
from milcore.models.quantities import Spot
from milcore.ui.widgets import choices
from milcore.ui.widgets.bags import open_instance
from milcore.ui.widgets.charts import chart
from milcore.ui.widgets.downloads import offer_figure
from milcore.ui.widgets.gallery import Card, Panel, gallery
from milcore.ui.widgets.text import md
from milcore.viz.faces import face_of
from milcore.viz.metrics import Metrics, RelativeReading, leading_features

_EXAMPLES = 8  # instances offered for matching: a list that needs no scrolling
_SLIDE_WIDTH = 280  # pixels of an instance in a figure for a talk, where six fill the width
Row = Sequence[tuple[Spot, str]]  # instances, each with a word for its place in the row


def show(run: Run, reading: RelativeReading, before: RelativeReading | None) -> None:
    """Show the tabs. Directions come first where instances say more than features' names do."""
    titles = {"features": "Features", "directions": "Directions", "matches": "Nearest matches"}
    if run.data.described:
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
    count, length = _grid(run)
    for number, direction in enumerate(reading.directions(count // 2, length // 2)):
        st.markdown(md(direction.sentence if reading.named else f"{direction.change}."))
        _row(run, reading.k, row := _ends(direction), f"direction {number}")
        rows.append([(spot, f"×{direction.factor:.2f}, {word}") for spot, word in row])
    if not rows:
        st.markdown("No direction was stretched or shrunk.")
    _offer(run, rows, f"The ends of the directions that the metric of {reading.name} changed most")


def _axes(run: Run, reading: RelativeReading) -> None:
    """Show the heatmap's heaviest rows, which have only numbers, by the instances at their ends."""
    names = Metrics.of(run.model, run.data.feature_names, run.data.class_names).axes
    count, length = _grid(run)
    for j, axis in reading.heaviest_axes(count, length // 2).items():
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
    found, rows = reading.neighbours(asked.bag, asked.instance, _grid(run)[1] - 1), []
    for word, matches in (("Before", found.before), ("After", found.after)):
        st.markdown(f"**{word} learning**, the nearest first")
        row = [(asked, "this one"), *((spot, "match") for spot in matches)]
        _row(run, reading.k, row, f"matches {word}")
        rows.append([(spot, f"{word.lower()}: {what}") for spot, what in row])
    st.markdown(md(found.sentence))
    _offer(run, rows, f"Nearest matches before and after the metric of {reading.name} was learned")


def _grid(run: Run) -> tuple[int, int]:
    """Count the rows that fit beside the heatmap, and their instances. Pictures take least room."""
    return (4, 6) if face_of(run).covers else (2, 4)


def _row(run: Run, k: int, row: Row, key: str) -> None:
    """Show instances over their bags' labels, and open the one that is clicked in Inspect."""
    face = face_of(run)
    cards = [
        Card([Panel(face.instance(i, j))], word, run.names(run.truth[i]), credit=face.credit(i))
        for (i, j, _), word in row
    ]
    if click := gallery(cards, key, "strip" if face.covers else "thumbnails", face=face):
        spot = row[click.card][0]
        open_instance(run, spot.bag, spot.instance, k)


def _offer(run: Run, rows: Sequence[Row], title: str) -> None:
    """Offer the rows as a figure for a talk."""

    def make() -> bytes:
        face = face_of(run)
        panels = [
            SheetPanel(
                to_image(face.instance(i, j, "large" if face.covers else "small"), _SLIDE_WIDTH),
                f"{word}\n{run.names(run.truth[i])}",
                face.credit(i),
            )
            for row in rows
            for (i, j, _), word in row
        ]
        return sheet_png(panels, title, [f"{run.data.name} · {run.description}"], (), len(rows[0]))

    if rows:
        offer_figure(make, run)

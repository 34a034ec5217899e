"""The bag itself: drawn under a map, in which a click picks an instance."""

from dataclasses import replace

import numpy as np
import streamlit as st

from milcore.export.overlays import mask_png, overlay_png
from milcore.export.sheet import bag_png
from milcore.ui.slides.viewer import has_slide, slide_viewer, warn_if_slide_missing
from milcore.ui.views.inspect.inspected_bag import InspectedBag
from milcore.ui.web import component
from milcore.ui.widgets import choices
from milcore.ui.widgets.bags import Look, choose_look, map_legend
from milcore.ui.widgets.downloads import download_button
from milcore.ui.widgets.gallery import Card, Panel, gallery
from milcore.ui.widgets.inputs import select
from milcore.ui.widgets.tables import instance_table
from milcore.ui.widgets.text import md
from milcore.viz.faces import BagMap, face_of
from milcore.viz.faces.pictures import PictureFace
from milcore.viz.overlay import data_uri, main_box, map_of
from milcore.viz.scale import DENSE, Scale, format_number, scale_of
from milcore.viz.style import class_colour

_SIDE, _MOST_FEATURES = 1024, 30  # pixels of the picture, and columns of the table
_picture = component("picture")


def show(case: InspectedBag) -> None:
    """Draw the bag under the chosen map, with its controls, downloads and table of numbers."""
    i, k, shown, face = case.bag, case.k, case.shown, face_of(case.shown)
    viewer = st.container(gap="xsmall")
    quantity = _controls(case)
    values = columns_of(case)[quantity]
    scale = scale_of(case.run, quantity).showing(values)
    on_slide = has_slide(shown.data.pictures, i)
    # Evidence changes as instances are switched off, so it comes from the explanation.
    drawn = (
        values if quantity == "evidence" else face.values(shown, quantity, i, k, Look(side=_SIDE))
    )
    with st.container(horizontal=True, vertical_alignment="center"):
        absent = quantity in DENSE and not (drawn > 0).any()
        st.caption(md("Nothing is lit. " * absent + face.credit(i)), width="stretch")
        look = Look("heat") if on_slide else choose_look(shown.data, beside=False)
        _downloads(case, values, scale, look)
    large = replace(look, size="large", side=_SIDE, off=case.why.off | set(case.ignored))
    with viewer:
        warn_if_slide_missing(shown.data.pictures, i)
        if on_slide:
            _slide(case, values, scale)
        elif isinstance(face, PictureFace):
            _zoomable(case, face, drawn, scale, large)
        else:
            _show_drawing(case, values, scale, large)
        map_legend(shown, scale, look, title=not face.is_picture)
    if not shown.data.described:
        with st.expander("The numbers", key="rows on show", on_change="rerun") as numbers:
            if numbers.open:
                _rows(case)


def columns_of(case: InspectedBag) -> dict[str, np.ndarray]:
    """Return the (n_i,) values for the class of each quantity that this bag has."""
    columns = {"evidence": case.why.evidence[:, case.k]}
    for name in (name for name in case.shown.quantities if name not in columns):
        if np.isfinite(values := case.shown.values(name, [case.bag])[0][:, case.k]).any():
            columns[name] = values
    return columns


def _controls(case: InspectedBag) -> str:
    """Offer the class and the map, and return the map's quantity."""
    names = {name: name for name in case.run.data.class_names}
    quantities = [case.shown.quantity(name) for name in columns_of(case)]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        select(
            "Class", names, case.class_name, lambda n: case.change(**{"class": n}, instance=None)
        )
        help = "  \n".join(f"**{each.title}**: {each.question}" for each in quantities)
        titles = {each.name: each.title for each in quantities}
        return choices.selectbox("map", "Map", titles, "evidence", help=help)


def _downloads(case: InspectedBag, values: np.ndarray, scale: Scale, look: Look) -> None:
    i, k, shown, quantity = case.bag, case.k, case.shown, scale.quantity.name
    name = f"{shown.data.bag_ids[i]} {case.class_name}"

    def full_size() -> bytes:
        drawn = values if quantity == "evidence" else map_of(shown, quantity, i, k)
        return overlay_png(shown.data, i, drawn, scale, k, look.style)

    with st.popover("Save", icon=":material/download:"):
        download_button(
            "Figure for a talk", lambda: bag_png(shown, i, k, look.style), f"{name} figure.png"
        )
        if face_of(shown).is_picture:
            download_button("This map as a full-size PNG", full_size, f"{name} {quantity}.png")
            if "activation" in shown.quantities:
                download_button(
                    "Mask from activation", lambda: mask_png(shown, i, k), f"{name} mask.png"
                )


def _show_drawing(case: InspectedBag, values: np.ndarray, scale: Scale, look: Look) -> None:
    """Show a bag whose instances are elements of its drawing."""
    face = face_of(case.shown)
    drawn = face.bag(case.bag, BagMap(values, scale, case.k), replace(look, chosen=case.instance))
    click = gallery([Card([Panel(drawn)], "")], f"bag {case.identity}", "single", face=face)
    if click and click.instance in range(len(values)):
        case.change(instance=click.instance)
        st.rerun()


def _zoomable(
    case: InspectedBag, face: PictureFace, drawn: np.ndarray, scale: Scale, look: Look
) -> None:
    """Show a picture in a viewer that zooms, and that finds the region under the pointer."""
    i, count, pictures = case.bag, len(case.why.evidence), face.pictures
    columns = {q: v for q, v in columns_of(case).items() if q in ("evidence", scale.quantity.name)}
    region_map = pictures.region_map(i, _SIDE)
    starts = np.flatnonzero(np.diff(region_map.ravel(), prepend=-2))
    bag_map, unpainted = (BagMap(drawn, scale, case.k), replace(look, off=frozenset(), opacity=0))
    data = {
        "bag": case.identity,
        "src": data_uri(face.picture(i, bag_map, look)),
        "original": data_uri(face.picture(i, bag_map, unpainted)),
        "map": {  # run-length coded
            "width": region_map.shape[1],
            "height": region_map.shape[0],
            "regions": region_map.ravel()[starts].tolist(),
            "lengths": np.diff(starts, append=region_map.size).tolist(),
        },
        "label": f"{scale.title} for {case.class_name}",
        "colour": class_colour(case.k),
        "chosen": case.instance,
        "box": (main_box(pictures, i, case.instance) / np.tile(pictures.full_size(i), 2)).tolist(),
        "order": case.why.ranked(case.k).tolist(),
        "hovers": [_hover(case, j, columns) for j in range(count)],
    }

    def picked() -> None:
        click = st.session_state.picture["picked"]
        if click and click["bag"] == case.identity and click["instance"] in range(count):
            case.change(instance=click["instance"])

    _picture(data=data, key="picture", on_picked_change=picked)


def _slide(case: InspectedBag, values: np.ndarray, scale: Scale) -> None:
    pictures = case.shown.data.pictures
    assert pictures is not None
    values, names = values.astype(float), case.shown.data.instance_names
    values[[*case.why.off, *case.ignored]] = np.nan
    slide_viewer(
        pictures,
        case.bag,
        values,
        scale,
        key="slide",
        label=f"{scale.title} for {case.class_name}",
        on_pick=lambda tile: case.change(instance=tile),
        names=names[case.bag] if names else None,
        chosen=case.instance,
    )


def _hover(case: InspectedBag, j: int, columns: dict[str, np.ndarray]) -> str:
    parts = [
        f"{case.shown.quantity(q).title.lower()} {format_number(v[j])}"
        for q, v in columns.items()
        if np.isfinite(v[j])
    ]
    off = ["switched off"] * (j in case.why.off) + ["ignored"] * (j in case.ignored)
    return " · ".join([f"{case.noun.capitalize()} {case.instance_name(j)}", *off, *parts])


def _rows(case: InspectedBag) -> None:
    data, order = case.shown.data, case.why.ranked(case.k)
    about = {
        " ": np.where(order == case.instance, "▶", ""),
        "Instance": [case.instance_name(j) for j in order],
    }
    for name, values in columns_of(case).items():
        if name != "likeness":  # its size means nothing without a colour bar
            about[case.shown.quantity(name).title] = values[order]
    key = f"inspect rows {case.identity} {hash(order.tobytes())}"

    def picked() -> None:
        for clicked, _ in st.session_state[key]["selection"]["cells"]:
            case.change(instance=int(order[clicked]))

    st.dataframe(
        instance_table(about, data, [(case.bag, j) for j in order], _MOST_FEATURES),
        key=key,
        hide_index=True,
        height=min(318, 50 + 35 * len(order)),
        on_select=picked,
        selection_mode="single-cell",
        placeholder="–",
        column_config={
            " ": st.column_config.TextColumn(width=28),
            "Evidence": st.column_config.NumberColumn(format="%+.3g"),
        },
    )
    cut = len(data.feature_names) > _MOST_FEATURES
    more = f" Only the first {_MOST_FEATURES} features are shown." * cut
    st.caption(f"Evidence for {md(case.class_name)}, from the most down. Click a row.{more}")

"""The bag itself: drawn under a map, in which a click picks an instance."""

from dataclasses import replace

import numpy as np
import streamlit as st

from milcore.data.images.masks import true_mask
from milcore.data.media.pictures import Pictures
from milcore.export.overlays import mask_png, overlay_png
from milcore.export.sheet import bag_png
from milcore.ui.slides.viewer import has_slide, slide_viewer, warn_if_slide_missing
from milcore.ui.views.inspect.case import Case, mirror
from milcore.ui.web import component
from milcore.ui.widgets import choices
from milcore.ui.widgets.bags import Look, choose_look, clicked_instance, map_legend
from milcore.ui.widgets.downloads import offer
from milcore.ui.widgets.gallery import Card, Panel, gallery
from milcore.ui.widgets.instance_table import with_features
from milcore.ui.widgets.text import md
from milcore.viz.faces import face_of
from milcore.viz.overlay import bare, data_uri, main_box, map_of, overlay, with_mask, without
from milcore.viz.scale import DENSE, Scale, number, scale_of
from milcore.viz.style import class_colour

_SIDE, _MOST_FEATURES = 1024, 30
_picture = component("picture")


def show(case: Case) -> None:
    names, pictures = case.run.data.class_names, case.shown.data.pictures
    with st.container(horizontal=True, vertical_alignment="bottom"):
        mirror(
            "Class",
            {n: n for n in names},
            case.class_name,
            lambda n: case.change(**{"class": n}, instance=None),
        )
        quantities = [case.shown.quantity(name) for name in columns_of(case)]
        help = "  \n".join(f"**{each.title}**: {each.question}" for each in quantities)
        titles = {each.name: each.title for each in quantities}
        layer = choices.listed("map", "Map", titles, "evidence", help=help)
    if pictures is None:
        _drawing(case, layer)
    else:
        _map(case, pictures, layer)


def _drawing(case: Case, layer: str) -> None:
    """Show a bag that needs no zooming viewer, and on request its numbers."""
    face, values = face_of(case.shown), columns_of(case)[layer]
    scale = scale_of(case.run, layer).showing(values)
    view = Look(masks=True).view(case.shown.data, case.bag, case.k)
    view = replace(view, size="large", chosen=case.instance, off=case.why.off | set(case.ignored))
    card = Card([Panel(face.bag(case.bag, values, scale, view))], "")
    click = gallery([card], f"bag {case.identity}", "single", face=face)
    if click and (picked := clicked_instance(case.shown.data, case.bag, click)) is not None:
        case.change(instance=picked)
        st.rerun()
    map_legend(case.shown, scale)
    with st.expander("The numbers", key="rows on show", on_change="rerun") as numbers:
        if numbers.open:
            _rows(case)


def columns_of(case: Case) -> dict[str, np.ndarray]:
    """Return the (n_i,) values for the class of each quantity that this bag has."""
    columns = {"evidence": case.why.evidence[:, case.k]}
    for name in (name for name in case.shown.quantities if name not in columns):
        if np.isfinite(values := case.shown.values(name, [case.bag])[0][:, case.k]).any():
            columns[name] = values
    return columns


def _map(case: Case, pictures: Pictures, layer: str) -> None:
    i, k, shown = case.bag, case.k, case.shown
    values, scale = columns_of(case)[layer], scale_of(case.run, layer)

    def drawn(side: int | None) -> np.ndarray:
        """Return the map. Evidence changes as instances are switched off."""
        return values if layer == "evidence" else map_of(shown, layer, i, k, side)

    place, on_slide = st.container(gap="xsmall"), has_slide(pictures, i)
    with st.container(horizontal=True, vertical_alignment="center"):
        absent = layer in DENSE and not (drawn(_SIDE) > 0).any()
        words = [f"No {case.class_name} found." * absent, pictures.credit(i) or ""]
        st.caption(md(" ".join(words)), width="stretch")
        look = Look("heat") if on_slide else choose_look(shown.data, beside=False)
        name, style = f"{shown.data.bag_ids[i]} {case.class_name}", look.style
        with st.popover("Save", icon=":material/download:"):
            offer("Figure for a talk", lambda: bag_png(shown, i, k, style), f"{name} figure.png")
            offer(
                "This map as a full-size PNG",
                lambda: overlay_png(shown.data, i, drawn(None), scale, k, style),
                f"{name} {layer}.png",
            )
            if "activation" in shown.quantities:
                offer("Mask from activation", lambda: mask_png(shown, i, k), f"{name} mask.png")
    with place:
        warn_if_slide_missing(pictures, i)
        if on_slide:
            _slide(case, pictures, values, scale)
        else:
            _photograph(case, pictures, drawn(_SIDE), scale, look)
        map_legend(shown, scale.showing(values), look, title=False)


def _photograph(
    case: Case, pictures: Pictures, drawn: np.ndarray, scale: Scale, look: Look
) -> None:
    i, count = case.bag, len(case.why.evidence)
    columns = {q: v for q, v in columns_of(case).items() if q in ("evidence", scale.quantity.name)}
    region_map = pictures.region_map(i, _SIDE)
    mask = true_mask(case.shown.data, i, case.k, _SIDE) if look.masks else None
    picture = overlay(pictures, i, drawn, scale, look.opacity, _SIDE, look.style, mask)
    starts = np.flatnonzero(np.diff(region_map.ravel(), prepend=-2))
    data = {
        "bag": case.identity,
        "src": data_uri(without(picture, region_map, {*case.why.off, *case.ignored})),
        "original": data_uri(with_mask(bare(pictures, i, _SIDE), mask)),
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


def _slide(case: Case, pictures: Pictures, values: np.ndarray, scale: Scale) -> None:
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


def _hover(case: Case, j: int, columns: dict[str, np.ndarray]) -> str:
    parts = [
        f"{case.shown.quantity(q).title.lower()} {number(v[j])}"
        for q, v in columns.items()
        if np.isfinite(v[j])
    ]
    off = ["switched off"] * (j in case.why.off) + ["ignored"] * (j in case.ignored)
    return " · ".join([f"{case.noun.capitalize()} {case.instance_name(j)}", *off, *parts])


def _rows(case: Case) -> None:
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
        with_features(about, data, [(case.bag, j) for j in order], _MOST_FEATURES),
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

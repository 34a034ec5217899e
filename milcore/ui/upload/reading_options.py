"""A control for each of a reader's options, with a preview of what they do."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import streamlit as st

from milcore.data.files.sources import Source, entries_of
from milcore.data.images import dinov2
from milcore.data.images.reader import preview_regions
from milcore.data.load import readers
from milcore.data.options import OptionControl, Options, controls
from milcore.data.preview import Preview, preview
from milcore.errors import DataError, with_roles
from milcore.library.jobs.job import Job
from milcore.ui.adapter.url_widgets import controlled
from milcore.ui.session import session
from milcore.ui.upload import layout_form
from milcore.ui.upload.files import ChosenFiles, upload
from milcore.ui.widgets.gallery import Card, Panel, gallery
from milcore.ui.widgets.text import md
from milcore.viz.overlay import bare, outlined

_CUTTING = ("regions", "n_regions", "features", "drop_blank")  # options that change the preview


@dataclass
class Form:
    """All that belongs to one choice of files, and so goes when they go.

    Attributes:
        values: The options that were set, by a control or by a remedy.
        earlier: Those of the load that this form reopens.
        started: Those that `job` was started with.
    """

    chosen: ChosenFiles
    values: dict[str, Any] = field(default_factory=dict)
    earlier: dict[str, Any] = field(default_factory=dict)
    started: dict[str, Any] = field(default_factory=dict)
    name: str = ""
    job: Job | None = None
    _known: dict[str, Any] = field(default_factory=dict)

    def key(self, name: str) -> str:
        return f"option {hash(self.chosen.identity)} {name}"

    @property
    def options(self) -> dict[str, Any]:
        return {name: value for name, value in self.values.items() if value is not None}

    def preview(self, recipe: dict[str, Any] | None = None) -> Preview:
        """Preview the files with the options as they stand, and as a model's `recipe` asks."""
        options = self.options
        if recipe is not None:
            columns = with_roles(recipe.get("columns", {}), options.get("columns", {}))
            options = {"training": False} | recipe | options | {"columns": columns}
        return self.remembered("preview", _preview, **options)

    def remembered(self, name: str, compute: Callable[..., Any], **given: Any) -> Any:
        """Compute something of the files, once for each value of its arguments."""
        if self._known.get(name, (None,))[0] != given:
            self._known[name] = given, compute(self.chosen.source, **given)
        return self._known[name][1]


def _preview(source: Source, **options: Any) -> Preview:
    try:
        return preview(source, **options)
    except DataError as error:  # no reader takes these files
        return Preview("", problem=error)


def show_options(form: Form, recipe: dict[str, Any] | None, wanted: Collection[str]) -> None:
    """Draw the options. With a model's `recipe`, files are read as in training.

    An error names the `wanted` options, which are then in view.
    """
    found = form.preview(recipe)
    reader = next((reader for reader in readers() if reader.name == found.kind), None)
    offered = controls(reader.Options if reader else Options)
    if not session().visitor.is_owner:
        offered = [control for control in offered if control.name != "text_model"]
    if reader is None:
        _row(form, [control for control in offered if control.name in wanted])
        return
    for control in offered:
        if control.kind not in ("file", "roles") and control.name in found.stated:
            form.values.setdefault(control.name, found.stated[control.name])
    if recipe is not None:  # new slides may have tiles of another size
        offered = [c for c in offered if not c.recipe or c.kind == "number" or c.name in wanted]
        for control in offered:
            form.values.setdefault(
                control.name, recipe.get(control.name) if control.recipe else None
            )
    if laid_out := recipe is None or bool(found.questions):
        layout_form.show(found, form.values, form.key)
    # An option without a default is one that the files usually settle.
    own = [c for c in offered if c.name not in Options.model_fields and c.default is not None]
    others = [c for c in offered if c not in own and not (laid_out and c.name == "pattern")]
    if recipe is not None or reader.name != "images":
        _row(form, own)
    elif "instance" in found.counts:  # folders are the bags, so no picture is cut
        _row(form, [control for control in own if control.name == "features"])
    else:
        _images(form, own)
    needed = any(control.name in wanted for control in others)
    with st.expander("More options, and separate label tables", expanded=needed):
        if found.cells:
            layout_form.every_role(found, form.values, form.key)
        _row(form, [control for control in others if control.kind not in ("file", "roles")])
        for control in others:
            if control.kind == "file":
                _files(form, control)


def _files(form: Form, control: OptionControl) -> None:
    """Offer an uploader. A reopened form keeps its earlier files until others arrive."""
    files = upload(form.key(control.name), control.title, True, control.help)
    source = files.source if files else form.earlier.get(control.name)
    if source != form.values.get(control.name):
        form.values[control.name] = source
        st.rerun()  # the preview above was drawn without them


def _row(form: Form, offered: list[OptionControl]) -> None:
    if not offered:
        return
    with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
        for control in offered:
            _control(form, control)


def _control(form: Form, control: OptionControl) -> None:
    given = form.values.get(control.name)
    value = control.default if given is None else given
    store: Callable[[Any], object] = partial(form.values.__setitem__, control.name)
    widget: Callable[..., Any]
    extras: dict[str, Any] = {}
    if control.kind in ("choice", "flag") and control.default is None:
        values = (
            {str(v): v for v in control.choices} if control.choices else {"yes": True, "no": False}
        )
        titles = {"": "From the files"} | {
            w: control.choices.get(v, w.title()) for w, v in values.items()
        }
        widget, extras = (
            st.selectbox,
            {"options": list(titles), "format_func": titles.get, "width": 220},
        )
        value = next((word for word, v in values.items() if v == value), "")
        store = lambda word: form.values.update({control.name: values.get(word)})  # noqa: E731
    elif control.kind == "choice":
        widget = partial(st.segmented_control, required=True)
        extras = {"options": list(control.choices), "format_func": control.choices.get}
    elif control.kind == "flag":
        widget = st.toggle
    elif control.kind == "integer" and control.default is not None:
        widget = partial(st.number_input, min_value=control.low, max_value=control.high, width=170)
    else:  # as text, which can be cleared; the reader's options check it
        widget = partial(st.text_input, placeholder="From the files", width=220)
        value = "" if value is None else str(value)
        store = lambda text: form.values.update({control.name: text.strip() or None})  # noqa: E731
    controlled(
        widget, control.title, value, store, form.key(control.name), help=control.help, **extras
    )


def _images(form: Form, own: list[OptionControl]) -> None:
    left, right = st.columns([2, 3], gap="medium")
    with left:
        _row(form, own)
        if form.values.get("features") == "classic":
            st.caption("Named colours and textures: quick and easy to read, but poor at objects.")
        elif not dinov2.downloaded():
            st.caption(
                "DINOv2 finds objects. Its first use downloads 88 MB from Hugging Face. Until "
                "then, the preview is cut by colour."
            )
    with right:
        place = st.container()
        number = st.number_input("Preview image", 1, step=1, width=140)
        cut = {n: v for n in _CUTTING if (v := form.values.get(n))}
        encoding = form.values.get("encoding")
        try:
            one = form.remembered(
                "image",
                lambda files, **how: preview_regions(entries_of(files, encoding), **how),
                index=number - 1,
                **cut,
            )
        except DataError as error:
            place.warning(md(error))
            return
        pictures = [bare(one.pictures, 0, 480), outlined(one.pictures, 0, 480)]
        card = Card([Panel(p) for p in pictures], one.bag_ids[0], f"{one.sizes[0]} regions")
        with place:
            gallery([card], "region preview", "pair", clickable=False)

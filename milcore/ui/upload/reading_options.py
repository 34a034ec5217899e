"""A control for each of a reader's options, with a preview of what they do."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import streamlit as st

from milcore.data.files.sources import InputFiles, list_files
from milcore.data.images import dinov2
from milcore.data.images.reader import preview_regions
from milcore.data.load import readers
from milcore.data.options import OptionControl, Options, controls
from milcore.data.preview import Preview, preview
from milcore.errors import DataError, merge_roles
from milcore.library.jobs.job import Job
from milcore.ui.adapter.url_widgets import controlled
from milcore.ui.session import session
from milcore.ui.upload import layout_form
from milcore.ui.upload.files import ChosenFiles, upload
from milcore.ui.widgets.gallery import Card, Panel, gallery
from milcore.ui.widgets.inputs import segmented_control, select
from milcore.ui.widgets.text import md
from milcore.viz.overlay import plain_picture, with_borders

_CUTTING = ("regions", "n_regions", "features", "drop_blank")  # options that change the preview
_FROM_FILES = "From the files"


@dataclass
class UploadForm:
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
            columns = merge_roles(recipe.get("columns", {}), options.get("columns", {}))
            options = {"training": False} | recipe | options | {"columns": columns}
        return self.remembered("preview", _preview, **options)

    def remembered(self, name: str, compute: Callable[..., Any], **given: Any) -> Any:
        """Compute something of the files, once for each value of its arguments."""
        if self._known.get(name, (None,))[0] != given:
            self._known[name] = given, compute(self.chosen.source, **given)
        return self._known[name][1]


def _preview(source: InputFiles, **options: Any) -> Preview:
    try:
        return preview(source, **options)
    except DataError as error:  # no reader takes these files
        return Preview("", problem=error)


def show_options(
    form: UploadForm, recipe: dict[str, Any] | None, error: DataError | None, above: Any
) -> None:
    """Draw the main options in the container `above` the button, and the others here.

    With a model's `recipe`, files are read as in training. Any option that the `error` asks the
    user to fill in is in view.
    """
    found = form.preview(recipe)
    wanted = {remedy.option for remedy in error.remedies if not remedy.choices} if error else set()
    reader = next((reader for reader in readers() if reader.name == found.kind), None)
    offered = controls(reader.Options if reader else Options)
    if not session().visitor.is_owner:
        offered = [control for control in offered if control.name != "text_model"]
    if reader is None:
        with above:
            _row(form, [control for control in offered if control.name in wanted])
        return
    for control in offered:
        if control.kind not in ("file", "roles") and control.name in found.stated:
            form.values.setdefault(control.name, found.stated[control.name])
    if recipe is not None:  # new slides may have tiles of another size
        offered = [c for c in offered if not c.recipe or c.kind == "number" or c.name in wanted]
        for control in offered:
            if control.recipe:
                form.values.setdefault(control.name, recipe.get(control.name))
    asks_layout = recipe is None or bool(found.questions)
    # An option without a default is one that the files usually settle.
    own = [c for c in offered if c.name not in Options.model_fields and c.default is not None]
    others = [c for c in offered if c not in own and not (asks_layout and c.name == "pattern")]
    with above:
        if asks_layout:
            layout_form.questions(found, form.values, form.key)
        if recipe is not None or reader.name != "images":
            _row(form, own)
        elif "instance" in found.counts:  # folders are the bags, so no picture is cut
            _row(form, [control for control in own if control.name == "features"])
        else:
            _images(form, own, quiet=error is not None)
    if asks_layout:
        layout_form.preview(found)
    needed = any(control.name in wanted for control in others)
    with st.expander("More options, and separate label tables", expanded=needed):
        if found.cells:
            layout_form.every_role(found, form.values, form.key)
        _row(form, [control for control in others if control.kind not in ("file", "roles")])
        for control in others:
            if control.kind == "file":
                _files(form, control)


def _files(form: UploadForm, control: OptionControl) -> None:
    """Offer an uploader. A reopened form keeps its earlier files until others arrive."""
    files = upload(form.key(control.name), control.title, True, control.help)
    source = files.source if files else form.earlier.get(control.name)
    if source != form.values.get(control.name):
        form.values[control.name] = source
        st.rerun()  # the preview above was drawn without them


def _row(form: UploadForm, offered: list[OptionControl]) -> None:
    if not offered:
        return
    with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
        for control in offered:
            _control(form, control)


def _control(form: UploadForm, control: OptionControl) -> None:
    """Draw the widget that suits an option's type. A value of None leaves it to the files."""
    given, key, about = form.values.get(control.name), form.key(control.name), control.help
    value, title = control.default if given is None else given, control.title

    def store(chosen: Any) -> None:
        form.values[control.name] = chosen

    if control.kind in ("choice", "flag") and control.default is None:
        # Widgets take None for "nothing chosen", so this one is given the choices' titles.
        values = {name: v for v, name in (control.choices or {True: "Yes", False: "No"}).items()}
        shown = next((name for name, v in values.items() if v == value), _FROM_FILES)
        box: Any = partial(st.selectbox, width=220, help=about)
        options = [_FROM_FILES, *values]
        controlled(box, title, shown, lambda name: store(values.get(name)), key, options=options)
    elif control.kind == "choice":
        select(title, control.choices, value, store, key, segmented_control, help=about)
    elif control.kind == "flag":
        controlled(st.toggle, title, value, store, key, help=about)
    elif control.kind == "integer" and control.default is not None:
        box = partial(st.number_input, min_value=control.low, max_value=control.high, width=170)
        controlled(box, title, value, store, key, help=about)
    else:  # as text, which can be cleared; the reader's options check it
        box = partial(st.text_input, placeholder=_FROM_FILES, width=220, help=about)
        shown = "" if value is None else str(value)
        controlled(box, title, shown, lambda text: store(text.strip() or None), key)


def _images(form: UploadForm, own: list[OptionControl], quiet: bool) -> None:
    """Draw the options beside one picture's regions. If `quiet`, the form has its own error."""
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
                lambda files, **how: preview_regions(list_files(files, encoding), **how),
                index=number - 1,
                **cut,
            )
        except DataError as error:
            if not quiet:
                place.warning(md(error))
            return
        pictures = [plain_picture(one.pictures, 0, 480), with_borders(one.pictures, 0, 480)]
        card = Card([Panel(p) for p in pictures], one.bag_ids[0], f"{one.sizes[0]} regions")
        with place:
            gallery([card], "region preview", "pair", clickable=False)

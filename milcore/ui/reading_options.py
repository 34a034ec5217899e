"""A control for each of a reader's options, with a preview of what they do."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from milcore.data.images import dinov2
from milcore.data.images.reader import preview_regions
from milcore.data.load import reader_of
from milcore.data.options import ROLES, Control, Options, controls
from milcore.data.sources import entries_of
from milcore.data.tables import preview_table
from milcore.data.wording import counted
from milcore.errors import DataError
from milcore.library.jobs.job import Job
from milcore.ui.bound import bound
from milcore.ui.files import Chosen, upload
from milcore.ui.gallery import Card, Panel, gallery
from milcore.ui.text import md
from milcore.viz.overlay import bare, outlined

_ROLE = st.column_config.SelectboxColumn(options=ROLES, required=True)


@dataclass
class Form:
    """All that belongs to one choice of files, and so goes when they go.

    Attributes:
        values: The options that were set, by a control or by a remedy.
    """

    chosen: Chosen
    values: dict[str, Any] = field(default_factory=dict)
    name: str = ""
    job: Job | None = None
    _known: dict[str, Any] = field(default_factory=dict)

    def key(self, name: str) -> str:
        return f"option {hash(self.chosen.identity)} {name}"

    def remembered(self, name: str, compute: Callable[..., Any], **given: Any) -> Any:
        """A large file is parsed once per upload, not once per click."""
        if self._known.get(name, (None,))[0] != given:
            self._known[name] = given, compute(self.chosen.source, **given)
        return self._known[name][1]


def show_options(form: Form, recipe: dict[str, Any] | None, wanted: Collection[str]) -> None:
    """With a model's `recipe` the files are read as in training. An error names those `wanted`."""
    try:
        reader, *_ = form.remembered(
            "reader", reader_of, options={"encoding": form.values.get("encoding")}
        )
    except DataError as error:
        st.error(md(error))
        _row(form, [c for c in controls(Options) if c.name in [r.option for r in error.remedies]])
        return
    offered = controls(reader.Options)
    if recipe is not None:  # new slides may have tiles of another size
        offered = [c for c in offered if not c.recipe or c.kind == "number" or c.name in wanted]
        for control in offered:
            form.values.setdefault(
                control.name, recipe.get(control.name) if control.recipe else None
            )
    # An option without a default is one that the files usually settle.
    own = [c for c in offered if c.name not in Options.model_fields and c.default is not None]
    others = [control for control in offered if control not in own]
    if preview := recipe is None and _PREVIEWS.get(reader.name):
        try:
            preview(form, own)
        except DataError as error:
            if not (form.job and form.job.error):
                st.warning(md(error))
    else:
        _row(form, own)
    needed = any(control.name in wanted for control in others) and not (
        preview is _table and wanted == {"columns"} and not form.values.get("columns")
    )
    with st.expander("Separate labels and more options", expanded=needed):
        _row(form, [control for control in others if control.kind not in ("file", "roles")])
        for control in others:
            if control.kind == "file":
                files = upload(form.key(control.name), control.title, True, control.help)
                form.values[control.name] = files and files.source
            elif control.kind == "roles":
                _roles(form, control)


def _row(form: Form, offered: list[Control]) -> None:
    if not offered:
        return
    with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
        for control in offered:
            _control(form, control)


def _control(form: Form, control: Control) -> None:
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
    bound(widget, control.title, value, store, form.key(control.name), help=control.help, **extras)


def _roles(form: Form, control: Control) -> None:
    """For any column by its name, such as one of a label table."""
    given = form.values.get("columns") or {}
    st.caption(f"{control.title}. {control.help}")
    key = form.key(f"any roles {given}")

    def add() -> None:
        column, role = st.session_state[f"{key} column"], st.session_state[f"{key} role"]
        form.values["columns"] = given | {column.strip(): role} if column.strip() else given

    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.text_input("Column", key=f"{key} column", width=220)
        st.selectbox("Its role", ROLES, ROLES.index("label"), key=f"{key} role", width=170)
        st.button("Set the role", on_click=add)
        if given:
            st.button("Clear the roles", on_click=form.values.pop, args=("columns", None))
    if given:
        st.caption("; ".join(f"{md(column)} is **{role}**" for column, role in given.items()))


def _table(form: Form, own: list[Control]) -> None:
    _row(form, own)
    given = {name: value for name, value in form.values.items() if value is not None}
    found = form.remembered("table", preview_table, **given)
    features = counted(list(found.roles.values()).count("feature"), "feature")
    st.markdown(
        f"**What each column is taken for.** {counted(found.n_rows, 'row')} and {features}. "
        "Double-click a role to change it."
    )
    if found.problem and not form.job:
        st.warning(md(found.problem))
    table = pd.DataFrame(
        {
            "Column": found.columns,
            "Role": list(found.roles.values()),
            "First values": ["  |  ".join(map(str, c[:5])) for c in zip(*found.rows, strict=True)],
        }
    ).sort_values("Role", key=lambda role: role == "feature", kind="stable", ignore_index=True)
    key = form.key(f"roles {given.get('columns')} {found.columns}")

    def changed() -> None:
        edits = st.session_state[key]["edited_rows"].items()
        roles = {table["Column"][int(row)]: edit["Role"] for row, edit in edits}
        form.values["columns"] = given.get("columns", {}) | roles

    st.data_editor(
        table,
        column_config={"Role": _ROLE},
        disabled=["Column", "First values"],
        hide_index=True,
        height="content" if len(table) < 8 else 270,
        key=key,
        on_change=changed,
    )


def _images(form: Form, own: list[Control]) -> None:
    left, right = st.columns([2, 3], gap="medium")
    with left:
        _row(form, own)
        if form.values.get("features") == "classic":
            st.caption("Named colours and textures: quick and easy to read, but poor at objects.")
        elif not dinov2.downloaded():
            st.caption("DINOv2 finds objects. Its first use downloads 88 MB from Hugging Face.")
    with right:
        place = st.container()
        number = st.number_input("Preview image", 1, step=1, width=140)
        cut = {n: v for n in ("regions", "n_regions", "drop_blank") if (v := form.values.get(n))}
        encoding = form.values.get("encoding")
        one = form.remembered(
            "image",
            lambda files, **how: preview_regions(entries_of(files, encoding), **how),
            index=number - 1,
            **cut,
        )
        pictures = [bare(one.pictures, 0, 480), outlined(one.pictures, 0, 480)]
        card = Card([Panel(p) for p in pictures], one.bag_ids[0], f"{one.sizes[0]} regions")
        with place:
            gallery([card], "region preview", "pair", clickable=False)


_PREVIEWS = {"table": _table, "images": _images}

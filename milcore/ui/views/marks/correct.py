"""Inspect's view for correcting the model: questions to answer, what changed, and the marks."""

from functools import lru_cache, partial
from typing import Any

import pandas as pd
import streamlit as st

from milcore.data.marks import Mark, marks_csv
from milcore.data.wording import counted
from milcore.evaluation.corrections import Suggestion, suggestions
from milcore.evaluation.run import Run
from milcore.ui.page_context import KeyedRun, PageContext
from milcore.ui.session import inspect_address, navigate
from milcore.ui.views import before
from milcore.ui.views.marks import edits
from milcore.ui.widgets import choices
from milcore.ui.widgets.bags import Look, clicked_instance, open_instance
from milcore.ui.widgets.downloads import download_button, file_stem
from milcore.ui.widgets.gallery import Card, Panel, gallery
from milcore.ui.widgets.text import md
from milcore.viz.faces import face_of

_QUESTIONS = 4  # one row of the page
_suggestions = lru_cache(8)(suggestions)


def show(context: PageContext, shown: KeyedRun) -> None:
    run, names = shown.run, shown.run.data.class_names
    trained = run.truth[run.train].any(axis=0).nonzero()[0].tolist()
    choice, words, undo = st.columns([2, 7, 1.2], vertical_alignment="center")
    with choice:
        look: dict[str, Any] = {"label_visibility": "collapsed", "width": "stretch"}
        focus = context.focus_class(run)
        k = choices.pick_class(names, "class", "Class", trained, focus, resets=["page"], **look)
    assert k is not None
    words.markdown(
        f"These {run.noun}s are typical of what now looks most like **{md(names[k])}**, so one "
        f"answer corrects many maps. Click one to mark any other {run.noun} of its bag."
    )
    with undo:
        edits.undo_button(context)
    _questions(context, run, k)
    difference = before.difference_of(context, shown)
    before.show_changes(difference, k)
    count = len(context.data.marks)
    parts = choices.tabs({"change": "Before and after", "marks": "Marks"})
    with parts["change"]:
        if difference is None:
            have = f"There {'is' if count == 1 else 'are'} {counted(count, 'mark')}. " * bool(count)
            st.caption(f"{have}Each answer retrains the model, and what it changed appears here.")
        elif parts["change"].open:
            maps = st.container()
            titles = {name: run.quantity(name).title for name in difference.quantities}
            quantity = choices.segmented("map", "Map", titles, "activation", ["page"])
            with maps:
                before.changed_maps(difference, quantity, k, Look())
    if parts["marks"].open:
        with parts["marks"]:
            _list_marks(context, run)


def _questions(context: PageContext, run: Run, k: int) -> None:
    """Ask about unmarked instances. `run` may be an earlier one that lacks the latest marks."""
    answered = {mark[:2] for mark in context.data.marks}
    asked = [
        each
        for each in _suggestions(run, 2 * _QUESTIONS, k)
        if (run.data.bag_ids[each.bag], each.instance) not in answered
    ]
    if not asked:
        st.info(f"Every {run.noun} that leads for this class has been marked.")
    for column, each in zip(st.columns(_QUESTIONS), asked, strict=False):
        with column.container(gap="xsmall"):
            _question(context, run, each)


def _question(context: PageContext, run: Run, asked: Suggestion) -> None:
    data, (i, j, k, reach) = run.data, asked
    bag, name, key = data.bag_ids[i], data.class_names[k], f"question {i} {j} {k}"
    face = face_of(run)
    drawn = face.bag(i, look=Look(chosen=j)) if face.is_picture else face.instance(i, j)
    card = Card([Panel(drawn, f"Is this {name}?")], f"Typical of {counted(reach, data.nouns.bag)}")
    card.credit, card.remark = face.credit(i), face.remark(i, j)
    if click := gallery([card], key, "single", aspect=4 / 3, face=face):
        under = clicked_instance(run, "activation", i, None, click)
        open_instance(run, i, j if under is None else under, k, map="activation")
    with st.container(horizontal=True, gap="xsmall"):
        answers = {"Yes": Mark(bag, j, "is", name), "No": Mark(bag, j, "is not", name)}
        for label, mark in answers.items():
            st.button(label, key=f"{key} {label}", on_click=edits.edit, args=(context, [mark]))
        there = inspect_address(bag, j, name)
        st.button("Ignore…", key=f"{key} ignore", on_click=navigate, args=(there.but(preview=j),))


def _list_marks(context: PageContext, run: Run) -> None:
    """List the marks, to open, remove, export and import."""
    data, own = context.data, edits.own(context)
    marks, places = data.marks[::-1], {bag: i for i, bag in enumerate(data.bag_ids)}
    chosen: list[Mark] = []
    if marks:
        rows = [
            {
                "Bag": mark.bag,
                run.noun.capitalize(): data.instance_name(places[mark.bag], mark.instance),
                "Mark": " ".join(filter(None, [mark.kind, mark.label])),
                "Used": "yes" if run.trained_on[places[mark.bag]] else "no: its bag is held out",
            }
            | ({} if len(own) == len(marks) else {"By": "you" if mark in own else "the owner"})
            for mark in marks
        ]
        event = st.dataframe(
            pd.DataFrame(rows),
            key=f"marks {hash(marks)}",
            hide_index=True,
            height=min(283, 38 + 35 * len(marks)),
            on_select="rerun",
        )
        chosen = [marks[row] for row in event["selection"]["rows"]]
    else:
        st.caption("There are no marks yet.")
    with st.container(horizontal=True, vertical_alignment="center"):
        going = [mark for mark in chosen or marks if mark in own]
        remove = partial(edits.edit, context, (), going)
        if chosen:
            st.button(f"Remove {len(going):,}", on_click=remove, disabled=not going)
        else:
            with st.popover("Remove all", disabled=not going, key=f"removing {len(going)}"):
                st.markdown(
                    f"Remove {counted(len(going), 'mark')}? Undo works only until a reload."
                )
                st.button("Remove them", type="primary", on_click=remove, disabled=not going)
        if len(chosen) == 1:
            there = inspect_address(chosen[0].bag, chosen[0].instance, chosen[0].label)
            st.button("Open", on_click=navigate, args=(there,))
        if marks:
            content = marks_csv(data.marks).encode("utf-8-sig", "replace")
            download_button("Export", lambda: content, f"{file_stem(run)} marks.csv")
        about = "As Export writes it. Its marks are added to these."
        edits.import_button(partial(edits.edit, context), about)

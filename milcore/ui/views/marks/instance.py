"""Marking the instance that Inspect shows, and the preview of what "ignore" would leave out."""

from functools import lru_cache

import numpy as np
import streamlit as st

from milcore.data.marks import Kind, Mark
from milcore.data.wording import counted, listed
from milcore.evaluation.corrections import look_alikes
from milcore.ui.session import address
from milcore.ui.views.inspect.inspected_bag import InspectedBag
from milcore.ui.views.marks import edits
from milcore.ui.widgets.bags import pick_instance
from milcore.ui.widgets.text import md

_PREVIEWED, _LONGEST_NAME = 10, 18  # thumbnails in two rows, and characters that fit a button
_look_alikes = lru_cache(4)(look_alikes)


def can_mark(case: InspectedBag) -> bool:
    return case.shown is case.run and bool(case.run.trained_on[case.bag])


def previewing(case: InspectedBag) -> bool:
    return can_mark(case) and address()["preview"] == str(case.instance)


def buttons(case: InspectedBag) -> None:
    """Offer the three marks. A highlighted button stands for a mark, and removes it."""
    if not can_mark(case):
        return
    context, name = case.context, case.class_name
    short = md(name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 1]}…")
    labels: dict[Kind, str] = {"is": f"Is {short}", "is not": "Is not", "ignore": "Ignore…"}
    helps = {
        "is": f"Mark this {case.noun} as showing {md(name)}, and retrain.",
        "is not": f"Mark this {case.noun} as not showing {md(name)}, and retrain.",
        "ignore": "Leave it and its look-alikes out of every bag. You see them first.",
    }
    own = edits.own(context)
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        st.markdown("Correct it:", width="content")
        for kind, label in labels.items():
            mark = _mark(case, kind)
            made = mark in context.data.marks

            def pressed(mark: Mark = mark, made: bool = made) -> None:
                asks = mark.kind == "ignore" and not made
                case.change(preview=case.instance if asks else None)
                if not asks:
                    edits.edit(context, [mark] * (not made), [mark] * made)

            st.button(
                "Ignored" if made and kind == "ignore" else label,
                key=f"mark {kind}",
                type="primary" if made else "secondary",
                help="Take this mark away." if made else helps[kind],
                disabled=made and mark not in own,
                on_click=pressed,
            )
        edits.undo_button(context)


def preview(case: InspectedBag) -> None:
    run = case.run
    with st.spinner("Finding its look-alikes"):
        alike = _look_alikes(run, case.bag, case.instance)
    bags = np.unique([each.bag for each in alike]).astype(int)
    counts = run.truth[bags].sum(axis=0)
    classes = (f"{counts[k]:,} {run.data.class_names[k]}" for k in np.argsort(-counts) if counts[k])
    share = len(alike) / run.data.sizes[run.train].sum()
    count = counted(len(alike), f"training {case.noun}")
    st.markdown(
        f"This leaves out **{count}** ({share:.1%}), in "
        f"{counted(len(bags), 'bag')} ({md(listed(classes, 4) or 'none labelled')}), and their "
        "like in new bags."
        if alike
        else "Nothing would be left out: a bag that has nothing else is kept whole."
    )

    def confirm() -> None:
        case.change(preview=None)
        edits.edit(case.context, [_mark(case, "ignore")])

    with st.container(horizontal=True):
        st.button("Ignore them and retrain", type="primary", on_click=confirm, disabled=not alike)
        st.button("Cancel", on_click=case.change, kwargs={"preview": None})
    if alike:
        st.caption("From the most alike to the least:")
        steps = np.unique(np.linspace(0, len(alike) - 1, _PREVIEWED).round().astype(int))
        if picked := pick_instance(run.data, [alike[step] for step in steps], "look-alikes"):
            case.jump_to(picked.bag, picked.instance, case.k)


def _mark(case: InspectedBag, kind: Kind) -> Mark:
    label = None if kind == "ignore" else case.class_name
    return Mark(case.run.data.bag_ids[case.bag], case.instance, kind, label)

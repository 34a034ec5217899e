"""Why one instance counts: the training instances that it matches, or the concepts it answers."""

from collections.abc import Sequence

import numpy as np
import streamlit as st

from milcore.data.wording import counted
from milcore.models.quantities import Spot
from milcore.ui.views.inspect.bag import columns_of
from milcore.ui.views.inspect.case import Case, mirror
from milcore.ui.views.marks import instance as marking
from milcore.ui.widgets.bags import pick_instance
from milcore.ui.widgets.charts import chart
from milcore.ui.widgets.gallery import Card, Panel, gallery
from milcore.ui.widgets.text import md
from milcore.viz import explanation as figures
from milcore.viz.faces import face_of

_MATCHES, _CONCEPTS = 4, 4  # the most that are shown: one row of thumbnails, and of bars
_OFFERED = 200  # instances in the list; a click on the bag reaches the rest


def show(case: Case) -> None:
    _controls(case)
    marking.buttons(case)
    if marking.previewing(case):
        marking.preview(case)
    elif case.instance in case.ignored:
        st.markdown('The model leaves it out, since it is like one that is marked "ignore".')
    elif case.instance in case.why.off:
        _switched_off(case)
    elif not case.run.truth[case.run.train, case.k].any():
        st.info(f"No training bag has {md(case.class_name)}, so nothing was learned about it.")
    else:
        _PANELS.get(case.run.method.name, _introduce)(case)


def _controls(case: Case) -> None:
    why, j = case.why, case.instance
    values = why.evidence[:, case.k]
    names = {
        i: f"{case.noun.capitalize()} {case.instance_name(i)} · "
        + ("switched off" if i in why.off else f"evidence {_signed(values[i])}")
        for i in dict.fromkeys([*why.ranked(case.k)[:_OFFERED].tolist(), j, *why.off])
    }
    last = len(why.on) == 1 and j not in why.off
    with st.container(horizontal=True, vertical_alignment="bottom"):
        mirror(f"Why this {case.noun}?", names, j, lambda i: case.change(instance=i))
        st.button(
            "Switch on" if j in why.off else "Switch off",
            key="switch",
            on_click=case.switch_off,
            args=(why.off ^ {j},),
            disabled=last,
            help="A bag needs one instance." if last else None,
        )
        if why.off - {j}:
            st.button("All on", on_click=case.switch_off, args=(frozenset(),))


def _switched_off(case: Case) -> None:
    """Name the instance that took over. The score often barely moves until that is off too."""
    why = case.why
    leader = int(why.ranked(case.k)[0])
    name = f"{case.noun} {md(case.instance_name(leader))}"
    before, now = (_signed(seen.evidence[leader, case.k]) for seen in (why.whole, why))
    st.markdown(
        f"What it matched now matches other {case.noun}s. The most evidence is with {name}: "
        f"{now}, where it had {before}."
    )
    if len(why.on) > 1:
        further = {"instance": leader, "off": why.off | {leader}}
        st.button(f"Switch off {name} too", on_click=case.switch_off, kwargs=further)


def _opening(case: Case) -> str:
    """Give the instance's evidence, and its rank in the bag by each quantity that has one."""
    columns, name, j = columns_of(case), md(case.class_name), case.instance
    evidence = columns["evidence"][j]
    side = ":red[**for**]" if evidence > 0 else ":blue[**against**]"
    sentence = f"It speaks {side} {name}, with evidence {_signed(evidence)}."
    if not evidence:
        sentence = f"It gives no evidence for or against {name}."
    ranks = [
        f"{1 + (values > values[j]).sum():,} by {about.title.lower()}"
        for quantity, values in columns.items()
        if (about := case.shown.quantity(quantity)).shape != "order" and np.isfinite(values[j])
        if quantity != "likeness"
    ]
    if np.isfinite(concept := columns.get("concept", np.full(j + 1, np.nan))[j]):
        sentence += f" It belongs to concept {concept:.0f}."
    size = counted(len(case.why.on), case.noun)
    return f"{sentence} Of {size} here, it is number {', '.join(ranks)}."


def _introduce(case: Case, more: str = "") -> None:
    """Show the instance close up, beside what it counts for."""
    face = face_of(case.shown)
    drawn = face.instance(case.bag, case.instance, "small" if face.covers else "large")
    with st.container(
        horizontal=face.covers, wrap=not face.covers, vertical_alignment="center", gap="xsmall"
    ):
        with st.container(width=100 if face.covers else "stretch"):
            card = Card([Panel(drawn)], face.remark(case.bag, case.instance))
            gallery([card], "close-up", "single", clickable=False, face=face)
        st.markdown(f"{_opening(case)} {more}", width="stretch")


def _matches(case: Case) -> None:
    found, run = case.why.matched(case.instance, case.k), case.run
    if not len(found.bag):
        _introduce(case, f"No training {case.noun} of that class is nearest to it.")
        return
    count = counted(len(found.bag), f"training {case.noun}")
    _introduce(case, f"It is the best match in this bag for {count}:")
    matches = list(zip(found.bag, found.instance, found.share, strict=True))[:_MATCHES]
    spots = [Spot(int(i), int(j), share) for i, j, share in matches]
    _training_instances(case, spots, case.k, "{:.0%}")
    st.caption("Each with its share of this evidence. Open one to correct it.")
    if run.model.space_.components is None:  # principal axes have no names that mean anything
        axes = run.model.space_.axis_names(run.data.feature_names)
        title = "Features that drive the distance"
        with st.expander(title, key="features on show", on_change="rerun") as features:
            if features.open:
                chart(figures.feature_bars(found.features, axes), "features-of-the-distance")


def _concepts(case: Case) -> None:
    answers, k = (
        case.why.reasons.answers(case.instance, case.k),
        case.why.reasons.concept_class(case.k),
    )
    if not answers:
        _introduce(case, "No member of any concept is nearest to it.")
        return
    whose = f"{counted(len(answers), 'concept')} of {md(case.run.data.class_names[k])}"
    _introduce(case, f"It is the best match in this bag for members of {whose}:")
    chart(figures.concept_bars(answers[:_CONCEPTS], k), "concepts-answered")
    by_number = {answer.number: answer for answer in answers}
    number = st.selectbox(
        "Members of",
        list(by_number),
        format_func="Members of concept {}, by similarity (1 is identical)".format,
        key=f"answered {case.identity} {case.instance} {list(by_number)}",
        label_visibility="collapsed",
    )
    _training_instances(case, by_number[number].members[:_MATCHES], k, "{:.2f}")


def _training_instances(case: Case, spots: Sequence[Spot], k: int, form: str) -> None:
    """Show instances with their values in this format, and open the one that is clicked."""
    notes = [form.format(spot.value).replace("-", "−") for spot in spots]
    picked = pick_instance(case.run.data, spots, "training instances", notes)
    if picked and picked[:2] != _own_place(case):
        case.jump_to(picked.bag, picked.instance, k)


def _own_place(case: Case) -> tuple[int, int] | None:
    return (case.bag, case.instance) if case.shown is case.run else None


def _signed(value: float) -> str:
    return f"{value:+.3g}".replace("-", "−") if value else "0"


_PANELS = {"m3i": _matches, "milmpc": _concepts}

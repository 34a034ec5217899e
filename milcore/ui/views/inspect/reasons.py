"""Why one instance counts: the training instances that it matches, or the concepts it answers."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import streamlit as st

from milcore.data.wording import counted
from milcore.models.quantities import Spot
from milcore.ui.charts import chart
from milcore.ui.gallery import Card, Panel, gallery
from milcore.ui.text import md
from milcore.ui.views.inspect.bag import columns_of
from milcore.ui.views.inspect.case import Case, mirror
from milcore.ui.views.marks import instance as marking
from milcore.viz import explanation as figures
from milcore.viz.overlay import thumbnail

_THUMBNAILS, _ROWS, _CONCEPTS = 5, 50, 4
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
        _PANELS.get(case.run.method.name, _plain)(case)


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
    ]
    size = counted(len(case.why.on), case.noun)
    return f"{sentence} Of {size} here, it is number {', '.join(ranks)}."


def _plain(case: Case) -> None:
    """Explain an instance for a method that has no panel of its own."""
    st.markdown(_opening(case))


def _matches(case: Case) -> None:
    found, run = case.why.matched(case.instance, case.k), case.run
    if not len(found.bag):
        st.markdown(f"{_opening(case)} No training {case.noun} of that class is nearest to it.")
        return
    count = counted(len(found.bag), f"training {case.noun}")
    st.markdown(f"{_opening(case)} It is the best match in this bag for {count}:")
    spots = [
        Spot(int(i), int(j), 0) for i, j in zip(found.bag[:_ROWS], found.instance, strict=False)
    ]
    facts = {"Significance": found.significance, "Share of evidence": 100 * found.share}
    pairs = zip(found.significance[:_THUMBNAILS], found.share, strict=False)
    notes = [f"w {w:.2f} · {share:.0%}".replace("-", "−") for w, share in pairs]
    _training_instances(case, spots, case.k, notes, facts | {"Distance": found.distance})
    key = "Significance (w) and share of the evidence. " * (run.data.pictures is not None)
    st.caption(f"{key}Open one to correct it.")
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
        st.markdown(f"{_opening(case)} No member of any concept is nearest to it.")
        return
    whose = f"{counted(len(answers), 'concept')} of {md(case.run.data.class_names[k])}"
    st.markdown(f"{_opening(case)} It is the best match in this bag for members of {whose}:")
    chart(figures.concept_bars(answers[:_CONCEPTS], k), "concepts-answered")
    by_number = {answer.number: answer for answer in answers}
    number = st.selectbox(
        "Members of",
        list(by_number),
        format_func="Members of concept {}, by nearness h (1 is identical)".format,
        key=f"answered {case.identity} {case.instance} {list(by_number)}",
        label_visibility="collapsed",
    )
    spots = by_number[number].members[:_ROWS]
    notes = [f"h {spot.value:.2f}" for spot in spots[:_THUMBNAILS]]
    _training_instances(case, spots, k, notes, {"Nearness h": np.array([m.value for m in spots])})


def _training_instances(
    case: Case, spots: Sequence[Spot], k: int, notes: list[str], facts: dict[str, np.ndarray]
) -> None:
    """Show thumbnails with `notes`, or rows with `facts`, and open the one that is picked."""
    data = case.run.data
    names = [
        "this bag" if case.shown is case.run and i == case.bag else data.bag_ids[i]
        for i, _, _ in spots
    ]
    if data.pictures is not None:
        cards = [
            Card(
                [Panel(thumbnail(data.pictures, i, j))],
                name.rpartition("/")[2],
                note,
                credit=data.pictures.credit(i) or "",
            )
            for (i, j, _), name, note in zip(spots, names, notes, strict=False)
        ]
        click = gallery(cards, "training regions", "thumbnails")
        picked = [click.card] if click else []
    else:
        table = {"Bag": names, "Instance": [data.instance_name(i, j) for i, j, _ in spots]}
        event = st.dataframe(
            pd.DataFrame(table | {name: values[: len(spots)] for name, values in facts.items()}),
            key=f"training rows {case.identity} {case.instance} {hash(tuple(spots))}",
            hide_index=True,
            height=min(178, 38 + 35 * len(spots)),
            on_select="rerun",
            selection_mode="single-row",
            column_config={name: st.column_config.NumberColumn(format="%.2f") for name in facts}
            | {"Share of evidence": st.column_config.NumberColumn(format="%.1f%%")},
        )
        picked = event["selection"]["rows"]
    if picked and picked[0] < len(spots) and spots[picked[0]][:2] != _own_place(case):
        case.jump_to(spots[picked[0]].bag, spots[picked[0]].instance, k)


def _own_place(case: Case) -> tuple[int, int] | None:
    return (case.bag, case.instance) if case.shown is case.run else None


def _signed(value: float) -> str:
    return f"{value:+.3g}".replace("-", "−") if value else "0"


_PANELS = {"m3i": _matches, "milmpc": _concepts}

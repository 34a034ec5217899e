"""Why an instance counts for a class, and how the bag's evidence adds up to its scores."""

import numpy as np
import streamlit as st

from milcore.data.wording import counted
from milcore.evaluation.explanation import Explanation
from milcore.evaluation.inspection.browsing import bag_set_of
from milcore.evaluation.predicting import predict_run
from milcore.evaluation.trust import rank_correlation
from milcore.method_views import InstanceReasons, views_of
from milcore.models.registry import trainable_methods
from milcore.ui.views.inspect.bag import columns_of
from milcore.ui.views.inspect.inspected_bag import InspectedBag, cached_explanation
from milcore.ui.views.marks import instance as marking
from milcore.ui.widgets import choices
from milcore.ui.widgets.bags import map_legend, pick_instance
from milcore.ui.widgets.charts import chart
from milcore.ui.widgets.gallery import Card, Panel, gallery, is_narrow
from milcore.ui.widgets.inputs import select
from milcore.ui.widgets.text import format_signed, md
from milcore.viz import explanation as figures
from milcore.viz.faces import BagMap, Look, face_of
from milcore.viz.scale import scale_of
from milcore.viz.style import class_colour

_EXAMPLES = 4  # training instances shown: one row of thumbnails
_OFFERED = 200  # instances in the list; a click on the bag reaches the rest


def show(case: InspectedBag) -> None:
    """Show the chosen instance, its controls, and why it counts for the class."""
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
        _explain(case)


def _controls(case: InspectedBag) -> None:
    why, j = case.why, case.instance
    values = why.evidence[:, case.k]
    names = {
        i: f"{case.noun.capitalize()} {case.instance_name(i)} · "
        + ("switched off" if i in why.off else f"evidence {format_signed(values[i])}")
        for i in dict.fromkeys([*why.ranked(case.k)[:_OFFERED].tolist(), j, *why.off])
    }
    last = len(why.on) == 1 and j not in why.off
    with st.container(horizontal=True, vertical_alignment="bottom"):
        select(f"Why this {case.noun}?", names, j, lambda i: case.change(instance=i))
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


def _switched_off(case: InspectedBag) -> None:
    """Name the instance that took over. The score often barely moves until that is off too."""
    why = case.why
    leader = int(why.ranked(case.k)[0])
    name = f"{case.noun} {md(case.instance_name(leader))}"
    before, now = (format_signed(seen.evidence[leader, case.k]) for seen in (why.whole, why))
    st.markdown(
        f"What it matched now matches other {case.noun}s. The most evidence is with {name}: "
        f"{now}, where it had {before}."
    )
    if len(why.on) > 1:
        further = {"instance": leader, "off": why.off | {leader}}
        st.button(f"Switch off {name} too", on_click=case.switch_off, kwargs=further)


def _evidence_and_ranks(case: InspectedBag) -> str:
    """Give the instance's evidence, and its rank in the bag by each quantity that has one."""
    columns, name, j = columns_of(case), md(case.class_name), case.instance
    evidence = columns["evidence"][j]
    side = ":red[**for**]" if evidence > 0 else ":blue[**against**]"
    sentence = f"It speaks {side} {name}, with evidence {format_signed(evidence)}."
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


def _introduce(case: InspectedBag, more: str) -> None:
    """Show the instance close up, beside what it counts for."""
    face = face_of(case.shown)
    beside = is_narrow(face)  # a wider drawing stands above the sentence
    drawn = face.instance(case.bag, case.instance, "small" if beside else "large")
    with st.container(
        horizontal=beside, wrap=not beside, vertical_alignment="center", gap="xsmall"
    ):
        with st.container(width=100 if beside else "stretch"):
            card = Card([Panel(drawn)], face.remark(case.bag, case.instance))
            gallery([card], "close-up", "single", clickable=False, face=face)
        st.markdown(f"{_evidence_and_ranks(case)} {more}", width="stretch")


def _explain(case: InspectedBag) -> None:
    reasons = views_of(case.run.method).reasons(case.why, case.instance, case.k)
    _introduce(case, md(reasons.sentence))
    if reasons.figure:
        chart(reasons.figure, "reasons-of-the-instance")
    if reasons.examples:
        _examples(case, reasons)
    for title, draw in reasons.details.items():
        with st.expander(title, key=f"unfolded {title}", on_change="rerun") as folded:
            if folded.open:
                chart(draw(), title.lower().replace(" ", "-"))


def _examples(case: InspectedBag, reasons: InstanceReasons) -> None:
    """Show training instances with their values, and open the one that is clicked."""
    titles = list(reasons.examples)
    title = titles[0]
    if len(titles) > 1:
        key = f"examples {case.identity} {case.instance} {titles}"
        title = st.selectbox("Training instances", titles, key=key, label_visibility="collapsed")
    instances = reasons.examples[title][:_EXAMPLES]
    notes = [reasons.value_format.format(one.value).replace("-", "−") for one in instances]
    picked = pick_instance(case.run.data, instances, "training instances", notes)
    st.caption(md(reasons.caption))
    if picked and not (case.shown is case.run and picked[:2] == (case.bag, case.instance)):
        k = case.k if reasons.examples_class is None else reasons.examples_class
        case.jump_to(picked.bag, picked.instance, k)


def contrast(case: InspectedBag) -> None:
    """Plot the instances' evidence, which adds up to the class's lead."""
    if case.run.truth[case.run.train, case.k].any():
        figure = figures.contrast_bars(case.why, case.k, chosen=case.instance)
        chart(figure.update_layout(height=290), "contrast")
        st.caption(md(case.why.contrast(case.k).sentence))


def class_scores(case: InspectedBag) -> None:
    figure = figures.class_bars(case.why)
    chart(figure.update_layout(height=min(320, 130 + 24 * len(case.why.scores))), "class-scores")


def both_methods(case: InspectedBag) -> None:
    """Offer the other method's evidence for the same bag, beside this one's."""
    method = next(each for each in trainable_methods() if each is not case.run.method)
    if not choices.toggle("both", f"{case.run.method.title} and {method.title} side by side"):
        return
    if (shown := case.context.run_or_train(method)) is None:
        return
    run, pair = shown.run, [case.why]
    if case.shown is case.run:
        pair.append(cached_explanation(run, run, case.bag, case.why.off))
    else:
        alone = predict_run(run.model, case.shown.data.subset([case.bag]))
        pair.append(Explanation(run, alone, 0, case.why.off))
    for column, why in zip(st.columns(2, gap="medium"), pair, strict=True):
        with column:
            _one_method(case, why)
    chart(figures.evidence_scatter(pair[0], pair[1], case.k), "both-methods")
    if np.isfinite(rho := rank_correlation(*(why.evidence[:, case.k] for why in pair))):
        st.caption(
            f"The two order this bag's {case.noun}s with a rank correlation of {rho:.2f}, "
            "where 1 is alike and 0 is unrelated. Each method's evidence has its own units."
        )


def _one_method(case: InspectedBag, why: Explanation) -> None:
    name, face = why.run.method.title, face_of(why.shown)
    st.markdown(
        f"**{name}** predicts **{md(why.prediction)}** · score of "
        f"{md(case.class_name)} {why.scores[case.k]:+.3g} · "
        f":gray[{bag_set_of(why.shown, why.bag)}]"
    )
    scale = scale_of(why.run, "evidence")
    evidence = BagMap(why.evidence[:, case.k], scale, case.k)
    drawn = face.bag(why.bag, evidence, Look(size="large", off=why.off))
    panel = Panel(drawn, f"{name}'s evidence for {case.class_name}", class_colour(case.k))
    gallery([Card([panel], "")], f"beside {name}", "single", clickable=False, face=face)
    map_legend(why.shown, scale)

"""The bag as a whole: each class's score, the sum of the evidence, and the other method's view."""

import numpy as np
import streamlit as st

from milcore.evaluation.browsing import standing
from milcore.evaluation.explanation import Explanation
from milcore.evaluation.predicting import predict_run
from milcore.evaluation.trust import rank_correlation
from milcore.ui.charts import chart
from milcore.ui.gallery import Card, Panel, gallery, legend
from milcore.ui.settings import METHOD_NAMES
from milcore.ui.text import md
from milcore.ui.training import current_run
from milcore.ui.views.inspect.case import Case, explained
from milcore.viz import explanation as figures
from milcore.viz.overlay import overlay, without
from milcore.viz.scale import scale_of
from milcore.viz.style import class_colour

_SIDE = 480


def show(case: Case) -> None:
    why, k = case.why, case.k
    if case.instance in why.off:  # the scores then stand beside the picture
        right = st.container()
    else:
        left, right = st.columns(2, gap="medium")
        with left:
            chart(figures.class_bars(why), "class-scores")
    with right:
        if case.run.method == "milmpc":
            chart(figures.evidence_bars(why, k, case.instance), "evidence")
            st.caption(f"Each {case.noun} is removed on its own, so the bars do not add up.")
        elif np.isfinite(why.distances[k]):
            chart(figures.waterfall(why, k, case.instance), "waterfall")
            st.caption("The baseline is the mean distance of training bags without the class.")


def side_by_side(case: Case) -> None:
    if not st.toggle("M3I and MILMPC side by side", key="side by side", persist_state="session"):
        return
    (method,) = set(METHOD_NAMES) - {case.run.method}
    if (run := current_run(case.ws, method)) is None:
        return
    if case.focus.new:
        alone = predict_run(run.model, case.shown.data.subset([case.bag]))
        other = Explanation(run, alone, 0, case.why.off)
    else:
        other = explained(run, run, case.bag, case.why.off)
    m3i, milmpc = (other, case.why) if method == "m3i" else (case.why, other)
    for column, why in zip(st.columns(2, gap="medium"), (m3i, milmpc), strict=True):
        with column:
            _one_method(case, why)
    if case.shown.data.pictures is None:
        chart(figures.evidence_scatter(m3i, milmpc, case.k), "both-methods")
    if np.isfinite(rho := rank_correlation(m3i.evidence[:, case.k], milmpc.evidence[:, case.k])):
        st.caption(
            f"The two order this bag's {case.noun}s with a rank correlation of {rho:.2f}, where 1 "
            "is alike and 0 is unrelated. Each method's evidence has its own units."
        )


def _one_method(case: Case, why: Explanation) -> None:
    name, pictures = METHOD_NAMES[why.run.method], why.shown.data.pictures
    st.markdown(
        f"**{name}** predicts **{md(why.run.names(why.predicted))}** · score of "
        f"{md(case.class_name)} {why.scores[case.k]:+.3g} · :gray[{standing(why.shown, why.bag)}]"
    )
    if pictures is not None:
        scale = scale_of(why.run, "evidence")
        picture = overlay(pictures, why.bag, why.evidence[:, case.k], scale, max_side=_SIDE)
        picture = without(picture, pictures.region_map(why.bag, _SIDE), why.off)
        panel = Panel(picture, f"{name}'s evidence for {case.class_name}", class_colour(case.k))
        gallery([Card([panel], "")], f"beside {name}", "single", clickable=False)
        legend(scale)

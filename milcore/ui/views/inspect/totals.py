"""The bag as a whole: each class's score, the sum of the evidence, and the other method's view."""

import numpy as np
import streamlit as st

from milcore.evaluation.explanation import Explanation
from milcore.evaluation.inspection.browsing import standing
from milcore.evaluation.predicting import predict_run
from milcore.evaluation.trust import rank_correlation
from milcore.models.registry import offered
from milcore.ui.views.inspect.case import Case, explained
from milcore.ui.widgets import choices
from milcore.ui.widgets.bags import map_legend
from milcore.ui.widgets.charts import chart
from milcore.ui.widgets.gallery import Card, Panel, gallery
from milcore.ui.widgets.text import md
from milcore.viz import explanation as figures
from milcore.viz.faces import View, face_of
from milcore.viz.scale import scale_of
from milcore.viz.style import class_colour


def contrast(case: Case) -> None:
    if case.run.truth[case.run.train, case.k].any():
        figure = figures.contrast_bars(case.why, case.k, chosen=case.instance)
        chart(figure.update_layout(height=290), "contrast")
        st.caption(md(case.why.contrast(case.k).sentence))


def classes(case: Case) -> None:
    figure = figures.class_bars(case.why)
    chart(figure.update_layout(height=min(320, 130 + 24 * len(case.why.scores))), "class-scores")


def side_by_side(case: Case) -> None:
    method = next(each for each in offered() if each is not case.run.method)
    if not choices.switch("both", f"{case.run.method.title} and {method.title} side by side"):
        return
    if (shown := case.context.need(method)) is None:
        return
    run, pair = shown.run, [case.why]
    if case.shown is case.run:
        pair.append(explained(run, run, case.bag, case.why.off))
    else:
        alone = predict_run(run.model, case.shown.data.subset([case.bag]))
        pair.append(Explanation(run, alone, 0, case.why.off))
    for column, why in zip(st.columns(2, gap="medium"), pair, strict=True):
        with column:
            _one_method(case, why)
    chart(figures.evidence_scatter(pair[0], pair[1], case.k), "both-methods")
    if np.isfinite(rho := rank_correlation(*(why.evidence[:, case.k] for why in pair))):
        st.caption(
            f"The two order this bag's {case.noun}s with a rank correlation of {rho:.2f}, where 1 "
            "is alike and 0 is unrelated. Each method's evidence has its own units."
        )


def _one_method(case: Case, why: Explanation) -> None:
    name, face = why.run.method.title, face_of(why.shown)
    st.markdown(
        f"**{name}** predicts **{md(why.prediction)}** · score of "
        f"{md(case.class_name)} {why.scores[case.k]:+.3g} · :gray[{standing(why.shown, why.bag)}]"
    )
    scale = scale_of(why.run, "evidence")
    drawn = face.bag(why.bag, why.evidence[:, case.k], scale, View("large", off=why.off))
    panel = Panel(drawn, f"{name}'s evidence for {case.class_name}", class_colour(case.k))
    gallery([Card([panel], "")], f"beside {name}", "single", clickable=False, face=face)
    map_legend(why.shown, scale)

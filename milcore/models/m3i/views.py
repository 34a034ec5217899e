"""M3I's own views: its metrics and training curves, and the instances that one instance matches."""

import plotly.graph_objects as go

from milcore.data.wording import counted
from milcore.evaluation.explanation import Explanation
from milcore.evaluation.run import Run
from milcore.export.tables import learned_metrics
from milcore.method_views import MOST_CLASSES, DownloadTable, InstanceReasons, Views
from milcore.models.quantities import ScoredInstance
from milcore.viz import metrics as draw
from milcore.viz.explanation import feature_bars
from milcore.viz.style import escape_label

_MOST_AXES = 20  # of a metric's heat map, so that their names can be read


def _figures(run: Run) -> list[go.Figure]:
    names, figures = run.data.class_names, []
    metrics = draw.Metrics.of(run.model, run.data.feature_names, names)
    for k, name in enumerate(names[:MOST_CLASSES]):
        title = f"M of {escape_label(name, 18)} against its mean weight"
        if len(metrics.axes) > _MOST_AXES:
            title += f": top {_MOST_AXES} of {len(metrics.axes):,} rows"
        figures.append(draw.heatmap(metrics.relative(k), metrics.axes, title, _MOST_AXES))
        if (analysis := draw.RelativeMetricAnalysis(run, k)).named:
            figures.append(draw.leading_features(analysis))
    history = run.model.history_
    return [*figures, draw.objective_curve(history), draw.violation_curve(history)]


def _reasons(why: Explanation, instance: int, k: int) -> InstanceReasons:
    found, run, noun = why.matched(instance, k), why.run, why.shown.noun
    if not len(found.bag):
        return InstanceReasons(f"No training {noun} of that class is nearest to it.")
    matches = zip(found.bag, found.instance, found.share, strict=True)
    details = {}
    if run.model.scaler_.components is None:  # principal axes have no names that mean anything
        axes = run.model.scaler_.axis_names(run.data.feature_names)
        details["Features that drive the distance"] = lambda: feature_bars(found.features, axes)
    return InstanceReasons(
        f"It is the best match in this bag for {counted(len(found.bag), f'training {noun}')}:",
        examples={"Matches": [ScoredInstance(int(i), int(j), share) for i, j, share in matches]},
        value_format="{:.0%}",
        caption="Each with its share of this evidence. Open one to correct it.",
        details=details,
    )


VIEWS = Views(
    figures=_figures,
    tables=[DownloadTable("Learned metrics", learned_metrics, "The matrix M of each class.")],
    reasons=_reasons,
    page="metrics",
)

"""MILMPC's own views: how its concepts were selected, and those that one instance answers."""

import plotly.graph_objects as go

from milcore.data.wording import counted
from milcore.evaluation.explanation import Explanation
from milcore.evaluation.run import Run
from milcore.export.tables import concept_members
from milcore.method_views import MOST_CLASSES, DownloadTable, InstanceReasons, Views
from milcore.models.milmpc.concepts import analyse_concepts, concept_sets
from milcore.viz.concepts import contribution_bars, size_curve
from milcore.viz.explanation import concept_bars
from milcore.viz.style import escape_label

_MOST_BARS = 4  # of concepts, so that their members stay in sight below


def _figures(run: Run) -> list[go.Figure]:
    figures = []
    for k, found in list(concept_sets(run).items())[:MOST_CLASSES]:
        if last := len(found.concepts):
            name = escape_label(run.data.class_names[k], 30)
            for figure in (
                size_curve(found, run.model.nc, last),
                contribution_bars(analyse_concepts(run, k).concepts, last),
            ):
                figure.layout.title.text = f"{name}: {figure.layout.title.text}"
                figures.append(figure)
    return figures


def _reasons(why: Explanation, instance: int, k: int) -> InstanceReasons:
    answers, owner = why.reasons.answers(instance, k), why.reasons.concept_class(k)
    if not answers:
        return InstanceReasons("No member of any concept is nearest to it.")
    concepts = f"{counted(len(answers), 'concept')} of {why.run.data.class_names[owner]}"
    return InstanceReasons(
        f"It is the best match in this bag for members of {concepts}:",
        figure=concept_bars(answers[:_MOST_BARS], owner),
        examples={f"Members of concept {answer.number}": answer.members for answer in answers},
        caption="Each with its similarity, where 1 is identical.",
        examples_class=owner,
    )


VIEWS = Views(
    figures=_figures,
    tables=[
        DownloadTable("Concepts", concept_members, "Each concept's members, relevance, novelty.")
    ],
    reasons=_reasons,
    page="concepts",
)

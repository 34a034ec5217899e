"""One HTML file that opens offline: a run's result, its bags to browse, and how it was made."""

from pathlib import Path

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup
from plotly.offline import get_plotlyjs

from milcore.data.samples import sample_of
from milcore.data.wording import counted, listed
from milcore.errors import DataError
from milcore.evaluation.inspection.claims import claims, headline, map_claim
from milcore.evaluation.inspection.findings import findings
from milcore.evaluation.run import Run
from milcore.evaluation.trust import Trust
from milcore.export import tables
from milcore.export.report_bags import MOST_BAGS, browsing_order, compact, default_quantity, entries
from milcore.method_views import MOST_CLASSES, views_of
from milcore.version import VERSION
from milcore.viz.explanation import removal_curve
from milcore.viz.faces import draw_map, face_of
from milcore.viz.faces.reasons import legend_html
from milcore.viz.scale import scale_of

_EXAMPLES = 6  # bags under each map but the one that is browsed
_MOST_ROWS = 500  # of a table; nobody reads more on a page, and the CSV exports have all


def html_report(run: Run, trust: Trust | None = None, note: str = "") -> str:
    """Return the report as text, to be written as UTF-8.

    Args:
        trust: From `check_trust(run)`.
        note: The author's own words, as plain text. They follow the result.
    """
    if not len(run.train):
        raise DataError("A report needs the training bags. For new bags, use tables.predictions.")
    tested, face, first = bool(len(run.test)), face_of(run), default_quantity(run)
    bags = browsing_order(run, run.test if tested else run.train)
    drawn = entries(run, bags)
    readings = {name: _reading(run, name) for name in run.quantities}
    examples = {name: _examples(run, name) for name in run.quantities if name != first}
    credits = {name: credit for entry in drawn for name, credit in entry.credits.items()}
    credits |= face.credits(i for shown in examples.values() for i, _, _ in shown)
    sample = sample_of(run.data)
    groups = tables.group_predictions(run) if run.group_accuracy() else None
    figures = [_chart(figure) for figure in views_of(run.method).figures(run)]
    removal = _chart(removal_curve(trust.falls)) if trust and trust.falls is not None else ""
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=StrictUndefined
    )
    return templates.get_template("report.html").render(
        run=run,
        data=run.data,
        face=face,
        claims=claims(run),
        headline=headline(run),
        note=note.strip(),
        accuracy=run.accuracy() if tested else None,
        entries=drawn,
        left_out=bags[len(drawn) :],
        most_bags=MOST_BAGS,
        readings=readings,
        first_map=readings[first],
        examples=examples,
        classes=_table(_shown(tables.class_results(run))) if tested else None,
        predictions=_table(_shown(tables.predictions(run).iloc[bags])),
        groups=_table(_shown(groups[groups["set"] == "held out"])) if groups is not None else None,
        findings=findings(run, trust) if trust else [],
        removal=removal,
        figures=figures,
        most_classes=MOST_CLASSES,
        plotly=Markup(get_plotlyjs() if figures or removal else ""),
        credits=credits,
        source=sample.credit if sample else "",
        description=tables.model_description(run),
        settings=_settings(run),
        marks=_marks(run),
        version=VERSION,
        counted=counted,
        listed=listed,
    )


def _marks(run: Run) -> dict[str, object] | None:
    """Tabulate the marks that the model was trained with, if there are any."""
    data = run.training
    rows = [
        (bag, data.instance_name(data.bag_index(bag), j), f"{kind} {label or ''}".strip())
        for bag, j, kind, label in data.marks
    ]
    return _table(pd.DataFrame(rows, columns=[*data.nouns, "mark"])) if rows else None


def _settings(run: Run) -> dict[str, object]:
    """List the model's parameters, the positive class that it took, and how files were read."""
    settings = run.model.get_params()
    if run.method.positive_parameter and run.witness_class is not None:
        settings[run.method.positive_parameter] = run.data.class_names[run.witness_class]
    hidden = ("feature_names", "medians")
    recipe = {name: v for name, v in run.data.recipe.items() if name not in hidden and v}
    if columns := recipe.get("columns"):
        recipe["columns"] = ", ".join(f"{name}: {role}" for name, role in columns.items())
    return settings | recipe


def _mapped_classes(run: Run, quantity: str) -> list[int]:
    """List the classes whose maps say something."""
    if run.quantity(quantity).bags == "training":
        values = np.concatenate(run.values(quantity, run.bags_with(quantity)))
        classes = np.flatnonzero(np.isfinite(values).any(axis=0)).tolist()
    else:
        classes = list(range(run.truth.shape[1]))
    witness = run.witness_class
    return [witness] if witness in classes else classes


def _examples(run: Run, quantity: str) -> list[tuple[int, int, Markup]]:
    """Draw each class's first bags in turn, whatever their maps look like."""
    classes = _mapped_classes(run, quantity)
    pairs = [(i, k) for i in run.in_turns(quantity, classes) for k in classes if run.truth[i, k]]
    return [(i, k, compact(draw_map(run, quantity, i, k).html)) for i, k in pairs[:_EXAMPLES]]


def _reading(run: Run, quantity: str) -> dict[str, object]:
    """Say how to read a quantity's maps."""
    about = run.quantity(quantity)
    said = [map_claim(run, quantity, k) for k in _mapped_classes(run, quantity)[:MOST_CLASSES]]
    return {
        "about": about,
        "legend": legend_html(*face_of(run).legend(scale_of(run, quantity))),
        "reading": about.reading.format(noun=run.data.nouns.instance),
        "side": "held-out" if run.bags_with(quantity) is run.test else "training",
        "cautions": [claim for claim in said if claim.kind == "flat"],
    }


def _chart(figure: go.Figure) -> Markup:
    """Embed a figure. Plotly escapes its text for use inside a script element."""
    config = {"displaylogo": False, "toImageButtonOptions": {"format": "svg"}, "responsive": True}
    config["showSendToCloud"] = False  # by default a button offers to upload the chart's data
    figure.update_layout(font_family="system-ui, sans-serif")
    return Markup(figure.to_html(config, full_html=False, include_plotlyjs=False))


def _shown(table: pd.DataFrame) -> pd.DataFrame:
    """Drop the columns that the rest of the page makes plain."""
    scores = table.columns[table.columns.str.startswith("score: ")]
    return table.drop(columns=["set", "model", *scores], errors="ignore").head(_MOST_ROWS)


def _table(frame: pd.DataFrame) -> dict[str, object]:
    def cell(value: object) -> str:
        if value is pd.NA:
            return "–"
        if isinstance(value, bool | np.bool_):
            return "✓" if value else "✗"
        if isinstance(value, float):
            return "–" if np.isnan(value) else f"{value:z.3f}".replace("-", "−")
        return str(value)

    return {
        "columns": list(frame.columns),
        "numeric": [dtype.kind in "fiu" for dtype in frame.dtypes],
        "rows": [list(map(cell, row)) for row in frame.itertuples(index=False)],
    }

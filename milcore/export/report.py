"""One HTML file that opens offline: a run's result, its bags to browse, and how it was made."""

import re
from base64 import b64decode, b64encode
from io import BytesIO
from pathlib import Path

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup
from PIL import Image
from plotly.offline import get_plotlyjs

from milcore.data.samples import sample_of
from milcore.data.wording import counted, listed
from milcore.errors import DataError
from milcore.evaluation.inspection.browsing import opening_class, sort_bags
from milcore.evaluation.inspection.claims import claims, headline, map_claim
from milcore.evaluation.inspection.findings import findings
from milcore.evaluation.run import Run
from milcore.evaluation.trust import Trust
from milcore.export import tables
from milcore.method_views import MOST_CLASSES, views_of
from milcore.version import VERSION
from milcore.viz.explanation import removal_curve
from milcore.viz.faces import Look, draw_map, face_of
from milcore.viz.faces.reasons import default_quantity, explained_map, legend_html
from milcore.viz.scale import scale_of

MOST_BAGS = 200  # that are drawn: with more, `_BYTES` leaves pictures too small to judge
_BYTES = 8_000_000  # for all bags. With Plotly's 5 MB and the examples, a report is under 15 MB
_MAPPED_CLASSES = 3  # in one bag, at most; each costs another picture
_SIDES = (720, 560, 440, 360, 280, 200, 120)  # pixels; pictures take the largest that fits
_QUALITY = 68  # of WebP, at which a photograph is about a quarter of the app's JPEG
_EXAMPLES = 6  # bags under each map but the one that is browsed
_MOST_ROWS = 500  # of a table; nobody reads more on a page, and the CSV exports have all
_JPEG = re.compile(r'(?<=<img src=")data:image/jpeg;base64,([^"]+)')
_TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=StrictUndefined
)


def html_report(run: Run, trust: Trust | None = None, note: str = "") -> str:
    """Return the report as text, to be written as UTF-8.

    Args:
        trust: From `check_trust(run)`.
        note: The author's own words, as plain text. They follow the result.
    """
    if not len(run.train):
        raise DataError("A report needs the training bags. For new bags, use tables.predictions.")
    tested, face, first = bool(len(run.test)), face_of(run), default_quantity(run)
    bags = _mistakes_first(run, run.test if tested else run.train)
    legends = {name: legend_html(face, scale_of(run, name)) for name in run.quantities}
    cards, credits = _cards(run, bags[:MOST_BAGS], legends)
    readings = {name: _how_to_read(run, name) for name in run.quantities}
    examples = {name: _examples(run, name) for name in run.quantities if name != first}
    credits |= face.credits(i for shown in examples.values() for i, _, _ in shown)
    sample = sample_of(run.data)
    groups = tables.group_predictions(run) if run.group_accuracy() else None
    figures = [_chart(figure) for figure in views_of(run.method).figures(run)]
    removal = _chart(removal_curve(trust.falls)) if trust and trust.falls is not None else ""
    return _TEMPLATES.get_template("report.html").render(
        run=run,
        data=run.data,
        face=face,
        claims=claims(run),
        headline=headline(run),
        note=note.strip(),
        accuracy=run.accuracy() if tested else None,
        cards=cards,
        left_out=bags[len(cards) :],
        most_bags=MOST_BAGS,
        readings=readings,
        legends=legends,
        first_map=readings[first],
        examples=examples,
        classes=_shown(tables.class_results(run)) if tested else None,
        predictions=_shown(tables.predictions(run).iloc[bags]),
        groups=_shown(groups[groups["set"] == "held out"]) if groups is not None else None,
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
        cell=_cell,
    )


def _mistakes_first(run: Run, bags: np.ndarray) -> list[int]:
    """Put the most confident mistake first. Among the right bags, the classes take turns."""
    right = run.right[bags]
    return sort_bags(run, bags[~right], "mistakes") + run.data.mixed(bags[right])


def _cards(
    run: Run, bags: list[int], legends: dict[str, Markup]
) -> tuple[list[Markup], dict[str, str]]:
    """Draw as many of the bags as fit in `_BYTES`, and collect their pictures' credits."""
    cards: list[Markup] = []
    credits: dict[str, str] = {}
    room = _BYTES
    sides = _SIDES if len(bags) <= MOST_BAGS / 2 else _SIDES[2:]  # so many never fit the largest
    for place, i in enumerate(bags):
        html, its_credits = _card(run, i, sides[0], legends)
        for side in sides:
            card = _as_webp(html, side)
            if (size := len(card.encode(errors="replace"))) <= room / (len(bags) - place):
                break
        if (room := room - size) < 0 and cards:
            break
        cards.append(card)
        credits |= its_credits
    return cards, credits


def _card(run: Run, i: int, side: int, legends: dict[str, Markup]) -> tuple[str, dict[str, str]]:
    """Map the class that has the witnesses, or else those that bag i is predicted or labelled."""
    face, first = face_of(run), default_quantity(run)
    if run.witness_class is not None:
        classes = [run.witness_class]
    else:
        others = np.flatnonzero(run.predicted[i] | run.truth[i]).tolist()
        classes = list(dict.fromkeys([opening_class(run, i), *others]))[:_MAPPED_CLASSES]
    maps = [explained_map(run, first, i, k, side) for k in classes]
    if first != "evidence" and not run.right[i]:  # a mistake raises the question "why this label?"
        maps.append(explained_map(run, "evidence", i, classes[0], side))
    small = (
        face.bag(i, look=Look(side=side))
        if face.is_picture
        else draw_map(run, first, i, classes[0])
    )
    credits = {name: credit for each in maps for name, credit in each.credits.items()}
    html = _TEMPLATES.get_template("report_bag.html").render(
        run=run, face=face, i=i, maps=maps, small=small, legends=legends, credits=credits
    )
    return html, credits


def _as_webp(html: str, side: int = _SIDES[0]) -> Markup:
    """Recode the inline pictures, at most `side` pixels along the longer side."""

    def recode(match: re.Match[str]) -> str:
        picture, file = Image.open(BytesIO(b64decode(match[1]))), BytesIO()
        picture.thumbnail((side, side))
        picture.save(file, "WEBP", quality=_QUALITY, method=2)
        return f"data:image/webp;base64,{b64encode(file.getvalue()).decode()}"

    return Markup(_JPEG.sub(recode, str(html)))


def _marks(run: Run) -> pd.DataFrame:
    """Tabulate the marks that the model was trained with."""
    data = run.training
    rows = [
        (bag, data.instance_name(data.bag_index(bag), j), f"{kind} {label or ''}".strip())
        for bag, j, kind, label in data.marks
    ]
    return pd.DataFrame(rows, columns=[*data.nouns, "mark"])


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
    return [(i, k, _as_webp(draw_map(run, quantity, i, k).html)) for i, k in pairs[:_EXAMPLES]]


def _how_to_read(run: Run, quantity: str) -> dict[str, object]:
    """Say how to read a quantity's maps."""
    about = run.quantity(quantity)
    said = [map_claim(run, quantity, k) for k in _mapped_classes(run, quantity)[:MOST_CLASSES]]
    return {
        "about": about,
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


def _cell(value: object) -> str:
    if value is None or (isinstance(value, float) and np.isnan(value)):
        return "–"
    if isinstance(value, bool):
        return "✓" if value else "✗"
    return f"{value:z.3f}".replace("-", "−") if isinstance(value, float) else str(value)

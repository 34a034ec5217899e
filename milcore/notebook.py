"""The shortest way from data to a picture: train, show a bag, write a report."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from markupsafe import Markup

from milcore.data.dataset import Dataset
from milcore.errors import DataError
from milcore.evaluation.holdout import holdout
from milcore.evaluation.inspection.browsing import bag_set_of, opening_bag, opening_class
from milcore.evaluation.inspection.claims import threshold_note
from milcore.evaluation.run import Run, train_run
from milcore.export.report import html_report
from milcore.models.m3i import M3I
from milcore.models.registry import METHODS
from milcore.viz.faces import face_of
from milcore.viz.faces.reasons import default_quantity, explained_map, legend_html
from milcore.viz.scale import scale_of

# The classes stop MathJax from reading the text between two dollar signs as a formula.
_LAYOUT = Markup("""\
<div class="tex2jax_ignore mathjax_ignore" style="max-width:1100px;line-height:1.4">
<div style="margin-bottom:.4em"><b>{name}</b> · {outcome}</div>
<div style="display:flex;flex-wrap:wrap;gap:0 20px;align-items:start">
<div style="flex:3 1 380px;min-width:0"><div style="margin:.6em 0 .3em">{title}</div>
<div style="max-height:640px;overflow:auto;border-radius:6px">{bag}</div>{legend}</div>
<div style="flex:2 1 300px;min-width:0">{original}{reason}</div></div>
<div style="font-size:11px;opacity:.65;margin-top:.5em">{credits}</div></div>""")
_ORIGINAL = Markup('<div style="margin:.6em 0 .3em">Original</div><div style="width:55%">{}</div>')


@dataclass(frozen=True, repr=False)
class BagFigure:
    """A bag under its map. A notebook draws `html`, and a terminal prints `text`."""

    html: str
    text: str

    def __repr__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        return self.html


def train(data: Dataset, model: Any = None) -> Run:
    """Train a copy of `model`, by default M3I, and test it on held-out bags.

    A method's name, such as "milmpc", stands for its model with the default settings.
    The split is the app's: the data's own, or else a quarter of each class, with groups together.

    >>> import milcore
    >>> run = milcore.train(milcore.load_sample("musk1"), milcore.MILMPC(nc=5))
    >>> len(run.train) + len(run.test)
    92
    """
    if not isinstance(data, Dataset):
        raise DataError(
            f"train takes a Dataset, not a {type(data).__name__}. Read files or a DataFrame with "
            "milcore.load_dataset first."
        )
    if data.y is None:
        raise DataError(f"{data.name} has no labels, and training needs them.")
    model = M3I() if model is None else model
    if isinstance(model, str):
        if model not in METHODS:
            raise DataError(f"There is no method {model!r}. There are {', '.join(METHODS)}.")
        model = METHODS[model].build()
    if isinstance(model, type) or not hasattr(model, "refit"):
        raise DataError(f"The model is {model!r}. Give one such as M3I() or MILMPC(nc=5).")
    return train_run(data, model, *holdout(data))


def show(
    run: Run,
    bag: str | int | None = None,
    label: str | int | None = None,
    quantity: str | None = None,
) -> BagFigure:
    """Draw a bag under a map, beside its leading instance and the training instances it matched.

    Args:
        bag: A name or a position. By default, a held-out bag that the model is clearly right on.
        label: The class to map, by name or position. By default, the one that is predicted; of
            two classes, the one that has the witnesses. Significance is that of the bag's class.
        quantity: One of `run.quantities`, such as "evidence" or "likeness".
    """
    default = default_quantity(run)
    rest = run.data.unlabelled if isinstance(bag, str) else None
    if rest is not None and bag in rest.bag_ids and run.unlabelled:
        run = run.unlabelled
    data, about = run.data, run.quantity(quantity or default)
    k = run.witness_class if label is None else data.class_index(label)
    if bag is not None:
        i = data.bag_index(bag)
    elif about.bags == "training":
        classes = range(len(data.class_names)) if k is None else [k]
        leaders = [one.bag for each in classes for one in run.top(about.name, each, 1)]
        i = [*leaders, int(run.train[0])][0]
    else:
        i = opening_bag(run, k)
    if label is None and about.bags == "training":
        mapped = np.isfinite(run.values(about.name, [i])[0]).any(axis=0)
        if k is None or (mapped.any() and not mapped[k]):
            k = int(run.truth[i].argmax())
    k = opening_class(run, i) if k is None else k
    name, title = data.bag_ids[i], f"{about.title} for {data.class_names[k]}"
    if about.bags == "training" and not (run.trained_on[i] and run.truth[i, k]):
        raise DataError(
            f"{title} exists only in training bags of that class, and {name} is not one. "
            f'Try quantity="{default}".'
        )
    face, shown = face_of(run), explained_map(run, about.name, i, k)
    labelled = f"labelled {run.names(run.truth[i])}, " * (data.y is not None)
    outcome = f"{bag_set_of(run, i)}, {labelled}predicted {run.prediction(i)}"
    html = _LAYOUT.format(
        name=name,
        outcome=f"{outcome}. {threshold_note(run)}",
        title=f"{about.question} {title}",
        bag=shown.drawing,
        legend=legend_html(face, scale_of(run.trained or run, about.name)),
        original=_ORIGINAL.format(face.bag(i)) if face.is_picture else "",
        reason=shown.reason,
        credits="; ".join(shown.credits.values()),
    )
    leader = f"{data.nouns.instance} {data.instance_name(i, shown.instance)}"
    return BagFigure(str(html), f"{name}: {outcome}. {title} peaks at {leader}.")


def report(run: Run, path: str | PathLike[str], note: str = "") -> Path:
    """Write the report as one HTML file that opens offline, with `note` under the result."""
    path = Path(path).expanduser()
    page = html_report(run, note=note)
    try:
        path.write_text(page, encoding="utf-8", errors="replace")
    except OSError as error:
        raise DataError(f"The report cannot be written to {path}: {error.strerror}.") from error
    return path

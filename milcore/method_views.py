"""What the app and the report show of one method alone.

A method with figures of its own has a `views.py` beside its estimator, which defines `VIEWS`. That
module may use `viz` and `export` but not Streamlit. It is imported here on first use, so training
a model never loads the drawing code.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, NamedTuple

from milcore.models.method import Method
from milcore.models.quantities import ScoredInstance
from milcore.models.registry import trainable_methods

if TYPE_CHECKING:
    import pandas as pd
    import plotly.graph_objects as go

    from milcore.evaluation.explanation import Explanation
    from milcore.evaluation.run import Run

MOST_CLASSES = 8  # that get figures of their own; more would make a report too long to read


class DownloadTable(NamedTuple):
    """A table that can be downloaded, and a sentence `about` it."""

    title: str
    make: Callable[[Run], pd.DataFrame]
    about: str


@dataclass(frozen=True)
class InstanceReasons:
    """Why one instance counts for a class, as Inspect shows it. All text is plain.

    Attributes:
        sentence: Follows the instance's evidence and ranks.
        figure: Stands under the sentence.
        examples: Training instances to show, under titles by which the user chooses among sets.
        value_format: Of the value under each example. `caption` says what that is.
        examples_class: The class that a clicked example opens on, if not the one explained.
        details: By its title, a function that draws a figure once the user unfolds it.
    """

    sentence: str = ""
    figure: go.Figure | None = None
    examples: Mapping[str, Sequence[ScoredInstance]] = field(default_factory=dict)
    value_format: str = "{:.2f}"
    caption: str = ""
    examples_class: int | None = None
    details: Mapping[str, Callable[[], go.Figure]] = field(default_factory=dict)


@dataclass(frozen=True)
class Views:
    """One method's own views. Each is optional.

    Attributes:
        figures: Draws what a run learned, for the report and, without a `page`, a tab of Model.
        tables: Offered among the Model page's exports.
        reasons: Explains an instance of a bag, by its index, for a class, by its index.
        page: The name of its script in `pages/`. Capitalised, that is its title.
    """

    figures: Callable[[Run], list[go.Figure]] = lambda run: []
    tables: Sequence[DownloadTable] = ()
    reasons: Callable[[Explanation, int, int], InstanceReasons] = lambda *_: InstanceReasons()
    page: str = ""


@cache
def views_of(method: Method) -> Views:
    """Import the `VIEWS` in the folder of a method's estimator, if there are any."""
    name = f"{import_module(method.estimator.__module__).__package__}.views"
    return import_module(name).VIEWS if name.startswith("milcore.") and find_spec(name) else Views()


def method_pages() -> dict[str, Method]:
    """List the pages that are about one method, by name."""
    return {
        views_of(method).page: method for method in trainable_methods() if views_of(method).page
    }

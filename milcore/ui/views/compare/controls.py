"""What to compare, and how."""

import streamlit as st

from milcore.evaluation.folds import Procedure, default_folds
from milcore.evaluation.groups import split_units
from milcore.evaluation.holdout import has_own_split
from milcore.evaluation.measures import MEASURES, measures_for
from milcore.evaluation.methods import BASELINES, COMPARABLE, USUAL, TunedMethod, title_of
from milcore.evaluation.tuning import TUNING_FOLDS
from milcore.models.base import BagClassifier
from milcore.models.method import Method
from milcore.models.registry import METHODS
from milcore.ui.adapter.url_widgets import controlled
from milcore.ui.page_context import PageContext
from milcore.ui.session import address, set_query
from milcore.ui.widgets import choices

_AVAILABLE = [name for name, method in COMPARABLE.items() if method.available]
_ABLATION = [name for name, method in METHODS.items() if "variant" in method.fixed]
_MOST_FOLDS = 20  # twice what papers use


def view() -> str:
    views = {"methods": "Methods", "across": "Data sets", "tune": "Tune"}
    return choices.segmented("view", "View", views, label_visibility="collapsed")


def methods(context: PageContext) -> dict[str, BagClassifier]:
    """Offer the methods, and build the chosen ones with the sidebar's settings."""
    return {name: _build_model(context, COMPARABLE[name]) for name in method_names()}


def method_names() -> list[str]:
    chosen = _chosen()
    controlled(
        st.pills,
        "Methods",
        chosen,
        lambda names: set_query(methods=",".join(names)),
        "methods",
        options=_AVAILABLE,
        format_func=title_of,
        selection_mode="multi",
        label_visibility="collapsed",
    )
    return chosen


def add_buttons() -> None:
    st.button(
        "Add the ablation",
        on_click=add_methods,
        args=("m3i", *_ABLATION),
        help="M3I's four variants: with the metric, the significance, both and neither learned.",
    )
    st.button("Add all baselines", on_click=add_methods, args=BASELINES)


def add_methods(*names: str) -> None:
    """Add these to the comparison, and turn to it."""
    view = "across" if address()["view"] == "across" else None
    set_query(methods=",".join(dict.fromkeys([*_chosen(), *names])), view=view)


def measure(context: PageContext) -> str:
    """Offer the measure that ranks methods and colours cells."""
    titles = {name: MEASURES[name].title for name in measures_for(context.data.multilabel)}
    return choices.selectbox("measure", "Measure", titles, label_visibility="collapsed", width=180)


def procedure(context: PageContext, view: str) -> Procedure:
    """Offer the folds, repeats and seed of cross-validation."""
    data, tuning = context.data, view == "tune"
    with st.popover("Procedure"):
        if view == "across":
            own = choices.toggle("own_folds", "Use a data set's own split or folds", True)
            default, most, unused = TUNING_FOLDS, _MOST_FOLDS, False
        else:
            split = has_own_split(data)
            label = "Use the data's own split" if split else "Use the data's fold column"
            own = data.folds is not None and choices.toggle("own_folds", label, True)
            default, unused = default_folds(data, TUNING_FOLDS), own and not (split and tuning)
            most = max(2, min(_MOST_FOLDS, int(split_units(data).max()) + 1))
        folds = choices.integer_input("folds", "Folds", default, 2, most, disabled=unused)
        repeats = choices.integer_input(
            "repeats", "Repeats", 1 if tuning else 2, 1, 10, disabled=unused
        )
        seed = choices.integer_input("seed", "Seed", 0, 0, 9999)
        if view == "across":
            return Procedure(folds, repeats, seed, own)
        shuffled = choices.toggle(
            "shuffled",
            "Shuffle the labels",
            help="A control: with labels assigned at random, every method should score at chance.",
        )
        st.caption(
            "Every method gets the same folds. For a paper, 10 folds and 3 repeats is usual."
        )
    return Procedure(folds, repeats, seed, own, shuffled, tuning)


def _chosen() -> list[str]:
    given = address()["methods"].split(",") if "methods" in address().query else USUAL
    return [name for name in _AVAILABLE if name in given]


def _build_model(context: PageContext, method: Method) -> BagClassifier:
    """Build a method. A variant takes its family's settings; a baseline, the positive class."""
    if method.kind == "baseline":
        given = context.settings.parameters(method) if method.positive_parameter else {}
        return method.build(**{p: v for p, v in given.items() if p == method.positive_parameter})
    given = context.settings.parameters(METHODS[method.family or method.name])
    searched = method.grid if isinstance(method, TunedMethod) else None
    pinned = {"variant", *method.fixed, *(searched or ())}
    return method.build(**{p: v for p, v in given.items() if p not in pinned})

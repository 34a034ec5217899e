"""The claim that selection stops by itself, with fewer instances than the positive bags hold."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from milcore.data.dataset import Dataset
from milcore.data.samples import SAMPLES
from milcore.evaluation.cross_validation.cost import fit_cost
from milcore.evaluation.methods import make_method
from milcore.export.multi_dataset import TextTable
from milcore.lessons.claims.claim import ClaimResult, PaperClaim, Results, joined, ruling_of
from milcore.progress import Progress, portion
from milcore.viz.style import NEUTRAL, class_colour, figure

_NO_LIMIT = 100_000  # an nc above the number of instances in any of the samples
_TICKS = [1, 2, 5, 10, 20, 50, 100, 200]
_RULES = {"paper": "The paper's rule", "ours": "With our floor"}


class Convergence(PaperClaim):
    def models(self) -> Mapping[str, Any]:
        return {
            "paper": make_method("milmpc", nc=_NO_LIMIT, min_novelty=0.0),
            "ours": make_method("milmpc", nc=_NO_LIMIT),
        }

    def seconds(self, data: Dataset) -> float:
        bags = np.arange(len(data))
        return sum(fit_cost(model, data, bags).seconds for model in self.models().values())

    def measure(self, data: Dataset, progress: Progress) -> Any:
        positive = SAMPLES[data.name].positive_class
        found: dict[str, Any] = {"positives": int(data.sizes[data.y == positive].sum())}
        for number, (rule, model) in enumerate(self.models().items()):
            model.set_params(positive_class=positive)
            model.fit(data.bags, data.y, portion(progress, number, len(_RULES)))
            found[rule] = [step["size"] for step in model.concept_sets_[positive].history]
        return found

    def judge(self, results: Results) -> ClaimResult:
        floor = self.models()["ours"].min_novelty
        shares = {
            rule: {title: found[rule][-1] / found["positives"] for title, found in results.items()}
            for rule in _RULES
        }
        below = [title for title, share in shares["paper"].items() if share < 1]
        everything = [title for title in results if title not in below]
        kinds = {"takes every positive instance of": everything, "stops short on": below}
        parts = [f"{words} {joined(titles)}" for words, titles in kinds.items() if titles]
        text = f"By the paper's rule, selection {', and '.join(parts)}. "
        least, most = min(shares["ours"].values()), max(shares["ours"].values())
        text += f"With our floor on novelty it stops at {least:.0%} to {most:.0%} of them."
        cells = {
            title: {"Positive instances": f"{found['positives']:,}"}
            | {
                words: f"{found[rule][-1]:,} [{len(found[rule])} concepts]"
                for rule, words in _RULES.items()
            }
            for title, found in results.items()
        }
        caption = (
            "Instances selected when MILMPC stops, trained on all the bags with no limit nc. The "
            f"paper's rule is min_novelty=0, and ours min_novelty={floor:g}."
        )
        sheet = TextTable(pd.DataFrame(cells).rename_axis("Instances"), set(), caption)
        return ClaimResult(ruling_of(below, everything), text, sheet, _growth(results))


def _growth(results: Results) -> go.Figure:
    drawn = figure(
        "Lines: the paper's rule. Dots: where the novelty floor, which is ours, stops it",
        280,
        xaxis={"title": {"text": "Concepts selected"}, "type": "log", "tickvals": _TICKS},
        yaxis={"title": {"text": "Positive instances"}, "tickformat": ".0%", "range": [0, 1.06]},
    )
    drawn.add_hline(1, line={"color": NEUTRAL, "dash": "dot", "width": 1})
    for k, (title, found) in enumerate(results.items()):
        paper, ours = (np.array(found[rule]) / found["positives"] for rule in _RULES)
        colour, steps = class_colour(k), np.arange(1, len(paper) + 1)
        drawn.add_scatter(x=steps, y=paper, name=title, mode="lines", line={"color": colour})
        drawn.add_scatter(
            x=[len(ours)],
            y=ours[-1:],
            name=f"{title}, with our floor",
            mode="markers",
            marker={"color": colour, "size": 11},
            showlegend=False,
        )
    return drawn

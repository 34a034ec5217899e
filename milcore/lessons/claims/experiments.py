"""A claim of one of the papers, and the four kinds of experiment that test one."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from time import thread_time
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from sklearn.base import clone
from threadpoolctl import threadpool_limits

from milcore.data.dataset import Dataset
from milcore.data.samples import SAMPLES
from milcore.data.wording import join_with_and
from milcore.evaluation.comparison import compare
from milcore.evaluation.cross_validation.cost import fit_cost, fold_cost
from milcore.evaluation.folds import Procedure
from milcore.evaluation.holdout import holdout
from milcore.evaluation.intervals import mean_of
from milcore.evaluation.measures import score
from milcore.evaluation.methods import make_method, settings_of, title_of
from milcore.export.multi_dataset import TextTable, dataset_table, scores_of, text_table
from milcore.models.m3i.paper import PaperFormulation
from milcore.progress import Progress, portion
from milcore.viz.style import NEUTRAL, class_colour, figure

Ruling = Literal["Holds", "Mixed", "Not shown", "Contradicted"]
Results = Mapping[str, Any]  # what `measure` gave, by the title of each sample
PROCEDURE = Procedure(folds=5, repeats=2)  # ten fits: enough for an interval, and quick to wait for
_REPEATS = 3  # timings, of which the least counts
_CLEARLY = 1.5  # times as long; smaller gaps come and go with the machine's load
_STEPS = ("train", "classify")
_NO_LIMIT = 100_000  # an nc above the number of instances in any of the samples
_TICKS = [1, 2, 5, 10, 20, 50, 100, 200]  # of the logarithmic axis of concepts
_RULES = {"paper": "The paper's rule", "ours": "With our floor"}


class ClaimResult(NamedTuple):
    ruling: Ruling
    text: str
    table: TextTable
    figure: go.Figure | None = None


@dataclass(frozen=True)
class PaperClaim(ABC):
    """One claim, and the experiment that tests it.

    Attributes:
        name: What the address calls it.
        paper: "M3I" or "MILMPC".
        says: The claim, in our words.
        test: The experiment.
        wanted: The samples that it runs on, if they are installed.
    """

    name: str
    paper: str
    title: str
    says: str
    test: str
    wanted: tuple[str, ...]

    @property
    def samples(self) -> list[str]:
        return [name for name in self.wanted if SAMPLES[name].available]

    @abstractmethod
    def models(self) -> Mapping[str, Any]:
        """Build the experiment's unfitted estimators, by name."""

    def seconds(self, data: Dataset) -> float:
        """Estimate how long `measure` takes: by default, as long as cross-validating the models."""
        data, splits = PROCEDURE.prepare(data)
        costs = (fold_cost(model, data, splits[0].train) for model in self.models().values())
        return len(splits) * sum(cost.seconds for cost in costs)

    @abstractmethod
    def measure(self, data: Dataset, progress: Progress) -> Any:
        """Run the experiment on one sample, and return JSON values."""

    @abstractmethod
    def judge(self, results: Results) -> ClaimResult: ...


def _ruling(confirmed: Sequence[object], refuted: Sequence[object]) -> Ruling:
    """Rule from the cases that clearly went for the claim, and clearly against it."""
    if confirmed:
        return "Mixed" if refuted else "Holds"
    return "Contradicted" if refuted else "Not shown"


def _where(samples: Mapping[str, Sequence[str]]) -> str:
    """Join each phrase to its samples, as in "ahead on A and B, and behind on C"."""
    return ", and ".join(
        f"{words} {join_with_and(titles)}" for words, titles in samples.items() if titles
    )


@dataclass(frozen=True)
class AccuracyClaim(PaperClaim):
    """A cross-validated comparison of one method with its rivals.

    Attributes:
        method: The method that the paper says is better.
        rivals: Those that it is said to beat.
        beside: Others to show.
        no_worse: Whether the claim is only that it is no worse.
    """

    method: str
    rivals: tuple[str, ...]
    beside: tuple[str, ...] = ()
    no_worse: bool = False

    def models(self) -> Mapping[str, Any]:
        return {name: make_method(name) for name in (self.method, *self.beside, *self.rivals)}

    def measure(self, data: Dataset, progress: Progress) -> Any:
        found = compare(data, self.models(), PROCEDURE, progress=progress)
        measure = found.measures[0]
        leads = {name: found.difference(self.method, name, measure) for name in self.rivals}
        return {"scores": scores_of(found, measure), "leads": leads}

    def judge(self, results: Results) -> ClaimResult:
        """Count a paired difference for or against the claim only if its interval excludes 0."""
        wins: list[str] = []
        losses: list[str] = []
        sentences, short = [], False
        for rival in self.rivals:
            leads = {title: result["leads"][rival] for title, result in results.items()}
            said = {title: f"{title} ({100 * lead[0]:+.1f})" for title, lead in leads.items()}
            better = [said[title] for title, (_, low, _, _) in leads.items() if low > 0]
            worse = [said[title] for title, (_, _, high, _) in leads.items() if high < 0]
            clear = _where({"clearly ahead on": better, "clearly behind on": worse})
            least, most = (100 * pick(lead[0] for lead in leads.values()) for pick in (min, max))
            unclear = f"never clearly ahead or behind ({least:+.1f} to {most:+.1f})"
            sentences.append(f"Against {title_of(rival)} it is {clear or unclear}.")
            wins, losses, short = wins + better, losses + worse, short or not better
        ruling: Ruling = _ruling(wins, losses)
        if self.no_worse and not losses:
            ruling = "Holds"
        elif ruling == "Holds" and short:  # it beats some of its rivals, and others nowhere
            ruling = "Mixed"
        text = " ".join(sentences).replace(" it is ", f", {title_of(self.method)} is ", 1)
        text += " Gaps are in percentage points."
        scores = dataset_table({title: result["scores"] for title, result in results.items()})
        return ClaimResult(ruling, text, text_table(scores))


class SpeedClaim(PaperClaim):
    """Times class-to-bag distances against bag-to-bag ones."""

    def models(self) -> Mapping[str, Any]:
        return {name: make_method(name) for name in ("c2b", "m3i", "citation-knn")}

    def seconds(self, data: Dataset) -> float:
        train = holdout(data)[0]
        return _REPEATS * sum(fold_cost(m, data, train).seconds for m in self.models().values())

    def measure(self, data: Dataset, progress: Progress) -> Any:
        train, test = (data.subset(bags) for bags in holdout(data))
        times: dict[str, list[list[float]]] = {name: [] for name in self.models()}
        with threadpool_limits(1):  # so that this thread's time is all the time
            for repeat in range(_REPEATS):
                for name, model in self.models().items():
                    progress(repeat / _REPEATS, f"Timing {title_of(name)}")
                    started = thread_time()
                    model.fit(train.bags, train.y)
                    trained = thread_time()
                    model.predict(test.bags)
                    times[name].append([trained - started, thread_time() - trained])
        return {name: list(map(min, zip(*runs, strict=True))) for name, runs in times.items()}

    def judge(self, results: Results) -> ClaimResult:
        ratios = {
            title: max(times["m3i"][1], 1e-6) / max(times["citation-knn"][1], 1e-6)
            for title, times in results.items()
        }
        quicker = [title for title, ratio in ratios.items() if ratio < 1 / _CLEARLY]
        slower = [title for title, ratio in ratios.items() if ratio > _CLEARLY]
        each = join_with_and([f"{ratio:.1f} on {title}" for title, ratio in ratios.items()])
        text = (
            f"To classify new bags, M3I takes this many times as long as {title_of('citation-knn')}"
            f": {each}. Both match each new instance against the training instances, so a class "
            "saves comparisons of bags but not of instances."
        )
        cells = {
            title: {
                f"{title_of(name)}, to {step}": f"{1000 * seconds[j]:,.1f}"
                for j, step in enumerate(_STEPS)
                for name, seconds in times.items()
            }
            for title, times in results.items()
        }
        settings = " ".join(f"{title_of(n)}: {settings_of(m)}." for n, m in self.models().items())
        caption = (
            f"Milliseconds of one core, the least of {_REPEATS} runs: training on three quarters "
            f"of the bags, and classifying the rest. {settings}"
        ).replace(": .", ".")
        table = TextTable(pd.DataFrame(cells).rename_axis("Method"), set(), caption)
        return ClaimResult(_ruling(quicker, slower), text, table)


class ThresholdClaim(PaperClaim):
    """Lets each fold's model decide twice: by the paper's threshold, and by ours."""

    def models(self) -> Mapping[str, Any]:
        return {"m3i": make_method("m3i")}

    def seconds(self, data: Dataset) -> float:
        return 1.5 * super().seconds(data)  # the training bags are scored too

    def measure(self, data: Dataset, progress: Progress) -> Any:
        data, splits = PROCEDURE.prepare(data)
        thresholds, f1, found = [], [], []
        for number, split in enumerate(splits):
            train, test = data.subset(split.train), data.subset(split.test)
            model = clone(self.models()["m3i"])
            model.fit(train.bags, train.y, portion(progress, number, len(splits), "Training M3I"))
            own = model.c2b_distances(train.bags, np.arange(len(train)))
            thresholds.append(PaperFormulation.thresholds(own, train.membership))
            scores, truth = model.class_scores(test.bags), test.membership
            rules = (model.c2b_distances(test.bags) < thresholds[-1], model.choose(scores))
            f1.append([score(truth, scores, chosen, True)["micro_f1"] for chosen in rules])
            found.append([(chosen & truth).sum(axis=0) for chosen in (*rules, truth)])
        hits, values = np.sum(found, axis=0), np.array(f1)
        return {
            "classes": data.class_names,
            "thresholds": np.mean(thresholds, axis=0).tolist(),
            "recall": (hits[:2] / hits[2].clip(1)).tolist(),
            "f1": values.mean(axis=0).tolist(),
            "lead": mean_of(values[:, 0] - values[:, 1], "micro_f1", data, splits),
            "procedure": PROCEDURE.describe(data, splits),
        }

    def judge(self, results: Results) -> ClaimResult:
        ((title, found),) = results.items()
        (paper, ours), (_, _, high, _) = found["f1"], found["lead"]
        ruling: Ruling = "Contradicted" if high < 0 else "Holds"
        gap = "is more than luck" if high < 0 else "does not count against it"
        text = (
            f"With the paper's threshold the micro F1 is {paper:.2f}, and with ours {ours:.2f}; "
            f"that gap {gap}. The paper's finds {np.mean(found['recall'][0]):.0%} of the true "
            "labels. It is a mean, so many of a class's own bags lie beyond it."
        )
        rows = {
            "The paper's threshold b": [f"{value:.3g}" for value in found["thresholds"]],
            "Labels found with it": [f"{value:.0%}" for value in found["recall"][0]],
            "Labels found with ours": [f"{value:.0%}" for value in found["recall"][1]],
        }
        cells = pd.DataFrame(rows, index=found["classes"]).T.rename_axis("Class")
        caption = (
            f"{title}: {found['procedure']}. Thresholds are means over the folds. Ours is the cut "
            "with the best F1 on the training bags, in the distance relative to the other "
            f"classes'. M3I: {settings_of(self.models()['m3i'])}."
        )
        return ClaimResult(ruling, text, TextTable(cells, set(), caption))


class ConvergenceClaim(PaperClaim):
    """Counts the instances that selection has taken when it stops by itself."""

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
        takes = _where({"takes every positive instance of": everything, "stops short on": below})
        text = f"By the paper's rule, selection {takes}. "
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
        table = TextTable(pd.DataFrame(cells).rename_axis("Instances"), set(), caption)
        return ClaimResult(_ruling(below, everything), text, table, _growth(results))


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

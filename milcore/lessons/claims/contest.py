"""A claim that one method classifies better than others, tested on identical folds."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from milcore.data.dataset import Dataset
from milcore.evaluation.comparison import compare
from milcore.evaluation.cross_validation.cost import fold_cost
from milcore.evaluation.folds import Procedure
from milcore.evaluation.methods import make_method, title_of
from milcore.export.multi_dataset import across, scores_of, sheet_of
from milcore.lessons.claims.claim import ClaimResult, PaperClaim, Results, Ruling, joined, ruling_of
from milcore.progress import Progress

PROCEDURE = Procedure(folds=5, repeats=2)


@dataclass(frozen=True)
class Contest(PaperClaim):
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

    def seconds(self, data: Dataset) -> float:
        data, splits = PROCEDURE.prepare(data)
        costs = (fold_cost(model, data, splits[0].train) for model in self.models().values())
        return len(splits) * sum(cost.seconds for cost in costs)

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
            kinds = {"clearly ahead on": better, "clearly behind on": worse}
            parts = [f"{words} {joined(found)}" for words, found in kinds.items() if found]
            least, most = (100 * pick(lead[0] for lead in leads.values()) for pick in (min, max))
            unclear = f"never clearly ahead or behind ({least:+.1f} to {most:+.1f})"
            sentences.append(f"Against {title_of(rival)} it is {', and '.join(parts) or unclear}.")
            wins, losses, short = wins + better, losses + worse, short or not better
        ruling: Ruling = ruling_of(wins, losses)
        if self.no_worse and not losses:
            ruling = "Holds"
        elif ruling == "Holds" and short:  # it beats some of its rivals, and others nowhere
            ruling = "Mixed"
        text = " ".join(sentences).replace(" it is ", f", {title_of(self.method)} is ", 1)
        text += " Gaps are in percentage points."
        scores = across({title: result["scores"] for title, result in results.items()})
        return ClaimResult(ruling, text, sheet_of(scores))

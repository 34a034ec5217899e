"""What a comparison shows, in words."""

from typing import NamedTuple

from milcore.data.wording import join_with_and
from milcore.evaluation.comparison import Comparison
from milcore.evaluation.measures import measure_title
from milcore.evaluation.methods import is_baseline, title_of


class Verdict(NamedTuple):
    """`caution` is set when the result speaks against the methods, or against the evaluation."""

    text: str
    caution: bool = False


def verdict(comparison: Comparison, measure: str | None = None) -> Verdict:
    """Say which finished method leads, and whether it is significantly ahead of the baselines."""
    measure = measure or comparison.measures[0]
    title = measure_title(measure, comparison.data.multilabel)
    title = title if title.isupper() else title[0].lower() + title[1:]
    best = comparison.best(measure)
    if best is None:
        return Verdict(f"No method has a value for {title} on these folds.")
    if comparison.procedure.shuffled:
        return _control(comparison)
    value = f"{comparison.interval(best, measure).mean:.3f}"
    others = [name for name in comparison.finished if name != best]
    if not others:
        return Verdict(f"{title_of(best)} scores {value} in {title}.")
    means = {name: f"{comparison.interval(name, measure).mean:.3f}" for name in comparison.finished}
    if len(tied := [name for name, mean in means.items() if mean == value]) > 1:
        text = f"{join_with_and(map(title_of, tied))} tie for the best {title}, {value}."
        if any(is_baseline(comparison.models[name]) for name in tied):
            return Verdict(f"{text} No method does better than the best baseline here.", True)
        return Verdict(text)
    if len(comparison.splits) == 1:
        text = f"{title_of(best)} has the best {title}, {value}."
        caution = is_baseline(comparison.models[best])
        return Verdict(f"{text} One split cannot show whether that lead is luck.", caution)
    unclear = [name for name in others if not comparison.difference(name, best, measure).p < 0.05]
    baselines = [name for name in others if is_baseline(comparison.models[name])]
    lead = f"has the best {title}, {value}."

    def unsettled(names: list[str]) -> str:
        scored = [f"{title_of(name)} ({means[name]})" for name in names]
        return f"folds cannot show that its lead over {join_with_and(scored)} is more than luck."

    if is_baseline(comparison.models[best]) and len(baselines) < len(others):
        close = [name for name in unclear if name not in baselines]
        rest = f"These {unsettled(close)}" if close else "The other methods are clearly behind it."
        return Verdict(f"A baseline, {title_of(best)}, {lead} {rest}", True)
    lead = f"{title_of(best)} {lead}"
    if close := [name for name in unclear if name in baselines]:
        return Verdict(f"{lead} But these {unsettled(close)} More bags would settle it.", True)
    if baselines:
        rivals = "other method" if is_baseline(comparison.models[best]) else "baseline"
        lead += f" It is ahead of every {rivals} here by more than the interval."
    if unclear:
        return Verdict(f"{lead} These {unsettled(unclear)}")
    return Verdict(lead if baselines else f"{lead} Its lead is larger than the interval.")


def _control(comparison: Comparison) -> Verdict:
    """Judge the shuffled-label control by AUC, the one score whose chance level is fixed."""
    start = "Control: the labels were shuffled, so no method should do better than chance."
    if comparison.data.multilabel or comparison.best("auc") is None or len(comparison.splits) == 1:
        return Verdict(f"{start} Scores well above the majority class's would point to a leak.")
    above = [name for name in comparison.finished if comparison.interval(name, "auc").low > 0.5]
    if not above:
        return Verdict(f"{start} None does: no AUC is above 0.5 by more than its interval.")
    text = f"{start} Yet the AUC of {join_with_and(map(title_of, above))} is above 0.5."
    return Verdict(f"{text} One shuffle can be lucky, so try other seeds.", True)

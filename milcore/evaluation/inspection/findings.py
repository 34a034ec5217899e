"""The trust checks in words, for the page and the report alike. All text is plain."""

from typing import NamedTuple

from milcore.data.wording import counted
from milcore.evaluation.run import Run
from milcore.evaluation.trust import HEADLINE_SHARE, LEFT_OUT, REFITS, Check, Trust

_SIDES = {"any": "held-out", "training": "training"}
_NONE_HELD_OUT = "No bag is held out, and this check needs bags that the model has not seen."


class Statistic(NamedTuple):
    name: str
    value: str
    chance: str
    verdict: str
    basis: str


class Finding(NamedTuple):
    """Without figures, `reading` says why there are none."""

    question: str
    figures: list[Statistic]
    reading: str


def findings(run: Run, trust: Trust) -> list[Finding]:
    noun = run.noun
    return [_removal(run, trust, noun), _agreement(run, trust, noun), _stability(run, trust, noun)]


def _figure(run: Run, name: str, check: Check, quantity: str, form: str = ".2f") -> Statistic:
    value, chance = (format(number, form).replace("-", "−") for number in check[:2])
    basis = counted(check.bags, f"{_SIDES[run.quantity(quantity).bags]} {run.data.nouns.bag}")
    basis += f" in {counted(check.units, 'group')}" * (check.units < check.bags)
    return Statistic(name, value, chance, check.verdict, basis)


def _removal(run: Run, trust: Trust, noun: str) -> Finding:
    question = f"Do the top {noun}s matter?"
    if trust.removal is None:
        single = "Every held-out bag has one instance, so none can be removed."
        return Finding(question, [], single if len(run.test) else _NONE_HELD_OUT)
    name = f"Fall in score without the top {HEADLINE_SHARE:.0%}"
    return Finding(
        question,
        [_figure(run, name, trust.removal, "evidence", ".3g")],
        f"The {noun}s with the most evidence for the predicted class are removed; chance removes "
        "as many at random. A larger fall means that the map shows what the model uses. It does "
        "not show that the model is right to use it.",
    )


def _agreement(run: Run, trust: Trust, noun: str) -> Finding:
    """Lead with the hits and false alarms of activation, the map of held-out bags."""
    figures = [
        _figure(run, f"Peak of {q} on the target", check, q, ".0%")
        for q, check in trust.pointing.items()
    ]
    figures[1:1] = _detection(run, trust)
    figures += [_figure(run, f"AUC of {q}", check, q) for q, check in trust.agreement.items()]
    reading = (
        "Masks or instance labels, which training never sees, say where the class is. A map is "
        "compared with a mask pixel by pixel, and an AUC of 1 ranks all of the target first. Good "
        "accuracy with few hits means that the model leans on context, such as the grass round a "
        "cow."
    )
    if not len(run.test) and not figures:
        reading = _NONE_HELD_OUT
    elif run.data.instance_truth is None:
        reading = (
            "This data has no masks or instance labels, so it cannot be checked whether the right "
            f"{noun}s are lit. Add them on upload."
        )
    elif not trust.pointing:
        reading = f"No held-out bag has both true and other {noun}s."
    return Finding("Does the map find the target?", figures, reading)


def _detection(run: Run, trust: Trust) -> list[Statistic]:
    k, figures = run.witness_class, []
    name = "the class" if k is None else run.data.class_names[k]
    if trust.lit:
        figures.append(_figure(run, f"Lit with {name}", trust.lit, "activation", ".0%"))
    if trust.dark:
        dark = _figure(run, f"Dark without {name}", trust.dark, "activation", ".0%")
        figures.append(
            dark._replace(basis=f"{dark.basis}; {1 - trust.dark.value:.0%} false alarms")
        )
    return figures


def _stability(run: Run, trust: Trust, noun: str) -> Finding:
    figures = [_figure(run, f"Rank correlation of {q}", c, q) for q, c in trust.stability.items()]
    reading = (
        f"The model is refitted {REFITS} times, each on {1 - LEFT_OUT:.0%} of the training bags. "
        f"At 1, all refits order a bag's {noun}s alike. Below about 0.5, do not read much into "
        f"any single {noun}. The refits share bags, so new data would agree less."
    )
    if not figures:
        reading = "There are too few bags to resample, or no map that varies within a bag."
    return Finding("Would other bags give this map?", figures, reading)

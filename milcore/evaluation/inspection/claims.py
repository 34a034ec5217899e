"""What may honestly be said of a run. Every claim follows its result on the held-out bags."""

from typing import Literal, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from scipy.special import bdtr

from milcore.data.dataset import Dataset
from milcore.data.wording import counted, listed
from milcore.evaluation.cross_validation.cost import fold_cost
from milcore.evaluation.groups import split_units
from milcore.evaluation.inspection.shortcuts import shortcuts
from milcore.evaluation.intervals import wilson
from milcore.evaluation.run import Run, fit_copy
from milcore.models.registry import METHODS

Kind = Literal["learned", "untested", "chance", "flat", "behind", "shortcut"]
_SIGNIFICANCE = 0.05  # the usual level; a result with a higher p-value is not called learned
# A baseline is far ahead by this much accuracy, with this one-sided p-value. The level is lax
# because the claim only sends the user to Compare.
_FAR_AHEAD, _FAR_AHEAD_P = 0.1, 0.1
_QUICK = 3.0  # seconds that a page may wait for one baseline; a slower one is left to Compare
_SLIGHT = 0.05  # a judgement: thresholds this near to even are not worth a sentence on every page
_FLAT = 0.05  # weights are flat if nearly all lie within this share of their mean


class Claim(NamedTuple):
    """A sentence of plain text and, unless all is well, what to do next."""

    kind: Kind
    text: str
    next_step: str = ""

    @property
    def caution(self) -> bool:
        return self.kind not in ("learned", "untested")

    def __str__(self) -> str:
        return f"{self.text} {self.next_step}".strip()


def claims(run: Run) -> list[Claim]:
    """List any shortcuts, the overall result, and then other doubts. This fits quick baselines."""
    whole, found = headline(run), []
    if whole.kind == "learned":
        classes = range(len(run.data.class_names))
        if weak := [k for k in classes if class_claim(run, k).kind == "chance"]:
            names = listed(run.data.class_names[k] for k in weak)
            text = f"It finds {names} no better than chance, so such maps show nothing learned."
            found.append(Claim("chance", text, _next_step(run)))
    return [*shortcut_claims(run), whole, *found, *filter(None, [baseline_claim(run)])]


def threshold_note(run: Run, bag: int | None = None) -> str:
    """Say from which probability a class is predicted, unless the likeliest always is.

    With several classes, slight differences are mentioned only for a `bag` that they decide.
    """
    thresholds, names = run.model.probability_thresholds_, run.data.class_names
    even = 0.5 if run.model.multilabel_ else 1 / len(names)
    moved = np.abs(thresholds - even) >= 0.005  # differs in whole percent
    if not (run.model.calibrated and moved.any()):
        return ""
    each = np.array([f"{name} from {t:.0%}" for name, t in zip(names, thresholds, strict=True)])
    if len(names) > 2 and not run.model.multilabel_:
        decisive = bag is not None and not run.predicted[bag, run.probabilities[bag].argmax()]
        if np.abs(thresholds - even).max() < _SLIGHT and not decisive:
            return ""
        rule = f"the class furthest above its threshold ({listed(each.tolist(), 5)})"
    else:
        stated = moved if run.model.multilabel_ else thresholds < even
        rule = f"{listed(each[stated].tolist(), 5)} probability upwards"
    return f"To allow for class sizes, {run.method.title} predicts {rule}."


def shortcut_claims(run: Run) -> list[Claim]:
    """List what must be said before the result: columns that predict the label by themselves."""
    return [Claim("shortcut", found.text, found.next_step) for found in shortcuts(run)]


def headline(run: Run) -> Claim:
    """State the held-out accuracy, and whether it is significantly above chance."""
    if not len(run.test) or run.data.y is None:
        text = "No labelled bag is held out, so nothing shows whether the model has learned."
        return Claim("untested", text, "Hold some bags out, or cross-validate on Compare.")
    right, count = int(run.right[run.test].sum()), len(run.test)
    independent, bag = _independent(run), run.data.nouns.bag
    low, high = wilson(right / count * independent, independent)
    text = (
        f"{run.method.title} is right on {right:,} of {counted(count, f'held-out {bag}')} "
        f"({right / count:.0%}; likely {low:.0%} to {high:.0%} on others like them)."
    )
    if run.data.multilabel:
        text += " A prediction is right only if all its labels are."
    if len(run.train):
        text += f" Always giving the commonest answer scores {run.accuracy()[1]:.0%}."
    if by_group := run.group_accuracy():
        text += f" Per group, it is right on {by_group[0]:,} of {by_group[1]:,}."
    p_values = [_class_p_values(run, k) for k in range(len(run.data.class_names))]
    tests = 1 if len(p_values) == 2 and not run.data.multilabel else len(p_values)
    if (
        min(found for found, _ in p_values) * tests <= _SIGNIFICANCE
        or _accuracy_p_value(run) <= _SIGNIFICANCE
    ):
        return Claim("learned", text)
    if min(best for _, best in p_values) * tests > _SIGNIFICANCE:
        kind: Kind = "untested" if right / count > 0.8 else "chance"
        return Claim(kind, f"{text} So few bags cannot rule out luck.", _CROSS_VALIDATE)
    return Claim("chance", f"{text} That is no clear step above chance.", _next_step(run))


def class_claim(run: Run, k: int) -> Claim:
    """State whether the model tells class k from the rest."""
    name, has, given = run.data.class_names[k], run.truth[run.test, k], run.predicted[run.test, k]
    if has.all() or not has.any():
        text = f"The held-out bags cannot test {name}: that takes some with it and some without."
        return Claim("untested", text, _CROSS_VALIDATE)
    text = (
        f"{run.method.title} finds {name} in {(has & given).sum():,} of the "
        f"{counted(int(has.sum()), 'held-out bag')} with it, and wrongly in "
        f"{(~has & given).sum():,} of the {(~has).sum():,} without."
    )
    p, best = _class_p_values(run, k)
    if p <= _SIGNIFICANCE:
        return Claim("learned", text)
    if best > _SIGNIFICANCE:
        return Claim("untested", f"{text} So few bags cannot rule out luck.", _CROSS_VALIDATE)
    return Claim("chance", f"{text} That is no clear step above chance.", _next_step(run))


def map_claim(run: Run, quantity: str, k: int) -> Claim:
    """Write the sentence over a map of class k. Only here is a model said to have learned a map."""
    about, name, tested = run.quantity(quantity), run.data.class_names[k], class_claim(run, k)
    if quantity not in run.method.quantities:
        text = f"{about.title} comes from the training bags' labels alone, and from no model."
        if tested.kind == "chance":
            text += f" {run.method.title} itself finds {name} no better than chance."
        return Claim("untested", text)
    if about.shape == "weight" and _is_flat(run, quantity, k):
        text = f"{about.title} is flat for {name}: every {run.noun} counts about the same."
        return Claim("flat", f"{text} This map says nothing.", about.if_flat)
    if tested.kind == "learned":
        shortcut = next(iter(shortcuts(run)), None)
        if shortcut and shortcut.used:
            text = f"{shortcut.text} This map may show nothing else."
            return Claim("shortcut", text, shortcut.next_step)
        what = "to rely on" if about.shape != "signed" else "count"
        source = f"Only whole {run.data.nouns.bag}s were labelled, yet"
        if run.training.marks:
            source = "From the labels and your marks,"
        text = f"{source} {run.method.title} learned which {run.noun}s"
        caveat = f"{shortcut.text} " if shortcut else ""
        return Claim("learned", f"{caveat}{text} {what} for {name}.")
    doubt = "may be noise" if tested.kind == "chance" else "is untested"
    return tested._replace(text=f"{tested.text} This map {doubt}.")


def baseline_claim(run: Run) -> Claim | None:
    """Name a simple baseline that is trained on the same bags and is far ahead, if one is."""
    if not (len(run.train) and len(run.test)):
        return None
    ours = run.right[run.test]
    for name, right in sorted(_baselines(run).items(), key=lambda pair: -pair[1].mean()):
        won, lost = int((right & ~ours).sum()), int((ours & ~right).sum())
        if won - lost >= _FAR_AHEAD * len(ours) and bdtr(lost, won + lost, 0.5) <= _FAR_AHEAD_P:
            method = METHODS[name]
            text = (
                f"A simple baseline is far ahead: {method.title} scores {right.mean():.0%} on the "
                f"same held-out bags, and {run.method.title} {ours.mean():.0%}. {method.summary}"
            )
            return Claim("behind", text, "Confirm that on Compare, then tune or change the method.")
    return None


_CROSS_VALIDATE = "Cross-validate on Compare, which tests every bag."
_RIGHT: WeakKeyDictionary[Dataset, dict[bytes, dict[str, np.ndarray]]] = WeakKeyDictionary()


def _baselines(run: Run) -> dict[str, np.ndarray]:
    """Find which held-out bags each quick baseline gets right, once for each split."""
    data, known = run.data, _RIGHT.setdefault(run.data, {})
    if (split := run.train.tobytes() + b"/" + run.test.tobytes()) not in known:
        found = {}
        for method in METHODS.values():
            if method.kind == "baseline" and method.usual:
                if fold_cost(model := method.build(), data, run.train).seconds > _QUICK:
                    continue
                model = fit_copy(model, run.training)
                chosen = model.choose(model.class_scores([data.bags[i] for i in run.test]))
                found[method.name] = (chosen == run.truth[run.test]).all(axis=1)
        known[split] = found
    return known[split]


def _independent(run: Run) -> int:
    """Count the held-out bags, with those of one group and the same labels counting once."""
    pairs = np.column_stack([split_units(run.data), run.truth])[run.test]
    return len(np.unique(pairs, axis=0))


def _class_p_values(run: Run, k: int) -> tuple[float, float]:
    """Return the p-value of Fisher's exact test for class k, and that of a perfect result.

    The bags of one group and label count once.
    """
    from scipy.stats import hypergeom

    has, given, count = run.truth[run.test, k], run.predicted[run.test, k], _independent(run)
    hits, true, said = (round(count * each.mean()) for each in (has & given, has, given))
    found, best = hypergeom.sf([hits - 1, true - 1], count, true, [said, true])
    return float(found), float(best)


def _accuracy_p_value(run: Run) -> float:
    """Test the accuracy against the majority rate, which has power when classes are small."""
    count, truth = _independent(run), run.truth[run.test]
    commonest = np.unique(truth, axis=0, return_counts=True)[1].max() / len(truth)
    wrong = count - round(count * run.right[run.test].mean())
    return float(bdtr(wrong, count, 1 - commonest))


def _is_flat(run: Run, quantity: str, k: int) -> bool:
    tables = run.values(quantity, run.bags_with(quantity))
    values = np.concatenate([table[:, k] for table in tables])
    if not len(values := values[np.isfinite(values)]):
        return False
    return bool(np.ptp(np.quantile(values, [0.001, 0.999])) <= _FLAT * np.abs(values).mean())


def _next_step(run: Run) -> str:
    if run.data.recipe.get("features") == "classic":
        return "Read the pictures again with DINOv2 features, or add more of them."
    return "See on Compare whether any method does better. If none does, add bags or features."

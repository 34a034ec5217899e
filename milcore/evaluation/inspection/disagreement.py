"""Where evidence and likeness disagree: signs of a right answer for a wrong reason."""

from typing import NamedTuple

import numpy as np

from milcore.data.wording import listed
from milcore.evaluation.explanation import Explanation

# These limits are judgements, and were not tuned.
_NAMED = 0.5  # of the strongest such evidence, from which an instance is named
_SLIGHT = 0.1  # of the strongest evidence either way; less is not worth a word
_MOST = 3  # instances that a sentence names


class Disagreement(NamedTuple):
    """For one bag and class. Instances are listed from the most striking.

    Attributes:
        strong_but_unlike: Instances with strong evidence for the class that do not look like it.
        alike_but_against: Those that look most like the class, and whose evidence is against it.
        share: Of all the evidence for the class, the share on instances that do not look like it.
    """

    strong_but_unlike: list[int]
    alike_but_against: list[int]
    share: float
    sentence: str

    @property
    def found(self) -> bool:
        return bool(self.strong_but_unlike or self.alike_but_against)


def disagreement(why: Explanation, k: int | str) -> Disagreement | None:
    """Compare a bag's likeness and evidence for class k. Return None if neither speaks for it.

    An instance has little likeness if it is in the lowest third of the bag's range, or not above
    0 and below the middle. The two disagree if such instances hold the strongest evidence or most
    of it, or if the most alike instance speaks against the class.
    """
    if "likeness" not in why.shown.quantities:
        return None
    k = why.shown.data.class_index(k)
    likeness, evidence = (
        why.shown.values("likeness", [why.bag])[0][why.on, k],
        why.evidence[why.on, k],
    )
    if max(likeness.max(), evidence.max()) <= 0:
        return None
    place = (likeness - likeness.min()) / (np.ptp(likeness) or np.nan)
    unlike, speaking = (place < 1 / 3) | (place < 1 / 2) & (likeness <= 0), evidence.clip(0)
    share = float(speaking[unlike].sum() / (speaking.sum() or 1))
    leaning = unlike & (speaking > 0) & (speaking >= _NAMED * speaking[unlike].max(initial=0))
    leaning &= share > 0.5 or unlike[evidence.argmax()]
    passing = (
        (likeness == likeness.max())
        & (likeness > 0)
        & (evidence < -_SLIGHT * np.abs(evidence).max())
    )
    strong_but_unlike, alike_but_against = (
        why.on[chosen][np.argsort(-values[chosen], kind="stable")][:_MOST].tolist()
        for chosen, values in ((leaning, evidence), (passing, likeness))
    )
    data, noun = why.shown.data, why.shown.noun
    name, sentences = data.class_names[k], []

    def named(instances: list[int]) -> str:
        names = listed(data.instance_name(why.bag, j) for j in instances)
        return f"{noun}{'s' * (len(instances) > 1)} {names}"

    if strong_but_unlike:
        sentences.append(
            f"{share:.0%} of the evidence for {name} is on {noun}s with little likeness to it, "
            f"above all {named(strong_but_unlike)}. The model may be leaning on context."
        )
    if alike_but_against:
        sentences.append(
            f"Likeness to {name} is highest in {named(alike_but_against)}, where the evidence is "
            "against it."
        )
    agreeing = f"Likeness and evidence for {name} have no marked disagreement in this bag."
    return Disagreement(
        strong_but_unlike, alike_but_against, share, " ".join(sentences) or agreeing
    )

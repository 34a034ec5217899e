"""Labels given per instance: the bag labels that follow from them, and the truth they hold."""

from collections.abc import Iterable

import numpy as np

from milcore.data.labels.classes import check_classes

FLAGS = dict.fromkeys(("1", "1.", "1.0", "+1", "true", "yes", "positive"), 1)
FLAGS |= dict.fromkeys(("0", "0.", "0.0", "-1", "-1.0", "false", "no", "negative"), 0)


def are_flags(texts: Iterable[str]) -> bool:
    """Tell whether the texts, blanks aside, only say yes or no, each in one spelling."""
    meanings = [FLAGS.get(text) for text in {text.lower() for text in texts} - {""}]
    return None not in meanings and len(set(meanings)) == len(meanings)


def labels_from_instances(labels: list[np.ndarray]) -> np.ndarray:
    """Label each bag: yes if any instance says yes, or else with all its instances' classes."""
    sets = [set(bag) - {""} for bag in labels]
    if are_flags(set().union(*sets)):
        return np.array([max(texts, key=lambda t: FLAGS[t.lower()], default="") for texts in sets])
    return np.array([";".join(sorted(texts)) for texts in sets])


def truth_of(
    labels: list[np.ndarray], member: np.ndarray, class_names: list[str]
) -> list[np.ndarray]:
    """Make `Dataset.instance_truth` from a text per instance: a class name, or a yes or no.

    A yes means that the instance shows its bag's class. A class that no instance shows, such as
    the negative one, is unknown throughout.
    """
    sizes = [len(bag) for bag in labels]
    check_classes(sum(sizes), len(class_names))
    distinct: dict[str, int] = {}
    codes = [distinct.setdefault(text, len(distinct)) for bag in labels for text in bag.tolist()]
    texts = np.array(list(distinct), dtype=object)
    check_classes(len(texts), len(class_names))
    if are_flags(texts):
        yes = np.array([FLAGS.get(text.lower(), 0) for text in texts])
        shown = yes[codes, None] * np.repeat(member, sizes, axis=0)
    else:
        sets = [{part.strip() for part in text.split(";")} for text in texts]
        shown = np.array([[name in own for name in class_names] for own in sets])[codes]
    truth = np.where((texts != "")[codes, None] & shown.any(axis=0), shown, np.nan)
    return np.split(truth, np.cumsum(sizes)[:-1])

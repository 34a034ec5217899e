"""From the text of labels to classes, for bags and for instances."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from milcore.data.limits import check_classes
from milcore.data.wording import listed
from milcore.errors import DataError, Question

Texts = dict[str, str]  # from a bag's id to its text in some column. A blank is absent.

NO_CLASS = ";"  # the text of a multi-label bag that has none of the classes
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)
_MISSING = re.compile(
    r"|n[./]?a\.?|n[./]d\.?|-?nan|nat|null|\\n|\?+|\.|'?[-–—]+|missing|unknown|undefined|blank"
    r"|unlabell?ed|no[ _](data|label|value)|#n/a|#[a-z/0]+[!?]|pending|discrepancy|tbd"
    r"|not[ _]?(available|applicable|reported|evaluated|assessed|known|specified|recorded|done"
    r"|performed|tested|determined|provided|collected)|-99+(\.0+)?",
    re.IGNORECASE,
)
_ALLELES = re.compile(r".|((.)\2)+")  # in lower case: a and A differ, and so do aa and Aa
_MOST_GRADES = 10  # distinct numbers in a column that is offered as the label. A judgement
_MOST_CLASSES = 50  # distinct texts in such a column; more are names or remarks. A judgement
FLAGS = dict.fromkeys(("1", "1.", "1.0", "+1", "true", "yes", "positive"), 1)
FLAGS |= dict.fromkeys(("0", "0.", "0.0", "-1", "-1.0", "false", "no", "negative"), 0)


class LabelCandidate(NamedTuple):
    """A column that could be the label: how many bags each class has, and how many have none."""

    name: str
    counts: dict[str, int]
    blanks: int

    def __str__(self) -> str:
        counts = listed((f"{name}: {count:,}" for name, count in self.counts.items()), 4)
        return f"{self.name} ({counts}{f'; blank: {self.blanks:,}' if self.blanks else ''})"


class BagLabels(NamedTuple):
    """The text of each bag that has a label.

    Attributes:
        name: The outcome's name.
        where: The file that gave them, or "" for folders.
        columns: The columns that gave them.
        classes: If they came as one 0/1 column per class, those classes in order.
        lists: Whether `a;b` is two classes.
    """

    name: str
    where: str
    texts: Texts
    columns: Sequence[str] = ()
    classes: list[str] | None = None
    lists: bool = True

    def encoded(self, bags: Sequence[str]) -> tuple[list[int], np.ndarray, list[str], np.ndarray]:
        """Return which bags have a label, their `y`, the class names, and (N, K) membership."""
        rows = [i for i, bag in enumerate(bags) if bag in self.texts]
        texts = [self.texts[bags[i]] for i in rows]
        if self.classes is None:
            y, names = encode_labels(texts, self.lists)
        else:
            names, sets = self.classes, [set(text.split(";")) for text in texts]
            y = np.array(
                [[escape_class_name(name) in own for name in names] for own in sets], dtype=int
            )
        check_classes(len(bags), len(names))
        member = np.zeros((len(bags), len(names)), dtype=bool)
        member[rows] = y if y.ndim == 2 else y.astype(str)[:, None] == np.array(names)
        return rows, y, names, member


class MissingLabels(DataError):
    """Bags without a label, which loading with `missing="drop"` leaves out of training."""


class OutcomeNeeded(Question):
    """Several columns could be the label. `candidates` lists them."""

    candidates: list[LabelCandidate]


def encode_labels(texts: Iterable[str], lists: bool = True) -> tuple[np.ndarray, list[str]]:
    """Return `y` and the class names for one label text per bag.

    `y` holds integers if every label is written as one, and otherwise text. If any label has the
    form `a;b` and `lists` are allowed, it is an (N, K) matrix of 0/1.

    >>> encode_labels(["10", "2", "10"])
    (array([10,  2, 10]), ['2', '10'])
    >>> encode_labels(["sea;sand", "sea"])[0].tolist()
    [[1, 1], [0, 1]]
    """
    labels = [str(text).strip() for text in texts]
    if lists and any(";" in label for label in labels):
        sets = [{part.strip() for part in label.split(";")} - {""} for label in labels]
        names = encode_labels(set().union(*sets))[1]
        check_classes(len(labels), len(names))
        return np.array([[name in own for name in names] for own in sets], dtype=int), names
    whole = all(_INTEGER.fullmatch(label) for label in labels)
    y = np.array([int(label) for label in labels] if whole else labels)
    return y, [str(value) for value in np.unique(y)]


def escape_class_name(name: str) -> str:
    """Return a class's name as it stands in `a;b`."""
    return name.replace(";", ",").strip()


def without_missing(texts: Mapping[str, str], lists: bool = True) -> Texts:
    """Return the texts that are labels, and not blanks or words such as NA or [Not Available].

    Where some have the form `a;b`, a blank means none of the classes.
    """
    plain = {text: _plain(text) for text in set(texts.values())}
    absent = {text for text in plain if _MISSING.fullmatch(text.strip("[]<>() "))}
    rest = set(plain) - absent - {"None"}
    # Some such words are classes beside their like: - and +, unknown and known, None and Mild.
    if any("+" in text and not _NUMBER.fullmatch(text) for text in rest):
        absent -= {"-", "--"}
    if "known" in map(str.lower, rest):
        absent = {text for text in absent if text.lower() != "unknown"}
    if len(rest) > 1 and not any(map(str.istitle, rest)):
        absent.add("None")
    if lists and any(text == NO_CLASS or ";" in text.strip("; ") for text in rest):
        absent.discard("")
    else:
        plain = {text: own.strip("; ") if lists else own for text, own in plain.items()}
    given = {bag: plain[text] or NO_CLASS for bag, text in texts.items() if text not in absent}
    return unify_spellings(given)


def same_label(first: str, second: str) -> bool:
    """Tell whether two texts name the same classes, in any order and spelling."""
    first_set, second_set = ({_canonical(p.strip()) for p in t.split(";")} for t in (first, second))
    return first_set - {""} == second_set - {""}


def unify_spellings(texts: Texts) -> Texts:
    """Return each class in its commonest spelling, and 1.0 as 1 if both occur.

    >>> texts = dict(a="Tumor", b="tumor", c="tumor;1", d="1.0", e="A", f="a")
    >>> list(unify_spellings(texts).values())
    ['tumor', 'tumor', 'tumor;1', '1', 'A', 'a']
    """
    parts = {text: [part.strip() for part in text.split(";")] for text in set(texts.values())}
    counts = Counter(part for text in texts.values() for part in parts[text])
    first: dict[str, str] = {}
    order = sorted(counts, key=lambda part: ("." in part, -counts[part], part))
    usual = {part: first.setdefault(_canonical(part), part) for part in order}
    respelled = {
        text: ";".join(usual[part] for part in own)
        for text, own in parts.items()
        if any(usual[part] != part for part in own)
    }
    return {bag: respelled.get(text, text) for bag, text in texts.items()}


def _canonical(label: str) -> str:
    """Return one text for all spellings of a class."""
    if whole := re.fullmatch(r"\+?(-?\d+)([.,]0+)?", label):
        return whole[1]
    return label if _ALLELES.fullmatch(label.casefold()) else label.casefold()


def _plain(label: str) -> str:
    """Drop the full stop that ends UCI's rows, and read `numpy.savetxt`'s 1.000e+00 as 1."""
    if re.fullmatch(r"-?\d+(\.\d+)?[eE]\+\d\d", label):
        return f"{float(label):.15g}"
    return label[:-1] if re.fullmatch(r"-?\d+\.", label) else label


def are_numbers(texts: Iterable[str]) -> bool:
    return all(map(_NUMBER.fullmatch, texts))


def is_measurement(texts: Texts) -> bool:
    """Tell whether the texts are a continuous quantity, and not the codes of classes."""
    counts = Counter(texts.values())
    if len(counts) < 3 or not are_numbers(counts):
        return False
    values = np.array([float(text.replace(",", ".")) for text in counts])
    if (values != np.round(values)).any():
        return len(counts) > min(_MOST_GRADES, len(texts) / 2)
    if len(counts) >= 8 and len(counts) > 0.6 * len(texts):  # nearly a number per bag
        return True
    numbered = values.min() in (0, 1) and values.max() < 1.5 * len(counts)
    return len(counts) > 2 * _MOST_GRADES and not numbered and min(counts.values()) == 1


def could_be_outcome(texts: Texts) -> bool:
    """Tell whether the texts sort the bags into a few classes."""
    values = set(texts.values())
    if any(";" in value for value in values):
        values = {part.strip() for value in values for part in value.split(";")}
    most = _MOST_CLASSES
    if values and are_numbers(values):  # grades lie close together, and ages do not
        spread = np.ptp([float(value.replace(",", ".")) for value in values])
        most = _MOST_GRADES if spread < _MOST_GRADES else 3
    return 2 <= len(values) <= min(most, max(3, len(texts) / 2)) and not is_measurement(texts)


def label_candidates(outcomes: Mapping[str, Texts], bag_ids: Sequence[str]) -> list[LabelCandidate]:
    """Return each outcome's classes among these bags."""
    found = []
    for name, texts in outcomes.items():
        given = [texts[bag] for bag in bag_ids if bag in texts]
        counts = Counter(part.strip() for text in given for part in text.split(";") if part.strip())
        ordered = {label: counts[label] for label in encode_labels(counts)[1]}
        found.append(LabelCandidate(name, ordered, len(bag_ids) - len(given)))
    return found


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


def instance_truth_from(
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

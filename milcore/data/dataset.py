"""The one container that every reader returns and every page consumes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np

from milcore.data.files.disk_bags import stream_bags
from milcore.data.labels.classes import LabelCandidate, encode_labels, label_candidates
from milcore.data.labels.label_leaks import find_label_leaks
from milcore.data.labels.names import NAMES, name_key
from milcore.data.marks import Mark, resolve_marks
from milcore.data.media.pictures import Pictures
from milcore.data.wording import listed
from milcore.errors import DataError

# How the notes begin that only hold for one outcome.
ABOUT_OUTCOME = ("The label is", "Left out of training", "There is only one class", "Only one bag")
_PICTURE_NOUNS = {"RegionPictures": ("picture", "region"), "TilePictures": ("slide", "tile")}
_SAMPLE_NOUNS = {
    "flowers": ("photograph", "region"),
    "platelets": ("smear", "region"),
    "digits": ("collage", "digit"),
    "heartbeats": ("strip", "beat"),
    **dict.fromkeys(["musk1", "musk2"], ("molecule", "shape")),
    **dict.fromkeys(["elephant", "corel"], ("photograph", "segment")),
}
Indices = Sequence[int] | np.ndarray

PER_INSTANCE = ("bags", "instance_truth", "instance_labels", "coords", "left_out", "times")
PER_BAG = (*PER_INSTANCE, "instance_names", "texts", "y", "bag_ids", "groups", "folds")


class Nouns(NamedTuple):
    """What to call a bag and an instance. Each takes an s in the plural."""

    bag: str
    instance: str


@dataclass(eq=False, repr=False)
class Dataset:
    """N bags of instances with p features, their labels over K classes, and how to draw them.

    Attributes:
        bags: One (n_i, p) array per bag; bags and instances in the order first met.
        y: (N,) labels as written, (N, K) of 0/1 for multi-label data, or None if unlabelled.
        bag_ids: One name per bag.
        class_names: The sorted distinct labels as text, or the name of each column of a
            multi-label `y`. Empty if unlabelled.
        feature_names: One name per feature.
        groups: (N,) patient or other group of each bag. Splits keep a group together.
        folds: (N,) the user's own fold of each bag, or its part of a split, such as "test".
        notes: What the reader assumed or found suspect, in sentences.
        name: What the app calls this data set.
        instance_names: One list of n_i names per bag.
        instance_truth: One (n_i, K) array per bag: 1 where an instance truly shows a class, 0
            where it does not, NaN where that is unknown. Never used in training.
        coords: One (n_i, 2) array of x, y per bag, in the units of the source file.
        pictures: Where each instance lies on a picture of its bag.
        recipe: The `load_dataset` options that turn new raw files into the same kind of
            instances and features. JSON values only.
        origin: How to read it again: the `source`'s name, and the `options` of `load_dataset`, with
            files by name. JSON values only, and empty if it was not read from files.
        marks: What the user says about single instances.
        outcomes: For each column that could be the label, the label of each bag that has one.
        outcome: The one of `outcomes` that `y` holds.
        whole: If some bags have no label, all the bags that were read, without `y`.
        left_out: One (n_i, q) array per bag: columns of numbers that are no features, such as a
            copy of the label.
        left_out_names: One name per such column.
        instance_labels: From a reader, a text per instance. Loading makes it `instance_truth`.
        texts: One list of n_i texts per bag, in reading order.
        times: One (n_i,) array of ascending times per bag.
        metadata: For each other column that describes bags, such as a site or a date, the text
            of each bag that has one.
    """

    bags: list[np.ndarray]
    y: np.ndarray | None
    bag_ids: list[str]
    class_names: list[str]
    feature_names: list[str]
    groups: np.ndarray | None = None
    folds: np.ndarray | None = None
    notes: list[str] = field(default_factory=list)
    name: str = "data"
    instance_names: list[list[str]] | None = None
    instance_truth: list[np.ndarray] | None = None
    coords: list[np.ndarray] | None = None
    pictures: Pictures | None = None
    recipe: dict[str, Any] = field(default_factory=dict)
    origin: dict[str, Any] = field(default_factory=dict)
    marks: tuple[Mark, ...] = ()
    outcomes: dict[str, dict[str, str]] = field(default_factory=dict)
    outcome: str | None = None
    whole: "Dataset | None" = None
    left_out: list[np.ndarray] | None = None
    left_out_names: list[str] = field(default_factory=list)
    instance_labels: list[np.ndarray] | None = None
    texts: list[list[str]] | None = None
    times: list[np.ndarray] | None = None
    metadata: dict[str, dict[str, str]] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.bags)

    def __repr__(self) -> str:
        return (
            f"Dataset({self.name!r}: {len(self)} bags, {self.sizes.sum()} instances, "
            f"{len(self.feature_names)} features, {len(self.class_names)} classes)"
        )

    @property
    def sizes(self) -> np.ndarray:
        """(N,) number of instances in each bag."""
        return np.array([len(bag) for bag in self.bags], dtype=int)

    @property
    def multilabel(self) -> bool:
        return self.y is not None and self.y.ndim == 2

    @property
    def membership(self) -> np.ndarray:
        """(N, K) booleans: whether each bag has each class."""
        if self.y is None:
            return np.zeros((len(self), len(self.class_names)), dtype=bool)
        if self.multilabel:
            return self.y.astype(bool)
        return self.y.astype(str)[:, None] == np.array(self.class_names)

    @property
    def rows(self) -> np.ndarray:
        """(N,) where each bag is in `whole`."""
        position = {bag: i for i, bag in enumerate((self.whole or self).bag_ids)}
        return np.array([position[bag] for bag in self.bag_ids], dtype=int)

    @property
    def unlabelled(self) -> "Dataset | None":
        """The bags that were read but have no label. They can be predicted."""
        if self.whole is None:
            return None
        rest = self.whole.subset(np.setdiff1d(np.arange(len(self.whole)), self.rows))
        return replace(rest, name=self.name, class_names=self.class_names, recipe=self.recipe)

    @property
    def candidates(self) -> list[LabelCandidate]:
        """Each of `outcomes`, with its class counts and blanks."""
        return label_candidates(self.outcomes, (self.whole or self).bag_ids)

    @property
    def described(self) -> bool:
        """Whether the features were computed from pictures or text, not read as columns."""
        return "features" in self.recipe or "text_encoder" in self.recipe

    @property
    def nouns(self) -> Nouns:
        """The data's own words for a bag and an instance."""
        if known := _SAMPLE_NOUNS.get(str(self.origin.get("sample"))):
            return Nouns(*known)
        if self.pictures is not None:
            pictures = getattr(self.pictures, "whole", self.pictures)
            return Nouns(*_PICTURE_NOUNS.get(type(pictures).__name__, ("folder", "picture")))
        return Nouns("passage", "sentence") if self.texts else Nouns("bag", "instance")

    def bag_index(self, bag: str | int | np.integer) -> int:
        """Return the position of a bag that is given by its name or its position."""
        return _index(bag, self.bag_ids, f"{self.name} has no bag")

    def class_index(self, label: str | int | np.integer) -> int:
        """Return the position of a class. A number is a position, and "1" is the class named 1."""
        return _index(label, self.class_names, f"{self.name} has no class")

    def bag_columns(self) -> dict[str, np.ndarray]:
        """Return the (N,) values of each column that is constant within bags, but for the label.

        Features and left-out columns are floats. The others are text, which is empty for a blank.
        """
        columns = {
            name: np.array([texts.get(bag, "") for bag in self.bag_ids])
            for name, texts in (self.metadata | self.outcomes).items()
            if name != self.outcome and name_key(name) not in NAMES["label"]
            if self.recipe.get("columns", {}).get(name) != "label"
        }
        if self.left_out:
            columns |= _constant_columns(self.left_out, self.left_out_names)
        if not self.described:
            columns |= _constant_columns(self.bags, self.feature_names)
        return columns

    def instance_name(self, bag: int, instance: int) -> str:
        """Return the name from the file, or else the position in the bag, counted from 0."""
        return self.instance_names[bag][instance] if self.instance_names else str(instance)

    def in_turns(self, bags: np.ndarray, classes: Iterable[int]) -> list[int]:
        """Interleave these bags by class: each class's first, then each one's second, and so on."""
        member = self.membership
        turns = zip_longest(*(bags[member[bags, k]].tolist() for k in classes))
        return list(dict.fromkeys(i for turn in turns for i in turn if i is not None))

    def mixed(self, bags: np.ndarray) -> list[int]:
        """Interleave these bags over all the classes, and end with those that have none."""
        labelled = self.in_turns(bags, range(len(self.class_names)))
        return list(dict.fromkeys([*labelled, *bags.tolist()]))

    def region_map(self, i: int) -> np.ndarray:
        """Return (H, W) integers at the upright picture's full size: the instance index, or -1."""
        if self.pictures is None:
            raise DataError(f"{self.name} has no pictures, so it has no region maps.")
        return self.pictures.region_map(i)

    def subset(self, indices: Indices) -> "Dataset":
        """Return the chosen bags, in that order. All class names stay, even unused ones."""
        chosen = [int(i) for i in indices]
        ids = {self.bag_ids[i] for i in chosen}
        changes: dict[str, Any] = {"marks": tuple(m for m in self.marks if m.bag in ids)}
        for member in PER_BAG:
            values = getattr(self, member)
            if isinstance(values, np.ndarray):
                changes[member] = values[chosen]
            elif values is not None:
                changes[member] = [values[i] for i in chosen]
        if self.pictures is not None:
            changes["pictures"] = self.pictures.subset(chosen)
        return replace(self, **changes, whole=None)

    def labelled(self, rows: Indices, y: np.ndarray, class_names: list[str]) -> "Dataset":
        """Label the bags at the ascending `rows`. Any others become `unlabelled`."""
        whole = replace(self, y=None, class_names=class_names, whole=None)
        if len(rows) == len(self):
            return replace(whole, y=y)
        data = replace(whole.subset(rows), y=y, whole=whole)
        if data.folds is not None and len(set(data.folds)) == 1:
            data.folds = None
        return data

    def with_marks(self, marks: Iterable[Mark]) -> "Dataset":
        """Return a new data set with exactly these marks.

        Of two marks on one instance, the later wins if they name one class or either is "ignore".
        """
        sizes = dict(zip(self.bag_ids, self.sizes.tolist(), strict=True))
        return replace(self, marks=resolve_marks(marks, sizes, self.class_names))

    def with_outcome(self, name: str) -> "Dataset":
        """Return the same bags, labelled by another of `outcomes`. Nothing is read again.

        The true instances and the marks that name a class belong to the old outcome, and go.
        """
        if name not in self.outcomes:
            raise DataError(
                f"{self.name} has no outcome named {name}. It has {listed(self.outcomes, 10)}."
            )
        if name == self.outcome:
            return self
        texts, source = self.outcomes[name], self.whole or self
        rows = [i for i, bag in enumerate(source.bag_ids) if bag in texts]
        columns = _reassign_role(self.recipe.get("columns", {}), name, "label")
        given = _reassign_role(self._given_roles, name, "label")
        about = [note for note in self.notes if not note.startswith(ABOUT_OUTCOME)]
        data = replace(
            source,
            name=self.name,
            outcomes=self.outcomes,
            outcome=name,
            origin=self._origin(given, len(rows) < len(source)),
            instance_truth=None,
            marks=tuple(mark for mark in self.marks if mark.label is None),
            recipe=self.recipe | {"columns": columns, "feature_names": self.feature_names},
            notes=[*about, f"The label is {name}."],
        ).labelled(rows, *encode_labels(texts[source.bag_ids[i]] for i in rows))
        copies = (
            [] if self.described else find_label_leaks(data.bags, data.membership, data.multilabel)
        )
        names = [data.feature_names[copy.column] for copy in copies if copy.sure]
        return data.without_features(names, "a copy of the label")

    def without_features(self, names: Sequence[str], reason: str) -> "Dataset":
        """Return a new data set with these features `left_out`, and a note of the `reason`."""
        if not names or set(names) >= set(self.feature_names):
            return self
        data = self._with_columns([name for name in self.feature_names if name not in names])
        data.notes = [*data.notes, f"Left out of the features, as {reason}: {listed(names, 20)}."]
        return data

    def with_feature(self, name: str) -> "Dataset":
        """Return a new data set in which one of `left_out_names` is a feature again, the last."""
        if name not in self.left_out_names:
            raise DataError(f"{name} is not among the columns that were left out of {self.name}.")
        data = self._with_columns([*self.feature_names, name])
        data.notes = [*data.notes, f"{name} was put back among the features."]
        data.origin = self._origin(self._given_roles | {name: "feature"})
        return data

    def with_groups(self, name: str) -> "Dataset":
        """Return a new data set whose groups are one of `bag_columns`, which is then no feature.

        A bag with a blank there is a group of its own.
        """
        columns = (self.whole or self).bag_columns()
        if name not in columns:
            raise DataError(
                f"{self.name} has no column {name} with one value per bag. Such columns are "
                f"{listed(columns, 10) or 'absent'}."
            )
        data = self.without_features([name] * (name in self.feature_names), "the group")
        texts = [f"{v:.15g}" if isinstance(v, float) else v for v in columns[name].tolist()]
        groups = np.where(np.array(texts) == "", (self.whole or self).bag_ids, texts)
        data = replace(
            data,
            groups=groups[self.rows],
            whole=data.whole and replace(data.whole, groups=groups),
            origin=self._origin(_reassign_role(self._given_roles, name, "group")),
            notes=[*data.notes, f"Bags are grouped by {name}, and a group is never split."],
        )
        if "columns" in data.recipe:
            roles = _reassign_role(data.recipe["columns"], name, "group")
            data.recipe = data.recipe | {"columns": roles}
        return data

    @property
    def _given_roles(self) -> dict[str, str]:
        return self.origin.get("options", {}).get("columns", {})

    def _origin(self, columns: dict[str, str], unlabelled: bool = False) -> dict[str, Any]:
        if not self.origin:
            return {}
        options = self.origin["options"] | {"columns": columns}
        if unlabelled and options.get("missing", "refuse") == "refuse":
            options["missing"] = "drop"
        return self.origin | {"options": options}

    def _with_columns(self, features: list[str]) -> "Dataset":
        """Return a new data set with these features, and all other columns `left_out`."""
        source = self.whole or self
        names = self.feature_names + self.left_out_names
        position, wanted = {name: j for j, name in enumerate(names)}, set(features)
        rest = [name for name in names if name not in wanted]
        taken, left = ([position[name] for name in side] for side in (features, rest))
        bags, left_out = [], []
        for i, bag in enumerate(source.bags):
            columns = np.hstack([bag, source.left_out[i]]) if source.left_out else bag
            bags.append(columns[:, taken])
            left_out.append(columns[:, left])
        roles = {c: r for c, r in self.recipe.get("columns", {}).items() if c not in wanted}
        recipe = self.recipe | {
            "feature_names": features,
            "columns": dict.fromkeys(rest, "ignore") | roles,
        }
        if "medians" in recipe:
            known = dict(zip(self.feature_names, recipe["medians"], strict=True))
            recipe["medians"] = [
                known[name]
                if name in known
                else float(np.median(np.hstack([b[:, j] for b in bags])))
                for j, name in enumerate(features)
            ]
        changes: dict[str, Any] = {"feature_names": features, "left_out_names": rest}
        new = replace(source, bags=bags, left_out=left_out if rest else None, **changes)
        if self.whole is None:
            return replace(new, recipe=recipe)
        part = new.subset(self.rows)
        return replace(
            self, bags=part.bags, left_out=part.left_out, whole=new, recipe=recipe, **changes
        )


def _reassign_role(roles: dict[str, str], column: str, role: str) -> dict[str, str]:
    """Give a role to one column, and ignore the columns that had it."""
    return {c: "ignore" if r == role else r for c, r in roles.items()} | {column: role}


def _index(wanted: str | int | np.integer, names: list[str], lacks: str) -> int:
    if isinstance(wanted, str) and wanted in names:
        return names.index(wanted)
    if isinstance(wanted, int | np.integer) and -len(names) <= wanted < len(names):
        return int(wanted) % len(names)
    raise DataError(
        f"{lacks} {wanted!r}. Give a name, such as {listed(names)}, or a position from 0 to "
        f"{len(names) - 1:,}."
    )


def _constant_columns(bags: Sequence[np.ndarray], names: list[str]) -> dict[str, np.ndarray]:
    columns, firsts = np.arange(len(names)), []
    for bag in stream_bags(bags):
        columns = columns[(bag[:, columns] == bag[0, columns]).all(axis=0)]
        if not len(columns):
            return {}
        firsts.append(bag[0].astype(float))
    values = np.array(firsts)
    return {names[j]: values[:, j] for j in columns}

"""Decide the bags' label, group and split, as one value, for the bags of any reader."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from milcore.data.dataset import Dataset
from milcore.data.features import with_features
from milcore.data.labels.bag_tables import BagTable, Rank, join_tables
from milcore.data.labels.classes import (
    Labels,
    MissingLabels,
    Texts,
    candidates,
    choice_among,
    is_measurement,
)
from milcore.data.labels.columns import Columns, data_table, path_table
from milcore.data.labels.folders import FOLDER
from milcore.data.labels.folds import GivenSplit, choose_split
from milcore.data.labels.groups import choose_group, groups_in, suggest_pattern
from milcore.data.labels.names import NAMES, key
from milcore.data.labels.outcome import choose_labels, labels_of, offered
from milcore.data.labels.patterns import FIELDS
from milcore.data.labels.splits import folds_of, is_split, part_within
from milcore.data.options import Options
from milcore.data.reader import ClaimedFiles
from milcore.data.wording import counted, listed
from milcore.errors import DataError, Remedy


@dataclass(frozen=True)
class Layout:
    """What is known about the bags, and which of it is their label, group and split.

    Attributes:
        labels: These may lack some bags.
        outcomes: Each column that could be the label.
        own_labels: Whether `labels` are those that the reader found, so that its truth holds.
        pattern: One that could group the bags by their names, if they have no groups.
    """

    columns: Columns = field(default_factory=Columns)
    labels: Labels | None = None
    group: str | None = None
    groups: Texts = field(default_factory=dict)
    split: GivenSplit = field(default_factory=lambda: GivenSplit({}))
    outcomes: dict[str, Texts] = field(default_factory=dict)
    own_labels: bool = True
    notes: Sequence[str] = ()
    pattern: str | None = None

    @property
    def roles(self) -> dict[str, str]:
        """The columns that are the label, the group and the split."""
        roles = {self.group: "group", self.split.column: "fold"}
        labels = dict.fromkeys(self.labels.columns if self.labels else (), "label")
        return {name: role for name, role in roles.items() if name} | labels

    def applied(self, data: Dataset, options: Options) -> Dataset:
        """Give `data` its groups, folds and other columns, but no `y` yet."""
        ids, roles, folds = data.bag_ids, self.roles, self.split.folds
        read = data.recipe.get("columns", {})
        own = {*read, *data.feature_names, *options.columns}
        recorded = read | {n: r for n, r in roles.items() if n in own and read.get(n) != "bag"}
        features = [name for name in data.feature_names if roles.get(name) != "label"]
        spare = [n for n in self.columns.texts if n not in features and roles.get(n) != "label"]
        return replace(
            with_features(data, features or data.feature_names),
            y=None,
            class_names=[],
            groups=np.array([self.groups.get(bag, bag) for bag in ids]) if self.groups else None,
            folds=folds_of("", [folds.get(bag, "") for bag in ids]) if folds else None,
            instance_truth=data.instance_truth if self.own_labels else None,
            outcomes=self.outcomes,
            outcome=self.labels.name if self.labels else None,
            metadata={
                name: self.columns.filled(name)
                for name in spare
                if name not in self.outcomes and name != self.split.column
            },
            notes=[*data.notes, *self.notes],
            recipe=data.recipe | ({"columns": recorded} if recorded else {}),
        )


def decide(
    data: Dataset, claim: ClaimedFiles, options: Options, skips: Callable[[str], bool]
) -> Layout:
    """Decide the layout. It needs the ids and the columns of `data`, but not its instances.

    A bag that the reader `skips` needs no label.
    """
    ids = data.bag_ids
    tables, notes = _tables(data, claim, options)
    columns = Columns.of(tables)
    own, roles = labels_of(data, columns), _stated_roles(data, columns, options)

    labels = choose_labels(columns, own, roles, ids)
    labels = labels if labels and labels.texts else None
    own_labels = labels is own
    if labels and FOLDER in columns.drop_class_folders(labels) and own and not own.where:
        own = None
    outcomes = {n: t for n, t in offered(columns, roles).items() if n not in data.feature_names}
    if fault := _label_fault(labels, tables, options):
        others = {n: texts for n, texts in outcomes.items() if not labels or n != labels.name}
        remedies = [Remedy("columns", choice_among(candidates(others, ids)))] * bool(others)
        advice = ", or choose another outcome (columns=)" if others else ""
        raise DataError(f"{fault}{advice}.", *remedies)
    notes += _label_notes(data, columns, labels, own) if labels else []

    roles |= dict.fromkeys(labels.columns if labels else (), "label")
    split = choose_split(ids, tables, roles)
    if labels and labels.where and options.training and options.missing == "refuse":
        _check_labelled(labels, columns, split.folds, ids, skips)

    known = labels.texts if labels else {}
    stated = [name for name, role in roles.items() if role == "group" and name in columns.texts]
    free = [
        name
        for name, texts in columns.texts.items()
        if roles.get(name, "bag") == "bag" and name not in data.feature_names
        if name != split.column and not is_split(name, texts.values())
    ]
    group = stated[-1] if stated else choose_group(columns, free, ids, known)
    needs_all = options.training and (stated or key(group or "") in NAMES["group"])
    groups, pattern = groups_in(columns, group, known if needs_all else ()) if group else {}, None
    if group:
        count = counted(len(set(groups.values())), "group")
        notes.append(f"Bags are grouped by {group} into {count}, and a group is never split.")
    elif labels and not options.for_new_bags and not options.pattern:
        pattern = suggest_pattern(ids, known)
    if pattern:
        notes.append(
            "The bags' names begin alike in sets. If each set is one patient or slide, keep "
            f"it on one side of every split with the pattern {pattern}."
        )

    outcomes.pop(group or "", None)
    for each in (own, labels):
        if each and not is_measurement(each.texts):
            outcomes = {each.name: each.texts} | outcomes | {each.name: each.texts}
    if labels and (used := split.folds) and options.training:
        outcomes = {n: {b: t for b, t in ts.items() if b in used} for n, ts in outcomes.items()}
        labels = labels._replace(texts=outcomes[labels.name])
    notes += split.notes
    if lacking := [bag for bag in ids if labels and bag not in labels.texts]:
        place = " or of a place in the split" if split.folds else ""
        note = (
            f"Left out of training, for want of a label{place}: {listed(lacking, 20)} "
            f"({counted(len(lacking), 'bag')}). They can still be predicted."
        )
        if not options.training:
            labels, note = None, "The labels are ignored, since some bags have none."
        notes.append(note)
    return Layout(columns, labels, group, groups, split, outcomes, own_labels, notes, pattern)


def _tables(
    data: Dataset, claim: ClaimedFiles, options: Options
) -> tuple[list[BagTable], list[str]]:
    """Collect all that describes the bags, with notes. Refuse a needed table that does not fit."""
    own, paths = data_table(data), {bag: claim.path_of(bag) for bag in data.bag_ids}
    opened = join_tables(claim.beside, paths, own.columns, options)
    tables = [t for t in opened if not t.fault] + [own, path_table(data, claim, options.pattern)]
    found = [name for table in tables for name in table.titles or table.columns]
    found += [*data.recipe.get("columns", {}), *data.feature_names]
    absent = [] if options.for_new_bags else [n for n in options.columns if n not in found]
    unlabelled = not labels_of(data, Columns.of(tables[-1:]))
    replaced = any(table.for_labels for table in tables)
    for table in opened:
        due = "label" in table.name.rpartition("/")[2].lower() or (table.for_labels and unlabelled)
        needed = table.rank == Rank.GIVEN or set(table.titles) & set(absent)
        if table.fault and (needed or (due and not replaced)):
            raise table.fault
    for name in absent:
        if data.feature_names or options.columns[name] not in ("feature", "ignore"):
            raise DataError(
                f"{data.name} has no column named {name}. "
                f"Its columns are {listed(dict.fromkeys(found), 10) or 'none'}.",
                Remedy("columns"),
            )
    unused = listed(table.name for table in opened if table.fault)
    notes = [f"Ignored {unused}: no labels for these bags there."] if unused else []
    return tables, notes + [note for table in tables for note in table.notes]


def _stated_roles(data: Dataset, columns: Columns, options: Options) -> dict[str, str]:
    """Merge the roles from a headerless file's layout, the pattern and `columns=`. The last win."""
    roles = {name: role for name, role in data.recipe.get("columns", {}).items() if role == "group"}
    stated = {role for name, role in options.columns.items() if name in columns.texts}
    roles |= {name: role for name, role in FIELDS.items() if name in columns.texts}
    return {name: role for name, role in roles.items() if role not in stated} | options.columns


def _label_fault(labels: Labels | None, tables: Sequence[BagTable], options: Options) -> str:
    """Object to a measurement, a guess in place of the user's choice, or a table without labels."""
    if labels and is_measurement(labels.texts):
        values = list(dict.fromkeys(labels.texts.values()))
        return (
            f"In {labels.where or 'the folders'}, {labels.name} is a continuous measurement, with "
            f"{len(values):,} values such as {listed(values[:3])}. The methods classify, and do no "
            "regression. Sort the values into classes, such as low and high"
        )
    if options.for_new_bags:
        return ""
    taken = (labels.name, *labels.columns) if labels else ()
    if lost := [name for name in options.columns_as("label") if name not in taken]:
        return f"The column {listed(lost)} gives no label for any of the bags. Fill it in"
    if not labels and (table := next((table for table in tables if table.for_labels), None)):
        return (
            f"{table.name} has no column that could be the label, among "
            f"{listed(table.titles, 10)}. Add a column of classes, or one 0/1 column per class"
        )
    return ""


def _check_labelled(
    labels: Labels, columns: Columns, folds: Texts, ids: list[str], skips: Callable[[str], bool]
) -> None:
    """Refuse bags without a label. But test bags may have none, and a split may not use a bag."""
    lacking = [bag for bag in ids if bag not in labels.texts]
    lacking = [b for b in lacking if not folds or part_within(folds.get(b, "test")) != "test"]
    if all(map(skips, lacking)):
        return
    rows = columns.texts.get(labels.name, ids)
    fault = f"gives no label for bag {listed(lacking)}. Fill in the labels"
    if absent := [bag for bag in lacking if bag not in rows]:
        fault = (
            f"has no row for {counted(len(absent), 'bag')}: {listed(absent)}. It has rows for "
            f"{listed(rows, 3)}. Add the rows, correct the ids"
        )
    raise MissingLabels(
        f'{labels.where} {fault}, or leave those bags out of training (missing="drop").',
        Remedy("missing", {"Leave those bags out of training": "drop"}),
    )


def _label_notes(data: Dataset, columns: Columns, labels: Labels, own: Labels | None) -> list[str]:
    """Say where the labels came from, and which spellings were read as one class."""
    notes, written = [], columns.texts.get(labels.name, {})
    if labels is not own:
        instead = f", in place of {own.name if own.where else 'the folders'}" if own else ""
        notes.append(f"The label is {labels.name}, from {labels.where}{instead}.")
    elif data.y is not None:
        written = dict(zip(data.bag_ids, map(str, data.y), strict=True))
    pairs = {(text, labels.texts[bag]) for bag, text in written.items() if bag in labels.texts}
    if merged := [f"{a} as {b}" for a, b in sorted(pairs) if a != b and (b, b) in pairs]:
        notes.append(f"The label is spelled in several ways. Read {listed(merged)}.")
    return notes

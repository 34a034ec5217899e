"""Decide the bags' label, group and split, as one value, for the bags of any reader."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from milcore.data.dataset import Dataset
from milcore.data.features import with_features
from milcore.data.labels.classes import (
    Labels,
    MissingLabels,
    Texts,
    candidates,
    choice_among,
    is_measurement,
)
from milcore.data.labels.columns import FOLDER, SUBFOLDER, Columns, data_sheet, path_sheet
from milcore.data.labels.folds import SplitChoice, choose_split
from milcore.data.labels.groups import choose_group, groups_in, names_begin_alike
from milcore.data.labels.names import NAMES, key
from milcore.data.labels.outcome import choose_labels, labels_of, offered
from milcore.data.labels.patterns import FIELDS
from milcore.data.labels.sheets import BagTable, Opened, sheets_of
from milcore.data.labels.splits import folds_of, is_split, part_within
from milcore.data.options import Options
from milcore.data.reader import ClaimedFiles
from milcore.data.wording import counted, listed
from milcore.errors import DataError, Remedy

ALIKE_NOTE = (
    "The bags' names begin alike in sets. If each set is one patient or slide, keep it on one "
    "side of every split with the pattern {group}_*."
)


@dataclass(frozen=True)
class Layout:
    """What is known about the bags, and which of it is their label, group and split.

    Attributes:
        labels: These may lack some bags.
        outcomes: Each column that could be the label.
        own_labels: Whether `labels` are those that the reader found, so that its truth holds.
    """

    columns: Columns = field(default_factory=Columns)
    labels: Labels | None = None
    group: str | None = None
    groups: Texts = field(default_factory=dict)
    split: SplitChoice = field(default_factory=lambda: SplitChoice({}))
    outcomes: dict[str, Texts] = field(default_factory=dict)
    own_labels: bool = True
    notes: Sequence[str] = ()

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
    data: Dataset,
    claim: ClaimedFiles,
    tables: Sequence[Opened],
    options: Options,
    skips: Callable[[str], bool] = lambda bag: False,
) -> Layout:
    """Decide the layout. It needs the ids and the columns of `data`, but not its instances.

    Nothing that lies beside bags to be predicted is a reason to refuse them. A bag that the reader
    `skips` needs no label.
    """
    try:
        layout = _decide(data, claim, tables, options, skips)
    except DataError as error:
        if options.training or options.label_sources:
            raise
        return Layout(notes=[f"The labels are ignored. {error}"])
    lacking = [bag for bag in data.bag_ids if layout.labels and bag not in layout.labels.texts]
    if not lacking:
        return layout
    if not options.training:
        note = "The labels are ignored, since some bags have none."
        return replace(layout, labels=None, notes=[*layout.notes, note])
    placeless = " or of a place in the split" if layout.split.folds else ""
    note = (
        f"Left out of training, for want of a label{placeless}: {listed(lacking, 20)} "
        f"({counted(len(lacking), 'bag')}). They can still be predicted."
    )
    return replace(layout, notes=[*layout.notes, note])


def _decide(
    data: Dataset,
    claim: ClaimedFiles,
    tables: Sequence[Opened],
    options: Options,
    skips: Callable[[str], bool],
) -> Layout:
    ids, own_sheet = data.bag_ids, data_sheet(data)
    sheets, faults = sheets_of(tables, {b: claim.path_of(b) for b in ids}, own_sheet, options)
    sheets += [own_sheet, path_sheet(data, claim, options.pattern)]
    columns = Columns.of(sheets)
    own, roles = labels_of(data, columns), _stated_roles(data, columns, options)
    notes = _check_tables(data, faults, sheets, own, options)
    notes += [note for sheet in sheets for note in sheet.notes]

    labels = choose_labels(columns, own, roles, ids)
    labels = labels if labels and labels.texts else None
    taken, kept = labels.columns if labels else (), labels is own
    if labels and FOLDER in columns.drop_class_folders(labels) and own and not own.where:
        own = None
    outcomes = {n: t for n, t in offered(columns, roles).items() if n not in data.feature_names}
    _check_outcome(labels, outcomes, sheets, ids, options)
    notes += _label_notes(data, columns, labels, own)

    roles |= dict.fromkeys(taken, "label")
    split = choose_split(ids, sheets, roles)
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
    groups = groups_in(columns, group, known if needs_all else ()) if group else {}
    if group:
        count = counted(len(set(groups.values())), "group")
        notes.append(f"Bags are grouped by {group} into {count}, and a group is never split.")
    elif options.training and names_begin_alike(ids, known):
        notes.append(ALIKE_NOTE)

    outcomes.pop(group or "", None)
    for each in (own, labels):
        if each and not is_measurement(each.texts):
            outcomes = {each.name: each.texts} | outcomes | {each.name: each.texts}
    if labels and split.folds and options.training:
        used = split.folds
        outcomes = {n: {b: t for b, t in ts.items() if b in used} for n, ts in outcomes.items()}
        labels = labels._replace(texts=outcomes[labels.name])
    return Layout(columns, labels, group, groups, split, outcomes, kept, [*notes, *split.notes])


def _stated_roles(data: Dataset, columns: Columns, options: Options) -> dict[str, str]:
    """Merge the roles from a headerless file's layout, the pattern and `columns=`. The last win."""
    placed = {
        name: role for name, role in data.recipe.get("columns", {}).items() if role == "group"
    }
    fields = {
        name: role
        for name, role in FIELDS.items()
        if name in columns.texts
        if not any(other in columns.texts for other in options.columns_as(role))
    }
    return placed | fields | options.columns


def _check_tables(
    data: Dataset,
    faults: list[tuple[Opened, DataError]],
    sheets: list[BagTable],
    own: Labels | None,
    options: Options,
) -> list[str]:
    """Refuse a role for a column that is nowhere, and a needed table that does not fit the bags."""
    found = [name for sheet in sheets for name in sheet.titles or sheet.columns]
    found += [*data.recipe.get("columns", {}), *data.feature_names]
    sought = [] if options.for_new_bags else [n for n in options.columns if n not in found]
    replaced = any(sheet.meant for sheet in sheets)
    for source, fault in faults:
        due = "label" in source.entry.path.stem.lower() or (source.meant and not own)
        if source.given or set(source.titles) & set(sought) or (due and not replaced):
            raise fault
    for name in sought:
        if data.feature_names or options.columns[name] not in ("feature", "ignore"):
            raise DataError(
                f"{data.name} has no column named {name}. "
                f"Its columns are {listed(dict.fromkeys(found), 10) or 'none'}.",
                Remedy("columns"),
            )
    names = listed(source.entry.path for source, _ in faults)
    return [f"Ignored {names}: no labels for these bags there."] if faults else []


def _check_outcome(
    labels: Labels | None,
    outcomes: Mapping[str, Texts],
    sheets: Sequence[BagTable],
    ids: Sequence[str],
    options: Options,
) -> None:
    """Refuse a measurement, a guess in place of the user's choice, and a table without labels."""
    chosen, name = options.columns_as("label"), labels.name if labels else None
    meant = [sheet for sheet in sheets if sheet.meant]
    if labels and is_measurement(labels.texts):
        values = list(dict.fromkeys(labels.texts.values()))
        fault = (
            f"In {labels.where or 'the folders'}, {name} is a continuous measurement, with "
            f"{len(values):,} values such as {listed(values[:3])}. The methods classify, and do no "
            "regression. Sort the values into classes, such as low and high"
        )
    elif options.for_new_bags:
        return
    elif lost := [n for n in chosen if not labels or n not in (name, *labels.columns)]:
        fault = f"The column {listed(lost)} gives no label for any of the bags. Fill it in"
    elif meant and not labels:
        fault = (
            f"{meant[0].name} has no column that could be the label, among "
            f"{listed(meant[0].titles, 10)}. Add a column of classes, or one 0/1 column per class"
        )
    else:
        return
    if others := candidates({n: texts for n, texts in outcomes.items() if n != name}, ids):
        raise DataError(f"{fault}, or choose another outcome (columns=).", choice_among(others))
    raise DataError(f"{fault}.")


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


def _label_notes(
    data: Dataset, columns: Columns, labels: Labels | None, own: Labels | None
) -> list[str]:
    """Say where the labels came from, and which spellings were read as one class."""
    if labels is None:
        return []
    notes = []
    if labels is not own:
        instead = f", in place of {own.name if own.where else 'the folders'}" if own else ""
        notes.append(f"The label is {labels.name}, from {labels.where}{instead}.")
    elif not labels.where and (bag := min(columns.texts.get(SUBFOLDER, [""]))) in labels.texts:
        notes.append(
            f"The outer folder gives the class: {bag} is labelled {labels.texts[bag]}. "
            "Give a pattern or a label table if that is wrong."
        )
    written = columns.texts.get(labels.name, {})
    if labels is own and data.y is not None:
        written = dict(zip(data.bag_ids, map(str, data.y), strict=True))
    pairs = {(text, labels.texts[bag]) for bag, text in written.items() if bag in labels.texts}
    if merged := [f"{a} as {b}" for a, b in sorted(pairs) if a != b and (b, b) in pairs]:
        notes.append(f"The label is spelled in several ways. Read {listed(merged)}.")
    return notes

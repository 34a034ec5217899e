"""Give the bags of any reader their labels, groups and split."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from milcore.data.dataset import Dataset
from milcore.data.labels.classes import (
    Labels,
    MissingLabels,
    Texts,
    candidates,
    choice_among,
    is_measurement,
    spelled_once,
)
from milcore.data.labels.folders import Places
from milcore.data.labels.folds import folds_for
from milcore.data.labels.groups import groups_for, spelled_alike
from milcore.data.labels.names import NAMES, key
from milcore.data.labels.nesting import are_numbered
from milcore.data.labels.outcome import Columns, choose, gathered, labels_in, offered
from milcore.data.labels.sheets import Opened, Sheet, sheets_of
from milcore.data.labels.splits import folds_of, is_split, part_within
from milcore.data.options import Options
from milcore.data.reader import Claim
from milcore.data.wording import counted, listed
from milcore.errors import DataError, Remedy


def join(
    data: Dataset,
    claim: Claim,
    tables: Sequence[Opened],
    options: Options,
    skips: Callable[[str], bool] = lambda bag: False,
) -> tuple[Dataset, Labels | None]:
    """`data` with groups, folds and outcomes but no `y`, and the labels, which may lack some bags.

    Each comes from the tables, or else from the files themselves, or else from their folders.
    Nothing that lies beside bags to be predicted is a reason to refuse them. A bag that the reader
    `skips` needs no label.
    """
    try:
        joined, labels = _join(data, claim, tables, options, skips)
    except DataError as error:
        if options.training or options.label_sources:
            raise
        joined, labels = replace(data, y=None, class_names=[], outcomes={}), None
        joined.notes = [*data.notes, f"The labels are ignored. {error}"]
    lacking = [bag for bag in data.bag_ids if bag not in labels.texts] if labels else []
    if lacking and options.training:
        placeless = "" if joined.folds is None else " or of a place in the split"
        joined.notes.append(
            f"Left out of training, for want of a label{placeless}: {listed(lacking, 20)} "
            f"({counted(len(lacking), 'bag')}). They can still be predicted."
        )
    elif lacking:
        joined.notes.append("The labels are ignored, since some bags have none.")
        joined.outcome, labels = None, None
    return joined, labels


def _join(
    data: Dataset,
    claim: Claim,
    tables: Sequence[Opened],
    options: Options,
    skips: Callable[[str], bool],
) -> tuple[Dataset, Labels | None]:
    ids, roles, notes = data.bag_ids, options.columns, list(data.notes)
    own_groups, places = _texts(ids, data.groups), Places.of(claim.bags, ids)
    known = data.outcomes | ({"group": own_groups} if own_groups else {})
    sheets, faults = sheets_of(tables, ids, known, options)
    columns = gathered(data.name, data.outcomes, sheets)
    own = _own_labels(data) or _folder_labels(places, columns, ids)
    notes += _table_notes(faults, sheets, own, _sought(data, columns, options))
    _check_columns(data, tables, options)
    labels = choose(columns, sheets, own, roles, ids)
    labels = labels if labels and labels.texts else None
    outcomes = offered(columns, roles)
    _check_outcome(labels, outcomes, sheets, ids, options)
    folds, fold_notes = folds_for(ids, sheets, _own_folds(data, roles), places.parts, roles)
    if labels and labels.where and options.training and options.missing == "refuse":
        _check_labelled(labels, columns, folds, ids, skips)
    if labels and labels.where and places.classes and are_numbered(places.classes.values()):
        columns.texts.setdefault("folder", places.classes)  # which may then be slides
    groups = groups_for(ids, columns, sheets, own_groups, places.groups, labels, options)
    groups = groups._replace(texts=spelled_alike(groups.texts))

    replaced = labels is not own
    notes += [note for sheet in sheets for note in sheet.notes] + _label_notes(labels, own, places)
    if labels and labels.classes is None:
        written = columns.texts.get(labels.name) or _texts(ids, data.y) or places.classes
        notes += _spelling_notes(labels.texts, written)
    for each in (own, labels):
        if each and not is_measurement(each.texts):
            outcomes = {each.name: each.texts} | outcomes | {each.name: each.texts}
    outcomes.pop(groups.column or "", None)
    if labels and folds and options.training:
        outcomes = {n: {b: t for b, t in ts.items() if b in folds} for n, ts in outcomes.items()}
        labels = labels._replace(texts=outcomes[labels.name])

    recorded = dict(data.recipe.get("columns", {}))
    if groups.column in recorded:
        recorded = {n: "ignore" if r == "group" else r for n, r in recorded.items()}
        recorded[groups.column] = "group"
    taken = labels.columns if labels else ()
    recorded |= {name: "label" for name in taken if name in recorded or name in roles}
    return replace(
        data,
        y=None,
        class_names=[],
        groups=np.array([groups.texts.get(bag, bag) for bag in ids]) if groups.texts else None,
        folds=folds_of("", [folds.get(bag, "") for bag in ids]) if folds else None,
        instance_truth=None if replaced else data.instance_truth,
        outcomes=outcomes,
        metadata={n: columns.filled(n) for n in columns.texts if n not in (*outcomes, *taken)},
        outcome=labels.name if labels else None,
        notes=[*notes, *groups.notes, *fold_notes],
        recipe=data.recipe | ({"columns": recorded} if recorded else {}),
    ), labels


def _check_outcome(
    labels: Labels | None,
    outcomes: Mapping[str, Texts],
    sheets: Sequence[Sheet],
    ids: Sequence[str],
    options: Options,
) -> None:
    """Refuse a measurement, a guess in place of the user's choice, and a table without labels."""
    chosen, name = options.columns_as("label"), labels.name if labels else None
    meant = [sheet for sheet in sheets if sheet.source.meant]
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
            f"{listed([meant[0].key, *meant[0].columns], 10)}. Add a column of classes, or one "
            "0/1 column per class"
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


def _texts(ids: Sequence[str], values: np.ndarray | None) -> Texts:
    return {} if values is None else dict(zip(ids, map(str, values), strict=True))


def _own_folds(data: Dataset, roles: Mapping[str, str]) -> Texts:
    """The reader's folds, or else those in another of its columns of bags."""
    if data.folds is None:
        for name, texts in data.outcomes.items():
            named = key(name) in NAMES["fold"] or is_split(name, texts.values())
            if roles.get(name) == "fold" or (named and name not in roles and all(texts.values())):
                return _texts(list(texts), folds_of(name, list(texts.values())))
    return _texts(data.bag_ids, data.folds)


def _own_labels(data: Dataset) -> Labels | None:
    if data.y is None:
        return None
    labels = labels_in(data.outcome or "label", data.name, data.bag_ids, data.y, data.class_names)
    columns = [name for name, role in data.recipe.get("columns", {}).items() if role == "label"]
    return labels._replace(columns=columns) if labels.texts else None


def _folder_labels(places: Places, columns: Columns, ids: Sequence[str]) -> Labels | None:
    """One folder with loose files beside it is no class. A table may label the loose files."""
    classes = {name.casefold(): name for name in places.classes.values()}
    if not classes or (len(classes) == 1 and len(places.classes) < len(ids)):
        return None
    for name in columns.texts:
        texts = {
            bag: classes.get(text.casefold(), "") for bag, text in columns.filled(name).items()
        }
        if texts and all(texts.values()) and texts.keys().isdisjoint(places.classes):
            del columns.texts[name]
            return Labels("folder", "", places.classes | texts)
    return Labels("folder", "", spelled_once(places.classes))


def _sought(data: Dataset, columns: Columns, options: Options) -> list[str]:
    """The columns that were given a role, and have not been found."""
    found = {*columns.texts, *data.recipe.get("columns", {}), *data.feature_names}
    return [] if options.for_new_bags else [n for n in options.columns if n not in found]


def _table_notes(
    faults: list[tuple[Opened, DataError]],
    sheets: list[Sheet],
    own: Labels | None,
    sought: list[str],
) -> list[str]:
    """Name the tables that do not fit the bags. One is refused if its labels or columns are due."""
    replaced = any(sheet.source.meant for sheet in sheets)
    for source, fault in faults:
        due = "label" in source.entry.path.stem.lower() or (source.meant and not own)
        has_sought = (
            not isinstance(source.table, DataError) and source.table.columns.keys() & sought
        )
        if source.given or has_sought or (due and not replaced):
            raise fault
    names = listed(source.entry.path for source, _ in faults)
    return [f"Ignored {names}: no labels for these bags there."] if faults else []


def _check_columns(data: Dataset, tables: Sequence[Opened], options: Options) -> None:
    """Refuse a role for a column that does not exist. A recipe may name such columns."""
    if options.for_new_bags:
        return
    names = [n for t in tables if not isinstance(t.table, DataError) for n in t.table.columns]
    names += [*data.outcomes, *data.recipe.get("columns", {}), *data.feature_names]
    for name, role in options.columns.items():
        unread = not data.feature_names and role in ("feature", "ignore")
        if name not in names and not unread and (name, role) != ("folder", "label"):
            raise DataError(
                f"{data.name} has no column named {name}. "
                f"Its columns are {listed(dict.fromkeys(names), 10) or 'none'}.",
                Remedy("columns"),
            )


def _spelling_notes(read: Texts, written: Texts) -> list[str]:
    pairs = {(text, read[bag]) for bag, text in written.items() if bag in read}
    merged = [f"{a} as {b}" for a, b in sorted(pairs) if a != b and (b, b) in pairs]
    return [f"The label is spelled in several ways. Read {listed(merged)}."] if merged else []


def _label_notes(labels: Labels | None, own: Labels | None, places: Places) -> list[str]:
    if labels is None:
        return []
    if labels is not own:
        instead = f", in place of {own.name if own.where else 'the folders'}" if own else ""
        return [f"The label is {labels.name}, from {labels.where}{instead}."]
    if not labels.where and (bag := next(iter(places.groups), None)) and bag in labels.texts:
        return [
            f"The outer folder gives the class: {bag} is labelled {labels.texts[bag]}. "
            "Add a label table if that is wrong."
        ]
    return []

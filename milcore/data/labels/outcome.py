"""Which column is the label: the user's, a usual name, the only one that fits, or a question."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from milcore.data.dataset import Dataset
from milcore.data.labels.classes import (
    FLAGS,
    NO_CLASS,
    BagLabels,
    MissingLabels,
    OutcomeNeeded,
    Texts,
    are_numbers,
    could_be_outcome,
    escape_class_name,
    is_measurement,
    label_candidates,
    unify_spellings,
    without_missing,
)
from milcore.data.labels.columns import BagTable, Columns, Origin
from milcore.data.labels.names import (
    LABEL_PREFIX,
    NAMES,
    class_names_of,
    columns_named,
    is_descriptive,
    is_id,
    is_split,
    label_likelihood,
    name_key,
    part_within,
)
from milcore.data.labels.paths import FOLDER
from milcore.data.labels.splits import are_ids, is_category
from milcore.data.options import Options
from milcore.data.wording import counted, listed
from milcore.errors import DataError, Remedy

_CLINICAL_NAMES = ("diagnosis", "category", "outcome")  # a clinical table may have all of these


def choose_labels(
    columns: Columns, own: BagLabels | None, roles: Mapping[str, str], bags: Sequence[str]
) -> BagLabels | None:
    """Return the labels to use. `own` are the files' or the folders', and `roles` the user's."""
    chosen = [name for name, role in roles.items() if role == "label"]
    present = [name for name in chosen if name in columns.texts]
    tabled = any(columns.tables[name].rank < Origin.DATA for name in present)
    if own and not tabled and {*own.columns, own.name} & set(chosen):
        return own
    if present:
        return _labels_from(columns, present)
    free, could = _free(columns, roles), possible_outcomes(columns, roles)
    if chosen:  # by a recipe, whose outcome these files lack
        free, could = columns_named(free, NAMES["label"]), {}
    for rank in (Origin.GIVEN, Origin.BESIDE):
        names = [name for name in free if columns.tables[name].rank <= rank]
        if found := _label_columns(columns, names):
            return _labels_from(columns, found)
        # Only a table that is meant to hold labels replaces those of the data.
        names = [name for name in names if not own or columns.tables[name].for_labels]
        if own and not any(own.texts.keys() & columns.texts[name] for name in names):
            continue
        fitting = [name for name in names if name in could]
        if len(names) == 1 or (names and all(_is_flag(columns, name) for name in names)):
            fitting = names
        if not all(map(is_descriptive, fitting)):
            return _only(columns, fitting, bags)
    if own:
        return own
    if found := _label_columns(columns, free):
        return _labels_from(columns, found)
    return _only(columns, list(could), bags) if could else None


def possible_outcomes(columns: Columns, roles: Mapping[str, str]) -> dict[str, Texts]:
    """Return the columns that could be the label."""
    found = {name: columns.filled(name) for name in _free(columns, roles)}
    return {
        name: texts
        for name, texts in found.items()
        if name not in columns.clashes and could_be_outcome(texts) and not are_ids(texts)
    }


def labels_of(data: Dataset, columns: Columns) -> BagLabels | None:
    """Return the labels that the reader found, or else those of the class folders."""
    if data.y is not None:
        own = _labels_in(data.outcome or "label", data.name, data.bag_ids, data.y, data.class_names)
        taken = [name for name, role in data.recipe.get("columns", {}).items() if role == "label"]
        if own.texts:
            return own._replace(columns=taken)
    if FOLDER not in columns.texts or columns.tables[FOLDER].rank != Origin.PATHS:
        return None
    folders = columns.texts[FOLDER]
    classes = {name.casefold(): name for name in folders.values()}
    if len(classes) == 1 and len(folders) < len(data):  # one folder among loose files is no class
        return None
    for name in columns.texts:  # a table may put the loose files into the same classes
        rest = {bag: classes.get(text.casefold(), "") for bag, text in columns.filled(name).items()}
        if rest and all(rest.values()) and rest.keys().isdisjoint(folders):
            del columns.texts[name]
            folders = folders | rest
            break
    return BagLabels(FOLDER, "", unify_spellings(folders), [FOLDER])


def _labels_in(
    name: str, where: str, ids: Sequence[str], y: np.ndarray, classes: list[str]
) -> BagLabels:
    if y.ndim == 1:
        texts = dict(zip(ids, map(str, y.astype(int) if y.dtype == bool else y), strict=True))
        return BagLabels(name, where, without_missing(texts, not classes), lists=not classes)
    joined = {
        bag: "".join(f"{escape_class_name(classes[k])};" for k in np.flatnonzero(row)) or NO_CLASS
        for bag, row in zip(ids, y, strict=True)
        if not np.isnan(row).any()
    }
    return BagLabels(name, where, joined, classes=classes)


def _labels_from(columns: Columns, names: Sequence[str]) -> BagLabels:
    """Read the labels in one column, or in one 0/1 column per class."""
    where = columns.tables[names[0]].name
    if len(names) == 1:
        return BagLabels(names[0], where, without_missing(columns[names[0]]), names)
    flags = {name: without_missing(columns[name]) for name in names}
    if odd := [name for name in names if not _is_flag(columns, name)]:
        raise DataError(
            f"{where}, column {odd[0]} has {listed(dict.fromkeys(flags[odd[0]].values()))}. With "
            "several label columns, each says with 0 or 1 whether the bag has that class."
        )
    bags = list(dict.fromkeys(bag for texts in flags.values() for bag in texts))
    y = [[FLAGS.get(flags[name].get(bag, "").lower(), np.nan) for name in names] for bag in bags]
    rows, classes = np.reshape(y, (len(bags), len(names))), class_names_of(list(names))
    return _labels_in(listed(names), where, bags, rows, classes)._replace(columns=names)


def _free(columns: Columns, roles: Mapping[str, str]) -> list[str]:
    """List the columns that are not known to be something else."""

    def names_something(name: str, texts: Texts) -> bool:
        like_id = is_id(name) or name_key(name) in NAMES["group"]
        taken = (
            name_key(name) in NAMES["fold"] + NAMES["bag"] or name in columns.tables[name].groups
        )
        return taken or (like_id and not is_category(name, texts))

    return [
        name
        for name, texts in columns.texts.items()
        if roles.get(name, "label") == "label" and any(texts.values())
        if columns.tables[name].rank != Origin.PATHS and not is_split(name, texts.values())
        if name_key(name) in NAMES["label"] or not names_something(name, texts)
    ]


def _label_columns(columns: Columns, names: Sequence[str]) -> list[str]:
    """Find the column named as a label, or the 0/1 columns that are named as `label_sand` is."""
    prefixed = [name for name in names if LABEL_PREFIX.fullmatch(name)]
    named = columns_named(names, NAMES["label"] + ([] if columns_named(names, ["x"]) else ["y"]))
    if len(named) > 1 and name_key(named[0]) in _CLINICAL_NAMES:
        return []
    flags = [name for name in prefixed if _is_flag(columns, name)]
    return named[:1] or (flags if len(flags) > 1 else [])


def _is_flag(columns: Columns, name: str) -> bool:
    return {text.lower() for text in columns.filled(name).values()} <= FLAGS.keys()


def _only(columns: Columns, names: list[str], bags: Sequence[str]) -> BagLabels:
    """Take the one column that fits, or a full set of 0/1 columns. Otherwise ask."""
    flags = [name for name in names if _is_flag(columns, name)]
    sure = len(names) == 1 or (flags == names and _are_classes(columns, names))
    numbers = columns.tables[names[0]].rank == Origin.DATA and not flags  # which may be a feature
    numbers = numbers and are_numbers(columns.filled(names[0]).values())
    if sure and not numbers and not any(map(is_descriptive, names)):
        return _labels_from(columns, names)
    likeliest = sorted(names, key=label_likelihood, reverse=True)
    found = label_candidates({name: columns.filled(name) for name in likeliest}, bags)
    choices = {str(each): {each.name: "label"} for each in found}
    if len(flags) > 1:
        choices[f"Several labels: {listed(flags)}"] = dict.fromkeys(flags, "label")
    where = listed(dict.fromkeys(columns.tables[name].name for name in names))
    error = OutcomeNeeded(
        f"{counted(len(found), 'column')} of {where} could be the label: "
        f"{'; '.join(map(str, found[:12]))}{'; and more' if len(found) > 12 else ''}. "
        f'Choose the outcome, as in columns={{"{found[0].name}": "label"}}.',
        Remedy("columns", choices),
    )
    error.candidates = found
    raise error


def _are_classes(columns: Columns, flags: list[str]) -> bool:
    """Tell 0/1 columns of classes from an outcome and its covariates, or from features."""
    table = columns.tables[flags[0]]
    texts = _labels_from(columns, flags).texts
    if columns_named(table.titles[:1], NAMES["group"]) or len(texts) < len(columns.texts[flags[0]]):
        return False  # a table of patients, or one with blanks
    return NO_CLASS not in texts.values() or (len(flags) > 2 and table.rank < Origin.DATA)


def check_choice(
    labels: BagLabels | None,
    outcomes: Mapping[str, Texts],
    tables: Sequence[BagTable],
    options: Options,
) -> None:
    """Refuse a measurement, a guess in place of the user's choice, or a table without labels."""
    taken = (labels.name, *labels.columns) if labels else ()
    lost = [name for name in options.columns_as("label") if name not in taken]
    unused = [table for table in tables if table.for_labels and not labels]
    if labels and is_measurement(labels.texts):
        values = list(dict.fromkeys(labels.texts.values()))
        fault = (
            f"In {labels.where or 'the folders'}, {labels.name} is a continuous measurement, with "
            f"{len(values):,} values such as {listed(values[:3])}. The methods classify, and do no "
            "regression. Sort the values into classes, such as low and high"
        )
    elif options.for_new_bags or not (lost or unused):
        return
    elif lost:
        fault = f"The column {listed(lost)} gives no label for any of the bags. Fill it in"
    else:
        fault = (
            f"{unused[0].name} has no column that could be the label, among "
            f"{listed(unused[0].titles, 10)}. Add a column of classes, or one 0/1 column per class"
        )
    if others := {name: {name: "label"} for name in outcomes if name not in taken}:
        raise DataError(
            f"{fault}, or choose another outcome (columns=).", Remedy("columns", others)
        )
    raise DataError(f"{fault}.")


def check_labelled(
    labels: BagLabels, columns: Columns, folds: Texts, ids: list[str], skips: Callable[[str], bool]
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


def label_notes(
    data: Dataset, columns: Columns, labels: BagLabels, own: BagLabels | None
) -> list[str]:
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

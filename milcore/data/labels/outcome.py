"""Which column is the label: the user's, a usual name, the only one that fits, or a question."""

from collections.abc import Mapping, Sequence

import numpy as np

from milcore.data.dataset import Dataset
from milcore.data.labels.bag_tables import Rank
from milcore.data.labels.classes import (
    NO_CLASS,
    Labels,
    OutcomeNeeded,
    Texts,
    are_numbers,
    as_part,
    candidates,
    choice_among,
    could_be_outcome,
    spelled_once,
    without_missing,
)
from milcore.data.labels.columns import Columns
from milcore.data.labels.folders import FOLDER
from milcore.data.labels.groups import are_ids, is_category
from milcore.data.labels.instances import FLAGS
from milcore.data.labels.names import (
    NAMES,
    class_names_of,
    has_label_prefix,
    is_descriptive,
    is_id,
    key,
    label_likelihood,
    matching,
)
from milcore.data.labels.splits import is_split
from milcore.data.wording import counted, listed
from milcore.errors import DataError, Remedy

_CLINICAL_NAMES = ("diagnosis", "category", "outcome")  # a clinical table may have all of these


def choose_labels(
    columns: Columns, own: Labels | None, roles: Mapping[str, str], bags: Sequence[str]
) -> Labels | None:
    """Return the labels to use. `own` are the files' or the folders', and `roles` the user's."""
    chosen = [name for name, role in roles.items() if role == "label"]
    present = [name for name in chosen if name in columns.texts]
    tabled = any(columns.tables[name].rank < Rank.DATA for name in present)
    if own and not tabled and {*own.columns, own.name} & set(chosen):
        return own
    if present:
        return _labels_from(columns, present)
    free, could = _free(columns, roles), offered(columns, roles)
    if chosen:  # by a recipe, whose outcome these files lack
        free, could = matching(free, NAMES["label"]), {}
    for rank in (Rank.GIVEN, Rank.BESIDE):
        names = [name for name in free if columns.tables[name].rank <= rank]
        if found := _named(columns, names):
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
    if found := _named(columns, free):
        return _labels_from(columns, found)
    return _only(columns, list(could), bags) if could else None


def offered(columns: Columns, roles: Mapping[str, str]) -> dict[str, Texts]:
    """Return the columns that could be the label."""
    found = {name: columns.filled(name) for name in _free(columns, roles)}
    return {
        name: texts
        for name, texts in found.items()
        if name not in columns.clashes and could_be_outcome(texts) and not are_ids(texts)
    }


def labels_of(data: Dataset, columns: Columns) -> Labels | None:
    """Return the labels that the reader found, or else those of the class folders."""
    if data.y is not None:
        own = _labels_in(data.outcome or "label", data.name, data.bag_ids, data.y, data.class_names)
        taken = [name for name, role in data.recipe.get("columns", {}).items() if role == "label"]
        if own.texts:
            return own._replace(columns=taken)
    if FOLDER not in columns.texts or columns.tables[FOLDER].rank != Rank.PATHS:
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
    return Labels(FOLDER, "", spelled_once(folders), [FOLDER])


def _labels_in(
    name: str, where: str, ids: Sequence[str], y: np.ndarray, classes: list[str]
) -> Labels:
    if y.ndim == 1:
        texts = dict(zip(ids, map(str, y.astype(int) if y.dtype == bool else y), strict=True))
        return Labels(name, where, without_missing(texts, not classes), lists=not classes)
    joined = {
        bag: "".join(f"{as_part(classes[k])};" for k in np.flatnonzero(row)) or NO_CLASS
        for bag, row in zip(ids, y, strict=True)
        if not np.isnan(row).any()
    }
    return Labels(name, where, joined, classes=classes)


def _labels_from(columns: Columns, names: Sequence[str]) -> Labels:
    """Read the labels in one column, or in one 0/1 column per class."""
    where = columns.tables[names[0]].name
    if len(names) == 1:
        return Labels(names[0], where, without_missing(columns[names[0]]), names)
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
        like_id = is_id(name) or key(name) in NAMES["group"]
        taken = key(name) in NAMES["fold"] + NAMES["bag"] or name in columns.tables[name].groups
        return taken or (like_id and not is_category(name, texts))

    return [
        name
        for name, texts in columns.texts.items()
        if roles.get(name, "label") == "label" and any(texts.values())
        if columns.tables[name].rank != Rank.PATHS and not is_split(name, texts.values())
        if key(name) in NAMES["label"] or not names_something(name, texts)
    ]


def _named(columns: Columns, names: Sequence[str]) -> list[str]:
    """Find the column named as a label, or the 0/1 columns that are named as `label_sand` is."""
    prefixed = [name for name in names if has_label_prefix(name)]
    named = matching(names, [*NAMES["label"], "y"])
    if len(named) > 1 and key(named[0]) in _CLINICAL_NAMES:
        return []
    flags = [name for name in prefixed if _is_flag(columns, name)]
    return named[:1] or (flags if len(flags) > 1 else [])


def _is_flag(columns: Columns, name: str) -> bool:
    return {text.lower() for text in columns.filled(name).values()} <= FLAGS.keys()


def _only(columns: Columns, names: list[str], bags: Sequence[str]) -> Labels:
    """Take the one column that fits, or a full set of 0/1 columns. Otherwise ask."""
    flags = [name for name in names if _is_flag(columns, name)]
    sure = len(names) == 1 or (flags == names and _are_classes(columns, names))
    numbers = columns.tables[names[0]].rank == Rank.DATA and not flags  # which may be a feature
    numbers = numbers and are_numbers(columns.filled(names[0]).values())
    if sure and not numbers and not any(map(is_descriptive, names)):
        return _labels_from(columns, names)
    likeliest = sorted(names, key=label_likelihood, reverse=True)
    found = candidates({name: columns.filled(name) for name in likeliest}, bags)
    together = {f"Several labels: {listed(flags)}": dict.fromkeys(flags, "label")}
    where = listed(dict.fromkeys(columns.tables[name].name for name in names))
    error = OutcomeNeeded(
        f"{counted(len(found), 'column')} of {where} could be the label: "
        f"{'; '.join(map(str, found[:12]))}{'; and more' if len(found) > 12 else ''}. "
        f'Choose the outcome, as in columns={{"{found[0].name}": "label"}}.',
        Remedy("columns", choice_among(found) | (together if len(flags) > 1 else {})),
    )
    error.candidates = found
    raise error


def _are_classes(columns: Columns, flags: list[str]) -> bool:
    """Tell classes from an outcome and its covariates, as in a table of patients."""
    if any(matching(columns.tables[name].titles[:1], NAMES["group"]) for name in flags):
        return False
    if any(len(columns.filled(name)) < len(columns.texts[name]) for name in flags):
        return False
    return len(flags) > 2 or NO_CLASS not in _labels_from(columns, flags).texts.values()

"""Decide the bags' label, group and split, as one value, for the bags of any reader."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from milcore.data.dataset import Dataset
from milcore.data.features import with_features
from milcore.data.labels import outcome
from milcore.data.labels.classes import BagLabels, Texts, is_measurement
from milcore.data.labels.columns import (
    BagTable,
    Columns,
    Origin,
    data_table,
    join_tables,
    path_table,
)
from milcore.data.labels.names import NAMES, folds_of, is_split, name_key
from milcore.data.labels.paths import FIELDS, FOLDER, SPLIT_FOLDER
from milcore.data.labels.splits import (
    ask_about_names,
    ask_about_test_column,
    choose_group,
    choose_split,
    groups_in,
)
from milcore.data.options import Options
from milcore.data.reader import ClaimedFiles
from milcore.data.wording import counted, listed
from milcore.errors import DataError, Question, Remedy


@dataclass
class Layout:
    """What is known about the bags, and which of it is their label, group and split.

    Attributes:
        labels: These may lack some bags.
        group, split: The columns that give each bag's entry in `groups` and in `folds`.
        outcomes: Each column that could be the label.
        own_labels: Whether `labels` are those that the reader found, so that its truth holds.
    """

    columns: Columns = field(default_factory=Columns)
    labels: BagLabels | None = None
    group: str | None = None
    groups: Texts = field(default_factory=dict)
    split: str | None = None
    folds: Texts = field(default_factory=dict)
    outcomes: dict[str, Texts] = field(default_factory=dict)
    own_labels: bool = True
    notes: list[str] = field(default_factory=list)

    @property
    def roles(self) -> dict[str, str]:
        """The columns that are the label, the group and the split."""
        roles = {self.group: "group", self.split: "fold"}
        labels = dict.fromkeys(self.labels.columns if self.labels else (), "label")
        return {name: role for name, role in roles.items() if name} | labels

    def applied(self, data: Dataset, options: Options) -> Dataset:
        """Give `data` its groups, folds and other columns, but no `y` yet."""
        ids, roles, folds = data.bag_ids, self.roles, self.folds
        read = data.recipe.get("columns", {})
        own = {*read, *data.feature_names, *options.columns}
        recorded = read | {n: r for n, r in roles.items() if n in own and read.get(n) != "bag"}
        features = [name for name in data.feature_names if roles.get(name) != "label"]
        spare = [n for n in self.columns.texts if n not in features and roles.get(n) != "label"]
        return replace(
            with_features(data, features),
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
                if name not in self.outcomes and name != self.split
            },
            notes=[*data.notes, *self.notes],
            recipe=data.recipe | ({"columns": recorded} if recorded else {}),
        )


def decide_layout(
    data: Dataset, claim: ClaimedFiles, options: Options, skips: Callable[[str], bool]
) -> Layout:
    """Decide the layout. It needs the ids and the columns of `data`, but not its instances.

    A bag that the reader `skips` needs no label.
    """
    ids = data.bag_ids
    tables, notes = _tables(data, claim, options)
    columns = Columns.of(tables)
    own, roles = outcome.labels_of(data, columns), _stated_roles(data, columns, options)

    labels = outcome.choose_labels(columns, own, roles, ids)
    labels = labels if labels and labels.texts else None
    layout = Layout(columns, labels, own_labels=labels is own, notes=notes)
    if labels:
        columns.drop_class_folders(labels)
    elif options.training and {FOLDER, SPLIT_FOLDER} <= columns.texts.keys():
        folders = listed(sorted({*columns[FOLDER].values(), *columns[SPLIT_FOLDER].values()}))
        raise Question(
            f"The folders {folders} could be classes, or a split of bags that have no labels. "
            'For classes, give pattern="{label}/*". Otherwise add a label table.',
            Remedy("pattern", {"The folders are classes": "{label}/*"}),
        )
    own = own if own and (own.where or FOLDER in columns.texts) else None
    offered = outcome.possible_outcomes(columns, roles)
    outcomes = {name: texts for name, texts in offered.items() if name not in data.feature_names}
    outcome.check_choice(labels, outcomes, tables, options)
    if labels:
        notes += outcome.label_notes(data, columns, labels, own)
        roles |= dict.fromkeys(labels.columns, "label")
        if data.feature_names and set(data.feature_names) <= set(labels.columns):
            raise DataError(f"{data.name} has no column of numbers but its label. Add features.")

    layout.folds, layout.split, split_notes = choose_split(ids, tables, roles)
    if not layout.folds and not options.for_new_bags:
        ask_about_test_column(tables, roles)
    if labels and labels.where and options.training and options.missing == "refuse":
        outcome.check_labelled(labels, columns, layout.folds, ids, skips)

    _add_groups(layout, data, roles, options)
    notes += split_notes

    outcomes.pop(layout.group or "", None)
    for each in (own, labels):  # each in turn goes to the front
        if each and not is_measurement(each.texts):
            outcomes = {each.name: each.texts} | outcomes | {each.name: each.texts}
    layout.outcomes = outcomes
    _set_aside(layout, ids, options.training)
    return layout


def _add_groups(layout: Layout, data: Dataset, roles: dict[str, str], options: Options) -> None:
    """Group the bags by the user's column or the one that fits, or else ask about their names."""
    columns, labels = layout.columns, layout.labels.texts if layout.labels else {}
    stated = [name for name, role in roles.items() if role == "group" and name in columns.texts]
    free = [
        name
        for name, texts in columns.texts.items()
        if roles.get(name, "bag") == "bag" and name not in data.feature_names
        if name != layout.split and not is_split(name, texts.values())
    ]
    if group := stated[-1] if stated else choose_group(columns, free, data.bag_ids, labels):
        needs_all = options.training and (stated or name_key(group) in NAMES["group"])
        layout.group, layout.groups = group, groups_in(columns, group, labels if needs_all else ())
        count = counted(len(set(layout.groups.values())), "group")
        layout.notes.append(
            f"Bags are grouped by {group} into {count}, and a group is never split."
        )
    elif labels and not options.for_new_bags and not options.pattern:
        ask_about_names(data.bag_ids, labels)


def _set_aside(layout: Layout, ids: list[str], training: bool) -> None:
    """Take the labels from the bags outside the split, and say which bags then have none."""
    if not (labels := layout.labels):
        return
    if layout.folds and training:
        for name, texts in layout.outcomes.items():
            layout.outcomes[name] = {b: text for b, text in texts.items() if b in layout.folds}
        layout.labels = labels = labels._replace(texts=layout.outcomes[labels.name])
    lacking = [bag for bag in ids if bag not in labels.texts]
    if lacking and training:
        place = " or of a place in the split" if layout.folds else ""
        layout.notes.append(
            f"Left out of training, for want of a label{place}: {listed(lacking, 20)} "
            f"({counted(len(lacking), 'bag')}). They can still be predicted."
        )
    elif lacking:
        layout.labels = None
        layout.notes.append("The labels are ignored, since some bags have none.")


def _tables(
    data: Dataset, claim: ClaimedFiles, options: Options
) -> tuple[list[BagTable], list[str]]:
    """Collect all that describes the bags, with notes. Refuse a needed table that does not fit."""
    own, paths = data_table(data), {bag: claim.path_of(bag) for bag in data.bag_ids}
    named = path_table(data, claim, options)
    fields = {name: texts for name, texts in named.columns.items() if name in FIELDS}
    opened = join_tables(claim.beside, paths, own.columns | fields, options)
    named.columns.pop("{bag}", None)  # it only serves to find the bags' rows
    tables = [t for t in opened if not t.fault] + [own, named]
    found = [name for table in tables for name in table.titles or table.columns]
    found += [*data.recipe.get("columns", {}), *data.feature_names]
    absent = [] if options.for_new_bags else [n for n in options.columns if n not in found]
    unlabelled = not outcome.labels_of(data, Columns.of(tables[-1:]))
    replaced = any(table.for_labels for table in tables)
    for table in opened:
        due = "label" in table.name.rpartition("/")[2].lower() or (table.for_labels and unlabelled)
        needed = table.rank == Origin.GIVEN or set(table.titles) & set(absent)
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

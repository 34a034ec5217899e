"""The contract of a reader: it turns files into bags, and leaves their roles to `labels.layout`."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath
from typing import Generic, TypeVar

import numpy as np

from milcore.data.dataset import Dataset
from milcore.data.files.disk_bags import spool_bags
from milcore.data.files.sources import SourceFile
from milcore.data.labels.classes import instance_truth_from
from milcore.data.labels.paths import bag_names, compile_pattern, match_all
from milcore.data.options import Options
from milcore.data.wording import listed, natural_order
from milcore.errors import DataError, Remedy
from milcore.progress import Progress

OwnOptions = TypeVar("OwnOptions", bound=Options)
Members = Mapping[str, Sequence[str]]  # from each bag that a pattern makes to the ids of its files


@dataclass(frozen=True)
class ClaimedFiles:
    """The files of a source that a reader takes. Any others are passed over.

    Attributes:
        name: What to call the data set.
        files: What the reader will read.
        beside: Files among which tables of labels, groups and splits are sought.
        bags: If each bag is a file: its id, and its path without the folders that only say what
            kind of file it is. The rest may name its class, its group or its part of a split.
        labelled: Whether `files` hold labels of their own, which only reading reveals.
        paths: Each bag's whole path, where that is not the one in `bags`.
    """

    name: str
    files: Sequence[SourceFile]
    beside: Sequence[SourceFile] = ()
    bags: Mapping[str, PurePosixPath] = field(default_factory=dict)
    labelled: bool = False
    paths: Mapping[str, PurePosixPath] = field(default_factory=dict)

    def path_of(self, bag: str) -> str:
        """Return what a pattern is matched against: the bag's path, or else its id."""
        return str(self.paths.get(bag) or self.bags.get(bag) or bag)

    def gathered(self, options: Options) -> tuple["ClaimedFiles", Members]:
        """Return these files with the bags that a pattern makes of them, and each bag's members."""
        if not (pattern := options.gathering) or not self.bags:
            return self, {}
        ids = sorted(self.bags, key=lambda bag: natural_order(self.path_of(bag)))
        paths = list(map(self.path_of, ids))
        if pattern != options.pattern and not any(map(compile_pattern(pattern).fullmatch, paths)):
            return replace(self, bags={self.name: PurePosixPath()}), {self.name: ids}  # new files
        matches = match_all(pattern, paths)
        members: dict[str, list[str]] = {}
        folders = {}
        fields: dict[str, dict[str, str]] = {}
        for bag, member, match in zip(bag_names(matches), ids, matches, strict=True):
            if fields.setdefault(bag, match.groupdict()) != match.groupdict():
                raise DataError(
                    f"By the pattern {pattern}, {members[bag][0]} and {member} are one bag, but "
                    "differ in its other fields. A bag has one label, group and fold. Correct the "
                    "pattern, perhaps with {group} in place of {bag}.",
                    Remedy("pattern"),
                )
            members.setdefault(bag, []).append(member)
            folders[bag] = PurePosixPath(match.string[: match.end("bag")])
        firsts = {bag: PurePosixPath(self.path_of(own[0])) for bag, own in members.items()}
        return replace(self, bags=folders, paths=firsts), members


class Reader(ABC, Generic[OwnOptions]):
    """One layout of data. A module exports its reader as `READER`, and is listed in `load`."""

    name: str
    title: str
    Options: type[OwnOptions]

    @abstractmethod
    def claims(self, entries: Sequence[SourceFile], name: str) -> ClaimedFiles | None:
        """Return the files to take, or None if these are another reader's. It must be quick."""

    @abstractmethod
    def read(self, claim: ClaimedFiles, options: OwnOptions, progress: Progress) -> Dataset:
        """Read every bag, with whatever labels, groups and folds `claim.files` themselves hold.

        Values may be missing. `y` is None, (N,) labels as written, or (N, K) of 0/1. A bag without
        a label has empty text or a row of NaN. With `class_names`, `a;b` is one class.
        `metadata` may hold any other columns of bags.
        """

    def read_gathered(
        self, claim: ClaimedFiles, members: Members, options: OwnOptions, progress: Progress
    ) -> Dataset:
        """Read bags that each consist of several of `claim.bags`, as a pattern with {bag} asks."""
        return _concatenate_bags(self.read(claim, options, progress), members)

    def skips(self, claim: ClaimedFiles, bag: str) -> bool:
        """Tell whether `read` would leave out this one of `claim.bags`, so it needs no label."""
        return False

    def with_truth(
        self,
        data: Dataset,
        member: np.ndarray,
        claim: ClaimedFiles,
        options: OwnOptions,
        progress: Progress,
    ) -> Dataset:
        """Add `instance_truth`, now that (N, K) `member` gives the classes of the bags."""
        if data.instance_labels is None:
            return data
        truth = instance_truth_from(data.instance_labels, member, data.class_names)
        return replace(data, instance_truth=truth)


def _concatenate_bags(files: Dataset, members: Members) -> Dataset:
    """Join bags that are one file each. Instances are named for their files, and lose any place."""
    position = {name: i for i, name in enumerate(files.bag_ids)}
    rows = {bag: [position[m] for m in own if m in position] for bag, own in members.items()}
    rows = {bag: own for bag, own in rows.items() if own}
    bags = spool_bags(np.concatenate([files.bags[i] for i in own]) for own in rows.values())
    data = Dataset(
        bags, None, list(rows), [], files.feature_names, name=files.name, notes=files.notes
    )
    data.recipe, data.outcome = files.recipe, files.outcome
    names, sizes = [PurePosixPath(name).name for name in files.bag_ids], files.sizes
    data.instance_names = [
        [names[i] + f" {j + 1}" * int(sizes[i] > 1) for i in own for j in range(sizes[i])]
        for own in rows.values()
    ]
    if texts := files.texts:
        data.texts = [[text for i in own for text in texts[i]] for own in rows.values()]
    if labels := files.instance_labels:
        data.instance_labels = [np.concatenate([labels[i] for i in own]) for own in rows.values()]
    if (y := files.y) is not None:
        if mixed := [bag for bag, own in rows.items() if (y[own] != y[own[0]]).any()]:
            raise DataError(f"The files of bag {listed(mixed)} differ in their labels. It has one.")
        data.y = y[[own[0] for own in rows.values()]]
    for name, column in files.metadata.items():
        values = {bag: {column.get(files.bag_ids[i], "") for i in own} for bag, own in rows.items()}
        if all(len(own) == 1 for own in values.values()):
            data.metadata[name] = {bag: own.pop() for bag, own in values.items()}
    return data

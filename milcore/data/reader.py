"""The contract of a reader: it turns files into bags, and leaves their roles to `labels.layout`."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath
from typing import Generic, TypeVar

import numpy as np

from milcore.data.dataset import Dataset
from milcore.data.files.sources import SourceFile
from milcore.data.labels.instances import truth_of
from milcore.data.options import Options
from milcore.errors import DataError, Remedy
from milcore.progress import Progress

OwnOptions = TypeVar("OwnOptions", bound=Options)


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
        members: If a pattern gathers several files into each bag, those files.
    """

    name: str
    files: Sequence[SourceFile]
    beside: Sequence[SourceFile] = ()
    bags: Mapping[str, PurePosixPath] = field(default_factory=dict)
    labelled: bool = False
    paths: Mapping[str, PurePosixPath] = field(default_factory=dict)
    members: Mapping[str, Sequence[SourceFile]] = field(default_factory=dict)

    def path_of(self, bag: str) -> str:
        """Return what a pattern is matched against: the bag's path, or else its id."""
        return str(self.paths.get(bag) or self.bags.get(bag) or bag)


class Reader(ABC, Generic[OwnOptions]):
    """One layout of data. A package exports its reader as `READER`, and is listed in `load`."""

    name: str
    title: str
    Options: type[OwnOptions]

    @abstractmethod
    def claims(self, entries: Sequence[SourceFile], name: str) -> ClaimedFiles | None:
        """The files to take, or None if these are another reader's. It must be quick."""

    @abstractmethod
    def read(self, claim: ClaimedFiles, options: OwnOptions, progress: Progress) -> Dataset:
        """Every bag, with whatever labels, groups and folds `claim.files` themselves hold.

        Values may be missing. `y` is None, (N,) labels as written, or (N, K) of 0/1. A bag without
        a label has empty text or a row of NaN. With `class_names`, `a;b` is one class.
        `metadata` may hold any other columns of bags.
        """

    def with_pattern(self, claim: ClaimedFiles, options: OwnOptions) -> ClaimedFiles:
        """Return `claim` with the bags that `options.gathering` makes of its files."""
        if options.gathering and options.gathering == options.pattern:
            raise DataError(
                f"The pattern {options.pattern} makes one bag of several files, which only "
                "pictures and the rows of a table allow. Write {group} in place of {bag}.",
                Remedy("pattern"),
            )
        return claim

    def skips(self, claim: ClaimedFiles, bag: str) -> bool:
        """Whether `read` would leave out this one of `claim.bags`, which then needs no label."""
        return False

    def with_truth(
        self,
        data: Dataset,
        member: np.ndarray,
        claim: ClaimedFiles,
        options: OwnOptions,
        progress: Progress,
    ) -> Dataset:
        """`data` with `instance_truth`, now that (N, K) `member` gives the classes of its bags."""
        if data.instance_labels is None:
            return data
        truth = truth_of(data.instance_labels, member, data.class_names)
        return replace(data, instance_truth=truth)

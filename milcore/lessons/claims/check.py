"""The experiments behind the papers' claims. Each sample's result is kept, for every visitor."""

import json
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

from milcore.data.samples import SAMPLES, load_sample
from milcore.lessons.claims import CLAIMS
from milcore.lessons.claims.experiments import ClaimResult
from milcore.library.store import Library
from milcore.library.tasks.task import Task, json_digest
from milcore.models.cost import Cost
from milcore.progress import Progress, span
from milcore.version import VERSION


@dataclass(frozen=True, eq=False)
class ClaimCheck(Task[dict[str, ClaimResult]]):
    """The findings on some claims, by name. It waits for a button, however quick it is."""

    names: tuple[str, ...]
    library: Library

    automatic = -1.0

    @property
    def identity(self) -> Hashable:
        return "claims", self.library.folder, self.names

    def so_far(self, fresh: Mapping[tuple[str, str], Any] = {}) -> dict[str, ClaimResult]:
        """Judge the claims whose results are all kept, or are in `fresh` by claim and sample."""
        found = {}
        for name in self.names:
            samples = CLAIMS[name].samples
            results = {_title(s): fresh.get((name, s)) or self._kept(name, s) for s in samples}
            if None not in results.values():
                found[name] = CLAIMS[name].judge(results)
        return found

    def recall(self) -> dict[str, ClaimResult] | None:
        return None if self._left() else self.so_far()

    def cost(self) -> Cost:
        return Cost(sum(_seconds(*step) for step in self._left()), 0)

    def run(self, progress: Progress) -> dict[str, ClaimResult]:
        done, total, fresh = 0.0, self.cost().seconds, {}
        for name, sample in self._left():
            part = span(progress, done / total, (done := done + _seconds(name, sample)) / total)
            result = json.dumps(CLAIMS[name].measure(load_sample(sample), part))
            self.library.cache.put(_key(name, sample), result.encode())
            fresh[name, sample] = json.loads(result)
        return self.so_far(fresh)  # in case the cache could not keep them

    def _kept(self, name: str, sample: str) -> Any:
        content = self.library.cache.get(_key(name, sample))
        return content and json.loads(content)

    def _left(self) -> list[tuple[str, str]]:
        steps = [(name, sample) for name in self.names for sample in CLAIMS[name].samples]
        return [step for step in steps if self._kept(*step) is None]


def _title(sample: str) -> str:
    """Name a sample without a comma, for use in lists: "Points, hybrid" is "Hybrid points"."""
    first, _, second = SAMPLES[sample].title.partition(", ")
    return f"{second} {first}".capitalize() if first == "Points" else SAMPLES[sample].title


@cache
def _key(name: str, sample: str) -> str:
    settings = {title: model.get_params() for title, model in CLAIMS[name].models().items()}
    return json_digest(VERSION, name, sample, settings)


@cache
def _seconds(name: str, sample: str) -> float:
    return CLAIMS[name].seconds(load_sample(sample))

"""All that one browser has chosen, uploaded and trained. It outlives a reload."""

import secrets
from collections.abc import Callable, Hashable
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, NamedTuple

from milcore.data.dataset import Dataset
from milcore.data.samples import SAMPLES, load_sample
from milcore.evaluation.run import Run
from milcore.ui.jobs import QUEUE, Job, Lane, Task
from milcore.ui.settings import Settings

OPENING_SAMPLE = "scenes"
OWN = "own"  # the source that stands for the user's own data

_shared_sample = cache(load_sample)  # one copy for all browsers, which never change it


class KeptRun(NamedTuple):
    data_key: str
    settings_key: Hashable
    run: Run


@dataclass(eq=False)
class Workspace:
    """One per browser tab. A new tab or a reload starts from a fork of the browser's latest.

    Attributes:
        browser: The secret in the browser's cookie.
        source: A sample's name, or `OWN`.
        jobs: At most one job per slot, such as "m3i" or "load".
        runs: Each method's latest run on a sample, and its latest on own data.
        kept: Whatever else a page wants to find again after a page switch or a reload.
    """

    browser: str
    source: str = OPENING_SAMPLE
    method: str = "m3i"
    own_data: Dataset | None = None
    own_key: str = ""
    jobs: dict[str, Job] = field(default_factory=dict)
    runs: dict[tuple[bool, str], KeptRun] = field(default_factory=dict)
    kept: dict[str, Any] = field(default_factory=dict)
    _settings: dict[str, Settings] = field(default_factory=dict)

    @property
    def data(self) -> Dataset:
        if self.source == OWN and self.own_data is not None:
            return self.own_data
        return _shared_sample(self.source)

    @property
    def data_key(self) -> str:
        """Names the current data in a job's key. Nobody else's upload can have the same."""
        return self.own_key if self.source == OWN else self.source

    @property
    def settings(self) -> Settings:
        """Each data set has its own."""
        if self.source not in self._settings:
            self._settings[self.source] = self.suggested_settings()
        return self._settings[self.source]

    def suggested_settings(self) -> Settings:
        data = self.data
        pair = data.class_names if len(data.class_names) == 2 and not data.multilabel else None
        if sample := SAMPLES.get(self.source):
            return Settings.suggested(pair, sample.settings, sample.positive_class)
        return Settings.suggested(pair)

    def reset_settings(self) -> None:
        self._settings.pop(self.source, None)

    def use_data(self, data: Dataset) -> None:
        """Make `data` the user's own data set, in place of the last one and its runs."""
        self.own_data, self.own_key, self.source = data, secrets.token_hex(16), OWN
        self.runs = {slot: kept for slot, kept in self.runs.items() if not slot[0]}
        self.reset_settings()

    def collect_upload(self) -> None:
        """Take up the data set of a "load" job that has finished, on whichever page we are."""
        if (job := self.jobs.get("load")) and job.result is not None:
            self.use_data(self.jobs.pop("load").result)
            self.kept.update(self.kept.pop("loading", {}))
            self.kept.update({"just loaded": True, "own bytes": job.size})

    def run(self, method: str) -> Run | None:
        """The method's latest run on the current data, whether or not the settings have moved."""
        kept = self.runs.get((self.source == OWN, method))
        return kept.run if kept and kept.data_key == self.data_key else None

    def is_current(self, method: str) -> bool:
        """Whether `run(method)` was made with the settings as they stand."""
        kept = self.runs.get((self.source == OWN, method))
        return kept is not None and kept[:2] == (self.data_key, self.settings.key(method))

    def keep_run(self, kept: KeptRun) -> None:
        self.runs[kept.data_key not in SAMPLES, kept.run.method] = kept

    def adopt(self, run: Run, size: int) -> None:
        """Make a loaded run of `size` bytes the user's own data set, settings and latest run."""
        self.use_data(run.data)
        self.method = run.method
        self.settings.describe(run)
        self.keep_run(KeptRun(self.own_key, self.settings.key(run.method), run))
        self.kept["own bytes"] = size
        for name in ("load source", "load options"):
            self.kept.pop(name, None)

    def start(
        self,
        slot: str,
        key: tuple[Hashable, ...],
        task: Task,
        lane: Lane = "long",
        then: Callable[[Any], Any] | None = None,
    ) -> Job:
        """Put a job in `slot`, letting go of the one that was there.

        `key` is (kind of work, `data_key`, all else that the result depends on). Browsers that
        ask for the same key share one job, and results on samples are kept for later ones.
        """
        if (earlier := self.jobs.get(slot)) and earlier.key != key:
            QUEUE.release(earlier, self.browser)
        on_sample = key[1] in SAMPLES
        job = self.jobs[slot] = QUEUE.submit(key, task, self.browser, lane, then, keep=on_sample)
        return job

    def cancel(self, slot: str) -> None:
        """Leave a cancelled job with the results so far, even if it goes on for someone else."""
        if (job := self.jobs.get(slot)) and job.active:
            QUEUE.release(job, self.browser)
            self.jobs[slot] = Job(job.key, None, parts=list(job.parts))
            self.jobs[slot].end("cancelled")

    def forget(self, slot: str) -> None:
        """Cancel the slot's job, if any, and empty the slot."""
        if job := self.jobs.pop(slot, None):
            QUEUE.release(job, self.browser)

    def fork(self) -> "Workspace":
        return replace(
            self,
            jobs=dict(self.jobs),
            runs=dict(self.runs),
            kept=dict(self.kept),
            _settings=deepcopy(self._settings),
        )

    @property
    def size(self) -> int:
        """Roughly the bytes that it alone keeps alive."""
        own = sum(bag.nbytes for bag in self.own_data.bags) if self.own_data else 0
        own = max(own, self.kept.get("own bytes", 0))
        own += sum(self.kept[name].size for name in ("new bags", "bare model") if name in self.kept)
        return own + sum(job.size for job in self.jobs.values())

"""What a page is about: its data set, its settings, and the runs that these name."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import NamedTuple

from milcore.data.dataset import Dataset
from milcore.errors import DataError
from milcore.evaluation.run import Run
from milcore.library.entries import Damaged, RunEntry
from milcore.library.jobs.job import Job
from milcore.library.jobs.queue import QUEUE
from milcore.library.runs import fingerprint
from milcore.library.source import Source
from milcore.library.store import Library
from milcore.library.tasks.fit import Fit
from milcore.library.visitor import Visitor
from milcore.method_views import method_pages
from milcore.models.method import Method
from milcore.models.positive import default_positive
from milcore.ui import work
from milcore.ui.page_address import PageAddress
from milcore.ui.session import address, session, set_query
from milcore.ui.settings import Settings, inherited_settings, is_binary, query_of


class KeyedRun(NamedTuple):
    """A run, and its key among those of its data set."""

    run: Run
    key: str


@dataclass
class PageContext:
    """What the shell hands to a page.

    Attributes:
        method: The sidebar's, or that of a page which is about one method only.
        current_run: Its run, once the page has asked for it.
        damage: By key, why kept runs could not be opened.
    """

    visitor: Visitor
    settings: Settings
    method: Method
    current_run: KeyedRun | None = None
    damage: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, visitor: Visitor, source: Source, address: PageAddress) -> "PageContext":
        base = None
        if address["base"] and (kept := visitor.runs(source).get(address["base"])):
            with suppress(Damaged):
                base = inherited_settings(*kept, source)
        settings = Settings.read(source, address.query, base)
        return cls(visitor, settings, method_pages().get(address.page, settings.method))

    @property
    def source(self) -> Source:
        return self.settings.source

    @property
    def data(self) -> Dataset:
        return self.source.data

    @property
    def trainable(self) -> bool:
        """Whether the data has bags with labels."""
        return not self.source.predicts_only and self.data.y is not None

    @cached_property
    def stored_runs(self) -> dict[str, tuple[RunEntry, Library]]:
        """The stored runs that this visitor may open, by key."""
        return self.visitor.runs(self.source)

    def focus_class(self, run: Run | None = None) -> int | None:
        """Choose which of two classes maps open on. With more classes, return None."""
        if self.settings.positive is not None or not is_binary(self.source):
            return self.settings.positive
        found = run.witness_class if run else None
        return default_positive(self.data.class_names) if found is None else found

    def title(self, shown: KeyedRun) -> str:
        """Describe a run by its name, if it has one, and its settings."""
        entry = self.stored_runs.get(shown.key)
        described = shown.run.description
        return f"{entry[0].name}: {described}" if entry and entry[0].name else described

    def available_run(self, method: Method | None = None) -> KeyedRun | None:
        """Return the run that the address names, if nothing has to be trained for it."""
        method = method or self.method
        if (named := self._open_stored(address()["run"])) and named.run.method is method:
            return named
        return self.trained(self.settings.fit(method))

    def trained(self, fit: Fit) -> KeyedRun | None:
        """Return the run of a fit, if that is in memory or on disk."""
        job = QUEUE.find(fit.identity)
        try:
            if job is None and (run := self.visitor.computed(self.source, fit.key)):
                job = QUEUE.remember(fit.identity, run)
        except Damaged as error:
            self.damage[fit.key] = str(error)
        return KeyedRun(job.result, fit.key) if job and job.result else None

    def run_or_train(self, method: Method | None = None, stand_in: bool = True) -> KeyedRun | None:
        """Return the address's run, or else train it. Meanwhile the run before may `stand_in`."""
        method = method or self.method
        fit, keep = self.settings.fit(method), partial(self._store_when_done, method)
        session().fitted.add(fit.key)
        if shown := self.available_run(method):
            if shown.key == fit.key and (job := QUEUE.find(fit.identity)):
                keep(job)
            return shown
        if fit.key in self.damage:
            session().pending_warnings.add(
                self.damage[fit.key].partition(". ")[0] + ". Training replaces it."
            )
        before = self.before if stand_in else None
        if before and before.run.method is not method:
            before = None
        note = "The result shown is from earlier settings." if before else ""
        run = work.require(fit, f"Training {method.title}", "Train", note=note, started=keep)
        return KeyedRun(run, fit.key) if run else before

    @cached_property
    def compared(self) -> KeyedRun | None:
        """The run that the address names as `before`, if this visitor may see it."""
        key = address()["before"]
        job = QUEUE.find(self.source.identity_of(key)) if key in session().fitted else None
        with suppress(Damaged):
            return KeyedRun(job.result, key) if job and job.result else self._open_stored(key)
        return None

    @property
    def before(self) -> KeyedRun | None:
        """The run to compare with: the pinned one, or else the one before the last change.

        One of another method counts only if the user chose between them in the list of runs.
        """
        chosen = address()["pinned"] or address()["run"]
        if self.compared and (chosen or self.compared.run.method is self.method):
            return self.compared
        return None

    def apply_settings(self, changes: Mapping[str, object]) -> None:
        """Change settings from a callback, and remember the run that was on show."""
        if not (address()["pinned"] and self.compared) and (shown := self.available_run()):
            # Against an earlier release's run, the change of engine would pass for the setting's.
            outdated = shown.key in self.stored_runs and self.stored_runs[shown.key][0].is_outdated
            set_query(before=None if outdated else shown.key, pinned=None)
            self.store_run(shown)
        set_query(changes, run=None)

    def store_run(self, shown: KeyedRun) -> None:
        """Keep the run of the present settings, even for a guest who had only looked until now."""
        if shown.key == (fit := self.settings.fit(self.method)).key:
            session().fitted.add(fit.key)
            if not self._is_stored(fit.key):
                QUEUE.afterwards.submit(
                    _store, self.visitor.library, fit, session().pending_warnings, shown.run
                )

    def link(self, entry: RunEntry, page: str | None = None) -> PageAddress:
        """Return the address of a kept run, on this page or another."""
        there = address().to(page) if page else address()
        _, library = self.stored_runs.get(entry.key, (entry, self.visitor.library))
        return there.but(query_of(entry, library, self.source), run=entry.key)

    def _is_stored(self, key: str) -> bool:
        """Tell whether the library has this run, intact and trained on today's bags."""
        if key not in self.stored_runs or key in self.damage:
            return False
        entry = self.stored_runs[key][0]
        return not entry.damage and entry.trained_on == fingerprint(self.data)

    def _open_stored(self, key: str) -> KeyedRun | None:
        if key not in self.stored_runs:
            return None
        source, library = self.source, self.stored_runs[key][1]
        session().use(source, key)
        job = QUEUE.find(identity := source.identity_of(key))
        if not (job and job.result):
            run = library.run(source.stored_as, key, replace(source, marks=()).data)
            return KeyedRun(QUEUE.remember(identity, run).result or run, key) if run else None
        return KeyedRun(job.result, key)

    def _store_when_done(self, method: Method, job: Job) -> None:
        """Keep the job's run, unless a guest only looks at what others offer."""
        passive = not (self.visitor.is_owner or self.source.kind == "own" or address()["before"])
        fit = self.settings.fit(method)
        if (job.asked or not passive) and not self._is_stored(fit.key):
            library = self.visitor.library
            QUEUE.when_done(
                job, library.folder, partial(_store, library, fit, session().pending_warnings)
            )


def _store(library: Library, fit: Fit, pending_warnings: set[str], run: Run) -> None:
    try:
        library.store_run(fit.source.stored_as, fit.key, run, fit.settings)
    except DataError as error:
        pending_warnings.add(f"The run could not be kept. {error}")

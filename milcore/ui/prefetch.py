"""Training that is done before anyone asks for it. MILCORE_WARM_UP=0 turns it off."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache, partial
from threading import Timer
from time import monotonic

import numpy as np

from milcore.data.samples import OPENING_SAMPLE
from milcore.errors import DataError
from milcore.library.jobs.queue import QUEUE
from milcore.library.tasks.task import Task
from milcore.library.tasks.umap_layout import UmapLayout
from milcore.library.visitor import Visitor
from milcore.ui.page_context import PageContext
from milcore.ui.settings import Settings
from milcore.ui.slider_previews import other_fits, prefetch_enabled

_MOST_SECONDS = 8  # of fitting after one page, by judgement
_pages_begun = 0


def train_opening_sample(owner: Visitor) -> None:
    """Start the fit that the first page shows, unless its run is kept."""
    if source := owner.source(OPENING_SAMPLE):
        settings = Settings.read(source, {})
        context, fit = PageContext(owner, settings, settings.method), settings.fit(settings.method)
        with suppress(DataError):  # a damaged run is reported by its page
            if not context.trained(fit):
                QUEUE.submit(fit)


def pause_prefetch() -> None:
    """Start no further fit while a page is drawn, since the two would share the interpreter."""
    global _pages_begun
    _pages_begun += 1


def prefetch_after_page(context: PageContext | None) -> None:
    """Compile UMAP and fit the sliders' other values. These jobs yield to any that is watched."""
    if prefetch_enabled():
        _compile_umap()
        if context and context.on_show:
            _later(0.5, partial(run_while_idle, other_fits(context), _pages_begun))


def run_while_idle(tasks: Iterable[Task], pages_begun: int) -> None:
    """Run the quick tasks in turn, until another page begins or other work is under way."""
    deadline = monotonic() + _MOST_SECONDS
    for task in tasks:
        busy = any(job.lane != "umap" for job in QUEUE.active())
        if busy or pages_begun != _pages_begun or monotonic() > deadline:
            return
        if job := QUEUE.submit_spare(task):
            job.ended.wait()


@cache
def _compile_umap() -> None:
    points = np.random.default_rng(0).normal(size=(40, 3)).astype(np.float32)
    _later(3, lambda: QUEUE.submit(UmapLayout(points)))


def _later(seconds: float, action: Callable[[], object]) -> None:
    timer = Timer(seconds, action)
    timer.daemon = True
    timer.start()

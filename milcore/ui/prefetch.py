"""Training ahead of the user: the opening sample, and the other values of the main sliders.

A whole page takes longer to follow a slider than its pictures do. So `web/previews.js` fetches a
gallery for those values over HTTP, and shows it first. MILCORE_WARM_UP=0 leaves only the fits that
a held slider asks for.
"""

import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache, partial
from threading import Timer
from time import monotonic
from typing import Any, NamedTuple

import numpy as np

from milcore.data.samples import OPENING_SAMPLE
from milcore.errors import DataError
from milcore.evaluation.run import Run
from milcore.library.jobs.queue import QUEUE
from milcore.library.tasks.fit import Fit
from milcore.library.tasks.task import Task, json_digest
from milcore.library.tasks.umap_layout import UmapLayout
from milcore.library.visitor import Visitor
from milcore.models.method import Control
from milcore.ui.page_address import PageAddress
from milcore.ui.page_context import PageContext
from milcore.ui.routes import PREVIEW
from milcore.ui.session import address, session
from milcore.ui.settings import Settings

_MOST_SECONDS = 8  # of fitting after one page, by judgement
_WAIT_SECONDS = 10  # that a preview waits for its fit, which should take 1.5 at most
_pages_begun = 0


class SliderPreviews(NamedTuple):
    """A gallery as a function of the run on show.

    Attributes:
        draw: Gives its cards, or None. It runs off the page's thread, so it cannot use Streamlit.
        scene: Beside the page's own choices, whatever else `draw` depends on.
        scene_now: The same for what is on the page now, if that differs.
    """

    context: PageContext
    draw: Callable[[Run], Any]
    scene: str = ""
    scene_now: str = ""

    def offer(self, encode: Callable[[Any], object]) -> dict[str, Any]:
        """Let the browser fetch the previews, and return what `previews.js` needs to do so."""
        context, others, offered = self.context, [], {}
        assert context.current_run
        common = json_digest(context.source.id, context.source.revision, address().own.url)
        for steps, settings in _other_settings(context):
            at = {each.label: each.format(settings.values[each.url]) for each in _sliders(context)}
            fit = settings.fit(context.method)
            name = json_digest(common, self.scene, fit.key)[:16]
            offered[name] = partial(self._preview, fit, encode)
            others.append({"at": at, "name": name, "near": steps == 1 and _is_enabled()})
        name = json_digest(common, self.scene_now or self.scene, context.current_run.key)[:16]
        return {"address": f"{session().grant(PREVIEW, offered)}/", "name": name, "others": others}

    def _preview(self, fit: Fit, encode: Callable[[Any], object]) -> object:
        with suppress(DataError):  # the page says why, once the slider is let go
            shown = self.context.trained(fit)
            run = shown.run if shown else _train_if_quick(fit)
            if run and (cards := self.draw(run)):
                return encode(cards)
        return None


def train_opening_sample(owner: Visitor) -> None:
    """Start the fit that the first page shows, unless its run is kept."""
    if source := owner.source(OPENING_SAMPLE):
        context = PageContext.of(owner, source, PageAddress())
        with suppress(DataError):  # a damaged run is reported by its page
            if not context.trained(fit := context.settings.fit(context.method)):
                QUEUE.submit(fit)


def pause_prefetch() -> None:
    """Start no further fit while a page is drawn, since the two would share the interpreter."""
    global _pages_begun
    _pages_begun += 1


def prefetch_after_page(context: PageContext | None) -> None:
    """Compile UMAP and fit the sliders' other values. These jobs yield to any that is watched."""
    if _is_enabled():
        _compile_umap()
        if context and context.current_run:
            _later(0.5, partial(run_while_idle, other_fits(context), _pages_begun))


def other_fits(context: PageContext) -> Iterable[Fit]:
    """Yield the fits at the other values of each main slider, the nearest first."""
    return (settings.fit(context.method) for _, settings in _other_settings(context))


def run_while_idle(tasks: Iterable[Task], pages_begun: int) -> None:
    """Run the quick tasks in turn, until another page begins or other work is under way."""
    deadline = monotonic() + _MOST_SECONDS
    for task in tasks:
        busy = any(job.lane != "umap" for job in QUEUE.active())
        if busy or pages_begun != _pages_begun or monotonic() > deadline:
            return
        if job := QUEUE.submit_spare(task):
            job.ended.wait()


def _is_enabled() -> bool:
    return os.environ.get("MILCORE_WARM_UP") != "0"


def _sliders(context: PageContext) -> list[Control]:
    return [each for each in context.method.controls if each.slider and not each.advanced]


def _other_settings(context: PageContext) -> list[tuple[int, Settings]]:
    """List the settings with one main slider moved, and by how many steps, the nearest first."""
    moves = []
    for slider in _sliders(context):
        now = context.settings.values[slider.url]
        values = sorted({*slider.choices, now})
        for place, value in enumerate(values):
            if steps := abs(place - values.index(now)):
                moves.append((steps, context.settings.but(slider, value)))
    return sorted(moves, key=lambda move: move[0])


def _train_if_quick(fit: Fit) -> Run | None:
    """Train now, unless the fit is slow, or would queue behind work that a page waits for."""
    others = (job for job in QUEUE.active() if job.identity != fit.identity)
    if fit.lane() != "quick" or any(job.lane == "quick" and job.watched for job in others):
        return None
    job = QUEUE.submit(fit)
    job.ended.wait(_WAIT_SECONDS)
    return job.result


@cache
def _compile_umap() -> None:
    points = np.random.default_rng(0).normal(size=(40, 3)).astype(np.float32)
    _later(3, lambda: QUEUE.submit(UmapLayout(points)))


def _later(seconds: float, action: Callable[[], object]) -> None:
    timer = Timer(seconds, action)
    timer.daemon = True
    timer.start()

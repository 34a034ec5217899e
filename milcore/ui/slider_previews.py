"""Previews of a gallery at the sliders' other values.

A whole page takes longer to follow a slider than its pictures do, so `web/previews.js` fetches
these over HTTP and shows them first.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, NamedTuple, TypeVar

from milcore.errors import DataError
from milcore.evaluation.run import Run
from milcore.library.jobs.queue import QUEUE
from milcore.library.tasks.fit import Fit
from milcore.library.tasks.task import json_digest
from milcore.ui.page_context import PageContext
from milcore.ui.routes import PREVIEW
from milcore.ui.session import address, session
from milcore.ui.settings import Settings

T = TypeVar("T")
_WAIT_SECONDS = 10  # that a preview waits for its fit, which should take 1.5 at most


class _Move(NamedTuple):
    """One main slider at another value, so many `steps` away."""

    settings: Settings
    steps: int


@dataclass(frozen=True)
class SliderPreviews(Generic[T]):
    """A part of the page as a function of the run on show.

    Attributes:
        draw: Called off the page's thread, so it cannot use Streamlit. None offers nothing.
        scene: Beside the page's own choices, whatever else `draw` depends on.
        scene_now: The same for what is on the page now, if that differs.
    """

    context: PageContext
    draw: Callable[[Run], T | None]
    scene: str = ""
    scene_now: str = ""

    def offer(self, encode: Callable[[T], object]) -> dict[str, Any]:
        """Let the browser fetch the previews, and return what `previews.js` needs to do so."""
        context, others, offered = self.context, [], {}
        assert context.on_show
        sliders = [each for each in context.method.controls if each.slider and not each.advanced]
        common = json_digest(context.source.id, context.source.revision, address().own.url)
        for settings, steps in _moves(context):
            at = {each.label: each.word(settings.values[each.url]) for each in sliders}
            name = json_digest(common, self.scene, settings.fit(context.method).key)[:16]
            offered[name] = partial(self._preview, settings, encode)
            others.append({"at": at, "name": name, "near": steps == 1 and prefetch_enabled()})
        name = json_digest(common, self.scene_now or self.scene, context.on_show.key)[:16]
        return {"address": f"{session().grant(PREVIEW, offered)}/", "name": name, "others": others}

    def _preview(self, settings: Settings, encode: Callable[[T], object]) -> object:
        fit = settings.fit(self.context.method)
        with suppress(DataError):  # the page says why, once the slider is let go
            shown = self.context.trained(fit)
            run = shown.run if shown else None
            if not shown and fit.lane() == "quick" and not _others_wait(fit.identity):
                job = QUEUE.submit(fit)
                job.ended.wait(_WAIT_SECONDS)
                run = job.result
            if run and (drawn := self.draw(run)):
                return encode(drawn)
        return None


def prefetch_enabled() -> bool:
    return os.environ.get("MILCORE_WARM_UP") != "0"


def other_fits(context: PageContext) -> Iterator[Fit]:
    """Yield the fits at the other values of each main slider, the nearest first."""
    for move in sorted(_moves(context), key=lambda move: move.steps):
        yield move.settings.fit(context.method)


def _moves(context: PageContext) -> Iterator[_Move]:
    for control in context.method.controls:
        now = context.settings.values[control.url]
        if control.slider and not control.advanced:
            values = sorted({*control.choices, now})
            for place, value in enumerate(values):
                if value != now:
                    yield _Move(
                        context.settings.but(control, value), abs(place - values.index(now))
                    )


def _others_wait(identity: object) -> bool:
    """Tell whether this work would queue behind some that a page is waiting for."""
    jobs = QUEUE.active()
    return any(job.lane == "quick" and job.watched and job.identity != identity for job in jobs)

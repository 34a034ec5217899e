"""The trust checks as background work, whose result the Inspect page and the report share."""

from dataclasses import replace
from functools import partial

from milcore.evaluation.run import Run
from milcore.evaluation.trust import MOST_BAGS, REFITS, check_trust
from milcore.models.cost import estimate
from milcore.ui.jobs import Job
from milcore.ui.workspace import OWN, Workspace

AUTOMATIC_SECONDS = 15.0  # longer checks wait for a button
_QUICK_SECONDS, _PATIENCE = 2.0, 0.5
_FITS_PER_REMOVAL = 6  # taking a bag apart costs about as much as training on this many


def slot(run: Run) -> str:
    return f"trust {run.method}"


def job_of(ws: Workspace, run: Run) -> Job | None:
    """The job that checks this very run, in whatever state."""
    job = ws.jobs.get(slot(run))
    return job if job and job.key == _key(ws, run) else None


def seconds(run: Run) -> float:
    sizes, membership = run.data.sizes[run.train], run.truth[run.train]
    fit = estimate(run.model, sizes, len(run.data.feature_names), membership).seconds
    return fit * (REFITS + _FITS_PER_REMOVAL * min(len(run.test), MOST_BAGS) / len(run.train))


def start(ws: Workspace, run: Run) -> None:
    task = partial(check_trust, replace(run, data=replace(run.data, pictures=None)))
    quick = seconds(run) <= _QUICK_SECONDS
    ws.start(slot(run), _key(ws, run), task, "quick" if quick else "long").ended.wait(_PATIENCE)


def _key(ws: Workspace, run: Run) -> tuple:
    """With the settings that the run was made with, which the sidebar may have left."""
    return ("trust", ws.data_key, ws.runs[ws.source == OWN, run.method].settings_key)

"""Work that runs outside the page's script, so that it survives widgets, page switches and reload."""

from milcore.ui.jobs.job import Job, Task
from milcore.ui.jobs.queue import QUEUE, Lane

__all__ = ["QUEUE", "Job", "Lane", "Task"]

"""Work outside the page's script, which survives widgets, page switches and reload."""

from milcore.ui.jobs.job import Job, Task
from milcore.ui.jobs.queue import QUEUE, Lane

__all__ = ["QUEUE", "Job", "Lane", "Task"]

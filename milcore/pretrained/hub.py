"""Files of a model at huggingface.co, downloaded once into the hub's own cache."""

from concurrent.futures import Future, wait
from io import StringIO
from pathlib import Path
from threading import Thread
from typing import Any

from milcore.progress import Progress


class DownloadFailed(Exception):
    """No connection, no disk space or no such model. The cause is chained."""


def cached(model: str, file: str, revision: str | None) -> Path | None:
    """Return the path of a file that was downloaded before, without making a request."""
    from huggingface_hub import try_to_load_from_cache

    path = try_to_load_from_cache(model, file, revision=revision)
    return Path(path) if isinstance(path, str) else None


def fetch(
    model: str, file: str, revision: str | None, title: str, progress: Progress
) -> Path | None:
    """Return the path of a file, downloading it if need be, or None if the model has no such file.

    The hub reports progress from its own threads, where raising cancels nothing. So the download
    runs in a daemon thread, which neither `Cancelled` nor Ctrl+C waits for.
    """
    if path := cached(model, file, revision):
        return path
    from huggingface_hub import hf_hub_download
    from tqdm import tqdm

    bars: list[tqdm] = []
    result: Future[Path | None] = Future()

    class HiddenBar(tqdm):
        def __init__(self, **options: Any) -> None:
            super().__init__(**options | {"file": StringIO(), "disable": False})
            bars.append(self)

    def download() -> None:
        try:
            path = hf_hub_download(model, file, revision=revision, tqdm_class=HiddenBar)
            result.set_result(Path(path))
        except Exception as error:  # the hub's client raises its HTTP library's own kinds
            result.set_exception(error)

    Thread(target=download, daemon=True).start()
    while wait([result], timeout=0.2).not_done:
        done, total = max(((bar.n, bar.total or 0) for bar in bars), default=(0, 0))
        amount = f": {done / 1e6:.0f} of {total / 1e6:.0f} MB" if total else ""
        progress(min(1, done / total) if total else 0, f"Downloading {title}, once{amount}")
    if error := result.exception():
        # The hub raises "not found" itself. From a mirror it is the cause of another error.
        responses = (getattr(each, "response", None) for each in (error, error.__cause__))
        if any(getattr(response, "status_code", None) == 404 for response in responses):
            return None
        raise DownloadFailed(title) from error
    return result.result()

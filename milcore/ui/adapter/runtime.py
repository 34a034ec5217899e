"""Streamlit's sessions, its callbacks, its uploads and its check of host names."""

from collections.abc import Iterable
from threading import Lock
from typing import Any
from weakref import WeakValueDictionary

from streamlit import config, runtime
from streamlit.runtime.scriptrunner import get_script_run_ctx
from streamlit.runtime.state import SafeSessionState

_run_callbacks = SafeSessionState.on_script_will_rerun
_callback_locks: WeakValueDictionary[int, Lock] = WeakValueDictionary()  # one per session


def has_server() -> bool:
    """Tell whether a server runs the script. Under AppTest none does."""
    return runtime.exists()


def session_id() -> str | None:
    context = get_script_run_ctx()
    return context.session_id if context else None


def is_connected(session: str) -> bool:
    return not runtime.exists() or runtime.get_instance().is_active_session(session)


def protect_callbacks() -> None:
    """Let widgets' callbacks finish before the next run of the script begins.

    When a newer request arrives, Streamlit stops a callback at its next read of the session state
    and never calls it again. Two quick clicks would then lose the first, such as a mark.
    """

    def run_uninterrupted(state: Any, *arguments: Any, **keywords: Any) -> None:
        with _callback_locks.setdefault(id(state._state), Lock()):
            stop_if_superseded = state._yield_callback
            stop_if_superseded()  # or an older request's values could follow a newer one's
            vars(state)["_yield_callback"] = lambda: None
            try:
                _run_callbacks(state, *arguments, **keywords)
            finally:
                vars(state)["_yield_callback"] = stop_if_superseded

    SafeSessionState.on_script_will_rerun = run_uninterrupted  # type: ignore[assignment]


def drop_stale_widgets() -> None:
    """Forget the widgets that this run of the script did not draw. Call it at the run's end.

    Streamlit keeps their callbacks, and all that these refer to, until the session ends.
    """
    context: Any = get_script_run_ctx()
    drawn = context.shared.widget_ids_this_run.snapshot()
    widgets = context.session_state._state._new_widget_state
    for id in widgets.widget_metadata.keys() - drawn:
        widgets.states.pop(id, None)
        del widgets.widget_metadata[id]


def free_uploads(file_ids: Iterable[str]) -> None:
    """Drop uploaded files, which Streamlit would hold in memory until the session ends."""
    context: Any = get_script_run_ctx()
    for file_id in file_ids:
        context.uploaded_file_mgr.remove_file(context.session_id, file_id)


def allow_any_host() -> None:
    """Turn off Streamlit's own check of the Host header, until it next reads its options."""
    if config.get_option("server.allowedHosts"):
        config.set_option("server.allowedHosts", [])

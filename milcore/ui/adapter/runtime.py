"""Streamlit's sessions, its uploads and its check of host names."""

from collections.abc import Iterable
from typing import Any

from streamlit import config, runtime
from streamlit.runtime.scriptrunner import get_script_run_ctx


def has_server() -> bool:
    """Tell whether a server runs the script. Under AppTest none does."""
    return runtime.exists()


def session_id() -> str | None:
    context = get_script_run_ctx()
    return context.session_id if context else None


def is_connected(session: str) -> bool:
    return not runtime.exists() or runtime.get_instance().is_active_session(session)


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

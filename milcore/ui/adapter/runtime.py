"""Streamlit's sessions and its check of host names."""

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


def allow_any_host() -> None:
    """Turn off Streamlit's own check of the Host header, until it next reads its options."""
    if config.get_option("server.allowedHosts"):
        config.set_option("server.allowedHosts", [])

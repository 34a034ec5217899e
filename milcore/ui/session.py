"""Ties a session to its workspace: by a cookie for what is private, by the URL for links."""

import re
import secrets
from threading import Lock

import streamlit as st
from cachetools import TTLCache

from milcore.data.samples import SAMPLES
from milcore.ui.settings import METHOD_NAMES
from milcore.ui.web import component
from milcore.ui.workspace import OPENING_SAMPLE, OWN, Workspace

KEPT_HOURS, KEPT_BYTES, KEPT_BROWSERS = 12, 6 * 1024**3, 200
_COOKIE = "milcore"


def _weight(workspace: Workspace) -> int:
    return min(KEPT_BYTES // 2, max(workspace.size, KEPT_BYTES // KEPT_BROWSERS))


_latest: TTLCache[str, Workspace] = TTLCache(KEPT_BYTES, KEPT_HOURS * 3600, getsizeof=_weight)
_lock = Lock()
_browser_state = component("browser_state")


def workspace() -> Workspace:
    """This session's workspace."""
    if "workspace" not in st.session_state:
        st.session_state.workspace = _open()
    return st.session_state.workspace


def remember(page: str) -> None:
    """Make this the workspace that a reload finds, and put its settings in the address bar."""
    ws = workspace()
    with _lock:
        _latest[ws.browser] = ws
    usual = {"data": OPENING_SAMPLE, "method": "m3i", **ws.suggested_settings().as_query()}
    now = {"data": ws.source, "method": ws.method, **ws.settings.as_query()}
    query = {name: None if value == usual[name] else value for name, value in now.items()}
    st.session_state.runs_seen = st.session_state.get("runs_seen", 0) + 1
    cookie = f"{_COOKIE}={ws.browser}; path=/; SameSite=Lax"
    data = {"cookie": cookie, "query": query, "moment": [page, st.session_state.runs_seen]}
    _browser_state(data=data, key="browser_state")


def _open() -> Workspace:
    browser = st.context.cookies.get(_COOKIE)
    if not (isinstance(browser, str) and re.fullmatch("[0-9a-f]{32}", browser)):
        browser = secrets.token_hex(16)
    with _lock:
        ws = _latest[browser].fork() if browser in _latest else Workspace(browser)
    query = st.query_params.to_dict()
    if query.keys() & {"data", "method", *ws.settings.as_query()}:
        _follow_link(ws, query)
    return ws


def _follow_link(ws: Workspace, query: dict[str, str]) -> None:
    """A link names only what differs from the suggested settings."""
    source = query.get("data", OPENING_SAMPLE)
    if source == OWN and ws.own_data is not None:
        ws.source = OWN
    elif source in SAMPLES and SAMPLES[source].available:
        ws.source = source
        ws.reset_settings()
    else:
        st.toast("The link's data set is not here, so this is another. Uploads are never shared.")
        return
    ws.method = query["method"] if query.get("method") in METHOD_NAMES else "m3i"
    if source != OWN:  # own data's settings are already in the workspace, whatever their range
        ws.settings.read_query(query)

"""What the app uses of Streamlit beyond its documented interface. Run this first after an upgrade.

Each failure names what has changed. The repair belongs in milcore/ui/adapter/.
"""

import re
from functools import cache
from operator import attrgetter
from pathlib import Path

import pytest
import streamlit
from streamlit.runtime.state import SafeSessionState
from streamlit.testing.v1 import AppTest

from milcore.ui.adapter import FOLDER, runtime, selectors
from tests.driving import ROOT

MEMBERS = (
    "runtime.exists",
    "runtime.get_instance",
    "runtime.Runtime.is_active_session",
    "runtime.scriptrunner.get_script_run_ctx",
    "runtime.memory_uploaded_file_manager.MemoryUploadedFileManager.remove_file",
    "config.get_option",
    "config.set_option",
)
# Words in Streamlit's front end on which address.js and previews.js depend.
BEHAVIOUR = ("popstate", "aria-valuetext")


@cache
def front_end():
    scripts = (Path(streamlit.__file__).parent / "static").rglob("*.js")
    return "".join(path.read_text(encoding="utf-8") for path in scripts)


def use_the_sessions_parts():
    import streamlit as st

    from milcore.ui.adapter import runtime

    st.button("drawn", key=f"button {st.session_state.get('turn', 0)}", on_click=print)
    runtime.drop_stale_widgets()
    runtime.free_uploads([])
    runtime.allow_any_host()
    st.text(runtime.session_id())


@pytest.mark.slow
def test_streamlit_still_has_what_the_adapter_uses():
    app = AppTest.from_function(use_the_sessions_parts, default_timeout=30).run()
    app.session_state["turn"] = 1
    broken = [f"adapter/runtime.py: {error.message}" for error in app.run().exception]
    for member in MEMBERS:
        try:
            attrgetter(member)(streamlit)
        except AttributeError:
            broken.append(f"streamlit.{member} is gone")
    ids = set(re.findall(r"""["'`](st[A-Z]\w+)["'` ]""", front_end()))
    for name, id in selectors.TEST_IDS.items():
        if id not in ids:
            broken.append(f"no element has the test id {id}, which :--{name} selects")
    broken += [f"the front end has no {word}" for word in BEHAVIOUR if word not in front_end()]
    assert not broken, f"Streamlit {streamlit.__version__}: {'; '.join(broken)}"


def count_clicks():
    import streamlit as st
    from streamlit.runtime.scriptrunner import get_script_run_ctx

    def clicked():
        get_script_run_ctx().script_requests.request_stop()  # as a second click does
        st.session_state.clicks += 1

    st.session_state.setdefault("clicks", 0)
    st.button("Count", on_click=clicked)


@pytest.mark.parametrize("protected", [False, True])
def test_a_callback_finishes_though_a_newer_request_arrives(monkeypatch, protected):
    """If the click counts without protection too, Streamlit no longer needs it."""
    monkeypatch.setattr(SafeSessionState, "on_script_will_rerun", runtime._run_callbacks)
    if protected:
        runtime.protect_callbacks()
    app = AppTest.from_function(count_clicks, default_timeout=30).run()
    assert app.button[0].click().run().session_state["clicks"] == protected


@pytest.mark.parametrize("folder", ["milcore", "pages"])
def test_only_the_adapter_spells_streamlits_own_selectors(folder):
    for path in (ROOT / folder).rglob("*"):
        if path.suffix in (".py", ".js", ".css") and FOLDER not in path.parents:
            text = path.read_text(encoding="utf-8")
            assert not re.search(r"data-testid|dataset\.testid|st-emotion|\.st[A-Z]", text), path
            assert set(selectors.NAME.findall(text)) <= selectors.TEST_IDS.keys(), path

"""What a browser reports out of turn. These are races, so the widget here is a stand-in."""

import streamlit as st

from milcore.ui.adapter.url_widgets import controlled


def test_only_a_new_choice_among_the_options_is_stored(monkeypatch):
    monkeypatch.setattr(st, "session_state", state := {})
    stored, callbacks = [], []

    def selectbox(label, on_change, **extras):
        callbacks.append(on_change)

    controlled(selectbox, "Class", "cat", stored.append, "class", options=["cat", "dog"])
    for reported in ("cat", "from the last data set", "dog", "dog", "cat"):
        state["class"] = reported
        callbacks[0]()
    assert stored == ["dog", "cat"]

"""What a browser reports out of turn. These are races, so the widget here is a stand-in."""

from contextlib import nullcontext

import streamlit as st

from milcore.ui.adapter.url_widgets import controlled, popover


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


def test_a_widget_in_a_popover_is_replaced_when_a_link_changes_its_value(monkeypatch):
    monkeypatch.setattr(st, "session_state", state := {})
    monkeypatch.setattr(st, "popover", nullcontext)
    drawn = []

    def toggle(label, key, on_change, **extras):
        drawn.append((key, on_change))

    def draw(value):
        with popover("Drawing"):
            controlled(toggle, "Masks", value, lambda _: None, "masks")
        return drawn[-1]

    key, changed = draw(False)
    state[key] = True
    changed()
    assert draw(True)[0] == key  # the user's own choice keeps the focus
    assert draw(False)[0] != key

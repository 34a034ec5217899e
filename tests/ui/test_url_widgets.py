"""What a browser reports out of turn. These are races, so the widget here is a stand-in."""

import pytest
import streamlit as st

from milcore.ui.adapter.url_widgets import controlled


class Box:
    """A select box of pets, as the browser holds it."""

    def __init__(self):
        self.stored = []

    def selectbox(self, label, key, on_change, options, index):
        self.key, self.on_change, self.first_value = key, on_change, options[index]

    def draw(self, value):
        controlled(self.selectbox, "Pet", value, self.stored.append, "pet", options=["cat", "dog"])
        return self.key

    def report(self, value):
        st.session_state[self.key] = value
        self.on_change()


@pytest.fixture
def box(monkeypatch):
    monkeypatch.setattr(st, "session_state", {})
    return Box()


def test_only_a_new_choice_among_the_options_is_stored(box):
    box.draw("cat")
    for reported in ("cat", "from the last data set", "dog", "dog", "cat"):
        box.report(reported)
    assert box.stored == ["dog", "cat"]


def test_a_widget_is_replaced_when_a_link_changes_its_value(box):
    key = box.draw("cat")
    box.report("dog")
    assert box.draw("dog") == key  # the user's own choice keeps the focus
    assert box.draw("cat") != key
    assert box.first_value == "cat"

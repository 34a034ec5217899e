"""The app's own browser components: one .js file each, with an optional .css of the same name."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import streamlit as st

FOLDER = Path(__file__).parent


def component(name: str) -> Callable[..., Any]:
    """The function that mounts the component."""
    js, css = FOLDER / f"{name}.js", FOLDER / f"{name}.css"
    style = css.read_text(encoding="utf-8") if css.exists() else None
    return st.components.v2.component(name, js=js.read_text(encoding="utf-8"), css=style)

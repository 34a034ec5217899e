"""The app's own browser components: one .js file each, with an optional .css of the same name.

Scripts and style sheets select Streamlit's elements by the names in `adapter/selectors.py`.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import streamlit as st

from milcore.ui.adapter.selectors import expand

FOLDER = Path(__file__).parent


def component(name: str, *helpers: str, folder: Path = FOLDER) -> Callable[..., Any]:
    """Return the function that mounts a component, whose script may call those in `helpers`."""
    js = "".join(_read(folder / f"{one}.js") for one in (*helpers, name))
    css = folder / f"{name}.css"
    return st.components.v2.component(name, js=js, css=_read(css) if css.exists() else None)


def stylesheet(name: str) -> None:
    """Apply a style sheet to the whole page."""
    st.html(f"<style>{_read(FOLDER / f'{name}.css')}</style>")


def _read(path: Path) -> str:
    return expand(path.read_text(encoding="utf-8"))

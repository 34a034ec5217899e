"""Getting files from the user: an upload, or a path under the server's data folder."""

from typing import Any, NamedTuple

import streamlit as st

from milcore.data.files.sources import InputFiles, Upload, resolve_under
from milcore.ui.adapter.runtime import free_uploads
from milcore.ui.session import session
from milcore.ui.widgets.inputs import segmented_control


class ChosenFiles(NamedTuple):
    """Files that the user has chosen.

    `identity` changes whenever they do. `size` is in bytes, and infinite for a path.
    """

    source: InputFiles
    identity: tuple[str, ...]
    size: float


def choose_files(key: str, label: str) -> ChosenFiles | None:
    """Ask for files, a ZIP or a folder. The server's disk is offered only under `--data-dir`."""
    root = session().visitor.libraries.data_dir
    ways = {"files": "Files or a ZIP", "folder": "A folder"}
    ways |= {"server": "The server"} if root else {}
    way = segmented_control(
        "From", ways, default="files", format_func=ways.__getitem__, key=f"{key} from"
    )
    if not (root and way == "server"):
        return upload(key, label, "directory" if way == "folder" else True)
    relative = st.selectbox(
        "A file or folder in the server's data folder",
        [path.name for path in session().visitor.offered().values()],
        index=None,
        accept_new_options=True,
        placeholder="Choose one, or type a path such as slides/batch-1",
        key=f"{_uploader_key(key)} path",
    )
    return on_server(relative) if relative else None


def upload(key: str, label: str, many: Any, help: str | None = None) -> ChosenFiles | None:
    """Draw an uploader. `many` is Streamlit's `accept_multiple_files`."""
    given: Any = st.file_uploader(
        label, accept_multiple_files=many, key=f"{_uploader_key(key)} {many}", help=help
    )
    if not (files := given if many else [given] * bool(given)):
        return None
    if len(files) > 1:
        st.caption(f"{len(files):,} files have arrived. They are read together.")
    uploads = [Upload(file.name, file.getvalue()) for file in files]
    return ChosenFiles(
        uploads, tuple(file.file_id for file in files), sum(file.size for file in files)
    )


def reset_uploader(key: str, chosen: ChosenFiles) -> None:
    """Put a new uploader in the old one's place, and free what that one held."""
    st.session_state[f"{key} emptied"] = st.session_state.get(f"{key} emptied", 0) + 1
    free_uploads(chosen.identity)


def _uploader_key(key: str) -> str:
    return f"{key} files {st.session_state.get(f'{key} emptied', 0)}"


def on_server(relative: str) -> ChosenFiles:
    """Choose a file or folder under `--data-dir`."""
    root = session().visitor.libraries.data_dir
    assert root is not None
    path = resolve_under(root, relative)
    return ChosenFiles(path, (str(path),), float("inf"))

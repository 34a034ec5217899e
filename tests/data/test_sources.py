import io
import subprocess
import sys
import zipfile

import pytest

from milcore.data import limits
from milcore.data.files.sources import Upload, list_files, resolve_under
from milcore.data.load import load_dataset
from milcore.errors import DataError

TABLE = b"bag,label,f,g\na,1,0.5,1\na,1,2,7\nb,0,3,2\nb,0,1,9\n"


def zipped(files):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return Upload("files.zip", file.getvalue())


def paths(source):
    return [str(entry.path) for entry in list_files(source)]


def test_wrapping_folders_and_clutter_are_left_out():
    names = ["top/b/1.png", "top\\a\\1.png", "__MACOSX/top/._1.png", "top/.DS_Store"]
    assert paths(zipped(dict.fromkeys(names, b""))) == ["a/1.png", "b/1.png"]
    assert paths([Upload(name, b"") for name in names]) == ["a/1.png", "b/1.png"]


def test_a_table_loads_from_a_zip_with_a_readme():
    assert len(load_dataset(zipped({"set/data.csv": TABLE, "set/README.txt": b"Hello"}))) == 2


def test_two_data_files_are_not_chosen_between():
    with pytest.raises(DataError, match=r"several data files: a.csv, b.csv"):
        load_dataset(zipped({"a.csv": TABLE, "b.csv": TABLE}))


@pytest.mark.parametrize("name", ["../a.csv", "/a.csv", "x/../../a.csv", "..\\a.csv", "C:\\a.csv"])
def test_paths_cannot_leave_an_archive_or_upload(name):
    for source in (zipped({name: TABLE}), [Upload(name, TABLE)]):
        with pytest.raises(DataError, match="leads outside"):
            list_files(source)


def test_paths_and_links_cannot_leave_the_data_folder(tmp_path):
    root = tmp_path / "root"
    root.mkdir()
    (root / "data.csv").write_bytes(TABLE)
    (tmp_path / "private.csv").write_bytes(TABLE)
    (root / "link.csv").symlink_to(tmp_path / "private.csv")
    with pytest.raises(DataError, match=r"link.csv is a link that leads outside"):
        list_files(root)
    assert resolve_under(root, "data.csv") == root / "data.csv"
    for path in ("../private.csv", "link.csv", tmp_path / "private.csv"):
        with pytest.raises(DataError, match="outside the data folder"):
            resolve_under(root, path)


def test_a_linked_class_folder_is_not_lost_silently(tmp_path):
    for folder in (tmp_path / "root/cat", tmp_path / "dog"):
        folder.mkdir(parents=True)
        (folder / "1.png").touch()
    (tmp_path / "root/2.png").symlink_to(tmp_path / "root/cat/1.png")
    assert paths(tmp_path / "root") == ["2.png", "cat/1.png"]
    (tmp_path / "root/dog").symlink_to(tmp_path / "dog")
    with pytest.raises(DataError, match="dog is a link that leads outside"):
        list_files(tmp_path / "root")


@pytest.mark.parametrize("raw", [b"b\xc3\xa9nin", b"be\xcc\x81nin", b"b\x82nin"])
def test_names_in_a_zip_that_states_no_encoding(raw):
    """UTF-8, UTF-8 with the accent apart as on macOS, and code page 437 as on Windows."""
    stand_in = "Q" * len(raw)
    content = zipped({f"{stand_in}.png": b""}).content.replace(stand_in.encode(), raw)
    assert paths(Upload("files.zip", content)) == ["bénin.png"]


@pytest.mark.parametrize(
    ("limit", "value"),
    [
        ("MAX_UPLOAD_BYTES", 100),
        ("MAX_FILES", 1),
        ("MAX_UNPACKED_BYTES", 10),
        ("MAX_INSTANCES", 3),
        ("MAX_FEATURES", 1),
        ("MAX_CELLS", 7),
    ],
)
def test_each_limit_is_enforced(monkeypatch, limit, value):
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(DataError, match="limit"):
        load_dataset(zipped({"data.csv": TABLE, "README.txt": b""}))


def test_an_absent_file_and_a_damaged_archive_are_named(tmp_path):
    with pytest.raises(DataError, match=r"no file or folder at .*absent.csv"):
        load_dataset(tmp_path / "absent.csv")
    with pytest.raises(DataError, match=r"files.zip cannot be read as a ZIP"):
        load_dataset(Upload("files.zip", zipped({"data.csv": TABLE}).content[:-30]))


def test_importing_the_loader_imports_no_reader_library(pytestconfig):
    code = "import sys, milcore.data.load; print(*sys.modules)"
    output = subprocess.check_output([sys.executable, "-c", code], cwd=pytestconfig.rootpath)
    assert not {"pandas", "pyarrow", "scipy", "h5py", "openpyxl"} & set(output.decode().split())

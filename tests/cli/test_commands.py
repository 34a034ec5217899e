import subprocess
import sys

import pytest

from milcore.cli import main
from tests.driving import ROOT


def test_info_prints_what_was_read(tmp_path, capsys):
    (tmp_path / "bags.csv").write_text("mol,kind,a,b\n007,x,1,2\n007,x,3,5\n010,y,4,1\n")
    assert (
        main(["info", str(tmp_path / "bags.csv"), "--column", "mol=bag", "--column", "kind=label"])
        == 0
    )
    assert "007" in capsys.readouterr().out


@pytest.mark.slow
@pytest.mark.parametrize(
    "arguments",
    [["info", "absent.csv"], ["info", "sample:absent"], ["--data-dir", "absent"], ["--port", "0"]],
)
def test_bad_input_is_one_message_and_no_traceback(arguments):
    done = subprocess.run(
        [sys.executable, "-m", "milcore", *arguments], cwd=ROOT, capture_output=True, text=True
    )
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
    assert arguments[-1].removeprefix("sample:") in done.stderr

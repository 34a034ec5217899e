import subprocess
import sys
import zipfile

import psutil
import pytest

from tests import driving


def test_the_wheel_runs_from_any_directory_on_loopback(new_page, tmp_path):
    pytest.importorskip("hatchling")
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=driving.ROOT, check=True, capture_output=True)
    (wheel,) = tmp_path.glob("*.whl")
    zipfile.ZipFile(wheel).extractall(tmp_path / "site")
    env = {"PYTHONPATH": str(tmp_path / "site"), "MILCORE_WARM_UP": "0"}
    with driving.serve(cwd=tmp_path, env=env) as server:
        page = new_page(server.url + "/regions?data=digits")
        page.locator(".panel img").first.wait_for()
        assert not page.get_by_role("button", name="Deploy").count()  # our config was found
        listening = [c for c in server.net_connections() if c.status == psutil.CONN_LISTEN]
        assert {connection.laddr.ip for connection in listening} == {"127.0.0.1"}

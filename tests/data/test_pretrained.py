import os
import subprocess
import sys
from types import SimpleNamespace

import huggingface_hub
import pytest

from milcore.pretrained import hub
from milcore.progress import silent

WATCH_IMPORT = """
import os, sys
class Watch:
    def find_spec(self, name, *rest):
        if name == "onnxruntime":
            print(os.environ.get("ORT_DISABLE_TELEMETRY"), flush=True)
            os._exit(0)
sys.meta_path.insert(0, Watch())
import {}
"""
INTERRUPT = """
import time, huggingface_hub
from milcore.pretrained import hub
huggingface_hub.hf_hub_download = lambda *a, **k: time.sleep(3600)
def interrupt(*report):
    raise KeyboardInterrupt
hub.fetch("example/absent", "weights", None, "A model", interrupt)
"""


def run(script):
    environment = {k: v for k, v in os.environ.items() if k != "ORT_DISABLE_TELEMETRY"}
    return subprocess.run(
        [sys.executable, "-c", script], env=environment, capture_output=True, text=True, timeout=90
    )


@pytest.mark.slow
@pytest.mark.parametrize("module", ["milcore.pretrained.graph", "milcore.data.text.encoder"])
def test_telemetry_is_off_before_onnxruntime_is_imported(module):
    assert run(WATCH_IMPORT.format(module)).stdout.strip() == "1"


def test_ctrl_c_does_not_wait_for_a_download():
    assert run(INTERRUPT).stderr.strip().endswith("KeyboardInterrupt")


def test_a_file_that_a_mirror_lacks_is_told_from_a_failed_download(monkeypatch):
    answer = OSError()

    def refuse(*arguments, **options):
        raise FileNotFoundError from answer

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", refuse)
    with pytest.raises(hub.DownloadFailed):
        hub.fetch("example/absent", "weights", None, "A model", silent)
    answer.response = SimpleNamespace(status_code=404)
    assert hub.fetch("example/absent", "weights", None, "A model", silent) is None

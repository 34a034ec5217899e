"""`streamlit run app.py` works in a clone of which only the requirements are installed."""

import os
import site
import subprocess
import sys

import pytest
from streamlit.proto.Alert_pb2 import Alert
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ClientState_pb2 import ClientState
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.sync.client import connect

from milcore.ui.shell import PAGES
from tests import driving

# -S skips the .pth file of an editable install, and -P keeps the working folder off the path.
PYTHON = sys.executable, "-S", "-P"
ENV = {"PYTHONPATH": os.pathsep.join(site.getsitepackages()), "MILCORE_WARM_UP": "0"}
FIGURES = ("plotly_chart", "bidi_component", "dataframe", "download_button")


def main_area(socket, page):
    """Run the page over Streamlit's protocol, and return the elements outside the sidebar."""
    asked = ClientState(page_name=page, query_string=f"data=standard&methods=majority&visit={page}")
    socket.send(BackMsg(rerun_script=asked).SerializeToString())
    elements = []
    while True:
        message = ForwardMsg.FromString(socket.recv(driving.PATIENCE / 1000, decode=False))
        if message.delta.HasField("new_element") and message.metadata.delta_path[0] == 0:
            elements.append(message.delta.new_element)
        if message.HasField("script_finished"):
            if message.script_finished != ForwardMsg.FINISHED_EARLY_FOR_RERUN:
                return elements
            elements = []


@pytest.mark.slow
def test_every_page_is_drawn_without_the_package():
    probe = [*PYTHON, "-c", "import milcore.paths"]
    if not subprocess.run(probe, env=os.environ | ENV, capture_output=True).returncode:
        pytest.skip("milcore is installed as a copy, which this test cannot hide")
    port = driving.free_port()
    flags = f"--server.port={port}", "--server.address=127.0.0.1", "--server.headless=true"
    command = *PYTHON, "-m", "streamlit", "run", "app.py", *flags, "--"
    with (
        driving.serve(command=command, env=ENV, port=port) as server,
        connect(f"ws{server.url[4:]}/_stcore/stream", max_size=None, proxy=None) as socket,
    ):
        headings = set()
        for page in reversed(PAGES):  # so that the server's first request is a deep link
            elements = main_area(socket, page)
            while any(element.HasField("progress") for element in elements):
                elements = main_area(socket, page)
            kinds = [element.WhichOneof("type") for element in elements]
            errors = [one.alert.body for one in elements if one.alert.format == Alert.ERROR]
            assert not errors and "exception" not in kinds, page
            assert sum(kind in FIGURES for kind in kinds) > 2, page  # two are on every page
            headings.add(elements[kinds.index("heading")].heading.body)
        assert len(headings) == len(PAGES)

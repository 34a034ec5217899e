"""A page with nothing but the slide viewer, to measure it pixel by pixel.

As a program, it serves that page and the viewer's routes. COHORT names the folder to show, and
the map is each tile's first feature wherever that is not 0.
"""

import argparse
import os

import numpy as np
import streamlit as st

from milcore import load_dataset
from milcore.data.media.tiles import slide_tiles
from milcore.models.quantities import EVIDENCE
from milcore.ui.routes import ROUTES
from milcore.ui.slides.viewer import slide_viewer
from milcore.viz.scale import Scale

if st.runtime.exists():
    data = st.cache_resource(load_dataset)(os.environ["COHORT"])
    i = int(st.toggle("Next slide"))
    values = np.where(data.bags[i][:, 0], data.bags[i][:, 0], np.nan)
    scale = Scale(EVIDENCE, -1, 1)
    boxes = slide_tiles(data.pictures, i).boxes.astype(int).tolist()

    def pick(tile):
        st.session_state.picked = boxes[tile]

    slide_viewer(data.pictures, i, values, scale, key="slide", label="<b>A slide</b>", on_pick=pick)
    if picked := st.session_state.pop("picked", None):
        st.text(f"Chose {picked}")
else:
    import uvicorn

    parser = argparse.ArgumentParser()
    parser.add_argument("--port", type=int)
    port = parser.parse_known_args()[0].port
    print(f"http://127.0.0.1:{port}/?key=", flush=True)  # as `driving.serve` expects
    uvicorn.run(st.App(__file__, routes=ROUTES), host="127.0.0.1", port=port)

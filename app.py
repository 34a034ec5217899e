"""MIL Explorer. Start it with `milcore` or `streamlit run app.py`."""

import gc

import streamlit as st

if __name__ == "__main__":  # Streamlit runs this file for each screen
    from milcore.ui.shell import main

    main()
else:  # and imports it once, to serve it
    gc.disable()  # until `lifespan` has imported the pages too
    from starlette.middleware import Middleware

    from milcore.ui.routes import ROUTES
    from milcore.ui.server import Gate, lifespan

    app = st.App(__file__, lifespan=lifespan, routes=ROUTES, middleware=[Middleware(Gate)])

"""MIL Explorer. Start it with `milcore` or `streamlit run app.py`."""

import gc

import streamlit as st

if __name__ == "__main__":  # Streamlit runs this file for each screen
    from milcore.ui.shell import main

    main()
else:  # and imports it once, to serve it
    gc.disable()  # until `lifespan` has imported the pages too
    from starlette.middleware import Middleware

    from milcore.ui.routes import previews, thumbnails
    from milcore.ui.server import Gate, lifespan
    from milcore.ui.slides.routes import ROUTES

    routes = [*ROUTES, *previews.ROUTES, *thumbnails.ROUTES]
    app = st.App(__file__, lifespan=lifespan, routes=routes, middleware=[Middleware(Gate)])

"""MIL Explorer. Start it with `milcore` or `streamlit run app.py`."""

from milcore.ui.shell import main

main()

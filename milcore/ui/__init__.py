"""The Streamlit side: shell, state, background jobs and the parts of each page."""

"""The only code that may use the parts of Streamlit that it does not document."""

from pathlib import Path

FOLDER = Path(__file__).parent

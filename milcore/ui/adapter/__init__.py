"""The only code that may use the parts of Streamlit that it does not document."""

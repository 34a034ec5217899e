"""Results in, Plotly figures or images out. Nothing here imports Streamlit."""

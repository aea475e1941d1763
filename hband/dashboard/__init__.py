"""What the pages share. The only part of hband that imports Streamlit."""

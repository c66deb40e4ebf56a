"""Chart builders. Each takes a frame and returns a chart, and none calls Streamlit."""

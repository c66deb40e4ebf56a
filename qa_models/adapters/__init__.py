"""One adapter to the prediction interface for each kind of model."""

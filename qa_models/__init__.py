"""The prediction interface, the networks, adapters for outside models, and training. Importing it loads no torch."""

from qa_models.interface import Explains, Explanation, Model, ModelInfo, Prediction, Reply, Settings, Span
from qa_models.metering import confirm_requests
from qa_models.specs import list_shipped_names, load

__all__ = [
    "Explains",
    "Explanation",
    "Model",
    "ModelInfo",
    "Prediction",
    "Reply",
    "Settings",
    "Span",
    "confirm_requests",
    "list_shipped_names",
    "load",
]

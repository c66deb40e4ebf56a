"""The color of each model, which does not depend on which other models are selected."""

from qa_models import list_shipped_names
from spanscope.app import catalog
from spanscope.presentation.charts.base import PALETTE, Colors, assign_colors


def get_model_colors() -> Colors:
    """The default models and the user's models get the first, most distinct colors of the palette."""
    other_shipped_names = [name for name in list_shipped_names() if name not in catalog.DEFAULT_MODELS]
    names = [name for name in catalog.list_entries("models") if name not in other_shipped_names]
    primary_colors = assign_colors(dict.fromkeys([*catalog.DEFAULT_MODELS, *names]))
    return primary_colors | dict(zip(other_shipped_names, reversed(PALETTE), strict=False))

"""A Plotly chart that is updated in place. `st.plotly_chart` remounts for each new figure, and draws it twice."""

from pathlib import Path
from typing import Any, NamedTuple

from streamlit.components.v2 import component

from spanscope.app.preloading import PAINT_SECONDS

_SCRIPT = Path(__file__).with_suffix(".js").read_text(encoding="utf-8")


class SerializedFigure(NamedTuple):
    """A validated figure as JSON, with its height in pixels. Validation is slow, so callers can cache this."""

    json: str
    height: int


def serialize_figure(figure: dict[str, Any]) -> SerializedFigure:
    from plotly.graph_objects import Figure

    return SerializedFigure(Figure(figure).to_json(), figure["layout"]["height"])


def render_plotly_chart(key: str, figure: SerializedFigure, has_zoom_buttons: bool = True) -> None:
    _mount(key, {"figure": figure.json, "height": figure.height, "hasZoomButtons": has_zoom_buttons})


def preload_plotly() -> None:
    """Make the browser load and warm up Plotly, which has 4.7 MB, once it has painted the current page."""
    _mount("preload-plotly", {"preloadDelay": PAINT_SECONDS * 1000})


def _mount(key: str, data: dict[str, object]) -> None:
    # The registry belongs to the Streamlit runtime, which may not exist when this module is imported.
    component("plotly_chart", js=_SCRIPT, isolate_styles=False)(key=key, data=data)

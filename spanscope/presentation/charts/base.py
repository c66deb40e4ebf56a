"""The `Chart` type, and the colors, legend and image export that all Altair charts use."""

import json
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

import pandas as pd

from spanscope.presentation.charts.renderer import render_chart
from spanscope.presentation.charts.text_layout import estimate_max_width

if TYPE_CHECKING:
    import altair as alt

# From the palettes of Okabe and Ito and of Paul Tol, at a lightness that is legible in both themes.
PALETTE = (
    "#2f7fd1", "#e08a00", "#cc79a7", "#009e73", "#d55e00", "#56b4e9", "#8a8f99",
    "#c9b400", "#999933", "#cc6677", "#8c6d4f", "#aa4499", "#44aa99", "#7c5ce6",
)  # fmt: skip
SHAPES = ("circle", "square", "triangle-up", "diamond", "cross", "triangle-down", "triangle-right")
TEXT_COLOR = "currentColor"  # Inherited from the page, in either theme.
GRAY = "#8a8f99"
FONT_SIZE = 12
IMAGE_WIDTH = 900

# These fonts have equal metrics. With a generic family, a viewer's font can be wider than the one that was measured.
_IMAGE_FONT = "Arial, Liberation Sans, Helvetica, sans-serif"
_IMAGE_TEXT_COLOR = "#1f2430"
# XML forbids most control characters. They are replaced by Unicode's control pictures.
_XML_REPLACEMENTS = {code: 0x2400 + code for code in range(32) if chr(code) not in "\t\n"}
_XML_REPLACEMENTS |= dict.fromkeys([*range(0xD800, 0xE000), 0xFFFE, 0xFFFF], 0xFFFD)

Colors = dict[str, str]
"""Maps a series name to a CSS color."""


class Chart(NamedTuple):
    """A Vega-Lite spec and its data. They are separate, so that one cached spec serves many frames.

    In the app, a mark with `cursor="pointer"` is clickable. Its `key` field must be the index label of a row in the
    frame that the builder received.
    """

    data: pd.DataFrame
    spec: dict[str, Any]

    def to_svg(self) -> bytes:
        return _render_svg(self.to_standalone_json())

    def to_png(self) -> bytes:
        return render_chart("png", self.to_svg().decode())

    def to_pdf(self) -> bytes:
        return render_chart("pdf", self.to_svg().decode())

    def to_standalone_json(self) -> str:
        image_properties = {
            "width": IMAGE_WIDTH,
            "background": "white",
            "config": {"font": _IMAGE_FONT, "view": {"stroke": None}},
            "data": {"values": json.loads(self.data.to_json(orient="records"))},
        }
        spec = _replace_non_xml_characters(self.spec | image_properties)
        return json.dumps(spec).replace(f'"{TEXT_COLOR}"', f'"{_IMAGE_TEXT_COLOR}"')


def assign_colors(names: Iterable[str]) -> Colors:
    return {name: PALETTE[index % len(PALETTE)] for index, name in enumerate(names)}


def assign_shapes(colors: Iterable[str]) -> list[str]:
    """Return a fixed point shape for each of `colors`, so that color is never the only encoding."""
    return [SHAPES[PALETTE.index(color) % len(SHAPES)] if color in PALETTE else SHAPES[0] for color in colors]


def list_levels(labels: pd.Series) -> list[str]:
    """Return the distinct `labels`: in category order if they are categorical, else in order of appearance."""
    levels = labels.drop_duplicates()
    return list(map(str, levels.sort_values() if isinstance(labels.dtype, pd.CategoricalDtype) else levels))


def build_legend(names: Sequence[str], symbol_width: int = 10) -> alt.Legend:
    """Return a legend with as many columns as fit the chart's width. By default Vega clips a legend."""
    import altair as alt

    column_width = round(estimate_max_width(names, FONT_SIZE)) + symbol_width + 14
    return alt.Legend(
        orient="bottom",
        title=None,
        offset=14,
        columns=alt.ExprRef(f"max(1, floor(width / {column_width}))"),
        labelColor=TEXT_COLOR,
        labelFontSize=FONT_SIZE,
        labelLimit=0,
        symbolLimit=0,
        symbolOpacity=1,
        symbolSize=symbol_width**2,
    )


def to_vega_spec(chart: alt.LayerChart | alt.FacetChart) -> dict[str, Any]:
    """Return the spec of `chart` without data. Validation is skipped: the tests validate each builder's spec."""
    spec = chart.to_dict(validate=False)
    spec = {key: value for key, value in spec.items() if key not in ("data", "datasets", "config")}
    for layer in spec["layer"]:
        layer.pop("data", None)
        _escape_titles(layer.get("encoding", {}))
    return spec | {
        "padding": {"top": 4, "bottom": 4, "left": 4, "right": 4},
        "autosize": {"type": "fit-x", "contains": "padding"},
    }


@lru_cache(maxsize=1)  # A PNG or PDF is converted from the SVG of the same spec.
def _render_svg(spec_json: str) -> bytes:
    return render_chart("svg", spec_json)


def _replace_non_xml_characters(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _replace_non_xml_characters(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_replace_non_xml_characters(item) for item in value]
    return value.translate(_XML_REPLACEMENTS) if isinstance(value, str) else value


def _escape_titles(encoding: dict[str, Any]) -> None:
    """Escape the titles in `encoding`. Vega-Lite interpolates them into expressions, and escapes only double quotes."""
    for channel, definitions in encoding.items():
        for definition in definitions if isinstance(definitions, list) else [definitions]:
            if isinstance(title := definition.get("title"), str):
                title = " ".join(title.translate(_XML_REPLACEMENTS).split())
                definition["title"] = title.replace("\\", "\\\\")
                if channel in ("x", "y") and "\\" in title:  # `axis.title` is displayed without being parsed.
                    definition["axis"] = definition.get("axis", {}) | {"title": title}

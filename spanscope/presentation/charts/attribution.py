"""The words with the largest attributions, as a Plotly bar chart with a diverging color scale."""

from typing import Any

import pandas as pd

from spanscope.presentation import display, markup

MAX_LABEL_LENGTH = 16
ROW_HEIGHT, AXIS_HEIGHT = 20, 48  # Pixels.
# styles.css shades passage text with the same colors, so the color bar is also the legend of the shading.
_COLOR_SCALE = [
    [0, "rgba(230,159,0,0.62)"],
    [0.5, "rgba(230,159,0,0)"],
    [0.5, "rgba(124,92,230,0)"],
    [1, "rgba(124,92,230,0.62)"],
]


def build_attribution_chart(words: pd.DataFrame, outcome: str) -> dict[str, Any]:
    """Return a bar for each row of `words`. `outcome` names what a positive attribution supports."""
    values = words["attribution"].tolist()
    limit = max(map(abs, values)) or 1.0
    # Axes hold row indices labeled with their text, so repeated words stay distinct.
    labels = {
        str(index): f"“{markup.escape_chart_label(display.truncate_text(text, MAX_LABEL_LENGTH))}” <i>{side}</i>"
        for index, (text, side) in enumerate(zip(words["text"], words["side"], strict=True))
    }
    font = {"size": 11}
    color_bar = {
        "thickness": 10,
        "outlinewidth": 0,
        "ypad": 6,
        "tickvals": [-limit, 0, limit],
        "ticktext": [f"{-limit:.2g} against", "0", f"{limit:+.2g} for"],
        "tickfont": font,
    }
    bars = {
        "type": "bar",
        "orientation": "h",
        "x": values,
        "y": list(labels),
        "marker": {
            "color": values,
            "cmin": -limit,
            "cmax": limit,
            "colorscale": _COLOR_SCALE,
            "colorbar": color_bar,
            "line": {"width": 1, "color": ["rgb(124,92,230)" if value >= 0 else "rgb(230,159,0)" for value in values]},
        },
        "hovertemplate": "%{y}<br>attribution %{x:+.2~r}<extra></extra>",
    }
    axis = {"tickfont": font, "fixedrange": True, "automargin": True}
    layout = {
        "template": "none",
        "height": AXIS_HEIGHT + ROW_HEIGHT * max(4, len(values)),
        "margin": {"l": 8, "r": 90, "t": 4, "b": AXIS_HEIGHT - 4, "pad": 4},
        "xaxis": axis | {"title": {"text": f"Attribution to {outcome} (nats)", "font": font}, "zeroline": True},
        "yaxis": axis | {"type": "category", "labelalias": labels, "autorange": "reversed", "dtick": 1},
    }
    return {"data": [bars], "layout": layout}

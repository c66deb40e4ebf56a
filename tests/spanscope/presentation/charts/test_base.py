from xml.etree import ElementTree

import pandas as pd
import pytest

from analysis.results.error_kinds import KINDS
from spanscope.presentation.charts.base import assign_colors
from spanscope.presentation.charts.curves import Field, build_line_chart
from spanscope.presentation.charts.grid import build_kind_transition_grid


@pytest.mark.parametrize(
    ("name", "expected"),
    [(r"runs\bert", r"runs\bert"), ("end\\", "end\\"), ('a\\"+b', 'a\\"+b'), ("a\x08\x00b", "a␈␀b"), ("a\nb", "a b")],
)
def test_svg_renders_user_text_literally(name, expected):
    transitions = pd.DataFrame({"kind_a": [KINDS[0]], "kind_b": [KINDS[1]], "total": [1]})
    chart = build_kind_transition_grid(transitions, name, "b")
    assert f"Under {expected}" in ElementTree.fromstring(chart.to_svg()).itertext()


def test_png_accepts_control_characters_in_data():
    frame = pd.DataFrame({"model": ["a\x08"], "x": 1, "y": 2})
    chart = build_line_chart(frame, Field("x", "X"), Field("y", "Y"), assign_colors(["a\x08"]))
    assert chart.to_png().startswith(b"\x89PNG")
    assert chart.to_pdf().startswith(b"%PDF")

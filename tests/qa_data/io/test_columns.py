import pytest

from qa_data.io.columns import get_field, to_number


@pytest.mark.parametrize(
    ("text", "expected"), [("10%", 0.1), ("12,5 %", 0.125), ("100%", 1), ("%", None), ("5%%", None), ("nan%", None)]
)
def test_to_number_reads_percentages(text, expected):
    assert to_number(text) == expected


def test_get_field_prefers_literal_key():
    assert get_field({"a.b": 1, "a": {"b": 2}}, "a.b") == 1
    assert get_field({"a.b": {"c": [3]}}, "a.b.c.0") == 3
    assert get_field({"a": [3]}, "a.1") is None

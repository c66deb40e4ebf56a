"""The view's URL representation, and the rule that only `state` touches Streamlit's state."""

import re
from pathlib import Path

import pytest
from pydantic import ValidationError

import spanscope
from spanscope.app.thresholds import format_threshold_entries, parse_threshold_entries
from spanscope.app.view_state import ViewState


def test_view_state_round_trips_query():
    query = {
        "model": ["a", "b"],
        "where": ["f1<0.5", "question~a&b"],
        "seed": ["3"],
        "errors_only": ["true"],
        "context_length_split": ["true"],
        "more_data.my_map_edges": ["1, 2"],
        "map": ["Passage → question"],
        "a_layer": ["2"],
    }
    view = ViewState.from_query(query)
    assert (view.seed, view.splits, view.bucket_edges) == (3, {"context_length": True}, {"more_data.my_map": "1, 2"})
    assert view.to_query() == query
    assert view.replace(seed=None, map=None).to_query().keys() == query.keys() - {"seed", "map"}


def test_view_state_distinguishes_no_models_from_default_models():
    assert ViewState().to_query() == {}
    assert ViewState.from_query(ViewState(model=()).to_query()).model == ()


def test_from_query_ignores_invalid_values():
    query = {"seed": ["-1"], "longest": ["x"], "rate": ["nan"], "splits": ["1"], "self": ["1"], "search": ["kept"]}
    assert ViewState.from_query(query) == ViewState(search="kept")


@pytest.mark.parametrize(("value", "expected"), [("500", 500), ("Sample of 500", 500), ("All", None)])
def test_from_query_reads_sample_size_or_label(value, expected):
    assert ViewState.from_query({"sample": [value]}).sample == expected


def test_replace_rejects_unknown_parameter():
    with pytest.raises(ValidationError, match="serach"):
        ViewState().replace(serach="x")


def test_threshold_entry_applies_only_to_its_model():
    entries = format_threshold_entries(["a=1", "b=2", "c=inf"], "a", "0123456789", 0.5)
    assert parse_threshold_entries(entries, {"a": "0123456789", "b": "f", "c": "f"}) == {"a": 0.5, "b": 2}
    assert parse_threshold_entries(entries, {"a": "9876543210"}) == {}


def test_only_state_module_uses_streamlit_state():
    root = Path(spanscope.__file__).parent
    pattern = re.compile(r"session_state|st\.query_params|\"query-params\"")
    paths = [path for path in root.rglob("*.py") if pattern.search(path.read_text(encoding="utf-8"))]
    assert paths == [root / "app" / "state.py"]

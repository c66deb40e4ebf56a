"""Inspection of a file before it is added."""

from pathlib import Path

import pandas as pd
import pytest

from spanscope.app.source_preview import inspect_file

ROWS = [
    {"id": "q1", "question": "Who?", "context": "Ann met Bo.", "answer": "Ann", "ground_truth": "Bo", "output": "Bo"},
    {"id": "q2", "question": "Where?", "context": "In Oslo.", "answer": "In", "ground_truth": "Oslo", "output": "In"},
]


@pytest.fixture
def table_path(tmp_path):
    pd.DataFrame(ROWS).to_csv(tmp_path / "results.csv", index=False)
    return tmp_path / "results.csv"


def test_inspect_file_asks_for_ambiguous_role(table_path):
    inspection = inspect_file(table_path, ["data"], {})
    assert inspection.preview.field_names == tuple(ROWS[0])
    assert inspection.column_error.role == "answer"
    assert set(inspection.column_error.candidates) == {"answer", "ground_truth"}
    inspection = inspect_file(table_path, ["data", "models"], {"answer": "ground_truth", "prediction": "output"})
    assert (inspection.column_error, inspection.columns["context"]) == (None, "context")


def test_inspect_file_returns_none_without_columns(tmp_path):
    (tmp_path / "plain.json").write_text('{"q1": "Bo"}')
    (tmp_path / "broken.json").write_text("{")
    paths = [tmp_path / "plain.json", tmp_path / "broken.json", tmp_path, Path("hf:x/y")]
    assert [inspect_file(path, ["models"], {}) for path in paths] == [None] * 4

"""The adapter for predictions that another system wrote to a file."""

from collections.abc import Mapping
from pathlib import Path

from qa_data.io.memory import MemorySource
from qa_data.logs import LogFile, detect_format, find_log
from qa_models.adapters.prediction_files import contents
from qa_models.adapters.prediction_files.discovery import (
    PredictionFileSet,
    build_scores_only_error,
    classify_run_files,
    find_sidecar_files,
    has_prediction_file,
    list_prediction_files,
)
from qa_models.adapters.prediction_files.names import get_model_name
from qa_models.adapters.prediction_files.stored import StoredPredictions
from qa_models.interface import Model

__all__ = ["has_prediction_file", "infer_prediction_columns", "read_memory_predictions", "read_predictions"]


def read_predictions(path: Path, columns: Mapping[str, str] | None = None) -> Model:
    """Read `path`: a predictions file with its sidecar files, or a directory that contains one run's files.

    A harness log is read by `qa_models.adapters.harness_logs`.
    `columns` maps roles to column names or dotted paths.
    """
    columns = columns or {}
    if log_file := _find_log(path, columns):
        from qa_models.adapters.harness_logs import load_log_model

        return load_log_model(log_file, columns, get_model_name(path))
    file_set = classify_run_files(path, columns) if path.is_dir() else find_sidecar_files(path, columns)
    return StoredPredictions(get_model_name(path), file_set, columns)


def read_memory_predictions(source: MemorySource, columns: Mapping[str, str]) -> Model:
    """Read `source` like a predictions file that has no sidecar files."""
    file = contents.read_prediction_file(source, columns, integers_are_answers=True)
    if not file.answers:
        raise build_scores_only_error(file)
    return StoredPredictions(source.name, PredictionFileSet(file), columns)


def infer_prediction_columns(path: Path, columns: Mapping[str, str] | None = None) -> dict[str, str]:
    """Return the column or dotted path of each unambiguous role. Empty for a file without named columns."""
    if log_file := _find_log(path, columns or {}):
        from qa_models.adapters.harness_logs import infer_log_columns

        return infer_log_columns(log_file, columns or {})
    return contents.infer_columns(path, columns)


def _find_log(path: Path, columns: Mapping[str, str]) -> LogFile | None:
    """In a directory, an ordinary file that is named as predictions takes precedence over logs."""
    if path.is_dir() and not all(map(detect_format, list_prediction_files(path))):
        return None
    return find_log(path, columns)

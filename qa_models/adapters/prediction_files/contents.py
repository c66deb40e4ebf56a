"""Reads one file, and infers from its content whether it has answers, n-best lists or no-answer scores."""

import math
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from qa_data import InputError
from qa_data.io.columns import get_field, to_number, to_text
from qa_data.io.json_text import FloatText, build_duplicate_error
from qa_data.io.memory import Source
from qa_data.io.records import Record
from qa_data.io.roles import ColumnError
from qa_data.readers.ids import normalize_id
from qa_data.text.messages import format_field_names, format_list, prefix_errors_with_path, quote_text
from qa_models.adapters.prediction_files.candidates import NBestList, parse_span, rank_candidates
from qa_models.adapters.prediction_files.columns import list_columns, match_prediction_columns, match_secondary_columns
from qa_models.adapters.prediction_files.layouts import EmptyFileError, Layout, OtherContentError, read_layout
from qa_models.adapters.prediction_files.names import is_probability_name, is_scores_name
from qa_models.interface import Span

_METRIC_NAME_PATTERN = re.compile(r"(?:\w+_)?(?:f1|exact|exact_match|loss|runtime)", re.IGNORECASE)
_MISSING_SCORES = frozenset(("", "nan", "na", "n/a", "#n/a", "none", "null"))
_SCORE_TYPES = frozenset({FloatText, float, int, type(None)})
_INDEX_OVERRIDE_PATTERN = re.compile(r"answer\.(\d+)")


@dataclass
class PredictionFile:
    """The key of every dict is the normalized id, or a generated key for a row whose id is absent or repeated."""

    path: Source
    answers: dict[str, Span] = field(default_factory=dict)
    n_best_lists: dict[str, NBestList] = field(default_factory=dict)
    scores: dict[str, float] = field(default_factory=dict)
    questions: dict[str, str] = field(default_factory=dict)
    contexts: dict[str, str] = field(default_factory=dict)
    summary_keys: set[str] = field(default_factory=set)
    """Rows that look like a total or a remark. They count only if the data set has their ids."""
    has_unique_ids: bool = True
    has_score_field: bool = False
    is_named_probability: bool = False
    prediction_column: str | None = None
    notices: tuple[str, ...] = ()


def read_prediction_file(
    path: Source, columns: Mapping[str, str] | None = None, *, integers_are_answers: bool = False
) -> PredictionFile:
    """`columns` maps roles to column names or dotted paths.

    With `integers_are_answers`, a mapping from ids to integers is read as answers, not as no-answer scores.
    """
    columns = columns or {}
    with prefix_errors_with_path(path):
        layout = read_layout(path, columns)
        file = PredictionFile(path, notices=layout.notices)
        if layout.rows:
            _add_rows(file, layout, columns)
        _add_mapping(file, layout.values_by_id, columns, integers_are_answers)
        if not (file.answers or file.has_score_field):
            raise EmptyFileError("It holds no predictions. Give a file with an id and an answer for each question.")
        return file


def infer_columns(path: Path, columns: Mapping[str, str] | None = None) -> dict[str, str]:
    """Return the column or dotted path of each unambiguous role. Empty for a file without named columns."""
    with prefix_errors_with_path(path):
        rows = read_layout(path, columns or {}).rows
    paths: dict[str, str] = {}
    if rows:
        with suppress(ColumnError):
            paths = match_secondary_columns(rows, list_columns(rows), columns or {})
            paths = match_prediction_columns(rows, columns or {}).paths
    return paths


def _add_rows(file: PredictionFile, layout: Layout, columns: Mapping[str, str]) -> None:
    rows = layout.rows
    data_rows = [row for index, row in enumerate(rows) if index not in layout.summary_indices]
    paths, notices = match_prediction_columns(data_rows, columns)
    file.notices += notices
    file.prediction_column = prediction_path = paths.get("prediction")
    score_path = paths.get("no_answer_score") or paths.get("no_answer_probability")
    if score_path:
        file.has_score_field = True
        file.is_named_probability = "no_answer_score" not in paths or is_probability_name(score_path)
    for index, row in enumerate(rows):
        is_summary = index in layout.summary_indices
        if is_summary and not get_field(row, paths.get("prediction_id")):
            continue
        key = _add_key(file, row, paths, index + 1)
        if is_summary:
            file.summary_keys.add(key)
        elif score_path:
            _add_score(file, key, get_field(row, score_path))
        if prediction_path:
            value = _get_prediction(row, prediction_path, index + 1)
            probability = get_field(row, paths.get("probability"))
            _add_answer(file, key, value, get_field(row, paths.get("start")), probability)


def _add_key(file: PredictionFile, row: Record, paths: Mapping[str, str], row_number: int) -> str:
    """Return the key of `row`, and record the text by which it can be joined."""
    key = normalize_id(to_text(get_field(row, paths.get("prediction_id"))) or "")
    if "question" not in paths:
        if not key:
            raise InputError(f"Row {row_number:,} has no id. Fill it in, or remove the row.")
        return key
    question, context = (to_text(get_field(row, paths.get(role))) or "" for role in ("question", "context"))
    if not key or (file.questions.get(key, question), file.contexts.get(key, context)) != (question, context):
        file.has_unique_ids = False
        key = f"{key} (row {row_number})".lstrip()
    file.questions[key] = question
    if "context" in paths:
        file.contexts[key] = context
    return key


def _get_prediction(row: Record, path: str, row_number: int) -> Any:
    """Return the value at `path` in `row`. If its parent is text or null instead of an object, return the parent."""
    if path in row:
        return row[path]
    if (value := get_field(row, path)) is not None:
        return value
    parent_path = path.rpartition(".")[0]
    parent = get_field(row, parent_path)
    if path.partition(".")[0] not in row or (isinstance(parent, dict) and path.rpartition(".")[2] not in parent):
        names = format_field_names(list_columns([row]))
        raise InputError(f'Row {row_number:,} has no field {quote_text(path)}; it has {names}. Write "" to abstain.')
    return None if isinstance(parent, dict | list) else parent


def _add_mapping(
    file: PredictionFile, values_by_id: Record, columns: Mapping[str, str], integers_are_answers: bool
) -> None:
    types = set(map(type, values_by_id.values()))
    if (
        types & {FloatText, float, int}
        and len(values_by_id) < 100
        and any(map(_METRIC_NAME_PATTERN.fullmatch, values_by_id))
    ):
        raise OtherContentError("It holds a run's final scores, not its answers. Give the predictions file.")
    keys = list(map(normalize_id, values_by_id))
    if types == {str} and not file.answers and len(set(keys)) == len(keys):
        # Fast path for the official format, in which many texts repeat.
        spans = {text: parse_span("", text) for text in set(values_by_id.values())}
        file.answers = dict(zip(keys, map(spans.__getitem__, values_by_id.values()), strict=True))
    elif types and types <= _SCORE_TYPES and _is_score_mapping(file.path, types, integers_are_answers):
        file.has_score_field, file.is_named_probability = True, is_probability_name(file.path.name)
        if types == {FloatText} and len(set(keys)) == len(keys):  # Fast path for the official format.
            scores = dict(zip(keys, map(float, values_by_id.values()), strict=True))
            if math.isfinite(sum(scores.values())):
                file.scores = scores
                return
        for key, value in zip(keys, values_by_id.values(), strict=True):
            _add_score(file, key, value)
    else:
        index_match = _INDEX_OVERRIDE_PATTERN.fullmatch(columns.get("prediction", ""))
        for key, value in zip(keys, values_by_id.values(), strict=True):
            answer = get_field(value, index_match[1]) if index_match and isinstance(value, list) else value
            _add_answer(file, key, answer)


def _is_score_mapping(path: Source, types: set[type], integers_are_answers: bool) -> bool:
    return bool(types & {FloatText, float}) or (not integers_are_answers and (int in types or is_scores_name(path)))


def _add_answer(file: PredictionFile, key: str, value: Any, start: object = None, probability: object = None) -> None:
    """`value` is a text or a list of candidates. `probability` may be a list that is parallel to the latter."""
    if isinstance(value, dict):
        value = [value]
    if not isinstance(value, list):
        _insert_unique(file.answers, key, parse_span(key, value, start, probability))
        return
    if isinstance(probability, list) and len(probability) == len(value):
        value = [{"text": text, "probability": weight} for text, weight in zip(value, probability, strict=True)]
    n_best_list = rank_candidates(key, value)
    _insert_unique(file.n_best_lists, key, n_best_list)
    _insert_unique(file.answers, key, n_best_list.answer)


def _add_score(file: PredictionFile, key: str, value: object) -> None:
    if (score := to_number(value)) is not None:
        _insert_unique(file.scores, key, score)
        if type(value) is str and "%" in value:
            file.is_named_probability = True
    elif value is not None and str(value).strip().lower() not in _MISSING_SCORES:
        raise InputError(
            f"The no-answer score of {quote_text(key)} is {quote_text(str(value))}, not a finite number. "
            "Correct or remove it."
        )


def _insert_unique[Value](values_by_key: dict[str, Value], key: str, value: Value) -> None:
    if values_by_key.setdefault(key, value) != value:
        raise build_duplicate_error(key)


def format_file_names(files: Iterable[PredictionFile]) -> str:
    return format_list(file.path.name for file in files)

"""Reads a predictions file's records as rows with named fields or as values keyed by id."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from qa_data import InputError
from qa_data.io.columns import match_columns, normalize_column_name, to_text
from qa_data.io.csv_text import is_total_row
from qa_data.io.json_text import build_duplicate_error
from qa_data.io.memory import Source
from qa_data.io.records import Record, read_records
from qa_models.adapters.prediction_files.columns import COLUMN_ALIASES

_MAX_ROW_FIELDS = 100
_DIGIT_PATTERN = re.compile(r"\d")
_ROW_FIELDS = frozenset(
    normalize_column_name(name) for role in ("prediction_id", "question", "prediction") for name in COLUMN_ALIASES[role]
)


class OtherContentError(InputError):
    """A valid file of another kind, or an empty one, which may be in a run's directory."""


class EmptyFileError(OtherContentError):
    """A valid file without any prediction."""


class Layout(NamedTuple):
    rows: list[Record]
    values_by_id: Record
    summary_indices: frozenset[int] = frozenset()
    """The `rows` that look like a total or a remark."""
    notices: tuple[str, ...] = ()


def read_layout(path: Source, columns: Mapping[str, str]) -> Layout:
    overrides = {("prediction_id" if role == "id" else role): name for role, name in sorted(columns.items())}
    records, is_table, notices = read_records(
        path,
        COLUMN_ALIASES,
        [("prediction_id", "question")],
        unique_keys=True,
        overrides=overrides,
        allow_missing_columns=True,
    )
    if is_table:
        rows = list(records)
        return Layout(rows, {}, _find_summary_rows(rows, overrides), notices)

    override_names = frozenset(normalize_column_name(name.partition(".")[0]) for name in overrides.values())
    rows = []
    values_by_id: Record = {}
    for record in records:
        if "paragraphs" in record or "qas" in record:
            raise OtherContentError("It is a data set, not predictions. Give it as the data instead.")
        if len(record) < _MAX_ROW_FIELDS and _is_row(tuple(record), override_names):
            rows.append(record)
        elif not values_by_id:
            values_by_id = record
        else:
            for key, value in record.items():
                if values_by_id.setdefault(key, value) != value:
                    raise build_duplicate_error(key)
    if dict in set(map(type, values_by_id.values())):
        keyed_rows = {key: value for key, value in values_by_id.items() if isinstance(value, dict)}
        rows += (row if _find_id_field(tuple(row)) else {"id": key, **row} for key, row in keyed_rows.items())
        values_by_id = {key: value for key, value in values_by_id.items() if key not in keyed_rows}
    if len(rows) == 1:
        rows = _transpose_indexed_columns(rows[0])
    return Layout(_merge_parallel_lists(rows), values_by_id, notices=notices)


@lru_cache(maxsize=256)
def _is_row(names: tuple[str, ...], override_names: frozenset[str]) -> bool:
    return any(
        normalize_column_name(name) in _ROW_FIELDS or normalize_column_name(name) in override_names for name in names
    )


@lru_cache(maxsize=256)
def _find_id_field(names: tuple[str, ...]) -> str | None:
    return match_columns(names, {"id": COLUMN_ALIASES["prediction_id"]}).get("id")


def _transpose_indexed_columns(record: Record) -> list[Record]:
    """Convert a `record` in pandas' `{column: {id: value}}` form to rows, unless its index is the default range."""
    labels = next((column.keys() for column in record.values() if isinstance(column, dict)), None)
    if not labels or labels == set(map(str, range(len(labels)))):
        return [record]
    if not all(isinstance(column, dict) and column.keys() == labels for column in record.values()):
        return [record]
    return [{"id": label, **{name: column[label] for name, column in record.items()}} for label in labels]


def _merge_parallel_lists(rows: list[Record]) -> list[Record]:
    """Merge the two halves of `rows`: simpletransformers lists answers, then probabilities with the same ids."""
    half = len(rows) // 2
    if not half or len(rows) % 2 or rows[0].keys() == rows[half].keys():
        return rows
    pairs = list(zip(rows[:half], rows[half:], strict=True))
    id_field = _find_id_field(tuple(rows[0])) or ""
    if all(
        first.keys() & second.keys() == {id_field} and to_text(first[id_field]) == to_text(second[id_field])
        for first, second in pairs
    ):
        return [first | second for first, second in pairs]
    return rows


def _find_summary_rows(rows: list[Record], overrides: Mapping[str, str]) -> frozenset[int]:
    """Return the indices of the `rows` that are totals, or remarks below the table."""
    if not rows:
        return frozenset()
    aliases = {
        role: (overrides[role], *names) if role in overrides else names for role, names in COLUMN_ALIASES.items()
    }
    fields = match_columns(rows[0], aliases)
    key_field = fields.get("prediction_id") or fields.get("question") or next(iter(rows[0]))
    keys = [row[key_field].strip() for row in rows]
    indices = {index for index, key in enumerate(keys) if not _DIGIT_PATTERN.search(key) and is_total_row(rows[index])}
    for index in range(len(rows) - 1, 0, -1):
        cells = [name for name, cell in rows[index].items() if cell.strip()]
        is_remark = cells == [key_field] and " " in keys[index] and " " not in keys[0]
        is_unlabeled = not keys[index] and fields.get("prediction") not in cells and "question" not in fields
        if not (index in indices or is_remark or is_unlabeled):
            break
        indices.add(index)
    return frozenset(indices if len(indices) < len(rows) else ())

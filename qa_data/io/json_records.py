"""The records in parsed JSON: inside lists and wrappers, in pandas' orientations, and in Label Studio's export."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any

from qa_data.errors import InputError
from qa_data.io.columns import (
    ID_NAMES,
    QUESTION_NAMES,
    Columns,
    Required,
    get_field,
    list_missing_roles,
    match_columns,
    to_text,
)
from qa_data.io.label_studio import flatten_task, is_task
from qa_data.text.messages import quote_text

_WRAPPERS = ("data", "rows", "row", "examples", "predictions")
_MAX_COLUMNS = 100
_MAX_DEPTH = 6
_KEY_COLUMNS = {"id": ID_NAMES, "question": QUESTION_NAMES}

type _JsonObject = dict[str, Any]


class JsonRecordExtractor:
    """Flattens parsed JSON to records. `columns`, `required` and the override `paths` tell a record from a wrapper."""

    def __init__(self, columns: Columns, required: Required, paths: Iterable[str]) -> None:
        self._columns, self._required = columns, required
        self._wrapped_paths = [path for path in paths if "." in path and path.partition(".")[0] in _WRAPPERS]

    def extract(self, values: Iterable[Any], depth: int = 0) -> Iterator[_JsonObject]:
        for value in values:
            if not isinstance(value, dict | list) or depth > _MAX_DEPTH:
                raise InputError(
                    f"The JSON has {quote_text(str(value))} where an object with named fields is expected. "
                    "See docs/formats.md for the layouts."
                )
            if isinstance(value, list):
                yield from self.extract(value, depth + 1)
            elif is_task(value):
                yield flatten_task(value) | {path: get_field(value, path) for path in self._wrapped_paths}
            elif depth < 2 and (rows := _convert_split(value) or self._convert_columns(value)):
                yield from rows
            elif (inner := self._unwrap(value, depth)) is not None:
                yield from self.extract([inner], depth + 1)
            elif depth < 2 and (rows := _convert_index(value)):
                yield from rows
            else:
                yield value

    def _unwrap(self, record: _JsonObject, depth: int) -> Any:
        """Return the content of a wrapper such as `{"data": [...]}`, or None if `record` is not one."""
        inner = next((record[key] for key in _WRAPPERS if isinstance(record.get(key), dict | list)), None)
        if inner is None or self._has_fields(record):
            return None
        if isinstance(inner, list):
            return inner
        if any(get_field(record, path) is not None for path in self._wrapped_paths):
            return None
        # A row whose inner fields all have unknown names stays whole, so that paths can select any of its fields.
        is_row = depth > 0 and len(record) > 1 and "data" in record
        return None if is_row and not match_columns(inner, self._columns) else inner

    def _has_fields(self, record: _JsonObject) -> bool:
        if self._required:
            return not list_missing_roles(match_columns(record, self._columns), self._required)
        return bool(match_columns(record.keys() - set(_WRAPPERS), self._columns))

    def _convert_columns(self, record: _JsonObject) -> list[_JsonObject] | None:
        """Return the rows of `{column: [values]}`, or of pandas' `{column: {row: value}}`."""
        if len(record) > _MAX_COLUMNS or not all(isinstance(column, dict | list) for column in record.values()):
            return None
        if len(set(map(len, record.values()))) != 1 or not self._has_fields(record):
            return None
        labels = next((column.keys() for column in record.values() if isinstance(column, dict)), ())
        if any(isinstance(column, dict) and column.keys() != labels for column in record.values()):
            return None
        column_values = [map(column.get, labels) if isinstance(column, dict) else column for column in record.values()]
        return [dict(zip(record, row, strict=True)) for row in zip(*column_values, strict=True)]


def _convert_split(record: _JsonObject) -> list[_JsonObject] | None:
    """Return the rows of pandas' `{"columns": [...], "index": [...], "data": [[...]]}`."""
    names, rows, labels = record.get("columns"), record.get("data"), record.get("index")
    if not (isinstance(names, list) and isinstance(rows, list) and all(isinstance(row, list) for row in rows)):
        return None
    if any(len(row) != len(names) for row in rows):
        raise InputError(f"Each list in 'data' must have {len(names)} values, one for each name in 'columns'.")
    keys = [str(name) for name in names]
    records = [dict(zip(keys, row, strict=True)) for row in rows]
    return _add_index(records, labels) if isinstance(labels, list) and len(labels) == len(rows) else records


def _convert_index(record: _JsonObject) -> list[_JsonObject] | None:
    """Return the rows of pandas' `{row: {column: value}}`, if each has an id or a question."""
    if not all(isinstance(row, dict) and _match_key_columns(tuple(row)) for row in record.values()):
        return None
    return _add_index(list(record.values()), list(record))


def _add_index(rows: list[_JsonObject], labels: Sequence[Any]) -> list[_JsonObject]:
    """Use the index as the id of rows without one, unless it is pandas' default: the row numbers from 0."""
    is_default = set(map(to_text, labels)) == set(map(str, range(len(rows))))
    if is_default or "id" in _match_key_columns(tuple(rows[0])):
        return rows
    return [{"id": label, **row} for label, row in zip(labels, rows, strict=True)]


@lru_cache(maxsize=64)
def _match_key_columns(names: tuple[str, ...]) -> dict[str, str]:
    return match_columns(names, _KEY_COLUMNS)

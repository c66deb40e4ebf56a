"""Python objects as input to the file readers: data frames, Hugging Face data sets, lists and dicts.

Each is copied to the values that a JSON parser returns. No data library is imported for a list or a dict.
"""

import re
import sys
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence, Set, Sized
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from qa_data.dataset import Example
from qa_data.errors import InputError
from qa_data.io.columns import ID_NAMES, match_columns, to_text
from qa_data.io.json_text import build_duplicate_error
from qa_data.io.limits import MAX_ROWS, check_row_count
from qa_data.text.messages import format_field_names, prefix_errors_with_path

if TYPE_CHECKING:
    import pandas as pd

_MAX_DEPTH = 32
_UNCHANGED_TYPES = frozenset({int, bool, type(None)})
_SURROGATE = re.compile("[\ud800-\udfff]")


@dataclass(eq=False)
class MemorySource:
    """A copy of a Python object, which the readers accept in place of a path."""

    name: str
    values: list[Any] = field(default_factory=list, repr=False)
    """The rows of a table, or else the one list or dict, like the top-level values of a JSON file."""
    has_rows: bool = False


type Source = Path | MemorySource


def is_collection(value: object) -> bool:
    """Whether `value` is a kind of object that `copy_object` reads."""
    is_iterable = isinstance(value, Iterable) or hasattr(type(value), "__arrow_c_stream__")
    is_scalar_array = _is_instance(value, "numpy", "ndarray") and getattr(value, "ndim", None) == 0
    return is_iterable and not is_scalar_array and not isinstance(value, str | bytes | bytearray | Set)


def copy_object(value: Any, name: str) -> MemorySource:
    """Return a source with the content that the collection `value` has now. `name` prefixes its errors."""
    source = MemorySource(name)
    with prefix_errors_with_path(source):
        value = _select_only_split(value)
        if isinstance(value, Sized):
            check_row_count(len(value))
        if (columns := _read_columns(value)) is not None:
            source.values, source.has_rows = _build_rows(columns), True
        elif _is_instance(value, "pandas", "Series"):
            source.values = [_convert_series(value)]
        elif isinstance(value, Mapping):
            source.values = [_convert_value(value)]
        else:
            items = list(islice(value, MAX_ROWS + 1))
            check_row_count(len(items))
            source.values = [_convert_value(items)]
            _check_rows(source.values[0])
    return source


def _is_instance(value: object, module_name: str, *class_names: str) -> bool:
    """`isinstance` without an import: no instance exists unless its module is loaded."""
    module = sys.modules.get(module_name)
    return isinstance(value, tuple(getattr(module, name) for name in class_names if hasattr(module, name)))


def _select_only_split(value: Any) -> Any:
    if not _is_instance(value, "datasets", "DatasetDict", "IterableDatasetDict"):
        return value
    if len(value) != 1:
        raise InputError(
            f"The DatasetDict has the splits {format_field_names(map(str, value))}. "
            f"Select one, as in dataset[{str(next(reversed(value), 'validation'))!r}]."
        )
    return next(iter(value.values()))


def _check_rows(items: list[Any]) -> None:
    if items and not isinstance(items[0], dict):
        raise InputError(
            f"Its first item is {items[0]!r:.40}, not a dict. Give each item named fields, including an id or a "
            "question: row order is never used to match questions."
        )


def _read_columns(value: Any) -> list[tuple[str, list[Any]]] | None:
    """Return the name and values of each column of a table, or None if `value` is not a table."""
    if _is_instance(value, "pandas", "DataFrame"):
        return _read_frame_columns(value)
    if _is_instance(value, "datasets", "Dataset"):
        value = value.with_format("arrow")[:]  # Applies `select`, `filter` and `shuffle`, unlike `value.data`.
    if not hasattr(type(value), "__arrow_c_stream__") or _is_instance(value, "pandas", "Series"):
        return None
    import pyarrow as pa

    try:
        table = pa.table(value)
    except (pa.ArrowException, TypeError) as error:
        raise InputError(f"The {type(value).__name__} is not a table. Give one with named columns.") from error
    return [(name, column.to_pylist()) for name, column in zip(table.column_names, table.columns, strict=True)]


def _read_frame_columns(frame: pd.DataFrame) -> list[tuple[str, list[Any]]]:
    """A named index level is a column. An unnamed index of strings is the id, unless a column is."""
    columns = [(_format_label(label), column.tolist()) for label, column in frame.items()]
    names = {name for name, _ in columns}
    for level, name in enumerate(frame.index.names):
        if name is not None and str(name) not in names:
            columns.insert(0, (str(name), frame.index.get_level_values(level).tolist()))
    has_id_column = match_columns((name for name, _ in columns), {"id": ID_NAMES})
    if frame.index.names == [None] and frame.index.inferred_type == "string" and not has_id_column:
        columns.insert(0, ("id", frame.index.tolist()))
    return columns


def _format_label(label: object) -> str:
    """The levels of a `MultiIndex` label are joined to a dotted path."""
    return ".".join(filter(None, map(str, label))) if isinstance(label, tuple) else str(label)


def _convert_series(series: pd.Series) -> dict[str, Any]:
    # Filtering or shuffling a frame leaves its row numbers in an unnamed integer index.
    if series.index.name is None and series.index.inferred_type == "integer":
        raise InputError(
            "The Series has an unnamed integer index, which may hold row numbers. "
            "Index it by question id, or call rename_axis('id') if these are the ids."
        )
    return _convert_items(list(series.items()), 0)


def _build_rows(columns: list[tuple[str, list[Any]]]) -> list[dict[str, Any]]:
    names = [name for name, _ in columns]
    if repeated_names := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"Several columns are named {format_field_names(repeated_names)}. Rename or drop one.")
    converted_columns = [_convert_list(values, 1) for _, values in columns]
    return [dict(zip(names, row, strict=True)) for row in zip(*converted_columns, strict=True)]


def _convert_value(value: Any, depth: int = 0) -> Any:
    """Return `value` as a str, int, float, bool, None, list or dict. Every kind of missing value becomes None."""
    value_type = type(value)
    if value_type is str:
        return value if value.isascii() else _replace_surrogates(value)
    if value_type in _UNCHANGED_TYPES:
        return value
    if depth > _MAX_DEPTH:
        raise InputError(f"A value contains itself, or has over {_MAX_DEPTH} levels of nesting. Flatten it.")
    if value_type is list:
        return _convert_list(value, depth + 1)
    if value_type is dict or isinstance(value, Mapping):
        return _convert_items(value.items(), depth + 1)
    if isinstance(value, float | Decimal):
        return None if value != value else float(value)
    if isinstance(value, Example):
        fields = {name: item for name, item in value._asdict().items() if name != "extra" and item is not None}
        return _convert_value({**value.extra, **fields}, depth + 1)
    if isinstance(value, tuple) and hasattr(value, "_asdict"):
        return _convert_value(value._asdict(), depth + 1)
    if isinstance(value, bytes):
        return _decode_bytes(value)
    if isinstance(value, Set):
        return sorted(_convert_list(value, depth + 1), key=str)
    if hasattr(value_type, "tolist"):  # A NumPy or torch array or scalar.
        return _convert_value(value.tolist(), depth + 1)
    if isinstance(value, Sequence) and not isinstance(value, str):
        return _convert_list(value, depth + 1)
    pandas = sys.modules.get("pandas")
    return None if pandas and (value is pandas.NA or value is pandas.NaT) else _replace_surrogates(str(value))


def _convert_list(values: Iterable[Any], depth: int) -> list[Any]:
    return [_convert_value(value, depth) for value in values]


def _convert_items(items: Iterable[tuple[Any, Any]], depth: int) -> dict[str, Any]:
    """Keys become strings, so 1 and "1" are duplicates."""
    converted: dict[str, Any] = {}
    for key, item in items:
        name = key if type(key) is str and key.isascii() else _convert_key(key, depth)
        value = _convert_value(item, depth)
        if converted.setdefault(name, value) != value:
            raise build_duplicate_error(name)
    return converted


def _convert_key(key: object, depth: int) -> str:
    text = to_text(_convert_value(key, depth))
    return str(key) if text is None else text


def _replace_surrogates(text: str) -> str:
    """UTF-8 cannot encode a surrogate. A one-for-one replacement preserves character offsets."""
    try:
        text.encode()  # Faster than the search.
    except UnicodeEncodeError:
        return _SURROGATE.sub("\ufffd", text)
    return text


def _decode_bytes(content: bytes) -> str | None:
    """Return None for binary content, such as an image."""
    try:
        return content.decode()
    except UnicodeDecodeError:
        return None

"""Column name matching, field access by dotted path, and conversion of single values."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

Columns = Mapping[str, Sequence[str]]
"""The accepted names of each requested column, in order of preference."""
Required = Sequence[str | tuple[str, ...]]
"""The columns that a file must have. A tuple requires any one of its columns."""

ID_NAMES = ("qid", "id", "question_id", "qas_id", "qa_id", "example_id", "uid", "uuid")
QUESTION_NAMES = ("question", "question_text", "query", "questions")
PASSAGE_NAMES = ("context", "passage", "paragraph", "context_text", "passage_text", "document", "story")

MAX_COLUMN_NAME_LENGTH = 99
"""A longer cell or key is data, and is never matched to a role."""

_NON_ALPHANUMERIC = re.compile(r"[\W_]+")


class DateCell(str):
    """A workbook's date or time in ISO format. The spelling that the user typed is lost."""

    __slots__ = ()


@lru_cache(maxsize=1024)
def normalize_column_name(name: str) -> str:
    """Return `name` case-folded, without spaces or punctuation."""
    return _NON_ALPHANUMERIC.sub("", name.casefold())


def match_columns(names: Iterable[str], columns: Columns) -> dict[str, str]:
    """Return the entry of `names` that matches each of `columns`. No name is matched to two columns."""
    unmatched = {normalize_column_name(name): name for name in names if len(name) <= MAX_COLUMN_NAME_LENGTH}
    matched = {}
    for column, aliases in columns.items():
        if key := next((key for key in map(normalize_column_name, (*aliases, column)) if key in unmatched), None):
            matched[column] = unmatched.pop(key)
    return matched


def list_missing_roles(matched: Mapping[str, str], required: Required) -> list[str]:
    options = [(role,) if isinstance(role, str) else role for role in required]
    return [roles[0] for roles in options if matched.keys().isdisjoint(roles)]


def get_field(value: Any, path: str | None) -> Any:
    """Return the field of `value` at `path`, a key or dotted path, or None.

    On a list, a numeric segment is an index, and any other segment is applied to each element.
    """
    if not path:
        return None
    if isinstance(value, list):
        index, _, remainder = path.partition(".")
        if not (index.isdecimal() and len(index) < 10):
            return [get_field(element, path) for element in value if isinstance(element, dict)]
        element = value[int(index)] if int(index) < len(value) else None
        return get_field(element, remainder) if remainder else element
    if not isinstance(value, dict):
        return None
    if path in value:
        return value[path]
    key = next(
        (path[:index] for index, character in enumerate(path) if character == "." and path[:index] in value), None
    )
    return None if key is None else get_field(value[key], path[len(key) + 1 :])


def list_field_paths(record: Mapping[str, Any], depth: int = 3) -> list[str]:
    """Return the keys of `record`, and the dotted paths into its objects and lists of objects to `depth` levels."""
    paths = []
    for key, value in record.items():
        paths.append(key)
        child = value[0] if isinstance(value, list) and value else value
        if isinstance(child, dict) and depth:
            paths += (f"{key}.{path}" for path in list_field_paths(child, depth - 1))
    return paths


def to_text(value: object) -> str | None:
    """Return a string or finite numeric `value` as text, and None for any other."""
    if isinstance(value, float):
        return str(value).removesuffix(".0") if math.isfinite(value) else None
    return str(value) if isinstance(value, str | int) and not isinstance(value, bool) else None


def to_number(value: object) -> float | None:
    """Return `value` as a finite float, or None. Text may have a decimal comma, a Unicode minus or a percent sign."""
    if not isinstance(value, str | int | float) or isinstance(value, bool):
        return None
    if type(value) is str and value.rstrip().endswith("%"):
        return to_number(f"{value.rstrip()[:-1].rstrip()}e-2")
    try:
        number = float(value.replace(",", ".").replace("−", "-") if type(value) is str else value)
    except ValueError, OverflowError:
        return None
    return number if math.isfinite(number) else None


def to_offset(value: object) -> int | None:
    """Return `value` as a non-negative integer, or None."""
    number = to_number(value)
    return int(number) if number is not None and number >= 0 and number.is_integer() else None

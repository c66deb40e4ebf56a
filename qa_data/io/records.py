"""Reads a file in any supported container format as a sequence of records."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from qa_data.io.columns import Columns, Required
from qa_data.io.csv_text import parse_sheets, parse_table
from qa_data.io.files import decode_text, is_workbook, read_bytes, starts_as_json, strip_gzip_suffix
from qa_data.io.json_records import JsonRecordExtractor
from qa_data.io.json_size import check_json_length
from qa_data.io.json_text import parse_json, replace_lone_surrogates
from qa_data.io.memory import MemorySource, Source
from qa_data.text.messages import format_count

TABLE_SUFFIXES = (".csv", ".tsv")
JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
SUFFIXES = (*TABLE_SUFFIXES, *JSON_SUFFIXES, ".parquet", ".xlsx")

Record = dict[str, Any]


class Records(NamedTuple):
    records: Iterable[Record]
    is_table: bool = False
    """Whether the source is CSV, TSV or a workbook, in which every value is a string."""
    notices: tuple[str, ...] = ()


def read_records(
    path: Source,
    columns: Columns,
    required: Required,
    *,
    unique_keys: bool = False,
    overrides: Mapping[str, str] | None = None,
    allow_missing_columns: bool = False,
) -> Records:
    """Return the records of the file or Python object `path`, with their original field names.

    Args:
        columns: The names of each role. They identify a table's header, and JSON that is stored by column.
        required: The roles that a record must have. A tuple among them requires any one of its roles.
        unique_keys: Reject a JSON object that has one key twice, with different values.
        overrides: The user's field name or dotted path for a role.
        allow_missing_columns: Return a table's rows even if its header lacks a required role.
    """
    overrides = {role: name for role, name in (overrides or {}).items() if role in columns}
    columns = {role: (overrides[role], *names) if role in overrides else names for role, names in columns.items()}
    extractor = JsonRecordExtractor(columns, required, overrides.values())
    if isinstance(path, MemorySource):
        return Records(path.values if path.has_rows else extractor.extract(path.values))
    content = read_bytes(path)
    if content.startswith(b"PAR1"):
        from qa_data.io.parquet import parse_parquet

        return Records(parse_parquet(content))
    if is_workbook(content):
        table = parse_sheets(content, columns, required, allow_missing_columns=allow_missing_columns)
        return Records(table.rows, is_table=True)
    suffix = strip_gzip_suffix(path).suffix.lower()
    if suffix in TABLE_SUFFIXES or not (suffix in JSON_SUFFIXES or starts_as_json(content)):
        text, notices = decode_text(content)
        table = parse_table(text, columns, required, allow_missing_columns=allow_missing_columns)
        return Records(table.rows, is_table=True, notices=notices)
    check_json_length(content)
    text, notices = decode_text(content)
    text, surrogate_count = replace_lone_surrogates(text)
    if surrogate_count:
        count_text = format_count(surrogate_count, "broken character")
        notices += (f"Replaced {count_text} (half of a surrogate pair) with \ufffd.",)
    values = parse_json(text, unique_keys=unique_keys)
    return Records(extractor.extract(values), notices=notices)

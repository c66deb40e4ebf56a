"""A file's columns and first rows, for assigning roles before the file is loaded."""

from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from qa_data.io.memory import Source
from qa_data.io.records import Record, Records, read_records
from qa_data.logs import Log, find_log, read_log
from qa_data.readers.column_advice import collect_fields
from qa_data.readers.dataset_reader import create_gold_reader, find_ambiguous_roles, read_entries
from qa_data.readers.layouts import COLUMNS, EntryReader
from qa_data.text.messages import prefix_errors_with_path

_PREVIEW_ROW_COUNT = 5
_MAX_CELL_LENGTH = 200
_MAX_COLUMNS = 100
_HEADER_NAMES = {**COLUMNS, "prediction": ("prediction_text", "predicted")}


class FilePreview(NamedTuple):
    field_names: tuple[str, ...]
    """The selectable columns and dotted paths; empty for a mapping from ids to predictions."""
    rows: tuple[dict[str, str], ...]


def preview_file(path: Path) -> FilePreview:
    """Return the first rows of the dataset or predictions file at `path` as text, even if its roles are ambiguous."""
    with prefix_errors_with_path(path):
        if log_file := find_log(path):
            records = Records(_iterate_log_rows(read_log(log_file)))
        else:
            records = read_records(path, _HEADER_NAMES, [("id", "question")], allow_missing_columns=True)
        entries = list(islice(EntryReader().iterate_entries(records.records), _PREVIEW_ROW_COUNT))
    if len(entries) == 1 and not records.is_table:
        entry, layout, _ = entries[0]
        is_uniform = len(set(map(type, entry.values()))) == 1
        if len(entry) > _MAX_COLUMNS or (is_uniform and not layout.match.columns):
            return FilePreview((), ())
    rows = [collect_fields(entry, scope) for entry, _, scope in entries]
    names = tuple(dict.fromkeys(name for row in rows for name in row))
    return FilePreview(names, tuple({name: _format_cell(row.get(name)) for name in names} for row in rows))


def _iterate_log_rows(log: Log) -> Iterator[Record]:
    """Yield each sample's record, with a column for the reply of each run."""
    for key, sample in log.samples.items():
        yield sample.record | {
            name: replies[key].text if key in replies else None for name, replies in log.runs.items()
        }


def _format_cell(value: Any) -> str:
    text = "" if value is None else str(value)
    return text if len(text) <= _MAX_CELL_LENGTH else f"{text[: _MAX_CELL_LENGTH - 1]}…"


def infer_data_columns(path: Source, columns: Mapping[str, str] | None = None) -> dict[str, str]:
    """Return the column of each data role that is neither missing nor ambiguous, given the overrides `columns`."""
    inferred: dict[str, str] = {}
    ambiguous_roles: set[str] = set()
    with prefix_errors_with_path(path):
        reader = EntryReader(columns)
        records = read_entries(path, reader)
        gold_reader = create_gold_reader(path, records)
        for entry, layout, scope in reader.iterate_entries(records.records):
            context = {"context": scope.context_name} if scope.context_name else {}
            inferred = layout.match.columns | context | inferred
            ambiguous_roles.update(find_ambiguous_roles(entry, layout, scope, gold_reader))
    return {role: name for role, name in inferred.items() if role not in ambiguous_roles}

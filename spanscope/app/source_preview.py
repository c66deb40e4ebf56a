"""Inspects a file before it is added: its first rows, the column of each role, and any role that needs a choice."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import qa_data
import qa_models
from qa_data import InputError
from qa_data.io.roles import ColumnError
from qa_data.readers import FilePreview, infer_data_columns, preview_file
from qa_models import Settings
from qa_models.adapters.prediction_files import infer_prediction_columns
from spanscope.app.source_store import Kind

_MAIN_ROLES: dict[Kind, set[str]] = {"data": {"question", "context", "answer"}, "models": {"prediction"}}


class Inspection(NamedTuple):
    preview: FilePreview
    columns: dict[str, str]
    """The column of each role that is inferred or overridden."""
    column_error: ColumnError | None
    """The error that the user must resolve by selecting a column."""


def inspect_file(path: Path, kinds: Sequence[Kind], overrides: Mapping[str, str]) -> Inspection | None:
    """Return None if `path` is not a readable file with named columns. Adding it then reports any error."""
    try:
        preview = preview_file(path) if path.is_file() else None
    except InputError, OSError:
        return None
    if not preview or not preview.field_names:
        return None
    columns: dict[str, str] = {}
    column_errors: list[ColumnError] = []
    for kind in kinds:
        try:
            columns |= (infer_data_columns if kind == "data" else infer_prediction_columns)(path, overrides)
            if not _MAIN_ROLES[kind] <= columns.keys():  # Only the reader knows whether it needs the absent roles.
                _read_file(path, kind, overrides)
        except ColumnError as error:
            column_errors.append(error)
        except InputError:
            continue
    return Inspection(preview, columns | dict(overrides), next(iter(column_errors), None))


@contextmanager
def hide_upload_directory(path: Path) -> Iterator[None]:
    """Name uploaded files in an `InputError` by file name only, without the parent directory of `path`."""
    try:
        yield
    except InputError as error:
        error.args = (str(error).replace(f"{path.parent}{os.sep}", ""),)
        raise


def _read_file(path: Path, kind: Kind, overrides: Mapping[str, str]) -> None:
    if kind == "data":
        qa_data.load(path, columns=overrides)
    else:
        qa_models.load(path, Settings(columns=overrides), allow_code=False)

"""The dialog that adds a user's data set or model, by upload or by path."""

import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from qa_data import Dataset, InputError
from qa_data.io.roles import ColumnError
from qa_data.logs import find_log
from qa_models.groups import get_runs
from qa_models.interface import NoOverlapError, SupportsReview
from qa_models.specs import describe_spec_syntax, expand_spec, parse_spec
from spanscope.app import cache, catalog, source_store, state
from spanscope.app.run_files import find_preview_path, get_group_name, list_run_files, name_uploads
from spanscope.app.selection import Selection
from spanscope.app.source_preview import Inspection, hide_upload_directory, inspect_file
from spanscope.app.source_store import Kind, Source
from spanscope.app.thresholds import remove_threshold_entry
from spanscope.app.widgets.column_menus import describe_column_error, render_column_menus
from spanscope.app.widgets.feedback import get_callback_error, render_message, run_callback
from spanscope.presentation import markup


class _Mode(NamedTuple):
    kinds: tuple[Kind, ...]
    upload_label: str
    path_label: str = "Or a path"
    path_help: str | None = None


_BOTH = "Both in one file"
_MODES = {
    "Model or predictions": _Mode(
        ("models",),
        "A predictions file (JSON, JSON Lines, CSV, TSV or Excel) with its no-answer scores if you have them, "
        "several runs' files, or a log of Inspect, lm-evaluation-harness or an OpenAI batch",
        "Or a path or a model",
        f"Give {describe_spec_syntax(allow_code=False)}. A glob or a sweep directory opens as groups of runs.",
    ),
    "Data set": _Mode(("data",), "SQuAD, Hugging Face rows, MRQA, Haystack, Parquet, CSV or Excel, plain or gzipped"),
    _BOTH: _Mode(
        ("data", "models"), "A harness log, or a table with questions, passages, gold answers and predictions"
    ),
}
_GROUP, _SEPARATE = "Runs of one model", "Separate models"
_GROUPING = state.Draft[str | None]("source grouping", None)
_MODE_NAME = state.Draft("source mode", next(iter(_MODES)))
_PATH = state.Draft("source path", "")
_NAME = state.Draft("source name", "")
_UPLOADER_VERSION = state.Draft("source uploader version", 0)
"""Part of the uploader's key, because only a new key clears an uploader."""
_IS_FINISHED = state.Draft("source dialog finished", False)
_COLUMN_OVERRIDES = state.Draft[dict[str, dict[str, str]] | None]("source columns", None)
"""For each file, the column that the user selected for each role."""


def render_add_button(selection: Selection) -> None:
    if st.button("Add yours", icon=":material/add:", type="tertiary"):
        _render_dialog(selection)


@st.dialog("Add your own", width="large")
def _render_dialog(selection: Selection) -> None:
    if _IS_FINISHED.pop():
        for draft in (_MODE_NAME, _PATH, _NAME, _GROUPING, _COLUMN_OVERRIDES):
            draft.pop()
        st.rerun()
    st.segmented_control("What to add", _MODES, required=True, label_visibility="collapsed", **_MODE_NAME.bind())
    mode = _MODES[_MODE_NAME.get()]
    st.file_uploader(mode.upload_label, accept_multiple_files=True, key=_get_uploader_key())
    # This row is above the preview, so that Add does not move when clicking it commits a typed path.
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.text_input(mode.path_label, help=mode.path_help, live="600ms", **_PATH.bind())
        name_label = "Model name" if len(mode.kinds) > 1 else "Name"
        st.text_input(name_label, placeholder="From the file", max_chars=60, width=240, **_NAME.bind())
        add_input = partial(_add_input, mode.kinds, selection)
        st.button("Add", type="primary", width=100, on_click=partial(run_callback, "sources", add_input))
    inspection, run_count = _inspect_input(mode.kinds)
    with st.container(key="optional-source-grouping"):
        if run_count:
            st.radio(
                f"These {run_count} predictions files are",
                (_GROUP, _SEPARATE),
                None,
                horizontal=True,
                **_GROUPING.bind(),
            )
    with st.container(key="optional-source-message"):
        if error_message := get_callback_error("sources").pop():
            render_message(error_message, "warning")
        elif inspection and inspection.column_error:
            render_message(describe_column_error(inspection.column_error), "info")
    with st.container(key="optional-source-preview", gap="xsmall"):
        if inspection:
            render_column_menus(inspection, mode.kinds, _get_overrides())
    with st.container(horizontal=True, key="optional-source-list"):
        for kind in mode.kinds:
            _render_remove_buttons(kind)


def _render_remove_buttons(kind: Kind) -> None:
    stored_sources = source_store.read_sources(kind)
    for name, source in catalog.list_entries(kind).items():
        if source in stored_sources:
            st.button(
                f"Remove {markup.escape_label(name)}",
                key=f"remove {kind} {name}",
                type="tertiary",
                icon=":material/delete:",
                help="Your own file and your labels are kept.",
                on_click=partial(_remove_source, kind, name, source),
            )


def _get_uploader_key() -> str:
    return f"source upload {_UPLOADER_VERSION.get()}"


def _get_input() -> tuple[list[UploadedFile], str]:
    """Read the widgets, not their drafts: the callback of Add can run before that of the text it commits."""
    return state.get_widget_value(_get_uploader_key()), catalog.resolve_spec(state.get_widget_value(_PATH.widget_key))


def _get_input_key() -> str:
    uploads, spec = _get_input()
    return str([upload.file_id for upload in uploads] or spec)


def _get_overrides() -> dict[str, str]:
    """Return the mutable column overrides of the current file."""
    overrides = _COLUMN_OVERRIDES.get() or {}
    _COLUMN_OVERRIDES.set(overrides)
    return overrides.setdefault(_get_input_key(), {})


def _inspect_input(kinds: tuple[Kind, ...]) -> tuple[Inspection | None, int]:
    """Return the inspection of the input or of its first run, and the number of runs if several were uploaded."""
    (uploads, spec), overrides = _get_input(), dict(_get_overrides())
    typed_path = Path(spec) if "data" in kinds else find_preview_path(spec)

    def compute_inspection() -> tuple[Inspection | None, int]:
        if not uploads:
            return inspect_file(typed_path, kinds, overrides), 0
        with tempfile.TemporaryDirectory() as directory, suppress(InputError):  # Add reports the error.
            path = source_store.write_upload(Path(directory), _read_uploads(uploads))
            run_paths = [] if "data" in kinds else list_run_files(path)
            return inspect_file(run_paths[0] if run_paths else path, kinds, overrides), len(run_paths)
        return None, 0

    if not uploads and not typed_path.is_file():
        return None, 0
    modified_time = None if uploads else typed_path.stat().st_mtime_ns
    key = ("inspection", _get_input_key(), modified_time, kinds, tuple(overrides.items()))
    return cache.get_or_compute(key, compute_inspection)


def _read_uploads(uploads: list[UploadedFile]) -> dict[str, bytes]:
    names = name_uploads([upload.name for upload in uploads])
    return {name: upload.getvalue() for name, upload in zip(names, uploads, strict=True)}


def _add_input(kinds: tuple[Kind, ...], selection: Selection) -> None:
    uploads, spec = _get_input()
    if uploads and spec:
        raise InputError(f"Give either a file or a path. Remove the file, or clear the path '{spec}'.")
    if not uploads and not spec:
        raise InputError("Give either a file or a path.")
    if parse_spec(spec).target.startswith("~"):  # `resolve_spec` expands every path that exists.
        raise InputError(f"No file or directory '{spec}'.")
    try:
        if uploads:
            with source_store.store_upload(_read_uploads(uploads)) as path, hide_upload_directory(path):
                if "data" in kinds and path.is_dir() and not find_log(path):  # An OpenAI batch has two files.
                    raise InputError(f"Add one data set at a time, not {len(uploads)} files.")
                _add_upload(path, kinds, selection)
        else:
            groups = [[str(part)] for part in ([spec] if "data" in kinds else expand_spec(spec))]
            add_sources(groups, kinds, selection, _get_overrides(), _get_custom_name())
    except InputError as error:
        if _inspect_input(kinds) == (None, 0):
            if uploads:  # No column menu can fix this upload, so clear the uploader for another.
                _UPLOADER_VERSION.set(_UPLOADER_VERSION.get() + 1)
        elif isinstance(error, ColumnError):
            raise InputError(describe_column_error(error)) from error
        elif isinstance(error, NoOverlapError) and "data" not in kinds:
            raise InputError(f"{error} If the file holds its own questions, select “{_BOTH}”.") from error
        raise
    _IS_FINISHED.set(True)


def _get_custom_name() -> str:
    return str(state.get_widget_value(_NAME.widget_key)).strip()


def _add_upload(path: Path, kinds: tuple[Kind, ...], selection: Selection) -> None:
    run_paths = [] if "data" in kinds else list_run_files(path)
    grouping, specs = state.get_widget_value(_GROUPING.widget_key), list(map(str, run_paths or [path]))
    if run_paths and not grouping:
        raise InputError(f"Select “{_GROUP}”, which gives their mean, or “{_SEPARATE}”.")
    groups = [specs] if grouping == _GROUP else [[spec] for spec in specs]
    add_sources(groups, kinds, selection, _get_overrides(), _get_custom_name())


def add_sources(
    groups: Sequence[Sequence[str]],
    kinds: tuple[Kind, ...],
    selection: Selection,
    columns: Mapping[str, str],
    custom_name: str = "",
) -> None:
    """Load every source before storing any, then select them in the view. `groups` has the specs of each model.

    With several models, `custom_name` is a prefix of their names.
    """
    data_source = catalog.build_source("data", groups[0][0], columns) if "data" in kinds else selection.data_source
    data, parameters = cache.load_dataset(data_source), dict[str, object]()
    if "models" in kinds:
        model_sources = [catalog.build_source("models", spec, columns, other_specs) for spec, *other_specs in groups]
        default_names = {source: _review_model(source, data) for source in model_sources}
        names = selection.model_names if data_source == selection.data_source else []
        names = [name for name in names if selection.model_sources[name] not in default_names]
        for source, default_name in default_names.items():
            if len(groups) == 1:
                requested_names = columns.get("prediction", default_name), custom_name
            else:
                requested_names = default_name, custom_name and f"{custom_name} {default_name}"
            names.append(catalog.add_source("models", source, *requested_names))
        parameters["model"] = names
    if "data" in kinds:
        name = catalog.add_source("data", data_source, data.name, "" if "models" in kinds else custom_name)
        parameters |= {"data": name, "where": None, "id": None}
    state.update_view(**parameters)


def _review_model(source: Source, data: Dataset) -> str:
    """Return the default name of `source`. A run that does not fit `data` raises an `InputError`."""
    model = cache.load_model(source)
    for run in get_runs(model).values():
        if isinstance(run, SupportsReview):
            run.review(data)
    return get_group_name(list(map(Path, source.specs))) if source.other_specs else model.info.name


def _remove_source(kind: Kind, name: str, source: Source) -> None:
    catalog.remove_source(kind, source)
    view = state.get_view()
    if kind == "models":
        state.update_view(
            model=[other for other in view.model or () if other != name] or None,
            threshold=remove_threshold_entry(view.threshold, name),
        )
    elif view.data == name:
        state.update_view(data=None, where=None, id=None)
    _IS_FINISHED.set(True)

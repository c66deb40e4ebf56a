"""A file's first rows, with a menu for the column of each role."""

from collections.abc import Sequence
from itertools import batched

import pandas as pd
import streamlit as st

from qa_data.io.roles import AmbiguousColumnError, ColumnError
from qa_data.text.messages import format_list
from qa_models.adapters.prediction_files.columns import DatasetColumnsError
from spanscope.app import state
from spanscope.app.source_preview import Inspection
from spanscope.app.source_store import Kind
from spanscope.app.widgets.feedback import render_message

ROLE_LABELS = {
    "id": "Question id",
    "question": "Question",
    "context": "Passage",
    "answer": "Gold answer",
    "answer_start": "Gold answer offset",
    "is_impossible": "Is unanswerable",
    "answerable": "Is answerable",
    "title": "Title",
    "prediction": "Prediction",
    "prediction_id": "Question id",
    "no_answer_score": "No-answer score",
    "no_answer_probability": "No-answer probability",
    "probability": "Answer probability",
    "start": "Prediction offset",
}
_NO_ANSWER_ROLES = ("no_answer_score", "no_answer_probability")
_MAIN_ROLES: dict[tuple[Kind, ...], tuple[str, ...]] = {
    ("models",): ("prediction", "prediction_id", *_NO_ANSWER_ROLES),
    ("data",): ("question", "context", "answer", "id"),
    ("data", "models"): ("question", "context", "answer", "prediction"),
}
_OPTIONAL_DATA_ROLES = ("answer_start", "is_impossible", "answerable", "title")
_OTHER_ROLES: dict[tuple[Kind, ...], tuple[str, ...]] = {
    ("models",): ("probability", "start", "question", "context"),
    ("data",): _OPTIONAL_DATA_ROLES,
    ("data", "models"): ("id", *_OPTIONAL_DATA_ROLES, *_NO_ANSWER_ROLES, "probability", "start"),
}
_MENUS_PER_ROW = 4


def describe_column_error(error: ColumnError) -> str:
    """Ask for the role in the dialog's terms. The reader's message names a command-line option."""
    if error.role not in ROLE_LABELS:
        return str(error)
    prompt = f"Select the “{ROLE_LABELS[error.role]}” column below."
    if isinstance(error, AmbiguousColumnError):
        return f"{prompt} It could be any of these, and the choice changes the scores: {format_list(error.candidates)}."
    if isinstance(error, DatasetColumnsError):
        return f"This looks like a data set: select “Data set” above. Does it hold predictions? {prompt}"
    return f"{prompt} No column has a standard name for it. If the file lacks that column, add it to the file."


def render_column_menus(inspection: Inspection, kinds: tuple[Kind, ...], overrides: dict[str, str]) -> None:
    """A selection is written to `overrides`, which must persist between reruns."""
    error = inspection.column_error
    main_roles = list(
        dict.fromkeys([*_MAIN_ROLES[kinds], *([error.role] if error and error.role in ROLE_LABELS else [])])
    )
    other_roles = [role for role in dict.fromkeys([*_OTHER_ROLES[kinds], *overrides]) if role not in main_roles]
    _render_menu_rows(main_roles, inspection, overrides)
    with st.expander("More roles", type="compact"):
        _render_menu_rows(other_roles, inspection, overrides)
    rows = pd.DataFrame(list(inspection.preview.rows), columns=list(inspection.preview.field_names))
    # A fixed width keeps a long passage from pushing the other columns out of view.
    widths = {name: st.column_config.TextColumn(width=140) for name in inspection.preview.field_names}
    st.dataframe(rows, hide_index=True, row_height=28, placeholder="", column_config=widths)
    render_message("The first rows of the file.")


def _render_menu_rows(roles: Sequence[str], inspection: Inspection, overrides: dict[str, str]) -> None:
    for row in batched(roles, _MENUS_PER_ROW, strict=False):
        for container, role in zip(st.columns(_MENUS_PER_ROW), row, strict=False):
            with container:
                _render_menu(role, inspection, overrides)


def _render_menu(role: str, inspection: Inspection, overrides: dict[str, str]) -> None:
    error = inspection.column_error
    is_required = error is not None and error.role == role
    selected = inspection.columns.get(role)
    candidates = error.candidates if error and is_required else ()

    is_epoch_group = role == "prediction" and "epoch_2" in inspection.preview.field_names

    def update_override(name: str | None) -> None:
        if name is None:
            overrides.pop(role, None)
        else:
            overrides[role] = name

    st.selectbox(
        f":orange[**{ROLE_LABELS[role]}**]" if is_required else ROLE_LABELS[role],
        dict.fromkeys([*candidates, *inspection.preview.field_names, *filter(None, [selected])]),
        0 if selected and role not in overrides else None,  # None adds a clear button, which only an override needs.
        placeholder="Select a column" if is_required else "All epochs, as a group" if is_epoch_group else "None",
        **state.bind_widget(f"column for {role}", selected, update_override),
    )

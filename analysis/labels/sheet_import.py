"""Imports the tags and notes of an export that was labeled in a spreadsheet.

Fields are merged independently. Only edited cells count, so an import is idempotent.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

import pandas as pd

from analysis.export.tables import unescape_formula
from analysis.labels.question_matching import QuestionMatcher, matches_text
from analysis.labels.store import BASELINE_COLUMNS, TAG_SEPARATOR, Label, Labels, parse_note, parse_tags
from qa_data import InputError
from qa_data.io.csv_text import read_table

_COLUMNS = {
    "id": ["question id", "qid"],
    "question": [],
    "context": [],
    "tags": ["tag", "label", "labels"],
    "note": ["notes", "comment", "comments"],
    **{name: [] for name in BASELINE_COLUMNS.values()},
}
MAX_LISTED_IDS = 5


class FieldChange(NamedTuple):
    id: str
    question: str
    field: str
    """`tags` or `note`."""
    stored: str
    imported: str
    conflict: bool
    """Whether it removes a tag or replaces a note."""


@dataclass(frozen=True)
class LabelImport:
    """The planned changes of an import. Nothing is stored until `apply` is called."""

    changes: list[FieldChange]
    unknown_ids: list[str]
    """The ids of labeled rows that match no question."""
    notices: list[str]
    stored_labels: Mapping[str, Label]
    merge_keys: Mapping[FieldChange, str]
    """The history key to record with each change, by which the same cells are recognized later."""

    @property
    def additions(self) -> dict[str, tuple[Label, Label]]:
        """By id, the stored label and the label after the changes that only add."""
        return self._build_labels([change for change in self.changes if not change.conflict])

    @property
    def conflicts(self) -> dict[str, tuple[Label, Label]]:
        """By id, the stored label and the label after the changes that remove a tag or replace a note."""
        return self._build_labels([change for change in self.changes if change.conflict])

    def build_change_frame(self) -> pd.DataFrame:
        """Return a row per changed field, with its question."""
        return pd.DataFrame(self.changes, columns=list(FieldChange._fields))

    def conflict_frame(self) -> pd.DataFrame:
        """Return a row per question with a conflict."""
        questions = {change.id: change.question for change in self.changes}
        rows = [
            (question_id, questions[question_id], stored.format("tags"), new.format("tags"), stored.note, new.note)
            for question_id, (stored, new) in self.conflicts.items()
        ]
        return pd.DataFrame(
            rows, columns=["id", "question", "stored tags", "file's tags", "stored note", "file's note"]
        )

    def apply(self, labels: Labels, on_conflict: Literal["keep", "overwrite"] = "keep") -> int:
        """Store the changes in `labels`, and return the number of questions changed.

        Conflicting changes are stored only if `on_conflict` is "overwrite".
        """
        if on_conflict not in ("keep", "overwrite"):
            raise InputError(f"on_conflict must be 'keep' or 'overwrite', not {on_conflict!r}.")
        selected = [change for change in self.changes if on_conflict == "overwrite" or not change.conflict]
        updates = self._build_labels(selected)
        labels.change(
            ((question_id, stored, new) for question_id, (stored, new) in updates.items()),
            history_keys=[self.merge_keys[change] for change in selected],
        )
        return len(updates)

    def _build_labels(self, changes: Sequence[FieldChange]) -> dict[str, tuple[Label, Label]]:
        updates: dict[str, tuple[Label, Label]] = {}
        for change in changes:
            stored = self.stored_labels.get(change.id, Label())
            _, label = updates.get(change.id, (stored, stored))
            if change.field == "tags":
                updates[change.id] = (stored, Label(Label.parse([change.imported], "").tags, label.note))
            else:
                updates[change.id] = (stored, Label(label.tags, change.imported))
        return updates


class _Cell(NamedTuple):
    value: str
    baseline: str | None
    """The field's value at export time; None if the sheet has no such column."""


def plan_import(labels: Labels, path: str | Path) -> LabelImport:
    """Compare the sheet at `path` with `labels`.

    A blank or unedited cell changes nothing. A question has one row per model, and the edits in them are merged.
    """
    path = Path(path)
    rows = read_table(path, _COLUMNS, required=["id"])
    if not any(field in row for row in rows for field in Label._fields):
        raise InputError(f"{path.name} has no rows with a tags or note column. Start from an exported sample.")
    matcher = QuestionMatcher(labels.data)
    rows_by_id: dict[str, list[dict[str, str]]] = {}
    unknown_ids, recovered_ids = [], []
    for escaped_row in rows:
        row = {name: unescape_formula(escaped_row[name]) for name in _COLUMNS if name in escaped_row}
        if not any(row.get(field, "").strip() for field in Label._fields):
            continue
        sheet_id = row["id"].strip()
        question_id = matcher.find_id(sheet_id, row.get("question", ""), row.get("context", ""))
        if question_id is None:
            unknown_ids.append(sheet_id)
            continue
        rows_by_id.setdefault(question_id, []).append(row)
        if question_id != sheet_id:
            recovered_ids.append(sheet_id)
    if unknown_ids and not rows_by_id:
        raise InputError(
            f"No labeled id in {path.name} is in {labels.data.name} with the same question text. "
            "Choose the data set it is from."
        )

    stored_labels, history = labels.all(), labels.read_history()
    merge_keys = {}
    for question_id, question_rows in rows_by_id.items():
        question = labels.data[labels.data.positions[question_id]].question
        for field in Label._fields:
            stored = stored_labels.get(question_id, Label()).format(field)
            cells = _read_cells(question_rows, field)
            values = sorted(repr(tuple(cell)) for cell in cells)
            if labels.get_history_key(question_id, field, stored, values) in history:
                continue  # The stored value is the result of importing these cells.
            known_values = {
                value
                for cell in cells
                for value in cell
                if matches_text(value or "", stored) or labels.get_history_key(question_id, field, value) in history
            }
            merge = _merge_tags if field == "tags" else _merge_notes
            imported, conflict = merge(stored, _select_edits(cells, stored, known_values))
            if imported != stored:
                _check_length(question_id, field, imported)
                change = FieldChange(question_id, question, field, stored, imported, conflict)
                merge_keys[change] = labels.get_history_key(question_id, field, imported, values)
    notices = [
        *_describe_rows("Rows matched by their question text, because their id was changed", recovered_ids),
        *_describe_rows("Rows skipped, because their id and text match no single question", unknown_ids),
    ]
    return LabelImport(list(merge_keys), list(dict.fromkeys(unknown_ids)), notices, stored_labels, merge_keys)


def _read_cells(rows: Sequence[Mapping[str, str]], field: str) -> list[_Cell]:
    """Return the distinct, normalized cells of `field` in `rows` that are not blank."""

    def normalize_cell(text: str) -> str:
        return TAG_SEPARATOR.join(parse_tags([text])) if field == "tags" else parse_note(text)

    baseline_column = BASELINE_COLUMNS[field]
    cells = (
        _Cell(
            normalize_cell(row.get(field, "")), normalize_cell(row[baseline_column]) if baseline_column in row else None
        )
        for row in rows
    )
    return [cell for cell in dict.fromkeys(cells) if cell.value]


def _select_edits(cells: Sequence[_Cell], stored: str, known_values: set[str | None]) -> list[tuple[str, str]]:
    """Return the (old, new) value of each edited one of `cells`. `known_values` are current or past stored values."""
    if all(cell.baseline is not None for cell in cells):
        edits = [(cell.baseline or "", cell.value) for cell in cells if cell.value != cell.baseline]
        if all(not cell.baseline or cell.baseline in known_values for cell in cells):
            return edits
        # The sheet comes from another store, so its unedited labels are new here too.
        return [(stored, value) for value in [new for _, new in edits] or [cell.value for cell in cells]]
    # Without a baseline, the unedited one of two rows has the stored value or an earlier one.
    values = [cell.value for cell in cells]
    unedited = {stored} if stored in values or len(values) == 1 else known_values
    return [(stored, value) for value in values if value not in unedited]


def _merge_tags(stored: str, edits: Sequence[tuple[str, str]]) -> tuple[str, bool]:
    """Apply `edits` to the `stored` tags. Return the result, and whether a stored tag is removed."""
    added: set[str] = set()
    removed: set[str] = set()
    for old, new in edits:
        old_tags, new_tags = set(parse_tags([old])), set(parse_tags([new]))
        added |= new_tags - old_tags
        removed |= old_tags - new_tags
    stored_tags = set(parse_tags([stored]))
    merged = stored_tags - removed | added
    return TAG_SEPARATOR.join(sorted(merged)), not stored_tags <= merged


def _merge_notes(stored: str, edits: Sequence[tuple[str, str]]) -> tuple[str, bool]:
    """Return the joined notes in `edits`, and whether they replace a `stored` note."""
    return "\n".join(dict.fromkeys(new for _, new in edits)) or stored, bool(stored)


def _check_length(question_id: str, field: str, value: str) -> None:
    try:
        Label.parse([value] if field == "tags" else [], value if field == "note" else "")
    except InputError as error:
        raise InputError(f"The {field} cell of id {question_id!r} is too long. {error}") from error


def _describe_rows(description: str, ids: Sequence[str]) -> list[str]:
    quoted_ids = [repr(row_id) for row_id in dict.fromkeys(ids)]
    if len(quoted_ids) > MAX_LISTED_IDS:
        quoted_ids[MAX_LISTED_IDS:] = ["…"]
    return [f"{description}: {len(ids):,} ({', '.join(quoted_ids)})."] if ids else []

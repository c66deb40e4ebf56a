"""Matches spreadsheet rows to questions by id and text, because spreadsheets convert ids such as 1.10 to 1.1."""

import unicodedata
from functools import cached_property

from analysis.export.excerpts import ELLIPSIS
from analysis.export.tables import truncate_cell
from qa_data import Dataset, Example

_STRAIGHT_QUOTES = str.maketrans("‘’“”", "''\"\"")


class QuestionMatcher:
    def __init__(self, data: Dataset) -> None:
        self.data = data

    def find_id(self, sheet_id: str, question: str, context: str) -> str | None:
        """Return the id of the only question that matches `sheet_id`, `question` and `context`, or None.

        Blank cells are not compared.
        """
        index = self.data.positions.get(sheet_id)
        if index is None:
            candidates = self._examples_by_text.get(_fold_quotes(question), [])
        else:
            example = self.data[index]
            question_matches = _matches_source_text(question, example.question)
            if question_matches and _matches_context(context, example):
                return sheet_id
            candidates = self._examples_by_text.get(_fold_quotes(question), [])
            if question_matches and len(candidates) <= 1:  # The passage cell was edited.
                return sheet_id
        candidates = [candidate for candidate in candidates if _matches_context(context, candidate)]
        return candidates[0].id if len(candidates) == 1 else None

    @cached_property
    def _examples_by_text(self) -> dict[str, list[Example]]:
        examples_by_text: dict[str, list[Example]] = {}
        for example in self.data:
            if text := _fold_quotes(truncate_cell(example.question)):
                examples_by_text.setdefault(text, []).append(example)
        return examples_by_text


def _normalize_text(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())


def _fold_quotes(text: str) -> str:
    """Return `text` normalized, and with straight quotes, which an editor's autocorrect replaces."""
    return _normalize_text(text).translate(_STRAIGHT_QUOTES)


def _matches_source_text(cell: str, text: str) -> bool:
    return matches_text(cell, text) or _fold_quotes(cell) == _fold_quotes(truncate_cell(text))


def matches_text(cell: str, text: str) -> bool:
    """Whether `cell` is blank or equals `text`. Excel's plain CSV writes `?` for characters outside its code page."""
    cell, text = _normalize_text(cell), _normalize_text(truncate_cell(text))
    if not cell or cell == text:
        return True
    return len(cell) == len(text) and all(
        actual == expected or (actual == "?" and not expected.isascii())
        for actual, expected in zip(cell, text, strict=True)
    )


def _matches_context(cell: str, example: Example) -> bool:
    """Whether `cell` holds the passage of `example`, or excerpts of it."""
    if ELLIPSIS in cell:
        context = _fold_quotes(example.context)
        return all(_fold_quotes(excerpt) in context for excerpt in cell.split(ELLIPSIS))
    return _matches_source_text(cell, example.context)

"""Flattens articles, paragraphs or rows to one entry per question, and matches their fields to roles."""

from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from qa_data.errors import InputError
from qa_data.io.column_matching import ColumnMatch, ColumnMatcher
from qa_data.io.columns import ID_NAMES, PASSAGE_NAMES, QUESTION_NAMES, get_field, normalize_column_name, to_text
from qa_data.io.label_studio import ANSWER_FIELD
from qa_data.io.records import Record
from qa_data.io.roles import DATA_ROLES, check_roles
from qa_data.readers.ids import normalize_id

ANSWER_NAMES = (
    "answers", "answer", "answer_text", "answers.text", "gold_answers", "gold_answer", "gold", "ground_truth",
    "correct_answer", "expected_answer", "reference_answer", "ground_truths", "ground_truth_answer", "true_answer",
    "true_answers", "golden_answer", "golden_answers", "correct_answers", "expected_answers", "reference_answers",
    "actual_answer", "target_answer", "gt_answer", "gold_text", "expected_output", ANSWER_FIELD,
)  # fmt: skip
COLUMNS = {
    "id": ID_NAMES,
    "question": QUESTION_NAMES,
    "context": PASSAGE_NAMES,
    "answer": ANSWER_NAMES,
    "answer_start": ("answer_start", "answers.answer_start", "answer_starts"),
    "is_impossible": ("is_impossible", "impossible", "unanswerable", "is_unanswerable"),
    "answerable": ("answerable", "is_answerable", "has_answer"),
    "title": ("title",),
}
# A column named `text` is the context if no other column is, and otherwise the answer, as in Haystack's CSV.
_FALLBACKS = {
    "context": ("text",),
    "answer": ("text",),
    "answer_start": ("start", "start_index"),
    "is_impossible": ("no_answer",),
}
REQUIRED = ("question", "context")

_GENERIC_GOLD_NAMES = frozenset({"reference", "references", "target", "label", "expected", "truth", "gt"})
_NUMBERED_ANSWERS = frozenset(f"{stem}{digit}" for stem in ("answer", "goldanswer") for digit in range(10))
_STRUCTURAL_FIELDS = frozenset({"id", "qas", "paragraphs", "plausible_answers", "detected_answers"})


class Layout(NamedTuple):
    """The field name of each role in a record, or None if the record has no such field."""

    id: Any
    question: Any
    context: Any
    answer: Any
    answer_start: Any
    is_impossible: Any
    answerable: Any
    title: Any
    numbered_answers: tuple[str, ...]
    """Numbered columns that contain more gold answers."""
    alternative_answers: tuple[str, ...]
    """Columns that are also named as gold."""
    possible_answers: tuple[str, ...]
    """Columns with a generic name such as `label`, which may be gold if they quote the passage."""
    match: ColumnMatch
    """Its alternatives exclude those for the answer."""
    has_alternatives: bool
    """Whether any role has a second candidate."""
    extra_columns: tuple[str, ...]
    """Columns without a role, which become `Example.extra`."""


class Scope(NamedTuple):
    """The values that a record defines, or inherits from its enclosing paragraph and article."""

    context: Any = None
    title: str = ""
    extra: Mapping[str, str] = {}
    context_name: str | None = None
    parents: tuple[Record, ...] = ()
    """The article and the paragraph, where the file has these levels."""
    context_conflict: tuple[str, ...] = ()
    """The candidate context fields of all levels, if their values differ."""


class EntryReader:
    """Finds each question's record and its fields, given the user's column `overrides` by role."""

    def __init__(self, overrides: Mapping[str, str] | None = None) -> None:
        check_roles(overrides or ())
        self.matcher = ColumnMatcher(COLUMNS, _FALLBACKS, overrides)
        self.unresolved_overrides = dict(self.matcher.overrides)
        """The overrides that no record has matched so far."""
        self._reserved = {
            normalize_column_name(name) for role, name in (overrides or {}).items() if role not in DATA_ROLES
        }
        self._get_layout = lru_cache(maxsize=256)(self._build_layout)

    def iterate_entries(self, records: Iterable[Record]) -> Iterator[tuple[Record, Layout, Scope]]:
        for record in records:
            if "header" in record and len(record) == 1:  # MRQA's first line.
                continue
            article_scope = self._enter_scope(record, Scope()) if "paragraphs" in record else Scope()
            for paragraph in _get_children(record, "paragraphs"):
                scope = self._enter_scope(paragraph, article_scope) if "qas" in paragraph else article_scope
                for entry in _get_children(paragraph, "qas"):
                    layout = self._get_layout(tuple(entry))
                    fields = self._resolve_paths(entry, layout) if self.matcher.overrides else entry
                    has_scope = layout.extra_columns or layout.context or layout.title
                    yield fields, layout, _extend_scope(fields, layout, scope, scope.parents) if has_scope else scope

    def _enter_scope(self, parent: Record, outer: Scope) -> Scope:
        layout = self._get_layout(tuple(parent))
        fields = self._resolve_paths(parent, layout) if self.matcher.overrides else parent
        return _extend_scope(fields, layout, outer, (*outer.parents, parent))

    def _resolve_paths(self, record: Record, layout: Layout) -> Record:
        """Return `record` with the value of each overridden dotted path under that path."""
        for role in self.matcher.overrides.keys() & layout.match.columns.keys():
            path = layout.match.columns[role]
            value = get_field(record, path)
            if path in record or any(item is not None for item in (value if isinstance(value, list) else [value])):
                self.unresolved_overrides.pop(role, None)
            record = {**record, path: value}
        return record

    def _build_layout(self, names: tuple[str, ...]) -> Layout:
        columns, alternatives = self.matcher.match(names)
        alternatives = dict(alternatives)
        if columns.get("id") == "qid" and "detected_answers" in names:  # MRQA's `id` is that of the source data set.
            alternatives.pop("id", None)
        unmatched = [name for name in names if name not in columns.values()]
        candidates = [name for name in unmatched if normalize_column_name(name) not in self._reserved]
        numbered = sorted(
            (name for name in candidates if normalize_column_name(name) in _NUMBERED_ANSWERS), key=normalize_column_name
        )
        # Numbered columns extend an answer column of the same stem, and compete with any other.
        stem = normalize_column_name(columns.get("answer") or next(iter(numbered), " ")[:-1])
        stems = {stem, stem.removesuffix("s"), stem.removesuffix("text")}
        numbered_answers = tuple(name for name in numbered if normalize_column_name(name)[:-1] in stems)
        alternative_answers = (
            *alternatives.pop("answer", ()),
            *(name for name in numbered if name not in numbered_answers),
        )
        possible_answers = tuple(name for name in candidates if normalize_column_name(name) in _GENERIC_GOLD_NAMES)
        if "answer" in self.matcher.overrides or not stem:
            alternative_answers = possible_answers = ()
        extra_columns = tuple(
            name for name in unmatched if name not in _STRUCTURAL_FIELDS and name not in numbered_answers
        )
        match = ColumnMatch(columns, alternatives)
        has_alternatives = bool(alternatives or alternative_answers or possible_answers)
        return Layout._make(
            (
                *map(columns.get, DATA_ROLES),
                numbered_answers,
                alternative_answers,
                possible_answers,
                match,
                has_alternatives,
                extra_columns,
            )
        )


def _extend_scope(record: Record, layout: Layout, outer: Scope, parents: tuple[Record, ...]) -> Scope:
    extra = {name: text for name in layout.extra_columns if (text := _format_scalar(record[name])) is not None}
    return Scope(
        record.get(layout.context, outer.context),
        to_text(record.get(layout.title)) or outer.title,
        {**outer.extra, **extra} if extra else outer.extra,
        layout.context or outer.context_name,
        parents,
        outer.context_conflict or _find_context_conflict(record, layout, outer),
    )


def find_conflicts(entry: Record, layout: Layout, scope: Scope) -> dict[str, tuple[str, ...]]:
    """Return the candidate columns of each role, except the answer, whose candidates differ in `entry`."""
    conflicts = {"context": scope.context_conflict} if scope.context_conflict else {}
    for role, alternatives in layout.match.alternatives.items():
        selected = layout.match.columns[role]
        if any(_is_conflict(role, entry[selected], entry[name]) for name in alternatives):
            conflicts[role] = (selected, *alternatives)
    return conflicts


def _find_context_conflict(record: Record, layout: Layout, outer: Scope) -> tuple[str, ...]:
    if not (layout.context and (layout.has_alternatives or outer.context_name)):
        return ()
    candidates = {name: record[name] for name in layout.match.alternatives.get("context", ())}
    if outer.context_name and outer.context_name != layout.context:
        candidates[outer.context_name] = outer.context
    differs = any(_is_conflict("context", record[layout.context], value) for value in candidates.values())
    return (layout.context, *candidates) if differs else ()


def _is_conflict(role: str, selected: Any, alternative: Any) -> bool:
    if role in ("question", "context"):
        return is_prose(alternative) and alternative.strip() != (to_text(selected) or "").strip()
    return _normalize_value(selected) != _normalize_value(alternative)


def is_prose(value: Any) -> bool:
    """Whether `value` could be a question or a passage, unlike the number or file name in a column `document`."""
    return isinstance(value, str) and (" " in value.strip() or not value.isascii())


def _normalize_value(value: Any) -> str:
    return normalize_id("" if value is None else str(value)).lower()


def _get_children(record: Record, key: str) -> list[Record]:
    """Return the list of records under `key`, or `[record]` if `record` has no such key."""
    children = record.get(key, [record])
    if not isinstance(children, list) or not {dict}.issuperset(map(type, children)):
        raise InputError(f"'{key}' must be a list of objects. See docs/formats.md for the layouts.")
    return children


def _format_scalar(value: object) -> str | None:
    return str(value).lower() if isinstance(value, bool) else to_text(value)

"""Parsing of gold answers in every supported format, and classification of questions without one."""

from collections import Counter
from enum import IntEnum, auto
from itertools import zip_longest
from operator import itemgetter
from typing import Any

from qa_data.dataset import Answer
from qa_data.errors import InputError
from qa_data.io.columns import DateCell, to_offset, to_text
from qa_data.io.records import Record
from qa_data.metrics import OFFICIAL
from qa_data.readers.answer_cells import parse_answer_cell
from qa_data.readers.layouts import Layout
from qa_data.text.messages import format_count, format_field_names, quote_text
from qa_data.text.no_answer_patterns import is_appended_marker, is_no_answer_marker
from qa_data.text.offsets import find_answer_start

_BOOLEAN_VALUES = dict.fromkeys(("true", "t", "yes", "y", "1", "1.0"), True) | dict.fromkeys(
    ("false", "f", "no", "n", "0", "0.0"), False
)
_get_text_and_start = itemgetter("text", "answer_start")
_MIN_QUOTATION_LENGTH = 4
"""A shorter label, such as `no` or `10`, occurs in a passage by chance."""
_MOVED_NOTICE = "Moved {} with a wrong offset to the nearest occurrence of the text."
_ABSENT_NOTICE = "Found no occurrence in the passage for {}: such text is scored, but not highlighted."
_MARKER_NOTICE = "Read {} such as “unanswerable” or “no answer” as marking an unanswerable question."
_CONTRADICTED_NOTICE = "Kept {} on questions that are marked impossible, as the official scorer does."


class NoAnswer(IntEnum):
    """Why a question has no answer text, the most explicit reason first."""

    MARKED = auto()
    """The file marks the question as unanswerable."""
    EMPTY_LIST = auto()
    BLANK = auto()
    UNLABELED = auto()
    """There is no answer field, or the question is marked as answerable."""


Gold = tuple[Answer, ...] | NoAnswer


class GoldReader:
    """Reads each question's answers, and counts its repairs."""

    def __init__(self, *, is_table: bool) -> None:
        self._is_table = is_table
        self._repair_counts: Counter[str] = Counter()

    @property
    def notices(self) -> list[str]:
        return [template.format(format_count(count, "gold answer")) for template, count in self._repair_counts.items()]

    def read(self, entry: Record, layout: Layout, context: str) -> Gold:
        is_impossible = entry.get(layout.is_impossible)
        value = entry.get(layout.answer)
        if type(is_impossible) is not bool:
            is_impossible = self._read_impossible_flag(entry, layout)
        is_parallel = type(value) is dict and not layout.numbered_answers and "detected_answers" not in entry
        if answers := _parse_squad_answers(value, context, is_parallel):
            gold: Gold = answers
        elif is_parallel and answers is not None:
            gold = NoAnswer.EMPTY_LIST
        elif is_impossible and value == []:
            return NoAnswer.MARKED
        else:
            gold = self._read_any_format(entry, layout, context)
        if isinstance(gold, tuple):
            if is_impossible:
                self._repair_counts[_CONTRADICTED_NOTICE] += len(gold)
            return gold
        if is_impossible is None or gold is NoAnswer.MARKED:
            return gold
        return NoAnswer.MARKED if is_impossible else NoAnswer.UNLABELED

    def find_conflict(self, entry: Record, layout: Layout, context: str) -> tuple[str, ...]:
        """Return the candidate gold columns if their answers differ in `entry`, and otherwise an empty tuple."""
        if not layout.has_alternatives:
            return ()
        selected = [name for name in (layout.answer, *layout.numbered_answers) if name]
        texts = {text for name in selected for text in self._collect_texts(entry[name], context) or ()}
        differs = any(
            self._collect_texts(entry[name], context) not in (None, texts) for name in layout.alternative_answers
        )
        quoting_columns = [
            name
            for name in layout.possible_answers
            if any(
                len(text) >= _MIN_QUOTATION_LENGTH and text in context
                for text in (self._collect_texts(entry[name], context) or texts) - texts
            )
        ]
        return (selected[0], *layout.alternative_answers, *quoting_columns) if differs or quoting_columns else ()

    def _collect_texts(self, value: Any, context: str) -> set[str] | None:
        """Return the answer texts in `value`, or None if it is not in an answer format."""
        try:
            pairs = _extract_text_start_pairs(self._parse_cell(value, context), None)
        except InputError:
            return None
        return {text.strip() for text, _ in pairs if text.strip() and not is_no_answer_marker(text, context)}

    def _parse_cell(self, value: Any, context: str) -> Any:
        return parse_answer_cell(value, context) if self._is_table and isinstance(value, str) else value

    def _read_impossible_flag(self, entry: Record, layout: Layout) -> bool | None:
        name = layout.is_impossible or layout.answerable
        if name is None or entry[name] is None:
            return None
        text = str(entry[name]).strip() if isinstance(entry[name], str | int | float) else "…"
        if not text:
            return False if layout.is_impossible else None
        if text.lower() not in _BOOLEAN_VALUES:
            raise InputError(f"The field {name} is {quote_text(text)}. Write true or false.")
        return _BOOLEAN_VALUES[text.lower()] == (name == layout.is_impossible)

    def _read_any_format(self, entry: Record, layout: Layout, context: str) -> Gold:
        names = [name for name in (layout.answer, *layout.numbered_answers) if name]
        for name in names:
            if isinstance(entry[name], DateCell) and entry[name] not in context:
                raise InputError(
                    f"Excel stored the answer as the date or time {quote_text(entry[name])}, which is not in the "
                    "passage. Format the column as Text, and type the answer again."
                )
        values = [self._parse_cell(entry[name], context) for name in names]
        start = self._parse_cell(entry.get(layout.answer_start), "")
        raw_answers = [
            pair
            for index, value in enumerate(values)
            for pair in _extract_text_start_pairs(value, None if index else start)
        ]
        raw_answers = [(text, start) for text, start in raw_answers if text.strip()]
        detected = _extract_mrqa_spans(entry.get("detected_answers"))
        # An appended marker is kept here: the majority rule is applied after rows are merged.
        answers = [
            _locate_mrqa_answer(text, detected, context)
            or self._locate_answer(text, detected.get(text, (start,))[0], context)
            for text, start in raw_answers or dict.fromkeys(detected).items()
            if not is_no_answer_marker(text, context) or is_appended_marker(text, context)
        ]
        if answers:
            return tuple(answers)
        if raw_answers:
            self._repair_counts[_MARKER_NOTICE] += 1
            return NoAnswer.MARKED
        if any(isinstance(value, list | dict) for value in values):
            return NoAnswer.EMPTY_LIST
        return NoAnswer.BLANK if names else NoAnswer.UNLABELED

    def _locate_answer(self, text: str, raw_offset: Any, context: str) -> Answer:
        """Return `text` at its occurrence in `context` nearest to `raw_offset`, and count any repair."""
        offset = to_offset(raw_offset)
        start = find_answer_start(text, context, offset)
        if start is None and text != text.strip():
            return self._locate_answer(text.strip(), raw_offset, context)
        if start is None:
            self._repair_counts[_ABSENT_NOTICE] += 1
        elif start != offset and raw_offset not in (None, ""):
            self._repair_counts[_MOVED_NOTICE] += 1
        return Answer(text, start)


def _parse_squad_answers(value: Any, context: str, is_parallel: bool) -> tuple[Answer, ...] | None:
    """Fast path: parse `value` if it is a list of SQuAD answer objects whose offsets all match `context`.

    With `is_parallel`, `value` is Hugging Face's object of two lists instead.
    """
    if type(value.get("text") if is_parallel else value) is not list:
        return None
    answers = []
    try:
        pairs = zip(*_get_text_and_start(value), strict=True) if is_parallel else map(_get_text_and_start, value)
        for text, start in pairs:
            if not (type(text) is str and text.strip() and start >= 0 and context.startswith(text, start)):
                return None
            answers.append(Answer(text, int(start)))
    except KeyError, TypeError, ValueError:
        return None
    return tuple(answers)


def _extract_text_start_pairs(value: Any, start: Any) -> list[tuple[str, Any]]:
    """Return (text, start) pairs from `value`: a text, a list of texts or objects, or an object of parallel lists."""
    if isinstance(value, dict):
        value, start = _get_text_field(value), value.get("answer_start", value.get("start"))
    pairs = []
    for item, offset in zip_longest(_to_list(value), _to_list(start)):
        if isinstance(item, dict):
            item, offset = _get_text_field(item), item.get("answer_start", item.get("start"))
        if (text := to_text(item)) is not None:
            pairs.append((text, offset))
        elif item is not None:
            raise InputError(f"The answer is not text: {quote_text(str(item))}. Write a string or a list of strings.")
    return pairs


def _get_text_field(answer: Record) -> Any:
    for name in ("text", "answer", "answer_text"):
        if name in answer:
            return answer[name]
    if answer:
        raise InputError(
            f"The answer has no field named text; its fields are {format_field_names(answer)}. "
            "See docs/formats.md for the layouts."
        )
    return None


def _to_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _extract_mrqa_spans(detected: Any) -> dict[str, tuple[Any, Any]]:
    """Return the first inclusive span of each answer in `detected`, in MRQA's or Hugging Face's layout."""
    try:
        if isinstance(detected, dict):
            pairs = zip(detected["text"], detected["char_spans"], strict=True)
            spans = [(text, span["start"][0], span["end"][0]) for text, span in pairs]
        else:
            spans = [(answer["text"], *answer["char_spans"][0]) for answer in detected or ()]
        return {text: (start, end) for text, start, end in reversed(spans) if type(text) is str and text.strip()}
    except LookupError, TypeError, ValueError:
        return {}


def _locate_mrqa_answer(text: str, detected: dict[str, tuple[Any, Any]], context: str) -> Answer | None:
    """Return the span of `context` that MRQA normalized to `text`, or None. Both strings have the same score."""
    start, end = map(to_offset, detected.get(text, (None, None)))
    if start is None or end is None:
        return None
    span_text = context[start : end + 1]
    if text in context and text.lower() != span_text.lower():
        return None
    return Answer(span_text, start) if span_text.strip() and OFFICIAL.is_exact_match(span_text, text) else None

"""Builds a `Dataset` from a file's entries, with distinct ids and gold answers for all questions or for none."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from qa_data.dataset import Dataset, Example
from qa_data.errors import InputError
from qa_data.io.column_matching import build_ambiguity_error, build_unknown_column_error
from qa_data.io.columns import to_text
from qa_data.io.csv_text import is_total_row
from qa_data.io.limits import MAX_ROWS, check_passage, check_question, check_row_count
from qa_data.io.memory import MemorySource, Source
from qa_data.io.records import Record, Records, read_records
from qa_data.io.roles import ColumnError
from qa_data.logs import find_log, read_log
from qa_data.readers.column_advice import (
    build_missing_column_error,
    collect_fields,
    find_gold_candidates,
    format_gold_advice,
)
from qa_data.readers.gold_answers import GoldReader, NoAnswer
from qa_data.readers.ids import disambiguate_id, generate_id, normalize_id
from qa_data.readers.layouts import REQUIRED, EntryReader, Layout, Scope, find_conflicts
from qa_data.text.messages import (
    adapt_message,
    format_count,
    format_field_names,
    format_list,
    prefix_errors_with_path,
    quote_text,
)
from qa_data.text.no_answer_patterns import find_passage_marker, get_appended_marker, matches_marker

_ADVICE_ROW_COUNT = 20

type _Key = str | tuple[str, str, str]
"""A normalized id; with the question and context if an earlier question has that id."""


def read_dataset(path: Source, columns: Mapping[str, str] | None = None) -> Dataset:
    """Read the dataset at `path`. `columns` maps a role to a column name or dotted path, overriding inference."""
    reader = EntryReader(columns)
    with prefix_errors_with_path(path):
        records = read_entries(path, reader)
        builder = _DatasetBuilder(create_gold_reader(path, records), is_table=records.is_table)
        for question_number, (entry, layout, scope) in enumerate(reader.iterate_entries(records.records), 1):
            try:
                builder.add_entry(entry, layout, scope)
            except InputError as error:
                if question_number == 1:
                    _check_overrides(reader, REQUIRED, collect_fields(entry, scope))
                    _check_required_columns(entry, layout, scope)
                if isinstance(error, ColumnError):
                    raise
                file_id = to_text(entry.get(layout.id))
                id_suffix = f" (id {quote_text(file_id)})" if file_id else ""
                raise InputError(f"Question {question_number:,}{id_suffix}: {error}") from error
            if question_number <= _ADVICE_ROW_COUNT:
                builder.first_entries.append((entry, layout, scope))
            elif question_number > MAX_ROWS:
                check_row_count(question_number)
        if not builder.first_entries:
            raise InputError("The file contains no questions. See docs/formats.md for the layouts.")
        entry, _, scope = builder.first_entries[0]
        _check_overrides(reader, reader.unresolved_overrides, collect_fields(entry, scope))
        dataset = builder.build(path.name, records.notices)
        return replace(dataset, notices=tuple(adapt_message(notice, path) for notice in dataset.notices))


def create_gold_reader(path: Source, records: Records) -> GoldReader:
    """A Python object may have been read from a table, so its strings may hold serialized answers too."""
    return GoldReader(is_table=records.is_table or isinstance(path, MemorySource))


def read_entries(path: Source, reader: EntryReader) -> Records:
    """Return the records of the dataset file at `path`, without a table's Total rows."""
    matcher = reader.matcher
    if isinstance(path, Path) and (log_file := find_log(path, matcher.overrides)):
        log = read_log(log_file, matcher.overrides)
        if log.dataset_error:
            raise log.dataset_error
        return Records([sample.record for sample in log.samples.values()], notices=log.notices)
    records = read_records(
        path, matcher.header_names, REQUIRED, overrides=matcher.overrides, allow_missing_columns=True
    )
    if not records.is_table:
        return records
    all_rows = list(records.records)
    rows = [row for row in all_rows if not is_total_row(row)]
    notices = [f"Skipped {format_count(count, 'Total row')}."] if (count := len(all_rows) - len(rows)) else []
    return Records(rows, is_table=True, notices=(*records.notices, *notices))


def find_ambiguous_roles(
    entry: Record, layout: Layout, scope: Scope, gold_reader: GoldReader
) -> dict[str, tuple[str, ...]]:
    """Return the candidate columns of each role whose candidates differ in `entry`."""
    conflicts = find_conflicts(entry, layout, scope)
    candidates = gold_reader.find_conflict(entry, layout, to_text(scope.context) or "")
    return conflicts | {"answer": candidates} if candidates else conflicts


def _check_overrides(reader: EntryReader, roles: Iterable[str], field_names: Iterable[str]) -> None:
    for role in roles:
        if role in reader.unresolved_overrides:
            raise build_unknown_column_error(role, reader.unresolved_overrides[role], field_names)


def _check_required_columns(entry: Record, layout: Layout, scope: Scope) -> None:
    if not (layout.question and scope.context_name):
        raise build_missing_column_error("context" if layout.question else "question", entry, layout, scope)


class _DatasetBuilder:
    """Accumulates entries as examples, merging repeated rows and recording notices."""

    def __init__(self, gold_reader: GoldReader, *, is_table: bool) -> None:
        self._is_table = is_table
        self._gold_reader = gold_reader
        self._examples: dict[_Key, Example] = {}
        self._no_answer_reasons: dict[_Key, NoAnswer] = {}
        self._passages: dict[str, str] = {}
        self._generated_id_counts: Counter[str] = Counter()
        self._repeated_ids: set[str] = set()
        self._merged_row_count = 0
        self.first_entries: list[tuple[Record, Layout, Scope]] = []

    def add_entry(self, entry: Record, layout: Layout, scope: Scope) -> None:
        if layout.has_alternatives or scope.context_conflict:
            for role, candidates in find_ambiguous_roles(entry, layout, scope, self._gold_reader).items():
                raise build_ambiguity_error(role, candidates)
        question, context = entry.get(layout.question), scope.context
        if self._is_table or type(question) is not str or type(context) is not str:
            question = self._require_text(question, "question", entry)
            context = self._require_text(context, "context", entry)
        check_question(question)
        context = self._passages.get(context) or self._add_passage(context)
        file_id = entry.get(layout.id)
        file_id = (file_id if type(file_id) is str else to_text(file_id) or "").strip()
        file_id = file_id or self._generate_unique_id(question, context)
        gold = self._gold_reader.read(entry, layout, context)
        example = Example(file_id, question, context, gold if isinstance(gold, tuple) else (), scope.title, scope.extra)
        normalized_id = normalize_id(file_id)
        key: _Key = normalized_id
        if (existing := self._examples.get(key)) and (existing.question, existing.context) != (question, context):
            self._repeated_ids.add(normalized_id)
            key = (normalized_id, question, context)
        if not isinstance(gold, tuple):
            self._no_answer_reasons[key] = min(gold, self._no_answer_reasons.get(key, gold)) if existing else gold
        if existing and key in self._examples:
            self._merge_example(key, example)
        else:
            self._examples[key] = example

    def _require_text(self, value: object, role: str, entry: Record) -> str:
        text = value if type(value) is str else to_text(value)
        if text is None:
            raise InputError(
                f"The {role} is {'missing' if value is None else 'not text'}; the fields are "
                f"{format_field_names(entry)}. Each question needs a question and a context as text."
            )
        # A blank cell may be a merged one, or part of a footer.
        if self._is_table and not text.strip():
            raise InputError(f"The {role} is empty. Fill it in, or remove the row.")
        return text

    def _add_passage(self, context: str) -> str:
        """Validate and intern `context`, so that rows that repeat it reference one string."""
        check_passage(context)
        return self._passages.setdefault(context, context)

    def _generate_unique_id(self, question: str, context: str) -> str:
        key = generate_id(question, context)
        self._generated_id_counts[key] += 1
        return key if self._generated_id_counts[key] == 1 else f"{key}-{self._generated_id_counts[key]}"

    def _merge_example(self, key: _Key, duplicate: Example) -> None:
        """Merge `duplicate` into the example under `key`. Some exports have one row per answer."""
        self._merged_row_count += 1
        existing = self._examples[key]
        new_answers = tuple(answer for answer in duplicate.answers or () if answer not in (existing.answers or ()))
        # The id's spelling and the attributes must not depend on which row came first.
        canonical = min(
            existing, duplicate, key=lambda example: (example.id, example.title, sorted(example.extra.items()))
        )
        self._examples[key] = canonical._replace(answers=(existing.answers or ()) + new_answers)

    def build(self, name: str, file_notices: Iterable[str]) -> Dataset:
        notices = [*file_notices, *self._gold_reader.notices]
        if self._generated_id_counts:
            count_text = format_count(self._generated_id_counts.total(), "question")
            notices.append(f"Generated an id for {count_text} without one.")
        if self._merged_row_count:
            count_text = format_count(self._merged_row_count, "row")
            notices.append(f"Merged {count_text} that repeated a question under the same id.")
        if self._repeated_ids:
            self._disambiguate_ids()
            notices.append(
                f"Kept all questions of {format_count(len(self._repeated_ids), 'repeated id')} "
                f"({format_list(sorted(self._repeated_ids), 3)}). "
                "Stored predictions cannot be joined by a repeated id."
            )
        has_gold, label_notices = self._check_labels()
        examples = tuple(self._examples.values())
        if not has_gold:
            examples = tuple(example._replace(answers=None) for example in examples)
        gold_texts = (answer.text.strip() for example in examples for answer in example.answers or ())
        marker = find_passage_marker(self._passages, gold_texts)
        if markers := {passage: text for passage in self._passages if (text := marker or get_appended_marker(passage))}:
            examples = tuple(_remove_marker(example, markers.get(example.context)) for example in examples)
            notices.append(
                f"Read {format_list(sorted(set(markers.values())))} at the end of "
                f"{format_count(len(markers), 'passage')} as a marker for no answer."
            )
        repeated_ids = frozenset(self._repeated_ids)
        return Dataset(name, examples, (*notices, *label_notices), repeated_ids=repeated_ids, passage_marker=marker)

    def _disambiguate_ids(self) -> None:
        """Ids spelled differently, such as 1 and 1.0, are distinct already, and labels may be stored under them."""
        counts = Counter(example.id for example in self._examples.values())
        for key, example in self._examples.items():
            if counts[example.id] > 1:
                self._examples[key] = example._replace(id=disambiguate_id(example))

    def _check_labels(self) -> tuple[bool, list[str]]:
        """Return whether the file has gold answers, and notices. Raise InputError if it is only partly labeled."""
        unanswered = {key: reason for key, reason in self._no_answer_reasons.items() if not self._examples[key].answers}
        reasons = Counter(unanswered.values())
        has_answers = len(unanswered) < len(self._examples)
        if not has_answers and not reasons[NoAnswer.MARKED]:
            candidates = (
                name
                for entry, layout, scope in self.first_entries
                for name in find_gold_candidates(entry, layout, str(scope.context))
            )
            notice = "The file has no gold answers: it can be predicted and browsed, but not scored."
            return False, [notice + format_gold_advice(candidates)]
        # An empty answer means unanswerable only beside questions that do have answers.
        ambiguous_reasons = {NoAnswer.UNLABELED} if has_answers else set(NoAnswer) - {NoAnswer.MARKED}
        if count := sum(reasons[reason] for reason in ambiguous_reasons):
            first_id = next(self._examples[key].id for key, reason in unanswered.items() if reason in ambiguous_reasons)
            raise InputError(
                f"The file is only partly labelled: there is no answer for {format_count(count, 'question')}, such as "
                f"id {quote_text(first_id)}. Add the answers, set is_impossible to true, or remove those questions."
            )
        count = reasons[NoAnswer.BLANK]
        return True, [f"Read {format_count(count, 'question')} with a blank answer as unanswerable."] if count else []


def _remove_marker(example: Example, marker: str | None) -> Example:
    """Apply QuAC's rule: a question is unanswerable if at least half of its gold answers are the marker."""
    if not (example.answers and marker):
        return example
    spans = tuple(answer for answer in example.answers if not matches_marker(answer.text, marker))
    return example._replace(answers=spans if 2 * len(spans) > len(example.answers) else ())

"""Joins stored predictions to examples: by id, or else by question and passage text."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from qa_data import Dataset, Example, InputError
from qa_data.readers import infer_data_columns, read_dataset
from qa_data.readers.ids import normalize_id
from qa_data.text.messages import format_count, format_list, prefix_errors_with_path, quote_text
from qa_models.adapters.prediction_files.columns import PREDICTION_NAMES
from qa_models.adapters.prediction_files.contents import PredictionFile


class Join(NamedTuple):
    keys: dict[str, str]
    """Example id to key of `PredictionFile.answers`."""
    method: str = "id"


def join_predictions(file: PredictionFile, examples: Sequence[Example], columns: Mapping[str, str]) -> Join:
    """Raises `InputError` if a prediction could belong to several questions, or a question to several predictions."""
    with prefix_errors_with_path(file.path):
        _check_not_gold(file, examples, columns)
        if not file.has_unique_ids:
            return _join_by_text(file, examples, columns)
        repeated_ids = examples.repeated_ids if isinstance(examples, Dataset) else frozenset()
        if ambiguous_ids := sorted(filter(file.answers.__contains__, repeated_ids)):
            if file.questions:
                return _join_by_text(file, examples, columns)
            raise InputError(
                "It is joined to the data set by id, but the data set has "
                f"{format_count(len(ambiguous_ids), 'such id')} on several questions: {format_list(ambiguous_ids)}. "
                "Give each question a unique id, or add question and context columns to the predictions."
            )
        keys = {
            example.id: key
            for example in examples
            # Fast path: a key of `file.answers` is normalized already.
            if (key := example.id) in file.answers or (key := normalize_id(key)) in file.answers
        }
        if file.questions and not _has_matching_questions(file, examples, keys):
            # Row numbers of another ordering, or ids of another release. Rewritten questions keep the join by id.
            text_join = _join_by_text(file, examples, columns)
            if 2 * len(text_join.keys) > len(keys):
                return text_join
        return Join(keys)


def _check_not_gold(file: PredictionFile, examples: Sequence[Example], columns: Mapping[str, str]) -> None:
    """Refuse a `file` that is also the data set if one column is both its gold and its prediction."""
    column = file.prediction_column
    if not file.contexts or column is None or (not columns and column.lower() in PREDICTION_NAMES):
        return
    gold_column = None
    with suppress(InputError):
        gold_column = infer_data_columns(file.path, columns).get("answer")
    if gold_column and f"{column}.".startswith(f"{gold_column}.") and _is_dataset_file(file, examples, columns):
        raise InputError(
            f"Its column {quote_text(column)} is both the gold answer and the prediction, and would be scored against "
            "itself. Select two columns with --column answer=NAME and --column prediction=NAME."
        )


def _has_matching_questions(file: PredictionFile, examples: Sequence[Example], keys: Mapping[str, str]) -> bool:
    """Whether most of the pairs in `keys` have the same question on both sides."""
    agreement_count = sum(
        _normalize_text(file.questions[keys[example.id]]) == _normalize_text(example.question)
        for example in examples
        if example.id in keys
    )
    return 2 * agreement_count > len(keys)


def _join_by_text(file: PredictionFile, examples: Sequence[Example], columns: Mapping[str, str]) -> Join:
    passages = {
        text: _normalize_text(text) for text in {*file.contexts.values(), *(example.context for example in examples)}
    }
    keys_by_text: dict[tuple[str, str], list[str]] = defaultdict(list)
    for key, question in file.questions.items():
        context = passages[file.contexts[key]] if file.contexts else ""
        keys_by_text[_normalize_text(question), context].append(key)
    examples_by_text: dict[tuple[str, str], list[Example]] = defaultdict(list)
    for example in examples:
        context = passages[example.context] if file.contexts else ""
        examples_by_text[_normalize_text(example.question), context].append(example)

    keys: dict[str, str] = {}
    is_same_file = None
    for text, group in examples_by_text.items():
        if not (candidates := keys_by_text.get(text)):
            continue
        outputs = {(file.answers[key].text, file.scores.get(key)) for key in candidates}
        is_paired = len(candidates) == len(group)
        if len(outputs) == 1 and (is_paired or len({passages[example.context] for example in group}) == 1):
            candidates = candidates if is_paired else candidates[:1] * len(group)
        else:
            if is_same_file is None:
                is_same_file = _is_dataset_file(file, examples, columns)
            if not (is_paired and is_same_file):
                raise InputError(
                    f"It cannot be joined to the data set by text: {quote_text(text[0])} matches "
                    f"{format_count(len(group), 'question')} and {format_count(len(candidates), 'row')}, which differ. "
                    f"Add {'' if file.contexts else 'the passage as a context column, or '}distinct ids."
                )
        keys.update(zip((example.id for example in group), candidates, strict=True))
    return Join(keys, "question and passage text" if file.contexts else "question text")


def _is_dataset_file(file: PredictionFile, examples: Sequence[Example], columns: Mapping[str, str]) -> bool:
    """Whether `examples` were read from `file` itself, so that rows and examples correspond one to one."""
    with suppress(InputError):
        return read_dataset(file.path, columns).examples == tuple(examples)
    return False


def _normalize_text(text: str) -> str:
    return " ".join(text.split())

"""A data set as a frame with a row per question."""

from functools import cached_property, lru_cache

import numpy as np
import pandas as pd
import pyarrow as pa

from analysis.mismatch.alignment import MISMATCHES
from analysis.results.attributes import USER_COLUMN_PREFIX, sanitize_filter_name
from analysis.results.linguistics import ANSWER_TYPES, QUESTION_TYPES
from analysis.results.metrics import score_answers
from analysis.results.schema import build_identity_columns, categorize_column, require_columns, require_dataset
from analysis.results.shipped_attributes import load_linguistic_attributes
from analysis.robustness.copies import build_variant_column
from qa_data import Dataset, Example

GOLD_SEPARATOR = " | "
MAX_NUMERIC_CATEGORIES = 10
_GOLD_ATTRIBUTES = ["answer_type", "answer_length", "answer_position", "overlap"]
_CATEGORIES = {"question_type": QUESTION_TYPES, "answer_type": ANSWER_TYPES, "mismatch": tuple(MISMATCHES)}


class QuestionTable:
    """The model-independent columns of the results frame, computed lazily and shared by all models."""

    def __init__(self, data: Dataset) -> None:
        self.data = data

    @cached_property
    def scoring_columns(self) -> pd.DataFrame:
        """The columns that scoring needs. They need no tokenization."""
        data = self.data
        passage_indices = np.array([data.passages[example.context] for example in data])
        columns: dict[str, np.ndarray] = {"row": np.arange(len(data)), "passage": passage_indices}
        if data.has_gold:
            columns["answerable"] = np.array([bool(example.answers) for example in data])
            for name, scores in score_answers([""] * len(data), data.examples, data.metrics).items():
                columns[f"{name}_if_abstained"] = scores
        return pd.DataFrame({**columns, "id": [example.id for example in data]})

    @cached_property
    def linguistics(self) -> pa.Table:
        return load_linguistic_attributes(self.data)

    @cached_property
    def all_columns(self) -> pd.DataFrame:
        """`scoring_columns`, the texts, and every model-independent attribute."""
        data = self.data
        frame = self.linguistics.drop_columns("gold_sentences").to_pandas()
        if not data.has_gold:
            frame = frame.drop(columns=_GOLD_ATTRIBUTES)
        for name, categories in _CATEGORIES.items():
            if name in frame:
                frame[name] = pd.Categorical(frame[name], categories)
        frame["question"] = [example.question for example in data]
        frame["context"] = pd.Categorical.from_codes(
            self.scoring_columns["passage"], pd.Index([*data.passages], dtype="object")
        )
        if data.has_gold:
            frame["gold_answers"] = list(map(join_gold_texts, data))
        if any(example.title.strip() for example in data):
            frame["article"] = pd.Categorical([example.title.strip() or None for example in data])
        if (variants := build_variant_column(data)) is not None:
            frame["variant"] = variants
        for name, source_name in list_user_columns(data).items():
            frame[name] = _build_user_column([example.extra.get(source_name, "").strip() or None for example in data])
        return pd.concat([self.scoring_columns, frame], axis=1)


@lru_cache(maxsize=2)
def get_question_table(data: Dataset) -> QuestionTable:
    """Return the table that all studies of `data` share."""
    return QuestionTable(data)


def join_gold_texts(example: Example) -> str:
    """Return the distinct gold answers of `example` as one text, which is empty if it is unanswerable."""
    return GOLD_SEPARATOR.join(dict.fromkeys(example.gold_texts))


def find_example_indices(results: pd.DataFrame, data: Dataset) -> np.ndarray:
    """Return the index in `data` of each row's question, or -1. The rows may come from another study."""
    require_columns(results, "question_key")
    require_dataset(data)
    return pd.Index(build_identity_columns(data)["question_key"]).get_indexer(pd.Index(results["question_key"]))


def list_user_columns(data: Dataset) -> dict[str, str]:
    """Map each `data.` column of the results frame to its name in the user's file."""
    source_names = dict.fromkeys(name for example in data for name in example.extra)
    return {USER_COLUMN_PREFIX + sanitize_filter_name(name): name for name in source_names}


def _build_user_column(values: list[str | None]) -> pd.Series:
    """Return `values` as floats if they are more than `MAX_NUMERIC_CATEGORIES` distinct numbers, else as categories.

    Integers from 2**53 stay categories, because a float would round them.
    """
    texts = pd.Series(values, dtype="str")
    numbers = pd.to_numeric(texts, errors="coerce").astype(float)
    if (numbers.abs() < 2**53).sum() == texts.count() and numbers.nunique() > MAX_NUMERIC_CATEGORIES:
        return numbers
    return categorize_column(texts)

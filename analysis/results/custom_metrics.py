"""A user's own per-question metric. It is scored for both answering and abstaining, so it follows any threshold."""

import math
from collections.abc import Callable, Iterable
from functools import cache
from numbers import Real

import numpy as np
import pandas as pd

from analysis.results.metrics import DIRECTION_SUFFIX
from analysis.results.model_results import ModelResults
from analysis.results.schema import get_columns
from qa_data import Dataset, Example, InputError
from qa_data.text.messages import quote_text

_RESERVED_NAMES = {
    "a", "abstention", "b", "change", "data", "description", "original_id", "outcome", "p_value", "rank", "rate", "run",
    "runs", "tag", "test", "text", "tie_groups", "total", "where", "word",
}  # fmt: skip
"""The names of filters, and of the columns that score tables and pair frames add."""
_RESERVED_SUFFIXES = (
    "_a", "_b", "_low", "_high", "_spread", "_difference", "_p_value", "_if_answered", "_if_abstained", DIRECTION_SUFFIX
)  # fmt: skip


class CustomMetric:
    """The constructor calls `score` once for each distinct answer to each question, and for an abstention."""

    def __init__(
        self,
        name: str,
        score: Callable[[str, Example], float],
        higher_is_better: bool,
        data: Dataset,
        runs: Iterable[ModelResults],
    ) -> None:
        _validate_name(name)
        if not callable(score):
            raise InputError(
                f"The metric '{name}' must be a function (prediction, example) -> number, not {score!r:.40}."
            )
        if not data.has_gold:
            raise InputError(f"The metric '{name}' needs a data set with gold answers, and {data.name} has none.")
        self.score, self.higher_is_better = score, bool(higher_is_better)

        @cache
        def score_answer(index: int, text: str) -> float:
            return _call_metric(name, score, text, data[index])

        self.question_columns: dict[str, np.ndarray | bool] = {
            f"{name}_if_abstained": np.array([score_answer(index, "") for index in range(len(data))]),
            name + DIRECTION_SUFFIX: self.higher_is_better,
        }
        self.scores = {
            run: np.array(
                [
                    np.nan if pd.isna(text) else score_answer(index, text)
                    for index, text in enumerate(run.scoring_columns["best_answer"].tolist())
                ]
            )
            for run in runs
        }
        """The score of each run's best answers; NaN where the prediction is missing."""


def _validate_name(name: object) -> None:
    if not isinstance(name, str) or not name.isidentifier():
        raise InputError(f"A metric's name must be an identifier, such as 'edit_distance', not {name!r}.")
    if name in get_columns() or name in _RESERVED_NAMES or name.endswith(_RESERVED_SUFFIXES):
        raise InputError(f"The metric name '{name}' would collide with a built-in column. Choose another.")


def _call_metric(name: str, score: Callable[[str, Example], float], text: str, example: Example) -> float:
    try:
        value = score(text, example)
    except Exception as error:
        raise InputError(
            f"{_describe_call(name, text, example)} raised {type(error).__name__}: {error}. It receives the answer, "
            "which is empty for an abstention, and the example, whose gold_texts are empty if it is unanswerable."
        ) from error
    if not isinstance(value, Real | np.bool_) or not math.isfinite(value):
        raise InputError(f"{_describe_call(name, text, example)} returned {value!r:.40}. Return a finite number.")
    return float(value)


def _describe_call(name: str, text: str, example: Example) -> str:
    return f"On the answer {quote_text(text)} to the question {quote_text(example.id)}, the metric '{name}'"

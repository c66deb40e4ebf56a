"""The table of per-question metrics. Frames, totals, comparisons, filters, exports and charts iterate over it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.equivalence.rules import is_equivalent
from qa_data import Example, InputError
from qa_data.metrics import Metric
from qa_models.extraction import TRUNCATED_ANSWER

DIRECTION_SUFFIX = "_higher_is_better"
"""A custom metric has a column with this suffix, so that its definition survives `pd.concat`."""
_CUSTOM_METRICS_ATTR = "custom_metrics"


class ScoredAnswer(NamedTuple):
    """The input of a metric: one answer to one question, with the benchmark's own scores."""

    text: str
    """Empty for an abstention."""
    example: Example
    scorer: Metric
    """The benchmark's rules for this question. `scorer.tokenize(text)` normalizes and tokenizes a text."""
    exact: float
    f1: float


class QuestionMetric(NamedTuple):
    label: str
    description: str
    score: Callable[[ScoredAnswer], float] | None
    """Returns a value from 0 to 1, where 1 is best. None for a custom metric, which `Study.add_metric` computes."""
    scores_text: bool = True
    """False if it scores only the decision to abstain. It is then not split by answerability, paired or exported."""
    is_fraction: bool = True
    """False for a custom metric, which may have any scale."""
    higher_is_better: bool = True

    @property
    def scale(self) -> int:
        """The factor from a mean to a total."""
        return 100 if self.is_fraction else 1

    def get_worst_score(self, scores: pd.DataFrame) -> float:
        """Return the score of a missing prediction that counts as wrong: 0, or a custom metric's worst of `scores`."""
        if self.is_fraction:
            return 0.0
        return float(scores.min().min() if self.higher_is_better else scores.max().max())


def score_equivalence(answer: ScoredAnswer) -> bool:
    if answer.exact or not answer.text or not answer.example.answers or answer.text == TRUNCATED_ANSWER:
        return bool(answer.exact)
    return is_equivalent(answer.text, answer.example)


METRICS = {
    "f1": QuestionMetric("F1", "Word overlap with the best gold answer.", lambda answer: answer.f1),
    "exact": QuestionMetric("EM", "The answer equals a gold answer after normalization.", lambda answer: answer.exact),
    "equivalent": QuestionMetric(
        "Equivalent", "The answer is right in other words, by rules or by the judge.", score_equivalence
    ),
    "AvNA": QuestionMetric(
        "AvNA",
        "The model answers an answerable question, or abstains on an unanswerable one.",
        lambda answer: bool(answer.text) == bool(answer.example.answers),
        scores_text=False,
    ),
}
"""By column name, in display order."""


def get_metrics(frame: pd.DataFrame | None = None) -> dict[str, QuestionMetric]:
    """Return `METRICS`, and the custom metrics of `frame`: a results frame, or a table of its scores."""
    return METRICS | {
        name: QuestionMetric(name, "A custom metric.", None, is_fraction=False, higher_is_better=higher_is_better)
        for name, higher_is_better in ({} if frame is None else _get_custom_directions(frame)).items()
    }


def get_metric(frame: pd.DataFrame, name: str) -> QuestionMetric:
    metrics = get_metrics(frame)
    if name not in metrics:
        raise InputError(f"No metric '{name}' here. Choose from: {', '.join(metrics)}. Study.add_metric adds one.")
    return metrics[name]


def require_metric_values(name: str, scores: NDArray[np.float64]) -> None:
    """Reject NaN in the scored rows' `scores`, as when only one of several concatenated studies has the metric."""
    if np.isnan(scores).any():
        raise InputError(f"Some scored rows have no value of the metric '{name}'. Add it to every study.")


def copy_metric_attrs(table: pd.DataFrame, results: pd.DataFrame) -> pd.DataFrame:
    """Record the custom metrics of `results` in `table`, a table of its scores, and return `table`."""
    if directions := _get_custom_directions(results):
        table.attrs[_CUSTOM_METRICS_ATTR] = directions
    return table


def _get_custom_directions(frame: pd.DataFrame) -> dict[str, bool]:
    names = [name for name in frame.columns if isinstance(name, str) and name.endswith(DIRECTION_SUFFIX)]
    directions = {name.removesuffix(DIRECTION_SUFFIX): not frame[name].eq(False).any() for name in names}
    return dict(frame.attrs.get(_CUSTOM_METRICS_ATTR, directions))


def get_text_metrics(frame: pd.DataFrame | None = None) -> dict[str, QuestionMetric]:
    """Return the entries of `get_metrics(frame)` that score the answer's text."""
    return {name: metric for name, metric in get_metrics(frame).items() if metric.scores_text}


def list_metric_columns(text_only: bool = False, frame: pd.DataFrame | None = None) -> list[str]:
    """Return the metrics' names in the column order of frames and files, which put `exact` first as SQuAD does."""
    return list(dict.fromkeys(["exact", *(get_text_metrics(frame) if text_only else get_metrics(frame))]))


def get_p_value_column(name: str) -> str:
    """Return the column of `compare` that holds the p-value of the metric `name`."""
    return "p_value" if name == "f1" else f"{name}_p_value"


def score_answers(
    texts: Sequence[str], examples: Sequence[Example], scorers: Sequence[Metric]
) -> dict[str, NDArray[np.float64]]:
    """Return each metric's score for each of `texts`, which answer `examples` in order."""
    answers = [
        ScoredAnswer(text, example, scorer, *scorer.score(text, example.gold_texts))
        for text, example, scorer in zip(texts, examples, scorers, strict=True)
    ]
    scores = {name: np.array(list(map(entry.score, answers)), float) for name, entry in METRICS.items() if entry.score}
    for name, values in scores.items():
        if len(invalid_values := values[~((values >= 0) & (values <= 1))]):
            raise ValueError(f"The metric '{name}' must return a value from 0 to 1, not {invalid_values[0]}.")
    return scores

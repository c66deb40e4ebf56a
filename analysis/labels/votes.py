"""The models' answers as (questions, models) matrices, and the span that they support most."""

from functools import cache

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import special

from analysis.statistics.intervals import Floats
from qa_data.metrics import METRICS_BY_NAME
from qa_models.extraction import TRUNCATED_ANSWER

WITHHELD_WEIGHT = 0.5
"""The weight of a span on which the model abstained, relative to one that it gave as its answer."""
_MIN_PROBABILITY = 1e-4


class Votes:
    """Covers the questions of `results` that have a prediction. Nothing depends on the order of the questions."""

    def __init__(self, results: pd.DataFrame) -> None:
        self._results = results = results[~results["missing"]]
        self._question_codes = pd.factorize(results["question_key"], sort=True)[0]
        self._model_codes = pd.factorize(results["model"], sort=True)[0]
        self._shape = (int(self._question_codes.max()) + 1, int(self._model_codes.max()) + 1)
        row_indices = self._build_matrix(np.arange(len(results)), -1).astype(np.int64)
        span_codes = self._build_matrix(_encode_spans(results), -1).astype(np.int64)
        self.has_prediction, self.has_span = row_indices >= 0, span_codes >= 0
        self.has_abstained = self.pivot("abstained") == 1
        self.has_answered = self.has_prediction & ~self.has_abstained
        self.answer_votes = self.has_answered.astype(float) - self.has_abstained
        self._span_weights = self._compute_span_weights()

        cells = (np.arange(self._shape[0]), self._select_consensus_models(span_codes))
        self.consensus = results.take(row_indices[cells]).reset_index(drop=True)
        """For each question, the results row of a model whose `best_answer` is the best-supported span."""
        self.consensus_codes = span_codes[cells]
        self.has_consensus_span = self.has_span & (span_codes == self.consensus_codes[:, None])

    def pivot(self, column: str) -> Floats:
        """Return `column` of the results as a matrix, with NaN for a missing prediction."""
        return self._build_matrix(self._results[column], np.nan)

    def pivot_logits(self, column: str) -> Floats:
        """Return the log-odds of the probabilities in `column`, or NaN where a model gives none."""
        return np.asarray(special.logit(self.pivot(column).clip(_MIN_PROBABILITY, 1 - _MIN_PROBABILITY)))

    def average_over_spans(self, matrix: Floats) -> Floats:
        """Return each question's mean of `matrix`, weighted by its spans' weights; NaN if it has no span."""
        totals = self._span_weights.sum(1)
        return np.asarray((matrix * self._span_weights).sum(1) / np.where(totals > 0, totals, np.nan))

    def _build_matrix(self, values: ArrayLike, fill_value: float) -> Floats:
        matrix = np.full(self._shape, fill_value, float)
        matrix[self._question_codes, self._model_codes] = np.asarray(values, float)
        return matrix

    def _compute_span_weights(self) -> Floats:
        """Weight each span by its model's accuracy on answerable questions, and by the span's probability."""
        is_counted = self.has_span & (self.pivot("answerable") == 1)
        is_exact = is_counted & (self.pivot("exact_if_answered") == 1)
        accuracies = (is_exact.sum(0) + 1) / (is_counted.sum(0) + 2)  # (models,)
        probabilities = np.nan_to_num(self.pivot("probability"), nan=0.5).clip(0, 1)
        weights = accuracies**2 * (0.5 + probabilities) * np.where(self.has_answered, 1, WITHHELD_WEIGHT)
        return np.where(self.has_span, weights, 0)

    def _select_consensus_models(self, span_codes: NDArray[np.int64]) -> NDArray[np.int64]:
        """Return, for each question, the index of the most reliable model among those with the best-supported span."""
        keys = span_codes + (len(self._results) + 1) * np.arange(self._shape[0])[:, None]
        candidate_codes = pd.factorize(keys.ravel())[0]
        support = np.bincount(candidate_codes, self._span_weights.ravel())[candidate_codes].reshape(self._shape)
        return np.asarray(np.where(self.has_prediction, support + 1e-6 * self._span_weights, -1).argmax(1))


def _encode_spans(results: pd.DataFrame) -> NDArray[np.int64]:
    """Return a code per row, equal for the `best_answer` texts that normalize alike; -1 where there is no span."""

    @cache
    def normalize_span(metric_name: str, text: str) -> str | None:
        return None if text == TRUNCATED_ANSWER else " ".join(METRICS_BY_NAME[metric_name].tokenize(text)) or None

    texts = map(normalize_span, results["metric"].tolist(), results["best_answer"].tolist(), strict=True)
    return pd.factorize(np.array(list(texts), object))[0]

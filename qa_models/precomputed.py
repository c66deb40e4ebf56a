"""The part of the prediction interface by which a model supplies predictions that it computed earlier."""

from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from qa_data import Dataset


class PrecomputedPredictions(NamedTuple):
    """One row for each of a data set's Q examples, with K candidate spans, best first."""

    offsets: NDArray[np.integer]  # (Q, K, 2): start and end characters; (0, 0) where there are fewer candidates
    probabilities: NDArray[np.floating]  # (Q, K)
    no_answer_scores: NDArray[np.floating]  # (Q,), as log-odds
    answer_lengths: NDArray[np.integer]  # (Q,): the shortest gold answer, in the model's tokens
    gold_fingerprint: str
    """Of the data set for which `answer_lengths` holds."""


@runtime_checkable
class SupportsPrecomputed(Protocol):
    def get_precomputed(self, data: Dataset) -> PrecomputedPredictions | None:
        """Return the predictions for exactly the examples of `data`, or None if there are none."""
        ...

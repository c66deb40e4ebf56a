"""Chooses no-answer thresholds by cross-validation, so that no question is scored at a threshold tuned on it."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.results.schema import draw_random_keys, require_columns
from qa_data.metrics import find_best_threshold

FOLD_COUNT = 5


def get_outcomes(rows: pd.DataFrame, metric_name: str) -> NDArray[np.float64]:
    """Return the metric if answered and if abstained: (2, questions). Both are equal without a no-answer score."""
    require_columns(rows, f"{metric_name}_if_answered", f"{metric_name}_if_abstained")
    if_answered = rows[f"{metric_name}_if_answered"].fillna(0).to_numpy()  # NaN: missing, under the policy `wrong`.
    if_abstained = np.where(rows["no_answer_score"].isna(), if_answered, rows[f"{metric_name}_if_abstained"])
    return np.stack([if_answered, if_abstained])


def get_no_answer_scores(rows: pd.DataFrame) -> NDArray[np.float64]:
    """Return the no-answer scores of `rows`, with the lowest in place of NaN."""
    return rows["no_answer_score"].fillna(rows["no_answer_score"].min()).to_numpy()


def tune_threshold(rows: pd.DataFrame) -> float:
    """Return the threshold with the best F1 on `rows`."""
    return find_best_threshold(get_no_answer_scores(rows), *get_outcomes(rows, "f1"))[0]


def cross_validate_thresholds(rows: pd.DataFrame) -> NDArray[np.float64]:
    """Return for each of one model's `rows` the best threshold on the scored rows of the other folds of passages.

    A group has a row per run, and each run is tuned separately.
    The result is NaN for a run without no-answer scores or with one passage.
    """
    require_columns(rows, "passage_key", "question_key", "scored", "f1_if_answered", "f1_if_abstained")
    names = ["passage_key", "question_key", "scored", "no_answer_score", "f1_if_answered", "f1_if_abstained"]
    # Sorted, so that row order cannot affect rounding.
    table = rows[names].reset_index(drop=True).sort_values("question_key", kind="stable")
    thresholds = np.full(len(rows), np.nan)
    for _, run_rows in table.groupby(table.groupby("question_key").cumcount()):
        scored_rows = run_rows[run_rows["scored"]]
        folds = np.unique(draw_random_keys(scored_rows["passage_key"], seed=0), return_inverse=True)[1] % FOLD_COUNT
        if not folds.any() or not scored_rows["no_answer_score"].count():
            continue
        scores, outcomes = get_no_answer_scores(scored_rows), get_outcomes(scored_rows, "f1")
        thresholds[run_rows.index] = find_best_threshold(scores, *outcomes)[0]  # Only unscored rows keep this.
        for fold in np.unique(folds):
            is_tuning = folds != fold
            threshold, _ = find_best_threshold(scores[is_tuning], *outcomes[:, is_tuning])
            thresholds[scored_rows.index[~is_tuning]] = threshold
    return thresholds

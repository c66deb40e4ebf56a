"""Resolves no-answer thresholds, and applies them to a results frame without running any model."""

from collections.abc import Mapping
from numbers import Real
from typing import Any, Final, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.results.agreement import update_models_right
from analysis.results.error_kinds import ABSTAINED, KINDS, NO_PREDICTION, RIGHT
from analysis.results.metrics import get_metrics, list_metric_columns
from analysis.results.run_groups import RUN_RESULTS, assign_run_columns, expand_runs
from analysis.results.schema import categorize_models, check_model_names, require_columns
from analysis.results.tuning import cross_validate_thresholds
from analysis.results.withheld import build_withheld_columns
from qa_data import InputError

TUNED: Final = "tuned"
Threshold = float | Literal["tuned"] | None
"""`TUNED` selects the cross-validated best threshold, and None disables abstention."""
ThresholdOverrides = Threshold | Mapping[str, Threshold]
"""One threshold for all models, or thresholds by model name."""


def resolve_thresholds(defaults: Mapping[str, Threshold], overrides: ThresholdOverrides) -> dict[str, Threshold]:
    """Return each model's effective threshold: its override, else its default. Unknown names are an InputError."""
    return {**defaults, **validate_overrides(overrides, list(defaults))}


def validate_overrides(overrides: ThresholdOverrides, model_names: list[str]) -> dict[str, Threshold]:
    """Return `overrides` by model name. One threshold applies to all of `model_names`."""
    if not isinstance(overrides, Mapping):
        overrides = {} if overrides is None else dict.fromkeys(model_names, overrides)
    check_model_names(overrides, model_names)
    for name, threshold in overrides.items():
        is_number = isinstance(threshold, Real) and not np.isnan(threshold)
        if not (is_number or threshold is None or (isinstance(threshold, str) and threshold == TUNED)):
            raise InputError(f"The threshold of {name} must be a number or '{TUNED}', not {threshold!r}.")
    return dict(overrides)


def get_applied_thresholds(results: pd.DataFrame) -> dict[str, float | None]:
    """Return the threshold of each model that has rows in `results`, or None if none applies.

    It is the median over the folds of a cross-validated threshold, and the first run's for a group.
    """
    require_columns(results, "model", "threshold")
    thresholds = results.groupby("model", observed=True)["threshold"].median()
    return {str(name): None if np.isnan(threshold) else float(threshold) for name, threshold in thresholds.items()}


def apply_thresholds(results: pd.DataFrame, thresholds: ThresholdOverrides) -> pd.DataFrame:
    """Return `results` with each model in `thresholds` abstaining strictly above its value. None disables that.

    `TUNED` scores each fold of passages at the threshold with the best F1 on the other folds.
    """
    results = categorize_models(results)
    overrides = validate_overrides(thresholds, list(results["model"].cat.categories))
    runs = _expand_checked(results)
    row_thresholds = runs["threshold"].to_numpy(copy=True)
    for name, threshold in overrides.items():
        mask = (runs["model"] == name).to_numpy()
        if isinstance(threshold, str):
            row_thresholds[mask] = _tune_thresholds(runs[mask], name)
        else:
            row_thresholds[mask] = np.nan if threshold is None else threshold
    return _apply_row_thresholds(results, runs, row_thresholds)


def copy_thresholds(results: pd.DataFrame, source: pd.DataFrame) -> pd.DataFrame:
    """Return `results` at the thresholds that `source` has for the same model, run and question id."""
    results = categorize_models(results)
    runs, source_runs = _expand_checked(results), expand_runs(source)
    keys = ["model", "id", "run"] if RUN_RESULTS in results and RUN_RESULTS in source else ["model", "id"]
    source_runs = source_runs.drop_duplicates(keys)
    indices = pd.MultiIndex.from_frame(source_runs[keys]).get_indexer(pd.MultiIndex.from_frame(runs[keys]))
    row_thresholds = runs["threshold"].to_numpy(copy=True)
    row_thresholds[indices >= 0] = source_runs["threshold"].to_numpy()[indices[indices >= 0]]
    return _apply_row_thresholds(results, runs, row_thresholds)


def require_tuning_gold(rows: pd.DataFrame) -> None:
    if "answerable" not in rows:
        raise InputError(f"The threshold '{TUNED}' needs gold answers, and this data set has none. Give a number.")


def _expand_checked(results: pd.DataFrame) -> pd.DataFrame:
    require_columns(results, "threshold", "tuned_on", "missing", "best_answer")
    require_columns(results, "probability", "no_answer_score", "no_answer_probability")
    return expand_runs(results.drop(columns=["question", "question_words", "gold_answers"], errors="ignore"))


def _tune_thresholds(rows: pd.DataFrame, model: str) -> NDArray[np.float64]:
    require_tuning_gold(rows)
    thresholds = cross_validate_thresholds(rows)
    if np.isnan(thresholds).all() and rows["no_answer_score"].count():
        raise InputError(f"Cross-validating the threshold of {model} needs at least 2 scored passages. Give a number.")
    return np.where(np.isnan(thresholds), rows["threshold"], thresholds)


def _apply_row_thresholds(
    results: pd.DataFrame, runs: pd.DataFrame, row_thresholds: NDArray[np.float64]
) -> pd.DataFrame:
    """`runs` is `expand_runs(results)`, and `row_thresholds` has a value for each of its rows."""
    is_above = runs["no_answer_score"].to_numpy() > row_thresholds
    abstained = is_above | (runs["best_answer"] == "").to_numpy()

    no_answer_probability = runs["no_answer_probability"].to_numpy()
    span_probability = runs["probability"].to_numpy()
    answer_probability = np.where(np.isnan(span_probability), 1 - no_answer_probability, span_probability)
    confidence = np.where(abstained, no_answer_probability, answer_probability)
    is_unchanged = np.isclose(runs["threshold"], row_thresholds, rtol=0, atol=0, equal_nan=True)
    columns: dict[str, Any] = {
        "threshold": row_thresholds,
        "tuned_on": runs["tuned_on"].to_numpy() & is_unchanged,  # An override was not tuned on the tuning set.
        "abstained": abstained,
        "prediction": runs["best_answer"].mask(is_above, "").array,
    }
    if not np.isnan(confidence).all():
        columns["confidence"] = confidence
    if "answerable" in runs or "f1" in runs:
        columns |= _select_scores(runs, is_above)
    columns |= build_withheld_columns(runs, abstained)
    return update_models_right(results, assign_run_columns(results, columns))


def _select_scores(results: pd.DataFrame, is_above: NDArray[np.bool_]) -> dict[str, Any]:
    """Return each metric, `right` and `kind`, for a model that abstains on the rows in `is_above`."""
    require_columns(results, "scored")
    is_missing, is_scored = results["missing"].to_numpy(), results["scored"].to_numpy()
    columns: dict[str, Any] = {}
    metrics = get_metrics(results)
    for name in list_metric_columns(frame=results):
        require_columns(results, f"{name}_if_answered", f"{name}_if_abstained")
        outcomes = results[[f"{name}_if_answered", f"{name}_if_abstained"]]
        scores = np.where(is_above, outcomes.iloc[:, 1], outcomes.iloc[:, 0])
        if is_missing.any():
            scores[is_missing] = np.where(is_scored[is_missing], metrics[name].get_worst_score(outcomes), np.nan)
        columns[name] = scores
    columns["right"] = columns["exact"] == 1
    if "kind_if_answered" in results or "kind" in results:
        require_columns(results, "kind_if_answered")
        kind_if_abstained = np.where(results["exact_if_abstained"] == 1, KINDS.index(RIGHT), KINDS.index(ABSTAINED))
        codes = np.where(is_above, kind_if_abstained, results["kind_if_answered"].cat.codes)
        codes[is_missing & is_scored] = KINDS.index(NO_PREDICTION)
        columns["kind"] = pd.Categorical.from_codes(codes, pd.Index(KINDS))
    return columns

"""A metric's mean, or the difference of two means, as table columns. Groups of runs add their spread."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.results.metrics import QuestionMetric
from analysis.results.run_groups import RUN_RESULTS, get_run_counts, get_run_values
from analysis.statistics.intervals import ClusteredEstimator, Estimate, Floats, RunVariation, to_scaled_columns


def measure_run_variation(
    estimator: ClusteredEstimator, rows: pd.DataFrame, name: str, suffix: str = ""
) -> RunVariation | None:
    """Return how the metric `name` varies between runs. `suffix` is `_b` for the second model of a pair."""
    run_values = get_run_values(rows, name, suffix)
    return None if run_values is None else estimator.measure_run_variation(run_values)


def estimate_metric(
    estimator: ClusteredEstimator, column: str, metric: QuestionMetric, values: Floats, runs: RunVariation | None
) -> dict[str, Floats]:
    """Return the mean of `values` as `column`, with `_low`, `_high` and, for groups of runs, `_spread`."""
    if metric.is_fraction:
        estimate = estimator.estimate_mean(values, runs)
    else:
        estimate, _ = estimator.estimate_unbounded(values, runs)
    spread = {} if runs is None else {f"{column}_spread": metric.scale * runs.spread}
    return to_scaled_columns(column, estimate, metric.scale) | spread


def estimate_metric_difference(
    estimator: ClusteredEstimator, column: str, metric: QuestionMetric, differences: Floats, *runs: RunVariation | None
) -> tuple[dict[str, Floats], Floats]:
    """Return the mean of the paired `differences` as `column`, with `_low` and `_high`, and its p-values."""
    estimate_difference = estimator.estimate_difference if metric.is_fraction else estimator.estimate_unbounded
    estimate, p_values = estimate_difference(differences, *runs)
    return to_scaled_columns(column, estimate, metric.scale), p_values


def estimate_mean_over_runs(estimator: ClusteredEstimator, values: np.ndarray, run_counts: np.ndarray) -> Estimate:
    """Return the mean of `values`, from 0 to 1, which has `run_counts` consecutive entries per row of `estimator`."""
    has_run = np.arange(run_counts.max(initial=1)) < run_counts[:, None]  # (rows, runs)
    run_values = np.full(has_run.shape, np.nan)
    run_values[has_run] = values
    variation = estimator.measure_run_variation(run_values) if has_run.shape[1] > 1 else None
    return estimator.estimate_mean(run_values.sum(1, where=has_run) / run_counts, variation)


def count_runs_by_cell(rows: pd.DataFrame, codes: np.ndarray, cell_count: int, suffix: str = "") -> NDArray[np.int64]:
    """Return the number of runs in each of `cell_count` cells. `codes` holds each row's cell."""
    counts = np.ones(cell_count, np.int64)
    if RUN_RESULTS + suffix in rows:
        np.maximum.at(counts, codes, get_run_counts(rows, suffix))
    return counts

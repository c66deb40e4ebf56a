"""Every metric, overall and by attribute. Totals run from 0 to 100, each with `_low` and `_high`."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from analysis.results.coverage import normalize_results
from analysis.results.error_kinds import GENERATED_KINDS, NO_PREDICTION, RULES
from analysis.results.metrics import copy_metric_attrs, get_metrics, list_metric_columns
from analysis.results.run_groups import RUN_RESULTS, expand_runs, get_run_counts
from analysis.results.schema import require_attributes, require_columns
from analysis.results.study import require_gold
from analysis.selection import groups
from analysis.statistics.intervals import ClusteredEstimator, to_percent_columns
from analysis.statistics.metric_estimates import (
    count_runs_by_cell,
    estimate_mean_over_runs,
    estimate_metric,
    measure_run_variation,
)


def scoreboard(results: pd.DataFrame) -> pd.DataFrame:
    """Return a row per model: `total`, `missing` and each metric, and their `HasAns_` and `NoAns_` forms.

    If a model is a group, `runs` counts its runs, and each `_spread` is the standard deviation of their scores.
    If a model is a harness log with scores, `harness_score` is their mean, from 0 to 100.
    """
    require_gold(results)
    require_columns(results, "answerable")
    results = normalize_results(results)
    overall = _aggregate_metrics(results, list_metric_columns(frame=results), np.zeros(len(results), np.int64), 1)
    answerable_codes = results["answerable"].to_numpy(np.int64)
    by_answerability = _aggregate_metrics(results, list_metric_columns(True, results), answerable_codes, 2)
    by_answerability.pop("runs", None)
    columns = {"model": results["model"].cat.categories, **overall}
    for code, prefix in ((1, "HasAns_"), (0, "NoAns_")):
        columns |= {prefix + name: values[code::2] for name, values in by_answerability.items()}
    if "harness_score" in results and results["harness_score"].notna().any():
        runs = expand_runs(results.filter(["model", "scored", "harness_score", RUN_RESULTS]))
        harness_scores = runs["harness_score"].where(runs["scored"])
        columns["harness_score"] = 100 * harness_scores.groupby(runs["model"], observed=False).mean().to_numpy()
    return copy_metric_attrs(pd.DataFrame(columns), results)


def breakdown(results: pd.DataFrame, by: str | Sequence[str], edges: groups.Edges | None = None) -> pd.DataFrame:
    """Return a row per group of `by` and model. `where` holds the filters that select the group's questions."""
    require_gold(results)
    results = normalize_results(results)
    grouping, models = groups.group_results(results, by, edges), results["model"].cat.categories
    group_count = len(grouping.labels)
    scores = _aggregate_metrics(results, list_metric_columns(frame=results), grouping.codes, group_count)
    indices = np.arange(group_count * len(models)).reshape(-1, group_count).T.flatten()  # Group-major order.
    indices = indices[(scores["total"] + scores["missing"])[indices] > 0]
    columns = {str(name): labels.array.take(indices % group_count) for name, labels in grouping.labels.items()}
    model_names = models.take(indices // group_count)
    bound_columns = groups.find_model_dependent_columns(results, grouping.labels.columns.drop("where").tolist())
    bind_filters = partial(groups.bind_filters_to_model, bound_columns=bound_columns)
    where = pd.Series(list(map(bind_filters, columns["where"], model_names, strict=True)), dtype=object)
    scores = {name: values[indices] for name, values in scores.items()}
    return copy_metric_attrs(pd.DataFrame({**columns, "where": where, "model": model_names, **scores}), results)


def points_lost(results: pd.DataFrame) -> pd.DataFrame:
    """Return the F1 points lost, per error kind and model. A model's points sum to 100 minus its F1.

    A group's points are the mean over its runs. Its `total` counts the questions of its first run, as `where` does.
    """
    require_gold(results)
    require_attributes(results)
    require_columns(results, "passage_key", "f1", "kind")
    results = normalize_results(results)
    scored_rows, models = results[results["scored"]], results["model"].cat.categories
    model_codes = scored_rows["model"].cat.codes.to_numpy()
    estimator = ClusteredEstimator(scored_rows["passage_key"], model_codes, len(models))
    runs, run_counts = expand_runs(scored_rows.filter(["f1", "kind", RUN_RESULTS])), get_run_counts(scored_rows)
    frames = []
    for kind in RULES:
        is_kind = (scored_rows["kind"] == kind).to_numpy()
        is_run_kind = (runs["kind"] == kind).to_numpy()
        run_losses = (1 - runs["f1"].to_numpy()) * is_run_kind
        if kind in (*GENERATED_KINDS, NO_PREDICTION) and not is_run_kind.any():
            continue
        columns = {"kind": kind, "model": models, "total": np.bincount(model_codes[is_kind], minlength=len(models))}
        points = to_percent_columns("points", estimate_mean_over_runs(estimator, run_losses, run_counts))
        where = [groups.bind_filters_to_model([f"kind={kind}"], model) for model in models]
        frames.append(pd.DataFrame(columns | points | {"where": where}))
    return pd.concat(frames, ignore_index=True).dropna(subset="points")


def _aggregate_metrics(
    results: pd.DataFrame, metric_names: Sequence[str], group_codes: np.ndarray, group_count: int
) -> dict[str, np.ndarray]:
    """Return counts and estimates, each of shape (models * group_count,) in model-major order."""
    require_columns(results, "passage_key", *metric_names)
    cell_count = group_count * len(results["model"].cat.categories)
    codes = results["model"].cat.codes.to_numpy(np.int64) * group_count + group_codes
    is_scored, is_missing = results["scored"].to_numpy(), results["missing"].to_numpy()
    estimator = ClusteredEstimator(results["passage_key"].to_numpy()[is_scored], codes[is_scored], cell_count)
    columns: dict[str, np.ndarray] = {
        "total": estimator.totals,
        "missing": np.bincount(codes[is_missing], minlength=cell_count),
    }
    if RUN_RESULTS in results:
        columns["runs"] = count_runs_by_cell(results, codes, cell_count)
    metrics, scored_rows = get_metrics(results), results.filter([*metric_names, RUN_RESULTS])
    scored_rows = scored_rows if is_scored.all() else scored_rows[is_scored]
    for name in metric_names:
        runs = measure_run_variation(estimator, scored_rows, name)
        columns |= estimate_metric(estimator, name, metrics[name], scored_rows[name].to_numpy(), runs)
    return columns

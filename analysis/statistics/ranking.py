"""Many models at once: tests of all pairs, a ranking with tie groups, and the best model for each question."""

from collections.abc import Iterator, Sequence
from itertools import combinations, count, product
from string import ascii_lowercase

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from analysis.results.agreement import compute_right_mask
from analysis.results.coverage import normalize_results
from analysis.results.metrics import copy_metric_attrs, get_metric, get_text_metrics, require_metric_values
from analysis.results.run_groups import RUN_RESULTS, count_runs, get_run_values
from analysis.results.schema import require_columns
from analysis.results.study import require_gold
from analysis.selection.filters import format_equality_filter
from analysis.statistics.comparison import build_no_overlap_error, check_unique_questions
from analysis.statistics.intervals import ClusteredEstimator, Floats
from analysis.statistics.metric_estimates import estimate_metric, estimate_metric_difference
from analysis.statistics.scores import scoreboard
from qa_data import InputError

SIGNIFICANCE_LEVEL = 0.05


def adjust_holm(p_values: ArrayLike) -> Floats:
    """Return Holm's step-down adjustment of `p_values`, which controls the family-wise error rate."""
    values = np.asarray(p_values, float)
    order, adjusted = np.argsort(values, kind="stable"), np.empty(len(values))
    adjusted[order] = np.minimum(1, np.maximum.accumulate(values[order] * np.arange(len(values), 0, -1)))
    return adjusted


def compare_all(results: pd.DataFrame, metric: str = "f1") -> pd.DataFrame:
    """Return `a` minus `b` for each pair of models, as `compare` does, with Holm's `p_value_adjusted`."""
    table = _ScoreTable(results, metric)
    definition, names, run_counts = get_metric(results, metric), table.model_names, count_runs(results)
    if len(names) < 2:
        raise InputError(f"A comparison needs at least 2 models with scored questions, not {len(names)}.")
    # Most pairs have the same questions, so they share an estimator and each model's own estimate.
    estimators: dict[bytes, ClusteredEstimator] = {}
    sides = {}
    records = []
    for a, b in combinations(names, 2):
        mask = table.is_scored[a] & table.is_scored[b]
        if not mask.any():
            raise build_no_overlap_error(a, b)
        if (key := mask.tobytes()) not in estimators:
            estimators[key] = ClusteredEstimator(table.passage_keys[mask])
        estimator = estimators[key]
        columns: dict[str, np.ndarray] = {"total": estimator.totals}
        for name, side in ((a, "a"), (b, "b")):
            if (key, name) not in sides:
                run_values = table.run_values[name]
                runs = None if run_values is None else estimator.measure_run_variation(run_values[mask])
                sides[key, name] = runs, estimate_metric(estimator, "", definition, table.values[name][mask], runs)
            columns |= {f"{metric}_{side}{suffix}": values for suffix, values in sides[key, name][1].items()}
        differences = (table.values[a] - table.values[b])[mask]
        require_metric_values(metric, differences)
        difference_columns, p_values = estimate_metric_difference(
            estimator, f"{metric}_difference", definition, differences, sides[key, a][0], sides[key, b][0]
        )
        columns |= difference_columns | {"p_value": p_values}
        counts = {"runs_a": run_counts[a], "runs_b": run_counts[b]} if RUN_RESULTS in results else {}
        records.append({"a": a, "b": b, **counts, **{name: values[0] for name, values in columns.items()}})
    frame = pd.DataFrame(records)
    return copy_metric_attrs(frame.assign(p_value_adjusted=adjust_holm(frame["p_value"])), results)


def rank_models(results: pd.DataFrame, metric: str = "f1", pairs: pd.DataFrame | None = None) -> pd.DataFrame:
    """Return the scoreboard, best first, with `rank` and `tie_groups`. `pairs` reuses a result of `compare_all`.

    Two models share a letter of `tie_groups` if and only if Holm's test cannot tell them apart.
    """
    table, is_ascending = scoreboard(results), not get_metric(results, metric).higher_is_better
    table = table[table["total"] > 0].sort_values(metric, ascending=is_ascending, kind="stable", ignore_index=True)
    if pairs is None and len(table) > 1:
        pairs = compare_all(results, metric)
    indices = {name: index for index, name in enumerate(table["model"])}
    different_pairs = [
        (indices[row["a"]], indices[row["b"]])
        for row in ([] if pairs is None else pairs.to_dict("records"))
        if row["p_value_adjusted"] < SIGNIFICANCE_LEVEL
    ]
    groups = _find_tie_groups(len(table), different_pairs)
    labels, separator = list(zip(_generate_labels(), groups, strict=False)), "" if len(groups) <= 26 else ","
    tie_groups = [separator.join(label for label, group in labels if index in group) for index in range(len(table))]
    table.insert(0, "rank", table[metric].rank(method="min", ascending=is_ascending, na_option="bottom").astype(int))
    table.insert(2, "tie_groups", tie_groups)
    return table


def score_oracle(results: pd.DataFrame) -> pd.DataFrame:
    """Return one row: each metric if the best model were picked for each question that all models are scored on.

    `all_right` and `none_right` count questions by `models_right`. Their `_where` columns hold the filters.
    """
    require_gold(results)
    tables = {name: _ScoreTable(results, name, with_runs=False) for name in get_text_metrics(results)}
    exact = tables["exact"]
    mask = np.logical_and.reduce([np.ones(len(exact.passage_keys), bool), *exact.is_scored.values()])
    if not mask.any():
        raise InputError("The models have no scored question in common, so the best of them cannot be picked.")
    estimator = ClusteredEstimator(exact.passage_keys[mask])
    columns: dict[str, object] = {"total": estimator.totals}
    for name, metric in get_text_metrics(results).items():
        values = np.array(list(tables[name].values.values()))[:, mask]  # (models, questions)
        best_values = values.max(0) if metric.higher_is_better else values.min(0)
        columns |= estimate_metric(estimator, name, metric, best_values, None)
    right_counts = compute_right_mask(list(exact.values.values()))[:, mask].sum(0)
    incomplete_names = results.loc[results["missing"] & ~results["scored"], "model"].unique()
    where = tuple(format_equality_filter("missing", "no", name) for name in incomplete_names)
    for name, right_count in (("all_right", len(exact.model_names)), ("none_right", 0)):
        columns[name] = (right_counts == right_count).sum()
        columns[f"{name}_where"] = [(f"models_right={right_count}", *where)]
    return copy_metric_attrs(pd.DataFrame(columns | {"where": [where]}), results)


def list_comparison_notices(results: pd.DataFrame, models: Sequence[str] | None = None) -> list[str]:
    """Return a notice if any of `models`, by default all, is a single run, and one if any has only two runs."""
    run_counts = {name: total for name, total in count_runs(results).items() if models is None or name in models}
    if len(run_counts) < 2:
        return []
    notices = _describe_single_runs(run_counts)
    if 2 in run_counts.values():
        notices.append("A group of 2 runs has an uncertain spread, so even a large difference may not be significant.")
    return notices


def _describe_single_runs(run_counts: dict[str, int]) -> list[str]:
    single_names = [name for name, run_count in run_counts.items() if run_count == 1]
    if not single_names:
        return []
    if len(single_names) == 1:
        subject, pronoun = f"{single_names[0]} is a single run", "its architecture"
    else:
        names = f"{len(single_names)} of these models"
        if len(single_names) == 2:
            names = " and ".join(single_names)
        elif len(single_names) == len(run_counts):
            names = f"These {len(single_names)} models"
        subject, pronoun = f"{names} are single runs", "their architectures"
    return [
        f"{subject}, so this comparison cannot speak for {pronoun}: another seed may reverse it. "
        "To include the variation between runs, compare groups of 3 or more."
    ]


class _ScoreTable:
    """One metric of each model with scored rows, as arrays over the same questions."""

    def __init__(self, results: pd.DataFrame, metric: str, with_runs: bool = True) -> None:
        require_gold(results)
        get_metric(results, metric)
        results = normalize_results(results)
        require_columns(results, "passage_key", metric)
        codes, keys = pd.factorize(results["question_key"].to_numpy())
        self.passage_keys = np.zeros(len(keys), np.int64)
        self.passage_keys[codes] = results["passage_key"]
        self.values, self.is_scored, self.run_values = {}, {}, {}
        all_run_values = get_run_values(results, metric) if with_runs else None  # (rows, runs)
        scored_indices = np.flatnonzero(results["scored"])
        for model, indices in pd.Series(scored_indices).groupby(results["model"].array[scored_indices], observed=True):
            name, question_indices = str(model), codes[indices]
            check_unique_questions(name, pd.Series(question_indices))
            row_indices = np.full(len(keys), -1)
            row_indices[question_indices] = indices
            self.values[name], self.is_scored[name] = results[metric].to_numpy()[row_indices], row_indices >= 0
            self.run_values[name] = None if all_run_values is None else all_run_values[row_indices]
        self.model_names = list(self.values)


def _find_tie_groups(model_count: int, different_pairs: Sequence[tuple[int, int]]) -> list[frozenset[int]]:
    """Return the maximal sets that contain none of `different_pairs`, by Piepho's (2004) insert-and-absorb method."""
    groups = {frozenset(range(model_count))}
    for pair in sorted(different_pairs, key=sorted):
        broken_groups = {group for group in groups if group.issuperset(pair)}
        groups -= broken_groups
        candidates = {group - {index} for group in broken_groups for index in pair}
        groups |= {group for group in candidates if not any(group < other for other in groups | candidates)}
    return sorted(groups, key=sorted)


def _generate_labels() -> Iterator[str]:
    """Yield a to z, then aa, ab and so on."""
    for length in count(1):
        yield from map("".join, product(ascii_lowercase, repeat=length))

"""A regression gate: whether a candidate falls behind a baseline, overall or in named slices."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from analysis.results import attributes
from analysis.results.coverage import normalize_results
from analysis.results.metrics import METRICS
from analysis.results.run_groups import RUN_RESULTS
from analysis.results.schema import check_model_names, draw_random_keys
from analysis.results.study import require_gold
from analysis.selection import filters, groups
from analysis.statistics.comparison import compute_cell_mask, join_pair_with_missing
from analysis.statistics.intervals import ClusteredEstimator, to_percent_columns
from analysis.statistics.metric_estimates import estimate_metric, measure_run_variation
from analysis.statistics.ranking import SIGNIFICANCE_LEVEL, adjust_holm
from qa_data import InputError
from qa_data.text.messages import format_count

_ROUNDING_TOLERANCE = 1e-9
_SCORE_COLUMNS = ["passage_key", "f1", "f1_b", RUN_RESULTS, f"{RUN_RESULTS}_b"]


@dataclass(frozen=True, eq=False)
class RegressionCheck:
    """The result of `check_regression`. In its frames, `a` is the candidate and `b` the baseline."""

    candidate: str
    baseline: str
    max_drop: float
    overall: pd.DataFrame
    """One row: `total`, `missing`, `f1_a`, `f1_b` and `f1_difference` with their intervals, and `failed`."""
    slices: pd.DataFrame
    """The same for each slice, worst first, with `description`, `where`, `is_gated` and `p_value_adjusted`."""
    missing_ids: tuple[str, ...]
    """The questions for which only the baseline has a prediction."""
    newly_broken: pd.DataFrame
    """The rows of `pair` that only the baseline gets right: those in failed slices first, then by the fall in F1."""
    fixed_count: int

    def __repr__(self) -> str:
        return f"<RegressionCheck: {' '.join(self.list_failures()) or 'passed'}>"

    @property
    def passed(self) -> bool:
        return not self.list_failures()

    def list_failures(self) -> list[str]:
        """Return a sentence for each reason to fail. None contains users' text."""
        failures = []
        if self.missing_ids:
            count = format_count(len(self.missing_ids), "prediction")
            failures.append(f"The candidate lacks {count} that the baseline has.")
        if self.overall["failed"].item():
            drop = -self.overall["f1_difference"].item()
            failures.append(f"F1 fell by {drop:.2f} overall, which is more than {self.max_drop:g}.")
        if failed_count := int(self.slices["failed"].sum()):
            count = format_count(failed_count, "slice")
            failures.append(f"F1 fell by more than {self.max_drop:g} in {count}, beyond what chance explains.")
        return failures


def check_regression(
    results: pd.DataFrame,
    candidate: str,
    baseline: str,
    max_drop: float,
    by: str | Sequence[str] = (),
    where: str | Sequence[str] = (),
    edges: groups.Edges | None = None,
) -> RegressionCheck:
    """Check that `candidate` has every prediction of `baseline`, and an F1 at most `max_drop` points below it.

    A slice fails if its fall is significantly more than `max_drop`, by one-sided tests with Holm's correction.

    Args:
        by: Attributes. The groups of each one, and of each two crossed, are slices.
        where: Filters. Each one selects a slice, and so do all of them together.
        edges: The bucket edges of the numeric attributes in `by`.
    """
    validate_max_drop(max_drop)
    require_gold(results)
    results = normalize_results(results)
    check_model_names([candidate, baseline], results["model"].cat.categories)
    if candidate == baseline:
        raise InputError(f"The candidate and the baseline are both '{candidate}'. Give two models.")
    by, where = ([value] if isinstance(value, str) else list(value) for value in (by, where))
    is_gated = bool(by or where)
    pairs = join_pair_with_missing(results, candidate, baseline)
    is_scored = pairs["scored"].to_numpy()
    scores = pairs.filter(_SCORE_COLUMNS)

    overall = _score_slices(scores, np.where(is_scored, 0, -1), 1, max_drop).drop(columns="p_value")
    overall.insert(1, "missing", pairs["missing"].sum())
    overall["failed"] = overall["f1_difference"] < -max_drop - _ROUNDING_TOLERANCE

    partitions = list(_list_partitions(pairs, by if is_gated else ["answerable"], where, edges))
    frames = [
        _score_slices(scores, np.where(is_scored, codes, -1), len(texts), max_drop).assign(where=pd.Series(texts))
        for codes, texts in partitions
    ]
    slices = pd.concat(frames, keys=range(len(frames)))  # Indexed by partition and code.
    slices = slices[(slices["total"] > 0) & ~slices["where"].duplicated()]
    p_values = adjust_holm(slices["p_value"])
    slices = slices.assign(
        p_value_adjusted=p_values, is_gated=is_gated, failed=is_gated & (p_values < SIGNIFICANCE_LEVEL)
    )
    phrases = {text: filters.describe_filter(pairs, text) for text in set().union(*slices["where"])}
    slices.insert(0, "description", [" and ".join(map(phrases.__getitem__, texts)) for texts in slices["where"]])

    is_in_failed_slice = np.zeros(len(pairs), bool)
    for partition_index, code in slices.index[slices["failed"]]:
        is_in_failed_slice |= partitions[partition_index][0] == code
    return RegressionCheck(
        candidate,
        baseline,
        max_drop,
        overall,
        slices.sort_values(["p_value", "f1_difference"], ignore_index=True),
        _list_missing_ids(results, candidate, baseline),
        _select_newly_broken(pairs, is_in_failed_slice),
        int((is_scored & compute_cell_mask(pairs, "only_a")).sum()),
    )


def validate_max_drop(max_drop: object) -> None:
    if not isinstance(max_drop, int | float | np.number) or not 0 <= max_drop <= 100:
        raise InputError(f"The maximum drop must be from 0 to 100 F1 points, not {max_drop!r}.")


def _list_partitions(
    pairs: pd.DataFrame, by: list[str], where: list[str], edges: groups.Edges | None
) -> Iterator[tuple[np.ndarray, list[tuple[str, ...]]]]:
    """Yield sets of disjoint slices: each row's slice index or -1, and each slice's filters."""
    by = list(dict.fromkeys(attributes.resolve_attribute(pairs, name) for name in by))
    where = list(dict.fromkeys(where))
    for name in (*by, *(filters.resolve_filter(pairs, text).attribute for text in where)):
        if attributes.get_attribute(name).is_model_dependent:
            raise InputError(
                f"'{name}' depends on the models' answers, so its slices would show a fall by selection alone. "
                "Use a property of the questions, such as question_type."
            )
    for names in (*combinations(by, 1), *combinations(by, 2)):
        codes, labels = groups.group_results(pairs, names, edges)
        yield codes, labels["where"].tolist()
    questions = pairs.drop(columns="prediction")  # `text~` would search it.
    masks = [filters.compute_filter_mask(questions, text) for text in where]
    for text, mask in zip(where, masks, strict=True):
        if not mask.any():
            raise InputError(f"No question passes the filter '{text}', so it would check nothing. Loosen or remove it.")
        yield np.where(mask, 0, -1), [(text,)]
    if len(where) > 1:
        yield np.where(np.logical_and.reduce(masks), 0, -1), [tuple(where)]


def _score_slices(scores: pd.DataFrame, codes: np.ndarray, slice_count: int, max_drop: float) -> pd.DataFrame:
    """Return a row per slice. `p_value` is one-sided, against a fall of `max_drop`. A code of -1 omits a row."""
    rows = scores[codes >= 0]
    estimator = ClusteredEstimator(rows["passage_key"], codes[codes >= 0], slice_count)
    runs_a, runs_b = (measure_run_variation(estimator, rows, "f1", suffix) for suffix in ("", "_b"))
    differences = (rows["f1"] - rows["f1_b"]).to_numpy()
    excess, p_values = estimator.estimate_difference(differences + max_drop / 100, runs_a, runs_b)
    return pd.DataFrame(
        {"total": estimator.totals}
        | estimate_metric(estimator, "f1_a", METRICS["f1"], rows["f1"].to_numpy(), runs_a)
        | estimate_metric(estimator, "f1_b", METRICS["f1"], rows["f1_b"].to_numpy(), runs_b)
        | to_percent_columns("f1_difference", estimator.estimate_difference(differences, runs_a, runs_b)[0])
        | {"p_value": np.where(excess.mean < 0, p_values / 2, 1 - p_values / 2)}
    )


def _list_missing_ids(results: pd.DataFrame, candidate: str, baseline: str) -> tuple[str, ...]:
    """A question that has no row of `candidate`, as in concatenated results, counts as missing too."""
    predicted = results.loc[~results["missing"], ["model", "id", "question_key"]]
    candidate_keys = predicted.loc[predicted["model"] == candidate, "question_key"]
    return tuple(
        predicted.loc[(predicted["model"] == baseline) & ~predicted["question_key"].isin(candidate_keys), "id"]
    )


def _select_newly_broken(pairs: pd.DataFrame, is_in_failed_slice: np.ndarray) -> pd.DataFrame:
    mask = compute_cell_mask(pairs, "only_b") & ~pairs["missing"].to_numpy() & pairs["scored"].to_numpy()
    rows = pairs[mask]
    sort_keys = (draw_random_keys(rows["question_key"], 0), rows["f1"] - rows["f1_b"], ~is_in_failed_slice[mask])
    return rows.take(np.lexsort(sort_keys))

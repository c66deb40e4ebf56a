"""Searches attributes, question words and pairs of them for slices where a model is weakest or two differ most."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse, special

from analysis.results import attributes
from analysis.results.metrics import METRICS, copy_metric_attrs, get_metric, require_metric_values
from analysis.results.run_groups import get_run_values
from analysis.results.schema import require_attributes, require_columns
from analysis.results.study import require_gold, select_model_rows
from analysis.selection import filters, groups
from analysis.statistics import comparison
from analysis.statistics.intervals import ClusteredEstimator, to_percent_columns
from analysis.statistics.metric_estimates import estimate_metric, measure_run_variation
from qa_data import InputError

FAMILY_WISE_ERROR_RATE = 0.05
MAX_WORDS = 400
MAX_LEVELS = 100
SHORTLIST_SIZE = 30
MAX_JACCARD_OVERLAP = 0.7
_TYPICAL_DEVIATION = 0.4
_OUTCOME = "slice search outcome"


class _Slice(NamedTuple):
    where: tuple[str, ...]
    mask: filters.Mask
    p_value: float


def find_slices(
    results: pd.DataFrame,
    model: str,
    other: str | None = None,
    min_size: int = 30,
    limit: int = 10,
    *,
    metric: str = "f1",
    outcome: str | None = None,
) -> pd.DataFrame:
    """Return up to `limit` slices of at least `min_size` questions that differ significantly from the whole.

    Without `other`, the `metric` of `model` is worst there. With it, `model` minus `other` is furthest from its mean.
    With `outcome`, a filter such as `stability=sometimes`, that filter holds most often there: see `rate`.
    The most significant slice is first. `p_value` is corrected for the search; the intervals are not.
    """
    require_gold(results)
    require_attributes(results)
    definition = get_metric(results, metric)
    require_columns(results, "passage_key", "f1", metric)
    if other and outcome:
        raise InputError("The slice search takes either a second model or an outcome, not both.")
    if other and not definition.scores_text:
        raise InputError(f"{metric} is not paired, so the slice search cannot compare two models by it.")
    excluded_name = None
    if outcome:
        excluded_name = filters.resolve_filter(results, outcome).attribute
        results = results.assign(**{_OUTCOME: filters.compute_filter_mask(results, outcome)})
    if other:
        all_rows = comparison.join_pair_with_missing(results, model, other)
    else:
        all_rows = select_model_rows(results, model, keep_missing=True)
    all_rows = all_rows.sort_values("question_key")  # Ties and rounding then do not depend on row order.
    rows, missing_rows = all_rows[all_rows["scored"]], all_rows[all_rows["missing"]]
    slices = []
    if len(rows) >= 2 * min_size:
        run_values: list[np.ndarray] = []
        if outcome:
            values = -rows[_OUTCOME].to_numpy(float)
        else:
            values, run_values = _get_search_values(rows, metric, bool(other))
        conditions = _build_conditions(rows, max(1, min_size), {_OUTCOME, excluded_name})
        slices = list(_search_slices(rows, conditions, values, run_values, bool(other), max(1, min_size), limit))

    member_indices = [np.flatnonzero(slice_.mask) for slice_ in slices]
    members = rows.take(np.concatenate(member_indices) if slices else [])
    codes = np.repeat(np.arange(len(slices)), list(map(len, member_indices))).astype(np.int64)
    group_count = max(1, len(slices))
    estimator = ClusteredEstimator(members["passage_key"], codes, group_count)
    scores: dict[str, np.ndarray] = {"total": estimator.totals}
    for name, entry in {"f1": METRICS["f1"], metric: definition}.items():
        runs = measure_run_variation(estimator, members, name)
        scores |= estimate_metric(estimator, name, entry, members[name].to_numpy(), runs)
    if outcome:
        scores |= to_percent_columns("rate", estimator.estimate_mean(members[_OUTCOME]))
    if other:
        scores |= comparison.compute_paired_scores(members, codes, group_count)
    frame = pd.DataFrame(scores).iloc[: len(slices)]
    where = pd.Series([slice_.where for slice_ in slices], dtype=object)
    descriptions = [" and ".join(filters.describe_filter(rows, text) for text in texts) for texts in where]
    frame.insert(0, "description", descriptions)
    missing_counts = [len(filters.apply_filters(missing_rows, texts)) if len(missing_rows) else 0 for texts in where]
    bound_columns = groups.find_model_dependent_columns(results, attributes.list_attributes(rows))
    where = pd.Series([groups.bind_filters_to_model(texts, model, bound_columns) for texts in where], dtype=object)
    frame = frame.assign(missing=missing_counts, p_value=[slice_.p_value for slice_ in slices], where=where)
    frame.attrs["metric"] = metric
    return copy_metric_attrs(frame, results)


def _get_search_values(rows: pd.DataFrame, metric: str, is_paired: bool) -> tuple[np.ndarray, list[np.ndarray]]:
    """Return each row's score, where lower is worse, and its (rows, runs) terms for each model that is a group."""
    definition, values = get_metric(rows, metric), rows[metric].to_numpy()
    values = values - rows[f"{metric}_b"].to_numpy() if is_paired else values
    require_metric_values(metric, values)
    # A custom metric gets the standard deviation of a typical F1, for which the rate function's grid is made.
    factor = 1 if definition.is_fraction else _TYPICAL_DEVIATION / (values.std() or 1)
    factor *= 1 if definition.higher_is_better else -1
    terms = [get_run_values(rows, metric), get_run_values(rows, metric, "_b") if is_paired else None]
    return factor * values, [factor * term[:, ~np.isnan(term).any(0)] for term in terms if term is not None]


def _compute_run_log_p_values(masks: np.ndarray, values: np.ndarray, run_values: Sequence[np.ndarray]) -> np.ndarray:
    """Test whether each slice's deviation from the whole exceeds its variation between runs, by Welch's t test.

    Runs trade off kinds of questions, so a few of them can deviate in a slice where their architecture does not.
    """
    run_values = [term for term in run_values if term.shape[1] > 1]
    if not run_values:
        return np.full(len(masks), -np.inf)
    contrasts = masks / masks.sum(1, keepdims=True) - 1 / masks.shape[1]  # (slices, questions)
    run_counts = np.array([[term.shape[1]] for term in run_values])
    variances = np.array([(contrasts @ term).var(1, ddof=1) for term in run_values]) / run_counts + 1e-24
    degrees_of_freedom = variances.sum(0) ** 2 / (variances**2 / (run_counts - 1)).sum(0)
    p_values = 2 * special.stdtr(degrees_of_freedom, -np.abs(contrasts @ values) / np.sqrt(variances.sum(0)))
    return np.log(np.maximum(p_values, np.finfo(float).tiny))


def _search_slices(
    rows: pd.DataFrame,
    conditions: tuple[sparse.csr_array, list[str]],
    values: np.ndarray,
    run_values: Sequence[np.ndarray],
    two_sided: bool,
    min_size: int,
    limit: int,
) -> Iterator[_Slice]:
    """Yield the most significant slice, subtract its effect from `values`, and repeat, so no effect appears twice."""
    membership, filter_texts = conditions  # (questions, conditions)
    pair_sizes = (membership.T @ membership).toarray()  # (conditions, conditions)
    single_sizes = pair_sizes.diagonal()
    is_proper_subset = (pair_sizes < single_sizes[:, None]) & (pair_sizes < single_sizes[None])
    is_candidate = np.triu(is_proper_subset, 1) | np.eye(len(single_sizes), dtype=bool)
    is_candidate &= (pair_sizes >= min_size) & (pair_sizes < len(rows))
    first, second = np.nonzero(is_candidate)  # (candidates,) each: the indices of a candidate's two conditions
    if not len(first) or np.ptp(values) == 0:
        return
    sizes, is_single = pair_sizes[first, second], first == second
    # Bonferroni, with half of the error rate for the few single conditions and half for the many pairs.
    tail_count = 2 if two_sided else 1
    log_test_counts = np.log(2 * tail_count * np.where(is_single, is_single.sum(), max(1, (~is_single).sum())))
    log_alpha = np.log(FAMILY_WISE_ERROR_RATE)

    residuals, passages = values - values.mean(), pd.factorize(rows["passage_key"])[0]
    mean_shifts, rate_function = _compute_rate_function(residuals)
    correlation = _compute_intraclass_correlation(passages, residuals)
    residual_sums = (membership.T @ sparse.diags_array(residuals) @ membership).toarray()[first, second]
    condition_masks = membership.astype(bool).T.tocsr().toarray()  # (conditions, questions)
    selected_masks: list[filters.Mask] = []
    is_active = np.ones(len(first), bool)

    def compute_rates(sums: np.ndarray) -> np.ndarray:
        # A continuity correction of half a question, because most scores are 0 or 1.
        shifts = np.sign(sums) * np.maximum(np.abs(sums) - 0.5, 0) / sizes
        return np.interp(shifts if two_sided else np.minimum(shifts, 0), mean_shifts, rate_function)

    def compute_log_p_values(indices: np.ndarray, effective_sizes: np.ndarray) -> np.ndarray:
        finite_population_correction = 1 - sizes[indices] / len(rows)
        z_scores = np.sqrt(2 * effective_sizes * rates[indices] / finite_population_correction)
        return special.log_ndtr(-z_scores) + log_test_counts[indices]

    rates = initial_rates = compute_rates(residual_sums)
    while len(selected_masks) < limit:
        # Assuming independent questions bounds each p-value from below. Only the shortlist gets the cluster correction.
        active_indices = np.flatnonzero(is_active)
        lower_bounds = compute_log_p_values(active_indices, sizes[active_indices])
        is_active[active_indices] = may_pass = lower_bounds < log_alpha
        shortlist = active_indices[may_pass][np.argsort(lower_bounds[may_pass], kind="stable")[:SHORTLIST_SIZE]]
        if not len(shortlist):
            return
        masks = condition_masks[first[shortlist]] & condition_masks[second[shortlist]]
        mean_cluster_sizes = np.array([(np.bincount(passages[mask]) ** 2).sum() for mask in masks]) / sizes[shortlist]
        log_p_values = compute_log_p_values(shortlist, sizes[shortlist] / (1 + (mean_cluster_sizes - 1) * correlation))
        is_accepted = np.array([not _is_near_duplicate(mask, selected_masks) for mask in masks])
        run_log_p_values = _compute_run_log_p_values(masks, values, run_values)
        is_accepted &= np.maximum(log_p_values, run_log_p_values) < log_alpha
        is_active[shortlist[~is_accepted]] = False
        if not is_accepted.any():
            continue
        best_index = int(np.where(is_accepted, log_p_values, 0).argmin())
        index, mask = shortlist[best_index], masks[best_index]
        selected_masks.append(mask)
        where = tuple(dict.fromkeys((filter_texts[first[index]], filter_texts[second[index]])))
        yield _Slice(where, mask, float(np.exp(max(log_p_values[best_index], run_log_p_values[best_index]))))

        inside_effect = residual_sums[index] / sizes[index]
        outside_effect = -inside_effect * mask.sum() / (~mask).sum()
        slice_membership = membership[mask]
        overlap_sizes = (slice_membership.T @ slice_membership).toarray()[first, second]
        residual_sums -= (inside_effect - outside_effect) * overlap_sizes + outside_effect * sizes
        # A later slice must be significant both before and after the subtraction.
        rates = np.minimum(initial_rates, compute_rates(residual_sums))
        is_active[index] = False


def _is_near_duplicate(mask: filters.Mask, selected_masks: list[filters.Mask]) -> bool:
    return any((mask & other).sum() > MAX_JACCARD_OVERLAP * (mask | other).sum() for other in selected_masks)


def _build_conditions(
    rows: pd.DataFrame, min_size: int, excluded_names: set[str | None]
) -> tuple[sparse.csr_array, list[str]]:
    """Return the (questions, conditions) membership matrix, and each condition's filter.

    Model-dependent attributes are excluded, because they are outcomes rather than properties of a question.
    """
    blocks: list[sparse.csc_array] = []
    filter_texts: list[str] = []

    def add_conditions(row_indices: np.ndarray, codes: np.ndarray, texts: list[str], max_count: int) -> None:
        block = sparse.csc_array((np.ones(len(codes), bool), (row_indices, codes)), shape=(len(rows), len(texts)))
        sizes = np.diff(block.indptr)
        selected_codes = [
            code
            for code in np.argsort(-sizes, kind="stable")[:max_count].tolist()
            if min_size <= sizes[code] < len(rows) and not texts[code].endswith(filters.NO_VALUE)
        ]
        blocks.append(block[:, selected_codes])
        filter_texts.extend(texts[code] for code in selected_codes)

    for name in attributes.list_attributes(rows):
        if name not in excluded_names and not attributes.get_attribute(name).is_model_dependent:
            add_conditions(np.arange(len(rows)), *groups.bin_column(rows[name]), MAX_LEVELS)
    words = pc.utf8_split_whitespace(pc.utf8_trim_whitespace(pa.chunked_array([pa.array(rows["question_words"])])))
    encoded = pc.list_flatten(words).combine_chunks().dictionary_encode()
    word_filters = [
        filters.format_equality_filter("word", word or filters.NO_VALUE) for word in encoded.dictionary.to_pylist()
    ]
    add_conditions(np.asarray(pc.list_parent_indices(words)), np.asarray(encoded.indices), word_filters, MAX_WORDS)
    return sparse.hstack(blocks, format="csr").astype(np.float64), filter_texts


def _compute_rate_function(residuals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return a grid of mean shifts, and Cramér's rate function of the empirical distribution of `residuals` there.

    A normal approximation would overstate the significance of small slices, because most scores are 0 or 1.
    """
    values, counts = np.unique(residuals.round(4), return_counts=True)
    tilt_parameters = np.sinh(np.linspace(-4, 4, 401))
    log_weights = np.log(counts / counts.sum()) + np.outer(tilt_parameters, values)  # (tilt parameters, values)
    offsets = log_weights.max(1)
    weights = np.exp(log_weights - offsets[:, None])
    mean_shifts = weights @ values / weights.sum(1)
    return mean_shifts, np.maximum(0, tilt_parameters * mean_shifts - offsets - np.log(weights.sum(1)))


def _compute_intraclass_correlation(passages: np.ndarray, residuals: np.ndarray) -> float:
    """Return the correlation of the `residuals` of two questions on one passage, clipped to [0, 1]."""
    sizes = np.bincount(passages)
    cross_products = (np.bincount(passages, residuals) ** 2).sum() - (residuals**2).sum()
    return float(np.clip(cross_products / max(1, (sizes * (sizes - 1)).sum()) / residuals.var(), 0, 1))

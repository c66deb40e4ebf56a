"""95% intervals that treat the questions of one passage as correlated, and allow for variation between runs."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import special

Floats = NDArray[np.float64]
_Z = float(special.ndtri(0.975))
_MIN_VARIANCE = 1e-12
WORKING_CORRELATION = 0.005
"""The within-passage correlation assumed for degrees of freedom only. In simulations with very uneven passages,
0 leaves coverage just under 93%, and 0.1 raises it above 99% with intervals half as wide again."""
RUN_TERM_WEIGHT = 2
"""The weight of the runs in the degrees of freedom, whose lower bound is Welch's test on the runs alone.
Three runs that agree by chance inflate them: in simulations, a weight of 1 lets false alarms reach 7.8%."""


class Estimate(NamedTuple):
    """One entry per group; NaN for an empty group."""

    mean: Floats
    low: Floats
    high: Floats


class RunVariation(NamedTuple):
    """How a mean varies between the runs of a model. One entry per group of questions."""

    spread: Floats
    """The standard deviation of the runs' means; NaN for a single run."""
    variance: Floats
    """The variance of the mean of the runs that the variance between passages does not already include."""
    run_counts: NDArray[np.int64]


class ClusteredEstimator:
    """Estimates a mean for each of `groups`, with `passages` as clusters. No result depends on the row order."""

    def __init__(self, passages: ArrayLike, groups: ArrayLike | None = None, group_count: int = 1) -> None:
        passages = pd.factorize(np.asarray(passages, np.int64), sort=True)[0]
        self._groups = np.zeros_like(passages) if groups is None else np.asarray(groups, np.int64)
        self._group_count = group_count
        self._cluster_indices, keys = pd.factorize(passages * group_count + self._groups, sort=True)
        self._cluster_groups = keys % group_count
        self._cluster_sizes = np.bincount(self._cluster_indices)
        self.totals = np.bincount(self._groups, minlength=group_count)
        self._sizes = np.where(self.totals > 0, self.totals, np.nan)
        self._leverages = self._cluster_sizes / self._sizes[self._cluster_groups]
        # CR2: a cluster's expected squared residual is too small by the factor 1 - leverage.
        self._corrections = 1 / np.where(self._leverages < 1, 1 - self._leverages, np.inf)
        self._degrees_of_freedom = self._compute_degrees_of_freedom()
        # Lower bound of the effective sample size (intra-passage correlation 1): n**2 / sum(cluster_size**2).
        self._min_effective_size = self._sizes**2 / self._sum_by_group(self._cluster_sizes**2)

    def measure_run_variation(self, run_values: Floats) -> RunVariation:
        """Measure the run effect of a two-way random-effects model. `run_values` is (rows, runs), padded with NaN."""
        is_present, values = ~np.isnan(run_values), np.nan_to_num(run_values)
        scale = np.abs(values).max(initial=0) or 1
        with np.errstate(divide="ignore", invalid="ignore"):
            totals = np.array([np.bincount(self._groups, column, self._group_count) for column in is_present.T])
            sums = np.array([self._sum_by_group(self._sum_by_cluster(column / scale)) for column in values.T]) * scale
            run_means, run_counts = sums / totals, (totals > 0).sum(0)  # (runs, groups), (groups,)
            degrees_of_freedom = np.where(run_counts > 1, run_counts - 1, np.nan)
            between_runs = np.nansum((run_means - np.nansum(run_means, 0) / run_counts) ** 2, 0) / degrees_of_freedom
            deviations = run_values - (values.sum(1) / is_present.sum(1))[:, None]  # (rows, runs)
            squares = self._sum_by_group(self._sum_by_cluster(np.nansum(deviations**2, 1) / scale**2)) * scale**2
            # The question-by-run interaction, which the variance between passages includes too.
            interaction = (squares / degrees_of_freedom / self._sizes - between_runs) / np.maximum(self._sizes - 1, 1)
        variance = np.nan_to_num(np.maximum(between_runs - interaction, 0) / np.maximum(run_counts, 1))
        return RunVariation(np.sqrt(between_runs), variance, run_counts)

    def estimate_mean(self, values: ArrayLike, runs: RunVariation | None = None) -> Estimate:
        """Return the mean of `values`, which run from 0 to 1, with Wilson's interval at the effective sample size."""
        mean, variance = self._compute_mean_and_variance(np.asarray(values, float))
        t_quantile = special.stdtrit(self._degrees_of_freedom, 0.975)
        with np.errstate(divide="ignore", invalid="ignore"):
            effective_size = mean * (1 - mean) * self._sizes**2 / variance * (_Z / t_quantile) ** 2
        effective_size = np.clip(effective_size, self._min_effective_size, self._sizes)
        effective_size = np.where(variance > _MIN_VARIANCE, effective_size, self._min_effective_size)
        if runs is not None:
            with np.errstate(divide="ignore", invalid="ignore"):
                total_variance, degrees_of_freedom = self._add_run_variation(variance / self._sizes**2, [runs])
                size = mean * (1 - mean) / total_variance * (_Z / special.stdtrit(degrees_of_freedom, 0.975)) ** 2
            effective_size = np.where(runs.spread > 0, np.minimum(effective_size, size), effective_size)
        shrinkage = _Z**2 / effective_size
        center = (mean + shrinkage / 2) / (1 + shrinkage)
        half_width = np.sqrt(shrinkage * mean * (1 - mean) + shrinkage**2 / 4) / (1 + shrinkage)
        return Estimate(mean, np.clip(center - half_width, 0, mean), np.clip(center + half_width, mean, 1))

    def estimate_difference(self, differences: ArrayLike, *runs: RunVariation | None) -> tuple[Estimate, Floats]:
        """Return a t interval for the mean of the paired `differences`, from -1 to 1, and its two-sided p-value."""
        (mean, low, high), p_values = self._test_mean(np.asarray(differences, float), 1, runs)
        return Estimate(mean, np.maximum(low, -1), np.minimum(high, 1)), p_values

    def estimate_unbounded(self, values: ArrayLike, *runs: RunVariation | None) -> tuple[Estimate, Floats]:
        """Return a t interval for the mean of `values`, on any scale, and the two-sided p-value against 0."""
        values = np.asarray(values, float)
        # Each group is standardized, so that the unit does not affect the result.
        by_group = pd.Series(values).groupby(self._groups)
        offsets = by_group.median().reindex(range(self._group_count)).to_numpy()
        scales = by_group.std(ddof=0).reindex(range(self._group_count)).to_numpy()
        # Equal values show no scale. A few of them must still get an interval.
        default_scale = (values.std() or np.abs(values).max() if len(values) else 0) or _MIN_VARIANCE
        return self._test_mean(values, np.where(scales > 0, scales, default_scale), runs, offsets)

    def _test_mean(
        self, values: Floats, scales: float | Floats, runs: Iterable[RunVariation | None], offsets: float | Floats = 0
    ) -> tuple[Estimate, Floats]:
        scales, offsets = np.broadcast_to(scales, self._group_count), np.broadcast_to(offsets, self._group_count)
        mean, variance = self._compute_mean_and_variance((values - offsets[self._groups]) / scales[self._groups])
        mean = mean * scales + offsets
        # Two pseudo-observations, at plus and minus `scales`, keep small samples from underestimating the variance.
        standard_error = scales * np.where(
            variance > _MIN_VARIANCE, np.sqrt(variance + 2) / self._sizes, np.sqrt(2) / self._min_effective_size
        )
        total_variance, degrees_of_freedom = self._add_run_variation(standard_error**2, runs)
        standard_error = np.sqrt(total_variance)
        half_width = special.stdtrit(degrees_of_freedom, 0.975) * standard_error
        p_values = 2 * special.stdtr(degrees_of_freedom, -np.abs(mean) / standard_error)
        return Estimate(mean, mean - half_width, mean + half_width), p_values

    def _add_run_variation(self, variance: Floats, runs: Iterable[RunVariation | None]) -> tuple[Floats, Floats]:
        """Return the sum of `variance` and that of `runs`, and its Welch-Satterthwaite degrees of freedom."""
        variations = [variation for variation in runs if variation is not None]
        if not variations:
            return variance, self._degrees_of_freedom
        total_variance = variance + sum(variation.variance for variation in variations)
        counts = [np.where(variation.run_counts > 1, variation.run_counts, np.nan) for variation in variations]
        run_counts = np.array(counts)  # (models, groups); NaN for a single run, which adds nothing.
        mean_squares = np.array([variation.spread**2 for variation in variations]) / run_counts
        run_term = np.nansum(mean_squares**2 / (run_counts - 1), 0)
        with np.errstate(divide="ignore", invalid="ignore"):
            passage_term = variance**2 / self._degrees_of_freedom
            combined = total_variance**2 / (passage_term + RUN_TERM_WEIGHT * run_term)
            welch = np.nansum(mean_squares, 0) ** 2 / run_term
        # Welch's test exceeds its level if the smaller group varies more, so unequal sizes shrink towards its own.
        min_count, max_count = np.fmin.reduce(run_counts), np.fmax.reduce(run_counts)
        welch = min_count - 1 + (welch - min_count + 1) * (min_count / max_count) ** 2
        lower_bound = np.minimum(welch, self._degrees_of_freedom)
        return total_variance, np.where(run_term > 0, np.maximum(combined, lower_bound), self._degrees_of_freedom)

    def _sum_by_cluster(self, values: Floats) -> Floats:
        """Sum multiples of 2**-26, which add without rounding."""
        return np.bincount(self._cluster_indices, np.rint(values * 2.0**26) * 2.0**-26).astype(float)

    def _compute_mean_and_variance(self, values: Floats) -> tuple[Floats, Floats]:
        """Return the mean of `values`, and the cluster-robust (CR2) variance of their sum."""
        # Multiples of 2**-26 and of 2**-52 each add without rounding, so row order cannot change even the last digit.
        high = np.rint(values * 2.0**26) * 2.0**-26
        low = np.rint((values - high) * 2.0**52) * 2.0**-52
        high_sums, low_sums = np.bincount(self._cluster_indices, high), np.bincount(self._cluster_indices, low)
        mean = (self._sum_by_group(high_sums) + self._sum_by_group(low_sums)) / self._sizes
        residuals = high_sums + low_sums - self._cluster_sizes * mean[self._cluster_groups]
        return mean, self._sum_by_group(self._corrections * residuals**2)

    def _compute_degrees_of_freedom(self) -> Floats:
        """Return Satterthwaite's trace(M)**2 / trace(M @ M), where M is the covariance of the corrected residuals.

        See Bell and McCaffrey (2002), and Imbens and Kolesár (2016). Equal passages give their count minus 1.
        M is diag(d) - outer(u, v) - outer(v, u), so both traces are sums over passages.
        """
        variances = self._cluster_sizes * (1 + WORKING_CORRELATION * (self._cluster_sizes - 1))
        scales, total_variances = np.sqrt(self._corrections), self._sum_by_group(variances)[self._cluster_groups]
        d = self._corrections * variances
        u, v = scales * self._leverages, scales * (variances - self._leverages * total_variances / 2)
        sum_by_group = self._sum_by_group
        trace = sum_by_group(d - 2 * u * v)
        squared_trace = (
            sum_by_group(d**2 - 4 * d * u * v)
            + 2 * sum_by_group(u * v) ** 2
            + 2 * sum_by_group(u**2) * sum_by_group(v**2)
        )
        return np.maximum(1, trace**2 / np.where(squared_trace > 0, squared_trace, np.inf))

    def _sum_by_group(self, cluster_values: NDArray[np.integer | np.floating]) -> Floats:
        return np.bincount(self._cluster_groups, cluster_values, self._group_count).astype(float)


def to_percent_columns(name: str, estimate: Estimate) -> dict[str, Floats]:
    """Return `estimate` in percent, as the columns `name`, `name_low` and `name_high`."""
    return to_scaled_columns(name, estimate, 100)


def to_scaled_columns(name: str, estimate: Estimate, scale: float) -> dict[str, Floats]:
    return {name: scale * estimate.mean, f"{name}_low": scale * estimate.low, f"{name}_high": scale * estimate.high}

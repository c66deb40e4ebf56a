import numpy as np
import pytest
from scipy import special

from analysis.statistics.intervals import WORKING_CORRELATION, ClusteredEstimator

SIMULATION_COUNT = 2_000


def simulate_studies(passage_count, mean, rng):
    """Return an estimator with one group per simulated study, and success probabilities that vary by passage."""
    sizes = rng.integers(2, 15, SIMULATION_COUNT * passage_count)
    passages = np.repeat(np.arange(len(sizes)), sizes)
    probabilities = rng.beta(4 * mean, 4 * (1 - mean), len(sizes))[passages]
    return ClusteredEstimator(passages, passages // passage_count, SIMULATION_COUNT), probabilities


@pytest.mark.parametrize("passage_count", [3, 12, 100])
@pytest.mark.parametrize("mean", [0.6, 0.95])
@pytest.mark.parametrize("partial_credit", [0, 0.5])
def test_estimate_mean_has_nominal_coverage(passage_count, mean, partial_credit):
    rng = np.random.default_rng(0)
    estimator, probabilities = simulate_studies(passage_count, mean, rng)
    values = np.where(
        rng.random(len(probabilities)) < probabilities, 1, partial_credit * (rng.random(len(probabilities)) < 0.3)
    )
    true_mean = mean + (1 - mean) * 0.3 * partial_credit
    _, low, high = estimator.estimate_mean(values)
    coverage = np.mean((low <= true_mean) & (true_mean <= high))
    assert 0.93 <= coverage <= (0.975 if passage_count == 100 else 1)


@pytest.mark.parametrize("passage_count", [3, 12, 100])
@pytest.mark.parametrize("gain", [0, 0.1])
def test_estimate_difference_has_nominal_coverage(passage_count, gain):
    rng = np.random.default_rng(1)
    estimator, probabilities = simulate_studies(passage_count, 0.6, rng)
    first, second = rng.random((2, len(probabilities)))
    (_, low, high), p_values = estimator.estimate_difference(
        (first < probabilities) * 1.0 - (second < probabilities * (1 - gain))
    )
    assert np.mean((low <= 0.6 * gain) & (0.6 * gain <= high)) >= 0.935
    assert ((p_values < 0.05) == ((low > 0) | (high < 0))).all()


@pytest.mark.parametrize(
    "sizes", [[5] * 30, [50] + [5] * 20, [100] + [2] * 29, [60, 60] + [2] * 30, [100 // rank for rank in range(1, 41)]]
)
@pytest.mark.parametrize("correlation", [0.1, 0.3])
def test_estimator_keeps_its_level_with_uneven_passages(sizes, correlation):
    rng, mean, concentration = np.random.default_rng(1), 0.7, 1 / correlation - 1
    passages = np.repeat(np.arange(len(sizes)), sizes)
    estimator = ClusteredEstimator(
        np.tile(passages, SIMULATION_COUNT), np.arange(SIMULATION_COUNT).repeat(len(passages)), SIMULATION_COUNT
    )
    probabilities = rng.beta(mean * concentration, (1 - mean) * concentration, (2, SIMULATION_COUNT, len(sizes)))[
        ..., passages
    ]
    first, second = (rng.random(probabilities.shape) < probabilities).astype(float).reshape(2, -1)
    _, low, high = estimator.estimate_mean(first)
    assert 0.93 <= np.mean((low <= mean) & (mean <= high)) <= 0.99
    assert np.mean(estimator.estimate_difference(first - second)[1] < 0.05) <= 0.07


def test_estimate_difference_matches_the_matrix_form_of_cr2():
    sizes = np.array([40, 9, 5, 3, 1, 1])
    passages = np.arange(len(sizes)).repeat(sizes)
    values = np.random.default_rng(0).uniform(-0.3, 0.3, len(passages))
    membership = passages == np.arange(len(sizes))[:, None]
    residual_map = (membership - sizes[:, None] / len(values)) / np.sqrt(1 - sizes / len(values))[:, None]
    covariance = WORKING_CORRELATION * (passages == passages[:, None]) + (1 - WORKING_CORRELATION) * np.eye(len(values))
    eigenvalues = np.linalg.eigvalsh(residual_map @ covariance @ residual_map.T)
    standard_error = np.sqrt(((residual_map @ values) ** 2).sum() + 2) / len(values)
    half_width = special.stdtrit(eigenvalues.sum() ** 2 / (eigenvalues**2).sum(), 0.975) * standard_error
    assert ClusteredEstimator(passages).estimate_difference(values)[0].high == pytest.approx(values.mean() + half_width)


@pytest.mark.parametrize("passages", [[0], [0, 0, 0], [0, 1, 2], list(range(500))])
@pytest.mark.parametrize("value", [0, 0.5, 1])
def test_estimator_never_returns_a_zero_width_interval(passages, value):
    estimator, values = ClusteredEstimator(passages), [value] * len(passages)
    for estimate in (estimator.estimate_mean(values), estimator.estimate_difference(values)[0]):
        assert estimate.low[0] <= value <= estimate.high[0]
        assert estimate.high[0] - estimate.low[0] > 0.004


def test_estimate_mean_ignores_duplicates_of_a_question():
    values = np.random.default_rng(0).random(200) < 0.7
    original, duplicated = (
        ClusteredEstimator(np.arange(200)).estimate_mean(values),
        ClusteredEstimator(np.arange(200).repeat(9)).estimate_mean(values.repeat(9)),
    )
    assert duplicated.low == pytest.approx(original.low)

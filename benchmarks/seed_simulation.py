"""Simulates comparisons of two groups of runs, to measure the test's false alarms and its power.

A run is right where a latent normal score is positive. The score sums effects of the passage, the question, the
architecture on that question, the run, and the run on that question.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import special

from analysis.statistics.intervals import ClusteredEstimator
from benchmarks.measurement import Row

ACCURACY = 0.65
QUESTIONS_PER_PASSAGE = 10
# The standard deviations of the effects. Their squares sum to 1, and two runs agree on about 82% of the questions.
PASSAGE_EFFECT, QUESTION_EFFECT, ARCHITECTURE_EFFECT, NOISE = np.sqrt([0.1, 0.65, 0.07, 0.18])
_LATENT_MEAN = special.ndtri(ACCURACY)
_LATENT_PER_POINT = np.sqrt(2 * np.pi) * np.exp(_LATENT_MEAN**2 / 2) / 100
_QUESTIONS_PER_BATCH = 200_000


class Scenario(NamedTuple):
    passage_count: int
    run_counts: tuple[int, int]
    spreads: tuple[float, float]
    """The standard deviation of each group's run effect, in points."""
    gain: float
    """The true difference, in points, at which power is measured."""


SCENARIOS = [
    *(
        Scenario(100, run_counts, spreads, 5)
        for run_counts in ((3, 3), (3, 5), (5, 5))
        for spreads in ((0, 0), (1, 1), (3, 3), (3, 0.5))
    ),
    Scenario(1_200, (3, 3), (0.6, 0.6), 2),
    Scenario(1_200, (5, 5), (0.6, 0.6), 2),
    Scenario(100, (3, 5), (10, 3), 20),  # The hardest case for Welch's test: the smaller group varies more.
]


def simulate_rejection_rates(scenario: Scenario, study_count: int, seed: int = 0) -> dict[str, float]:
    """Return the percentage of `study_count` comparisons with p < 0.05, without and with a true difference."""
    rng, question_count = np.random.default_rng(seed), scenario.passage_count * QUESTIONS_PER_PASSAGE
    batch_size = max(1, min(study_count, _QUESTIONS_PER_BATCH // question_count))
    passages = np.arange(batch_size * question_count) // QUESTIONS_PER_PASSAGE
    studies = passages // scenario.passage_count
    estimator, rejections = ClusteredEstimator(passages, studies, batch_size), []
    for _ in range(-(-study_count // batch_size)):
        difficulties = rng.normal(_LATENT_MEAN, PASSAGE_EFFECT, passages[-1] + 1)[passages]
        difficulties += rng.normal(0, QUESTION_EFFECT, len(passages))
        latent_a, latent_b = (  # (questions, runs) each
            (difficulties + rng.normal(0, ARCHITECTURE_EFFECT, len(passages)))[:, None]
            + rng.normal(0, spread * _LATENT_PER_POINT, (batch_size, run_count))[studies]
            + NOISE * rng.standard_normal((len(passages), run_count), np.float32)
            for run_count, spread in zip(scenario.run_counts, scenario.spreads, strict=True)
        )
        shift = special.ndtri(ACCURACY + scenario.gain / 100) - _LATENT_MEAN
        a, better_a, b = (1.0 * (latent > 0) for latent in (latent_a, latent_a + shift, latent_b))
        runs_a, runs_better_a, runs_b = map(estimator.measure_run_variation, (a, better_a, b))
        p_values = [
            estimator.estimate_difference(a.mean(1) - b.mean(1), runs_a, runs_b)[1],
            estimator.estimate_difference(a[:, 0] - b[:, 0])[1],
            estimator.estimate_difference(better_a.mean(1) - b.mean(1), runs_better_a, runs_b)[1],
        ]
        rejections.append(np.array(p_values) < 0.05)
    rates = 100 * np.concatenate(rejections, axis=1)[:, :study_count].mean(1)
    return dict(zip(("False alarms", "False alarms of one run a side", "Power"), rates.tolist(), strict=True))


def measure_seed_tests() -> Iterator[Row]:
    for seed, scenario in enumerate(SCENARIOS):
        study_count = 2_000 if scenario.passage_count <= 100 else 500
        yield {
            "Questions": scenario.passage_count * QUESTIONS_PER_PASSAGE,
            "Runs": " and ".join(map(str, scenario.run_counts)),
            "Run effect": " and ".join(map(str, scenario.spreads)),
            "Studies": study_count,
            "True difference": scenario.gain,
            **simulate_rejection_rates(scenario, study_count, seed),
        }

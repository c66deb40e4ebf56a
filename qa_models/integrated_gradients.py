"""Integrated gradients (Sundararajan and others, 2017), with path steps added where the score changes fastest.

Each of the W words has a scale: 0 selects its baseline input, and 1 its real input. The path raises all scales
together, so a word's attribution is the integral of the score's derivative with respect to its scale.
"""

from collections.abc import Callable, Sequence
from itertools import batched
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from qa_data import InputError
from qa_models.runtime.cpu import CORE_COUNT, map_parallel

INITIAL_STEP_COUNT, REFINEMENT_STEP_COUNT, MAX_STEP_COUNT = 16, 8, 128
# The net error is relative to the difference in score, and the sum of absolute errors to the score's total variation.
# Both denominators are at least 1 nat.
NET_TOLERANCE, ABSOLUTE_TOLERANCE = 0.01, 0.1


class Target(NamedTuple):
    """The score to explain: the log-probability of a span, or with `abstains` the no-answer score against that span."""

    start_index: int
    end_index: int
    abstains: bool

    @classmethod
    def from_offsets(cls, starts: Sequence[int], ends: Sequence[int], span: tuple[int, int], abstains: bool) -> Target:
        """`starts` and `ends` are the character offsets of each window position. Position 0 is the null token."""
        indices = np.flatnonzero(np.maximum(starts, span[0]) < np.minimum(ends, span[1])).tolist()
        if not indices:
            raise InputError(f"span={span} covers no token of the passage. Give the character offsets of an answer.")
        return cls(indices[0], indices[-1], abstains)

    def compute_scores(self, log_probabilities: Tensor) -> Tensor:  # (S, 2, N) → (S,)
        span_scores = log_probabilities[:, 0, self.start_index] + log_probabilities[:, 1, self.end_index]
        return log_probabilities[:, :, 0].sum(1) - span_scores if self.abstains else span_scores


class PathIntegral(NamedTuple):
    values: NDArray[np.float64]  # (W,)
    score: float
    baseline_score: float


def integrate_gradients(
    compute_scores: Callable[[Tensor], Tensor], word_count: int, batch_size: int, device: torch.device
) -> PathIntegral:
    """Integrate `compute_scores`, which maps the scales (S, W) of at most `batch_size` steps to their scores (S,).

    The trapezoid rule on each interval should equal the change in score across it. The intervals with the largest
    errors are bisected until the tolerances hold, or the path has `MAX_STEP_COUNT` intervals.
    """

    def differentiate_batch(alphas: Sequence[float]) -> NDArray[np.float64]:
        with torch.inference_mode(False), torch.enable_grad():
            scales = torch.tensor(alphas, device=device)[:, None].repeat(1, word_count).requires_grad_()
            scores = compute_scores(scales)
            [gradients] = torch.autograd.grad(scores.sum(), scales)  # Unlike `backward`, it writes no `.grad`.
        return np.column_stack([alphas, scores.detach().cpu().numpy(), gradients.cpu().numpy()])

    def evaluate_steps(alphas: NDArray[np.float64]) -> NDArray[np.float64]:  # → (S, 2 + W): alpha, score, gradients
        size = min(batch_size, -(-len(alphas) // CORE_COUNT)) if device.type == "cpu" else batch_size
        return np.concatenate(map_parallel(differentiate_batch, batched(alphas.tolist(), size, strict=False), device))

    steps = evaluate_steps(np.linspace(0, 1, INITIAL_STEP_COUNT + 1))
    while True:
        if not np.isfinite(steps).all():
            raise InputError("The model's score or gradient is not finite on this input. Try --precision fp32.")
        alphas, scores, gradients = steps[:, 0], steps[:, 1], steps[:, 2:]
        areas = np.diff(alphas)[:, None] * (gradients[:-1] + gradients[1:]) / 2  # (S - 1, W)
        changes = np.diff(scores)
        errors = areas.sum(1) - changes
        net_error = abs(errors.sum()) / max(1, abs(changes.sum()))
        absolute_error = np.abs(errors).sum() / max(1, np.abs(changes).sum())
        has_converged = net_error <= NET_TOLERANCE and absolute_error <= ABSOLUTE_TOLERANCE
        if has_converged or len(areas) >= MAX_STEP_COUNT:
            return PathIntegral(areas.sum(0), float(scores[-1]), float(scores[0]))
        indices = np.argsort(-np.abs(errors))[:REFINEMENT_STEP_COUNT]
        steps = np.insert(steps, indices + 1, evaluate_steps((alphas[indices] + alphas[indices + 1]) / 2), axis=0)

"""A network's log-probabilities as a differentiable function of one scale per word, for integrated gradients."""

from copy import deepcopy
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from qa_models.network.inputs import Batch, Feature, TokenizedDataset
from qa_models.network.model import QANetwork

DEVICE = torch.device("cpu")  # cuDNN cannot differentiate an RNN in evaluation mode.


class ScaledNetwork:
    """One feature on a private fp32 copy of a network. The shared network keeps its dtype, device and flags."""

    def __init__(self, network: QANetwork, dataset: TokenizedDataset, feature: Feature) -> None:
        with torch.inference_mode(False):
            self._network = deepcopy(network).to(DEVICE, torch.float32).requires_grad_(False)
            self._batch = dataset.build_batch([feature], DEVICE)

    def compute_log_probabilities(self, passage_scales: Tensor, question_scales: Tensor) -> Tensor:
        """(S, N), with the null token, and (S, M) → (S, 2, N)."""
        batch, (step_count, length) = self._batch, passage_scales.shape
        rows = torch.zeros(step_count, dtype=torch.int64)
        steps = Batch(
            batch.words,
            batch.passages[rows],
            batch.passage_lengths[rows],
            batch.sentences[rows],
            batch.questions[rows],
            batch.question_lengths[rows],
            window_indices=torch.arange(step_count),
            passage_scales=_pad_scales(passage_scales, batch.passages),
            question_scales=_pad_scales(question_scales, batch.questions),
        )
        log_probabilities: Tensor = self._network(steps)[0]
        return log_probabilities[:, :, :length]


class ScaledReranker(NamedTuple):
    """The reranker, with the excerpt and the weight that the real input selects. Both are constant along the path."""

    network: ScaledNetwork
    positions: NDArray[np.int64]
    weight: float

    def rerank(self, log_probabilities: Tensor, passage_scales: Tensor, question_scales: Tensor) -> Tensor:
        """The differentiable form of `reranking.interpolate_log_probabilities`: (S, 2, N) → (S, 2, N)."""
        positions = torch.tensor(self.positions)
        base = log_probabilities[:, :, positions]  # (S, 2, E)
        reranked = self.network.compute_log_probabilities(passage_scales[:, positions], question_scales)
        interpolated = torch.lerp(base, reranked, self.weight).log_softmax(-1) + base.logsumexp(-1, keepdim=True)
        return log_probabilities.index_copy(2, positions, interpolated)


def compute_scaled_log_probabilities(
    network: ScaledNetwork, reranker: ScaledReranker | None, scales: Tensor, question_length: int
) -> Tensor:
    """`scales` is (S, W): `question_length` question words, then the passage words. The result is (S, 2, N)."""
    question_scales = scales[:, :question_length]
    passage_scales = nn.functional.pad(scales[:, question_length:], (1, 0), value=1)
    log_probabilities = network.compute_log_probabilities(passage_scales, question_scales)
    return reranker.rerank(log_probabilities, passage_scales, question_scales) if reranker else log_probabilities


def _pad_scales(scales: Tensor, word_indices: Tensor) -> Tensor:
    return nn.functional.pad(scales, (0, word_indices.shape[1] - scales.shape[1]), value=1)

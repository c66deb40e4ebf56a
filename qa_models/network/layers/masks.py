"""Padding masks, and softmax under a mask."""

from typing import NamedTuple

import torch
from torch import Tensor

MASKED_LOGIT = -1e9  # Finite, so that a fully masked row gives no NaN.


class SequenceMask(NamedTuple):
    """The padding of right-padded sequences."""

    mask: Tensor  # (B, T), false at padding
    reverse_index: Tensor  # (T * B,) reverses each time-major sequence within its length, and leaves padding in place

    @classmethod
    def from_lengths(cls, lengths: Tensor, width: int) -> SequenceMask:
        steps = torch.arange(width, device=lengths.device)
        mask = steps < lengths[:, None]
        reversed_steps = torch.where(mask, lengths[:, None] - 1 - steps, steps).T  # (T, B)
        return cls(mask, (reversed_steps * len(lengths) + torch.arange(len(lengths), device=lengths.device)).flatten())


def build_mask_bias(mask: Tensor, dtype: torch.dtype) -> Tensor:
    """Return 0 where `mask` is true and `MASKED_LOGIT` elsewhere."""
    return torch.where(mask, 0.0, MASKED_LOGIT).to(dtype)


def apply_masked_softmax(scores: Tensor, mask: Tensor) -> Tensor:
    """Softmax over the last axis of `scores`, with zero weight where `mask` is false."""
    return (scores + build_mask_bias(mask, scores.dtype)).softmax(-1)

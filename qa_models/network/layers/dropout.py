"""Dropout with a random generator per thread."""

from contextvars import ContextVar

import torch
from torch import Tensor, nn

dropout_generator: ContextVar[torch.Generator | None] = ContextVar("dropout_generator", default=None)
"""Each training thread sets its own generator, so that a run does not depend on thread scheduling."""


def sample_keep_mask(shape: tuple[int, ...], rate: float, like: Tensor) -> Tensor:
    """Return zeros with probability `rate` and ones otherwise, in the dtype and on the device of `like`."""
    return (torch.rand(shape, generator=dropout_generator.get()) >= rate).to(like, non_blocking=True)


class SequenceDropout(nn.Module):
    """Variational dropout: one mask for all positions of a sequence."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate

    def forward(self, x: Tensor) -> Tensor:  # (B, T, D)
        if not self.training or not self.rate:
            return x
        return x * (sample_keep_mask((x.shape[0], 1, x.shape[2]), self.rate, x) / (1 - self.rate))

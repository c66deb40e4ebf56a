"""Bidirectional recurrent layers over right-padded sequences."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from qa_models.network.config import NetworkConfig
from qa_models.network.layers.activations import HeadWeights
from qa_models.network.layers.dropout import SequenceDropout
from qa_models.network.layers.encoders import SequenceEncoder
from qa_models.network.layers.gru import run_grus
from qa_models.network.layers.masks import SequenceMask
from qa_models.runtime.hardware import has_cpu_bf16


class _Reverse(torch.autograd.Function):
    """Reversal is its own inverse, so its gradient is a gather and not a scatter."""

    @staticmethod
    def forward(context: Any, x: Tensor, reverse_index: Tensor) -> Tensor:
        context.reverse_index = reverse_index
        return x.flatten(0, 1).index_select(0, reverse_index).view(x.shape)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return _Reverse.apply(gradient, context.reverse_index), None


def reverse_sequences(x: Tensor, mask: SequenceMask) -> Tensor:
    """Reverse each sequence of the time-major `x` (T, B, D) within its length."""
    reversed_x: Tensor = _Reverse.apply(x, mask.reverse_index)
    return reversed_x


class BiRNN(SequenceEncoder):
    """Bidirectional layers that never read padding, without the cost of packed sequences.

    `rightward` is the forward RNN. `leftward` is the backward one, which runs over the reversed sequences.
    """

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        dropout: float,
        layer_count: int = 1,
        cell: type[nn.LSTM | nn.GRU] = nn.LSTM,
    ) -> None:
        super().__init__(input_size)
        input_sizes = [input_size] + [2 * hidden_size] * (layer_count - 1)
        self.rightward = nn.ModuleList(cell(size, hidden_size) for size in input_sizes)
        self.leftward = nn.ModuleList(cell(size, hidden_size) for size in input_sizes)
        self.dropout = SequenceDropout(dropout)

    def encode(self, x: Tensor, mask: SequenceMask, head_weights: HeadWeights = None) -> Tensor:
        x = x.transpose(0, 1).contiguous()  # (T, B, input): the kernels are time-major
        for rnns in zip(self.rightward, self.leftward, strict=True):
            forward_states, backward_states = _run_rnns(rnns, (x, reverse_sequences(x, mask)))
            states = torch.cat([forward_states, reverse_sequences(backward_states, mask)], -1).to(x.dtype)  # (T, B, 2H)
            x = self.dropout(states.transpose(0, 1)).transpose(0, 1)
        return x.transpose(0, 1).contiguous()


def build_recurrent_encoder(config: NetworkConfig, input_size: int, layer_count: int, is_first: bool) -> BiRNN:
    """Build an LSTM encoder. As in R-NET, the first encoder after a character GRU is a GRU."""
    cell = nn.GRU if is_first and config.characters == "gru" else nn.LSTM
    return BiRNN(input_size, config.hidden_size, config.dropout, layer_count, cell)


def keep_cuda_rnns_in_fp32(network: nn.Module) -> None:
    """Cast the RNNs of `network` that are on CUDA to fp32: in bf16 their states drift over a passage."""
    for module in network.modules():
        if isinstance(module, nn.RNNBase) and next(module.parameters()).is_cuda:
            module.float()


def _run_rnns(rnns: Sequence[Any], inputs: Sequence[Tensor]) -> list[Tensor]:  # (T, B, input) → (T, B, H) each
    if inputs[0].is_cuda:
        with torch.autocast("cuda", enabled=False):  # Autocast gives cuDNN fp16, in which small gradients underflow.
            return [rnn(x.float())[0] for rnn, x in zip(rnns, inputs, strict=True)]
    if isinstance(rnns[0], nn.GRU):
        return run_grus(rnns, inputs)
    return [rnn(x, _build_initial_state(rnn, x))[0] for rnn, x in zip(rnns, inputs, strict=True)]


def _build_initial_state(rnn: nn.Module, x: Tensor) -> tuple[Tensor, Tensor] | None:
    """A bf16 cell state drifts over a passage. The CPU kernel keeps it in fp32, at no cost, if it starts in fp32."""
    if isinstance(rnn, nn.LSTM) and rnn.weight_hh_l0.dtype == torch.bfloat16 and x.is_cpu and has_cpu_bf16():
        cell_state = torch.zeros(1, x.shape[1], rnn.hidden_size)
        return cell_state.bfloat16(), cell_state
    return None

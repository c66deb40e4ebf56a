"""A transformer encoder with the convolution sublayer of QANet (Yu and others, 2018)."""

import math

import torch
from torch import Tensor, nn

from qa_models.network.config import NetworkConfig
from qa_models.network.layers.activations import HeadWeights
from qa_models.network.layers.dropout import SequenceDropout
from qa_models.network.layers.encoders import SequenceEncoder
from qa_models.network.layers.masks import MASKED_LOGIT, SequenceMask

HEAD_COUNT, KERNEL_SIZE = 4, 7


class TransformerBlock(nn.Module):
    """Pre-norm residual sublayers: depthwise-separable convolution, self-attention, feed-forward."""

    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        attention_size = HEAD_COUNT * math.ceil(width / HEAD_COUNT)
        self.convolution_norm, self.attention_norm, self.feed_forward_norm = (nn.LayerNorm(width) for _ in range(3))
        self.depthwise = nn.Conv1d(width, width, KERNEL_SIZE, padding="same", groups=width, bias=False)
        self.pointwise = nn.Linear(width, width)
        self.query_key_value = nn.Linear(width, 3 * attention_size, bias=False)
        self.attention_output = nn.Linear(attention_size, width)
        self.feed_forward = nn.Sequential(nn.Linear(width, 2 * width), nn.GELU(), nn.Linear(2 * width, width))
        self.dropout = SequenceDropout(dropout)

    def forward(self, x: Tensor, mask: Tensor, bias: Tensor, head_weights: HeadWeights) -> Tensor:
        """`x` and the result are (B, T, D), `mask` is (B, T), and the attention `bias` is (B, heads, T, T)."""
        convolved = self._convolve_depthwise(self.convolution_norm(x) * mask[:, :, None])
        x = x + self.dropout(self.pointwise(nn.functional.gelu(convolved)))
        projected = self.query_key_value(self.attention_norm(x)).unflatten(2, (3, HEAD_COUNT, -1))
        query, key, value = projected.permute(2, 0, 3, 1, 4)  # (B, heads, T, D / heads) each
        if head_weights is not None:
            head_weights.append((query @ key.mT / math.sqrt(key.shape[-1]) + bias).softmax(-1))
        attended = nn.functional.scaled_dot_product_attention(query, key, value, bias)
        x = x + self.dropout(self.attention_output(attended.transpose(1, 2).flatten(2)))
        return x + self.dropout(self.feed_forward(self.feed_forward_norm(x)))

    def _convolve_depthwise(self, x: Tensor) -> Tensor:  # (B, T, D)
        """As a channels-last 2D convolution, which needs no transposed copy of `x`."""
        image, kernel = x[:, None].permute(0, 3, 1, 2), self.depthwise.weight[:, :, None]  # (B, D, 1, T), (D, 1, 1, K)
        return nn.functional.conv2d(image, kernel, padding=(0, KERNEL_SIZE // 2), groups=x.shape[2])[:, :, 0].mT


class TransformerEncoder(SequenceEncoder):
    """Position enters by the convolutions and by a distance penalty per head (ALiBi; Press and others, 2022)."""

    def __init__(self, config: NetworkConfig, input_size: int, layer_count: int, is_first: bool) -> None:
        super().__init__(input_size)
        width = 2 * config.hidden_size
        self.projection = nn.Linear(input_size, width)
        self.blocks = nn.ModuleList(TransformerBlock(width, config.dropout) for _ in range(layer_count))
        self.norm = nn.LayerNorm(width)
        nn.init.constant_(self.norm.weight, 0.5)  # Near the scale of an LSTM's output.
        self.dropout = SequenceDropout(config.dropout)

    def encode(self, x: Tensor, mask: SequenceMask, head_weights: HeadWeights = None) -> Tensor:
        x = self.projection(x)
        index = torch.arange(x.shape[1], device=x.device)
        slopes = torch.exp2(-2.0 * torch.arange(1, HEAD_COUNT + 1, device=x.device))  # 1/4 to 1/256
        distance_bias = (-slopes[:, None, None] * (index[:, None] - index).abs()).to(x.dtype)  # (heads, T, T)
        bias = torch.where(mask.mask[:, None, None], distance_bias, MASKED_LOGIT)
        for block in self.blocks:
            x = block(x, mask.mask, bias, head_weights)
        return self.dropout(self.norm(x).to(x.dtype))

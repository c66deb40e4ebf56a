"""Integrated gradients for a transformer. A word's scale interpolates from the baseline embedding to its own."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from qa_models.adapters.transformer.heatmaps import Word
from qa_models.adapters.transformer.inputs import Window
from qa_models.adapters.transformer.isolation import copy_module_tree
from qa_models.adapters.transformer.subwords import SubwordTokenizer


def compute_scaled_logits(
    network: nn.Module, tokenizer: SubwordTokenizer, window: Window, words: list[Word], scales: Tensor
) -> Tensor:
    """Run a copy of `network` on `window`, with the `scales` (S, W) of `words`. Return the logits (S, 2, N).

    Each subword of each step gets an id past the vocabulary, which the copy's embedding resolves. `inputs_embeds`
    would not serve models that read the ids: Longformer finds the question in them, and BART shifts them.
    """
    network_copy: Any = copy_module_tree(network)
    table, (step_count, _) = network_copy.get_input_embeddings().weight, scales.shape
    to_tensor = partial(torch.tensor, device=scales.device)
    positions = to_tensor([position for word in words for position in word.positions])  # (K,)
    word_indices = to_tensor([index for index, word in enumerate(words) for _ in word.positions])  # (K,)
    ids = to_tensor(window.ids).repeat(step_count, 1)  # (S, N)
    subword_ids, subword_scales = ids[:, positions].flatten(), scales[:, word_indices].flatten()  # (S * K,)
    ids[:, positions] = len(table) + torch.arange(len(subword_ids), device=scales.device).view(step_count, -1)

    def embed_ids(embed: Callable[[Tensor], Tensor], input_ids: Tensor) -> Tensor:
        is_scaled, indices = input_ids >= len(table), (input_ids - len(table)).clamp(min=0)
        embedded = embed(torch.where(is_scaled, subword_ids[indices], input_ids))
        baseline = embed(torch.where(is_scaled, tokenizer.padding_id, input_ids))
        return torch.lerp(baseline.float(), embedded.float(), subword_scales[indices][..., None]).to(embedded.dtype)

    for module in network_copy.modules():
        if getattr(module, "weight", None) is table:  # An encoder and a decoder can share the table.
            module.forward = partial(embed_ids, module.forward)
    inputs = {"input_ids": ids, "attention_mask": torch.ones_like(ids)}
    if tokenizer.uses_type_ids:
        inputs["token_type_ids"] = to_tensor(window.type_ids).repeat(step_count, 1)
    output = network_copy(**inputs)
    return torch.stack([output.start_logits, output.end_logits], dim=1).float()

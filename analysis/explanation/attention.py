"""Selects matrices and rows from a model's attention maps."""

import numpy as np

from qa_models.interface import AttentionMap, Explanation, Token


def select_layer_and_head(attention: AttentionMap, layer: int | None = None, head: int | None = None) -> AttentionMap:
    """Reduce `attention` to one matrix. A `layer` or `head` of None averages over that dimension."""
    if attention.weights.ndim == 2:
        return attention
    layers = slice(None) if layer is None else slice(layer, layer + 1)
    heads = slice(None) if head is None else slice(head, head + 1)
    return attention._replace(weights=attention.weights[layers, heads].mean(axis=(0, 1), dtype=np.float32))


def list_linked_words(explanation: Explanation, attention: AttentionMap) -> list[Token]:
    """Return the question tokens of `explanation` that `attention` links to the passage, if any."""
    axes = {attention.rows.side: attention.rows.tokens, attention.columns.side: attention.columns.tokens}
    return [word for word in explanation.question if "passage" in axes and word in axes.get("question", ())]


def get_word_attention(attention: AttentionMap, word: Token) -> list[tuple[Token, float]]:
    """Return the weight between the question token `word` and each passage token of the 2-D map `attention`.

    Tokens without offsets, such as the null token and a sentinel, are included.
    """
    if attention.rows.side == "question":
        tokens, weights = attention.columns.tokens, attention.weights[attention.rows.tokens.index(word)]
    else:
        tokens, weights = attention.rows.tokens, attention.weights[:, attention.columns.tokens.index(word)]
    return list(zip(tokens, weights.tolist(), strict=True))

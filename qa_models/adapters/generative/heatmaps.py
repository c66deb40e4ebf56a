"""Aggregates the attention of a generated reply by word."""

from os.path import commonprefix

import numpy as np
from numpy.typing import NDArray

from qa_data import Example
from qa_models.adapters.transformer.heatmaps import Word, aggregate_attention, group_into_words
from qa_models.adapters.transformer.subwords import Subwords, strip_offsets
from qa_models.interface import AttentionMap, Axis, Explanation, Token
from qa_models.prompts import Prompt


def explain_reply(
    example: Example,
    prompt: Prompt,
    prompt_offsets: list[tuple[int, int]],
    reply_prefixes: list[str],
    attention: NDArray[np.float32] | None,
) -> Explanation:
    """`reply_prefixes` is the reply's text after each step, and `attention` is (layers, heads, steps, prompt)."""
    texts = {"passage": example.context, "question": example.question}
    words = {side: _find_words(texts[side], prompt_offsets, offset) for side, offset in prompt.offsets.items()}
    tokens = {side: tuple(word.token for word in side_words) for side, side_words in words.items()}
    reply = reply_prefixes[-1]
    ends = [len(commonprefix([prefix, reply])) for prefix in reply_prefixes]  # noqa: RUF071
    rows = _find_words(reply, list(zip([0, *ends], ends, strict=False)), 0) or [Word(Token("[empty reply]"), [0])]
    maps = tuple(
        AttentionMap(
            f"Answer → {side}",
            f"The attention paid to the {side} while each word of the reply was generated. "
            "A row sums to less than 1: the remainder goes to the rest of the prompt and the reply. "
            "A generative model has no start or end probabilities.",
            Axis("step", tuple(Token(word.token.text) for word in rows)),
            Axis(side, tokens[side]),
            np.stack([aggregate_attention(layer, rows, words[side]) for layer in attention]),
        )
        for side in sorted(words)
        if words[side] and attention is not None
    )
    no_probabilities = np.zeros(0, np.float32)
    return Explanation(tokens.get("passage", ()), tokens["question"], no_probabilities, no_probabilities, maps)


def _find_words(text: str, token_offsets: list[tuple[int, int]], text_offset: int) -> list[Word]:
    """Group the tokens that overlap `text`, which starts at `text_offset` in the coordinates of `token_offsets`."""
    clipped = np.clip(np.array(token_offsets) - text_offset, 0, len(text)).tolist()
    starts, ends = np.array([strip_offsets(text, start, end) for start, end in clipped]).T
    return group_into_words(text, Subwords(np.zeros_like(starts), starts, ends), 0)

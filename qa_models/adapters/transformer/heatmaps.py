"""Aggregates a window's subword probabilities and attention weights by word."""

import unicodedata
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from qa_data import Example
from qa_data.text.scripts import split_units
from qa_models.adapters.transformer.inputs import Window
from qa_models.adapters.transformer.subwords import Subwords
from qa_models.interface import NULL_TOKEN, AttentionMap, Axis, Explanation, Side, Token

_MAP_SIDES: tuple[tuple[Side, Side], ...] = (("question", "passage"), ("passage", "question"), ("passage", "passage"))


class Word(NamedTuple):
    token: Token
    positions: list[int]
    """The input positions of the word's subwords."""


def explain_window(
    example: Example, window: Window, probabilities: NDArray[np.float32], attention: NDArray[np.float32] | None
) -> Explanation:
    """`probabilities` is (2, answer positions), and `attention` (layers, heads, N, N) over the whole input."""
    null_word = Word(NULL_TOKEN, [window.null_position])
    words = {
        "passage": [null_word, *group_into_words(example.context, window.passage, window.passage_position)],
        "question": group_into_words(example.question, window.question, window.question_position) or [null_word],
    }
    tokens = {side: tuple(word.token for word in side_words) for side, side_words in words.items()}
    by_position = np.zeros((len(window.ids), 2), np.float32)
    np.add.at(by_position, window.answer_positions, probabilities.T)
    start_probabilities, end_probabilities = _sum_by_word(by_position, words["passage"]).T
    maps = tuple(
        AttentionMap(
            f"{rows.capitalize()} → {columns}",
            f"The attention that each {rows} word pays to the {columns}. "
            "A row sums to less than 1: the remainder goes to the rest of the input.",
            Axis(rows, tokens[rows]),
            Axis(columns, tokens[columns]),
            np.stack([aggregate_attention(layer, words[rows], words[columns]) for layer in attention]),
        )
        for rows, columns in _MAP_SIDES
        if attention is not None
    )
    return Explanation(tokens["passage"], tokens["question"], start_probabilities, end_probabilities, maps)


def aggregate_attention(attention: NDArray[np.float32], rows: list[Word], columns: list[Word]) -> NDArray[np.float16]:
    """Mean over the subwords of `rows`, sum over those of `columns`: (heads, N, N) → (heads, rows, columns)."""
    row_means = _sum_by_word(attention.transpose(1, 0, 2), rows)  # (rows, heads, N)
    row_means /= np.array([len(word.positions) for word in rows])[:, None, None]
    return _sum_by_word(row_means.transpose(2, 1, 0), columns).transpose(1, 2, 0).astype(np.float16)


def _sum_by_word(values: NDArray[np.float32], words: list[Word]) -> NDArray[np.float32]:
    """Sum `values` over the positions of each word: (N, ...) → (words, ...)."""
    return np.stack([values[word.positions].sum(axis=0) for word in words])


def group_into_words(text: str, subwords: Subwords, first_position: int) -> list[Word]:
    """`first_position` is the input position of the first of `subwords`. Whitespace subwords are skipped."""
    words: list[Word] = []
    word_start = word_end = 0
    for index, (start, end) in enumerate(zip(subwords.starts.tolist(), subwords.ends.tolist(), strict=True)):
        if start == end:
            continue
        if words and (start < word_end or _is_inside_word(text[word_end - 1 : start + 1])):
            positions = words.pop().positions
        else:
            word_start, positions = start, []
        word_end = max(word_end, end)
        positions.append(first_position + index)
        words.append(Word(Token(text[word_start:word_end], word_start, word_end), positions))
    return words


def _is_inside_word(boundary: str) -> bool:
    """Whether `boundary`, the characters where two subwords meet, are letters, digits or marks of a spaced script."""
    return (
        all(unicodedata.category(character)[0] in "LNM" for character in boundary) and len(split_units(boundary)) == 1
    )

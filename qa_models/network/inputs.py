"""The network's inputs: a tokenized dataset, its passage windows, and padded batches."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from qa_data import Example
from qa_data.text.tokens import Tokens, tokenize
from qa_models.checkpoint.vectors import NULL_ROW, UNKNOWN_ROW, WordVectors
from qa_models.decoding import split_into_windows

MAX_WORD_CHARACTERS = 16
CHARACTER_VOCABULARY_SIZE = 384  # Id 0 pads, and a Latin character's id is its code point.
CHARACTER_BUCKET_COUNT = 16  # All other characters are hashed into this many ids at the end.
STEM_LENGTH = 5
WORD_FLAG_COUNT = 7
MAX_QUESTION_TOKENS = 128


class Words(NamedTuple):
    """The W distinct words of a batch. Word 0 is the null token, and also pads."""

    vectors: Tensor  # (W, vector size)
    characters: Tensor  # (W, MAX_WORD_CHARACTERS)
    flags: Tensor  # (W, WORD_FLAG_COUNT)
    rarity: Tensor  # (W,), from 0 to 1
    lowercase_ids: Tensor  # (W,), equal for words that differ only in case
    stem_ids: Tensor  # (W,), equal for words whose first STEM_LENGTH lowercase characters are equal


class Batch(NamedTuple):
    """B questions on P passage windows. Each window is embedded and encoded once."""

    words: Words
    passages: Tensor  # (P, N) indices into `words`
    passage_lengths: Tensor  # (P,), including the null token
    sentences: Tensor  # (P, N) sentence indices below N; 0 for the null token and padding
    questions: Tensor  # (B, M)
    question_lengths: Tensor  # (B,)
    window_indices: Tensor  # (B,) rows of `passages`
    # For attribution: a factor on each word's embedding and word-match features. Both are given, or neither.
    passage_scales: Tensor | None = None  # (P, N)
    question_scales: Tensor | None = None  # (B, M)


class Window(NamedTuple):
    tokens: Tokens
    """The tokens of the whole passage."""
    token_range: range
    word_ids: NDArray[np.int64]
    """The null token, then the words in `token_range`."""

    def get_offsets(self) -> tuple[list[int], list[int]]:
        """Return the start and end character offsets of each position."""
        token_slice = slice(self.token_range.start, self.token_range.stop)
        return [0, *self.tokens.starts[token_slice].tolist()], [0, *self.tokens.ends[token_slice].tolist()]


class Feature(NamedTuple):
    """One question on one window, as indices into a `TokenizedDataset`."""

    example_index: int
    window_index: int


class TokenizedDataset:
    """Examples as word ids. The input columns of each distinct word are computed once."""

    def __init__(self, examples: Sequence[Example], vectors: WordVectors, window_size: int, overlap: int) -> None:
        self.examples, self.vectors = examples, vectors
        self.windows: list[Window] = []
        self.questions: list[NDArray[np.int64]] = []
        self.features: list[Feature] = []
        self._word_ids = {"": 0}
        windows_by_context: dict[str, range] = {}
        for index, example in enumerate(examples):
            if example.context not in windows_by_context:
                windows_by_context[example.context] = self._add_passage(tokenize(example.context), window_size, overlap)
            self.questions.append(self._encode_words(tokenize(example.question).words[:MAX_QUESTION_TOKENS] or [""]))
            self.features += (Feature(index, window_index) for window_index in windows_by_context[example.context])
        self._compute_word_columns(list(self._word_ids))

    def get_length(self, feature: Feature) -> int:
        """Return the number of positions in the window of `feature`, including the null token."""
        return len(self.windows[feature.window_index].word_ids)

    def build_batch(self, features: Sequence[Feature], device: torch.device) -> Batch:
        unique_indices, window_indices = np.unique([feature.window_index for feature in features], return_inverse=True)
        windows = [self.windows[index] for index in unique_indices]
        # Rounded sizes recur, so oneDNN can reuse the kernels that it compiles for each shape.
        passages, passage_lengths = _pad_rows([window.word_ids for window in windows], multiple=8)
        questions, question_lengths = _pad_rows(
            [self.questions[feature.example_index] for feature in features], multiple=4
        )
        sentences = np.zeros_like(passages)
        for row, window in zip(sentences, windows, strict=True):
            sentence_indices = window.tokens.sentences[window.token_range.start : window.token_range.stop]
            row[1 : 1 + len(sentence_indices)] = 1 + np.unique(sentence_indices, return_inverse=True)[1]

        word_ids = np.union1d(passages, questions)
        passages, questions = word_ids.searchsorted(passages), word_ids.searchsorted(questions)
        word_ids = np.pad(word_ids, (0, -len(word_ids) % 128))
        vectors = self.vectors.lookup_vectors(self._vector_rows[word_ids])
        word_arrays = (vectors, *(column[word_ids] for column in self._word_columns))
        index_arrays = (passages, passage_lengths, sentences, questions, question_lengths, window_indices)
        return Batch(
            Words(*(torch.from_numpy(array).to(device, non_blocking=True) for array in word_arrays)),
            *(torch.from_numpy(array).to(device, non_blocking=True) for array in index_arrays),
        )

    def _encode_words(self, words: list[str]) -> NDArray[np.int64]:
        word_ids = self._word_ids
        return np.array([word_ids.setdefault(word, len(word_ids)) for word in words], np.int64)

    def _add_passage(self, tokens: Tokens, window_size: int, overlap: int) -> range:
        """Append the windows of `tokens`, and return their indices."""
        start_index = len(self.windows)
        for token_range in split_into_windows(len(tokens.words), window_size, overlap):
            word_ids = self._encode_words(["", *tokens.words[token_range.start : token_range.stop]])
            self.windows.append(Window(tokens, token_range, word_ids))
        return range(start_index, len(self.windows))

    def _compute_word_columns(self, words: list[str]) -> None:
        lowercase_words = np.array([word.lower()[:64] for word in words])
        rows = np.array([NULL_ROW, *(self.vectors.rows.get(word.lower(), UNKNOWN_ROW) for word in words[1:])])
        is_unknown = rows == UNKNOWN_ROW
        rarity = np.where(is_unknown, 1, np.log1p(rows) / np.log1p(len(self.vectors.values))).astype(np.float32)

        code_points = np.array(words, f"U{MAX_WORD_CHARACTERS}").view(np.uint32).reshape(len(words), -1)
        buckets = CHARACTER_VOCABULARY_SIZE - 1 - code_points % CHARACTER_BUCKET_COUNT
        characters = np.where(code_points < CHARACTER_VOCABULARY_SIZE - CHARACTER_BUCKET_COUNT, code_points, buckets)
        shapes = [(not word, word[:1].isupper(), word.isupper(), word[:1].isdigit(), word.isalpha()) for word in words]
        self._vector_rows = rows
        self._word_columns = (
            characters.astype(np.int64),
            np.column_stack([shapes, is_unknown, rarity]).astype(np.float32),
            rarity,
            np.unique(lowercase_words, return_inverse=True)[1],
            np.unique(lowercase_words.astype(f"U{STEM_LENGTH}"), return_inverse=True)[1],
        )


def _pad_rows(rows: Sequence[NDArray[np.int64]], multiple: int) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Return `rows` zero-padded to a width that is divisible by `multiple`, and their lengths."""
    lengths = np.array([len(row) for row in rows])
    padded = np.zeros((len(rows), -(-lengths.max() // multiple) * multiple), np.int64)
    padded[np.arange(padded.shape[1]) < lengths[:, None]] = np.concatenate(rows)
    return padded, lengths

"""Builds the network's inputs: a truncated question joined to each window of the passage."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from qa_data import Example
from qa_models import decoding
from qa_models.adapters.transformer.subwords import Segment, Subwords, SubwordTokenizer

MAX_WINDOW_TOKENS = 384


class WindowSizes(NamedTuple):
    """Lengths in subwords. `window` includes the question and the special tokens; `question` is a maximum."""

    window: int
    overlap: int
    question: int

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> WindowSizes:
        position_count = config.get("max_position_embeddings") or config.get("n_positions") or 0
        # RoBERTa reserves two positions.
        window = min(MAX_WINDOW_TOKENS, position_count - 2) if position_count > 0 else MAX_WINDOW_TOKENS
        return cls(window, window // 3, window // 3)


class Window(NamedTuple):
    question: Subwords
    passage: Subwords
    ids: NDArray[np.int64]
    type_ids: NDArray[np.int64]
    null_position: int
    question_position: int
    passage_position: int

    @property
    def answer_positions(self) -> NDArray[np.int64]:
        """The input positions in the decoder's order: the null token, then the passage."""
        return np.append(self.null_position, self.passage_position + np.arange(len(self.passage.ids)))

    def get_offsets(self) -> tuple[list[int], list[int]]:
        """Return the start and end character offsets of `answer_positions`."""
        return [0, *self.passage.starts.tolist()], [0, *self.passage.ends.tolist()]


def build_windows(examples: Sequence[Example], tokenizer: SubwordTokenizer, sizes: WindowSizes) -> list[list[Window]]:
    """Return at least one window for each of `examples`. Each distinct passage is tokenized once."""
    passages = {context: tokenizer.tokenize(context) for context in {example.context for example in examples}}
    special_token_count = len(tokenizer.layout) - 2
    windows = []
    for example in examples:
        question, passage = (
            tokenizer.tokenize(example.question).slice_range(0, sizes.question),
            passages[example.context],
        )
        passage_size = sizes.window - special_token_count - len(question.ids)
        token_ranges = decoding.split_into_windows(len(passage.ids), passage_size, sizes.overlap)
        chunks = [passage.slice_range(token_range.start, token_range.stop) for token_range in token_ranges]
        windows.append([_build_window(tokenizer.layout, question, chunk) for chunk in chunks])
    return windows


def _build_window(layout: list[Segment], question: Subwords, passage: Subwords) -> Window:
    text_ids = {"question": question.ids, "passage": passage.ids}
    segment_ids = [text_ids.get(segment.role, np.array([segment.token_id])) for segment in layout]
    lengths = [len(ids) for ids in segment_ids]
    positions = {segment.role: sum(lengths[:index]) for index, segment in enumerate(layout)}
    type_ids = np.repeat([segment.type_id for segment in layout], lengths)
    return Window(
        question,
        passage,
        np.concatenate(segment_ids),
        type_ids,
        positions.get("null", 0),
        positions["question"],
        positions["passage"],
    )

"""Subword tokenization with character offsets."""

import json
import re
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

_LONE_SURROGATE = re.compile("[\ud800-\udfff]")


class Subwords(NamedTuple):
    """One entry per subword. Offset ranges exclude outer whitespace, so they may be empty, and they may overlap."""

    ids: NDArray[np.int64]
    starts: NDArray[np.int64]
    ends: NDArray[np.int64]

    def slice_range(self, start: int, stop: int) -> Subwords:
        return Subwords(*(column[start:stop] for column in self))


class Segment(NamedTuple):
    """A component of the model's input: the question, the passage, or a special token such as CLS."""

    role: str
    token_id: int
    type_id: int


class SubwordTokenizer:
    """A tokenizer that loads without transformers. It is configured once, and therefore thread-safe."""

    def __init__(self, serialized: str) -> None:
        from tokenizers import Tokenizer  # Part of the optional extra.

        fields = json.loads(serialized)
        self.layout = [Segment(*segment) for segment in fields["layout"]]
        self.padding_id: int = fields["padding_id"]
        self.unknown_id: int | None = fields["unknown_id"]
        self.uses_type_ids: bool = fields["uses_type_ids"]
        self._tokenizer = Tokenizer.from_str(fields["tokenizer"])
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        self._tokenizer.encode_special_tokens = True  # A literal "</s>" in a passage is text.

    @staticmethod
    def serialize(tokenizer: Any) -> str:
        """Convert a transformers `tokenizer` to the JSON that the constructor takes."""
        fields = {
            "layout": _infer_layout(tokenizer),
            "padding_id": tokenizer.pad_token_id or 0,
            "unknown_id": tokenizer.unk_token_id,
            "uses_type_ids": "token_type_ids" in tokenizer.model_input_names,
            "tokenizer": tokenizer.backend_tokenizer.to_str(),
        }
        return json.dumps(fields)

    def tokenize(self, text: str) -> Subwords:
        """Tokenize `text` without its outer whitespace. Offsets refer to the unstripped text."""
        leading_space_count = len(text) - len(text.lstrip())
        encoding = self._tokenizer.encode(_LONE_SURROGATE.sub("\ufffd", text.strip()), add_special_tokens=False)
        offsets = [
            strip_offsets(text, leading_space_count + start, leading_space_count + end)
            for start, end in encoding.offsets
        ]
        return Subwords(np.array(encoding.ids, np.int64), *np.array(offsets, np.int64).reshape(-1, 2).T)

    def count_phrase_tokens(self, phrase: str) -> int:
        """Count the subwords of `phrase` after a space, which changes how byte-level vocabularies split a word."""
        subwords = self.tokenize(f"a {phrase}")
        return int(np.count_nonzero(subwords.ends > len("a ")))

    def compute_unknown_fraction(self, text: str) -> float:
        """Return the fraction of the subwords of `text` that are unknown, or continue a character's bytes."""
        subwords = self.tokenize(text)
        is_fragment = subwords.starts < np.append(0, subwords.ends[:-1])
        return np.count_nonzero(is_fragment | (subwords.ids == self.unknown_id)) / max(1, len(subwords.ids))


def strip_offsets(text: str, start: int, end: int) -> tuple[int, int]:
    end = start + len(text[start:end].rstrip())
    return end - len(text[start:end].lstrip()), end


def _infer_layout(tokenizer: Any) -> list[Segment]:
    """Infer the segments from how `tokenizer` joins two texts. Models that pad on the left take the passage first."""
    roles = ("passage", "question") if tokenizer.padding_side == "left" else ("question", "passage")
    pair = tokenizer("a", "a").encodings[0]
    segments: list[Segment] = []
    for sequence_id, token_id, type_id in zip(pair.sequence_ids, pair.ids, pair.type_ids, strict=True):
        if sequence_id is None:
            segments.append(Segment("null" if token_id == tokenizer.cls_token_id else "marker", token_id, type_id))
        elif not segments or segments[-1].role != roles[sequence_id]:
            segments.append(Segment(roles[sequence_id], 0, type_id))
    return segments

"""spaCy tokens with character offsets. Whitespace is never a token."""

import re
import sys
import threading
from functools import cache, lru_cache
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from qa_data.io.limits import has_long_punctuation_run
from qa_data.text.scripts import UNSPACED_RANGES

if TYPE_CHECKING:
    from spacy.language import Language
    from spacy.tokenizer import Tokenizer  # type: ignore[import-not-found]
    from spacy.tokens import Doc

_SPACY_LOCK = threading.Lock()  # The tokenizer's internal cache is not thread-safe.
_SUFFIX_WINDOW = 8
"""Longer than each of spaCy's English suffixes, except a run of dots."""
_MAX_URL_LENGTH = 2_048
"""spaCy's URL pattern takes quadratic time on a word with many colons."""
_CHARACTER_SEGMENTS = re.compile(rf"\d+(?:[.,]\d+)+|[^\W{UNSPACED_RANGES}]+|\s+|\S")


class Tokens(NamedTuple):
    """One entry per token in each field. Spans are half-open."""

    words: list[str]
    starts: NDArray[np.int32]
    ends: NDArray[np.int32]
    sentences: NDArray[np.int32]
    """The sentence index of each token."""
    is_punctuation: NDArray[np.bool_]
    is_number: NDArray[np.bool_]

    def find_covering_tokens(self, start: int, end: int) -> range:
        """Return the indices of the tokens that overlap the characters from `start` to `end`."""
        # With a Python int as the key, searchsorted would first copy the whole array to int64.
        start_index = self.ends.searchsorted(np.int32(start), "right")
        return range(int(start_index), int(self.starts.searchsorted(np.int32(end), "left")))

    def find_sentence_tokens(self, start: int, end: int) -> range:
        """Return the token indices of the sentences that overlap the characters from `start` to `end`."""
        token_range = self.find_covering_tokens(start, end)
        if not token_range:
            return token_range
        start_index = self.sentences.searchsorted(self.sentences[token_range[0]], "left")
        return range(int(start_index), int(self.sentences.searchsorted(self.sentences[token_range[-1]], "right")))

    def get_character_range(self, token_range: range) -> tuple[int, int]:
        """Return the start and end character offsets of `token_range`."""
        return int(self.starts[token_range[0]]), int(self.ends[token_range[-1]])

    def get_sentence_ranges(self) -> list[tuple[int, int]]:
        """Return the start and end character offsets of each sentence."""
        boundaries = [*np.unique(self.sentences, return_index=True)[1].tolist(), len(self.words)]
        return [self.get_character_range(range(start, stop)) for start, stop in pairwise(boundaries)]


@cache
def _load_pipeline() -> Language:
    from spacy.lang.en import English

    pipeline = English(create_tokenizer=_create_tokenizer)
    pipeline.add_pipe("sentencizer")
    return pipeline


def _create_tokenizer(pipeline: Language) -> Tokenizer:
    """Build spaCy's English tokenizer with affix searches that do not scan the whole word for each mark."""
    from spacy import util
    from spacy.lang.tokenizer_exceptions import URL_MATCH
    from spacy.tokenizer import Tokenizer

    defaults = pipeline.Defaults
    suffixes = util.compile_suffix_regex(defaults.suffixes or ())

    def search_suffix(word: str) -> re.Match[str] | None:
        return suffixes.search(word, max(0, len(word.rstrip(".")) - _SUFFIX_WINDOW))

    def match_url(word: str) -> object:
        return len(word) <= _MAX_URL_LENGTH and URL_MATCH(word)

    return Tokenizer(
        pipeline.vocab,
        rules=defaults.tokenizer_exceptions,
        prefix_search=util.compile_prefix_regex(defaults.prefixes or ()).match,
        suffix_search=search_suffix,
        infix_finditer=util.compile_infix_regex(defaults.infixes or ()).finditer,
        url_match=match_url,
    )


def tokenize(text: str, by_character: bool = False) -> Tokens:
    """Tokenize `text`. `by_character` is for scripts without spaces, which spaCy's English rules do not split."""
    return _tokenize_cached(text, by_character)


@lru_cache(maxsize=32_768)
def _tokenize_cached(text: str, by_character: bool) -> Tokens:
    # The readers limit punctuation runs in passages and questions, but not in answers.
    by_character = by_character or has_long_punctuation_run(text)
    with _SPACY_LOCK:
        pipeline = _load_pipeline()
        document = _build_character_document(pipeline, text) if by_character else pipeline.tokenizer(text)
        document = pipeline.get_pipe("sentencizer")(document)
        columns = document.to_array(["IDX", "LENGTH", "SENT_START", "IS_PUNCT", "LIKE_NUM", "IS_SPACE"])
    table = columns.astype(np.int32).reshape(-1, 6)
    table[:, 2] = np.cumsum(table[:, 2] == 1) - 1
    starts, lengths, sentences, is_punctuation, is_number, _ = table[table[:, 5] == 0].T
    ends = starts + lengths
    words = [sys.intern(text[start:end]) for start, end in zip(starts.tolist(), ends.tolist(), strict=True)]
    return Tokens(words, starts, ends, sentences, is_punctuation == 1, is_number == 1)


def _build_character_document(pipeline: Language, text: str) -> Doc:
    from spacy.tokens import Doc

    segments = _CHARACTER_SEGMENTS.findall(text)
    return Doc(pipeline.vocab, segments, [False] * len(segments))

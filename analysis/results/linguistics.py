"""Attributes that need tokens: lengths, types, overlaps, the mismatch, and the sentences that contain the answers."""

import re
from collections.abc import Collection
from functools import cache
from itertools import compress

import pyarrow as pa

from analysis.mismatch.alignment import align_question
from analysis.mismatch.words import NEGATIONS
from qa_data import Dataset, Example
from qa_data.text.scripts import detect_script
from qa_data.text.tokens import Tokens, tokenize

QUESTION_TYPES = ("what", "which", "who", "when", "where", "why", "how many", "how", "other")
ANSWER_TYPES = ("date", "number", "name", "phrase", "no answer")

_QUESTION_WORD = re.compile(r" (what|which|who|when|where|why|how many|how much|how|whom|whose) ")
_QUESTION_TYPE_ALIASES = {"how much": "how many", "whom": "who", "whose": "who"}
_DATE = re.compile(
    r"(?<![\d,.$£€])(1\d|20)\d\d(s|(?![\d%]|[,.]\d))|\d\s*(BCE?|AD|CE)\b|\b[Cc]entur(y|ies)\b"
    r"|\b(January|February|March|April|May|June|July|August|September|October|November|December)\b"
)
_MIN_CACHED_TOKENS = 200
_SCHEMA = pa.schema(
    {
        "context_length": pa.int32(),
        "question_length": pa.int32(),
        "question_type": pa.string(),
        "negation": pa.bool_(),
        "mismatch": pa.string(),
        "sentence_overlap": pa.int32(),
        "question_words": pa.string(),
        "answer_type": pa.string(),
        "answer_length": pa.float64(),
        "answer_position": pa.float64(),
        "overlap": pa.float64(),
        "gold_sentences": pa.list_(pa.list_(pa.int32())),
    }
)


class _PassageIndex:
    """Per-passage tokens and word sets, so that the time per question is independent of the passage length."""

    def __init__(self, context: str, is_unspaced: bool) -> None:
        self.is_unspaced = is_unspaced
        self.tokens = tokenize(context, is_unspaced)
        self.word_count = len(self.tokens.words) - int(self.tokens.is_punctuation.sum())
        self._long_range_words: dict[range, set[str]] = {}

    def get_lowercase_words(self, token_range: range) -> set[str]:
        if (words := self._long_range_words.get(token_range)) is None:
            words = {word.lower() for word in self.tokens.words[token_range.start : token_range.stop]}
            if len(token_range) >= _MIN_CACHED_TOKENS:
                self._long_range_words[token_range] = words
        return words


def describe_questions(data: Dataset) -> pa.Table:
    """Return a row of attributes for each example of `data`."""
    from spacy.lang.en.stop_words import STOP_WORDS

    index_passage = cache(_PassageIndex)
    rows = [
        _describe_question(example, index_passage(example.context, script == "unspaced"), STOP_WORDS)
        for example, script in zip(data, data.scripts, strict=True)
    ]
    # Grouped by passage, so that each is indexed once even if `data` is shuffled.
    for row, example in sorted(zip(rows, data, strict=True), key=lambda pair: data.passages[pair[1].context]):
        alignment = align_question(example.question, example.context)
        row |= {"mismatch": alignment.mismatch, "sentence_overlap": alignment.overlap}
    return pa.Table.from_pylist(rows, _SCHEMA)


def find_gold_sentences(example: Example, passage: Tokens) -> list[tuple[int, int]]:
    """Return the distinct character ranges of the sentences of `passage` that contain a gold answer."""
    spans = dict.fromkeys(answer.span for answer in example.answers or () if answer.span)
    return list(
        dict.fromkeys(
            passage.get_character_range(token_range)
            for span in spans
            if (token_range := passage.find_sentence_tokens(*span))
        )
    )


def classify_answer_type(text: str, tokens: Tokens) -> str:
    words = _list_words(tokens)
    if _DATE.search(text):
        return "date"
    if tokens.is_number.any() and 3 * tokens.is_number.sum() >= len(words):
        return "number"
    capitalized_count = sum(word[0].isupper() for word in words)
    return "name" if capitalized_count and 2 * capitalized_count >= len(words) else "phrase"


def _list_words(tokens: Tokens) -> list[str]:
    return list(compress(tokens.words, (~tokens.is_punctuation).tolist()))


def _describe_question(example: Example, index: _PassageIndex, stop_words: Collection[str]) -> dict[str, object]:
    passage, is_unspaced = index.tokens, index.is_unspaced
    by_character = is_unspaced or detect_script(example.question) == ("unspaced", True)
    lowercase_words = [word.lower() for word in _list_words(tokenize(example.question, by_character))]
    question_words = f" {' '.join(lowercase_words)} "
    match = _QUESTION_WORD.search(question_words)
    row: dict[str, object] = {
        "context_length": index.word_count,
        "question_length": len(lowercase_words),
        "question_type": _QUESTION_TYPE_ALIASES.get(match[1], match[1]) if match else "other",
        "negation": not NEGATIONS.isdisjoint(lowercase_words),
        "question_words": question_words,
        "answer_type": "no answer",
        "gold_sentences": find_gold_sentences(example, passage),
    }
    if example.answers:
        answer = example.answers[0]
        tokens = tokenize(answer.text, is_unspaced)
        row |= {"answer_type": classify_answer_type(answer.text, tokens), "answer_length": len(_list_words(tokens))}
        if answer.span:
            sentence_words = index.get_lowercase_words(passage.find_sentence_tokens(*answer.span))
            content_words = {word for word in lowercase_words if word not in stop_words}
            row["answer_position"] = 100 * answer.span[0] // max(1, len(example.context))
            row["overlap"] = 100 * len(content_words & sentence_words) // max(1, len(content_words))
    return row

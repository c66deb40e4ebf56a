"""Classifies each wrong answer by the first rule of `RULES` that matches."""

import re
from collections.abc import Sequence
from functools import lru_cache

from analysis.equivalence.terms import PUNCTUATION, is_misspelling, is_number, remove_accents, split_terms
from qa_data import Example
from qa_data.metrics import Metric
from qa_data.text.offsets import find_nearest_occurrence
from qa_data.text.scripts import is_mostly_unspaced
from qa_data.text.substring_search import contains_text
from qa_models.extraction import TRUNCATED_ANSWER

RIGHT = "right"
ANSWERED_UNANSWERABLE = "answered unanswerable"
ABSTAINED = "abstained on answerable"
CUT_OFF = "cut off"
WORDY = "right but wordy"
NOT_IN_PASSAGE = "not in the passage"
SPELLING = "punctuation or spelling"
TOO_LONG = "span too long"
TOO_SHORT = "span too short"
OVERLAPPING = "partly overlapping"
RIGHT_SENTENCE = "right sentence, wrong span"
WRONG_SENTENCE = "wrong sentence"
NO_PREDICTION = "no prediction"

RULES = {
    ANSWERED_UNANSWERABLE: "The question has no answer, and the model gave one.",
    ABSTAINED: "The question has an answer, and the model gave none.",
    CUT_OFF: "The reply stopped at the token limit, before or within its answer.",
    SPELLING: "It equals a gold answer but for accents, spaces, punctuation or a possessive, "
    "or it is not in the passage and spells a gold answer's words, numbers or dates differently.",
    WORDY: "It is not a span of the passage, and is equivalent to a gold answer but longer.",
    NOT_IN_PASSAGE: "It is not a span of the passage, and is neither part of a gold answer nor a rewording of one.",
    TOO_LONG: "It contains all the words of a gold answer, in a row.",
    TOO_SHORT: "A gold answer contains all its words, in a row.",
    OVERLAPPING: "It shares characters of the passage with a gold answer, or words if it does not occur there.",
    RIGHT_SENTENCE: "It lies in a sentence that contains a gold answer.",
    WRONG_SENTENCE: "It lies elsewhere in the passage.",
    NO_PREDICTION: "The model has no prediction, and missing predictions count as wrong.",
}
KINDS = (RIGHT, *RULES)
GENERATED_KINDS = (CUT_OFF, WORDY, NOT_IN_PASSAGE)
"""The kinds that a span of the passage never has."""

_POSSESSIVE = re.compile(r"['’]s\b", re.IGNORECASE)
_MAX_SPELLING_LENGTH = 200
_MIN_UNBOUNDED_LENGTH = 8
_LEADING_ARTICLE = re.compile(r"^(?:the|an?) ", re.IGNORECASE)
_SURROUNDING_PUNCTUATION = " \n.,;:!?*\"'“”‘’"
_NON_ALPHANUMERIC = re.compile(r"[\W_]+")
_lowercase_cached = lru_cache(maxsize=64)(str.lower)


def find_answer_span(example: Example, text: str, start: int | None = None) -> tuple[int, int] | None:
    """Return the character range of `text`. If `start` is None, use the occurrence nearest to a gold answer."""
    if not text:
        return None
    if start is None:
        anchors = [answer.start for answer in example.answers or () if answer.start is not None] or [0]
        context, query = example.context, text
        if not contains_text(context, query):
            context, query = _lowercase_cached(context), text.lower()
            if len(context) != len(example.context) or not contains_text(context, query):
                return None
        offsets = {anchor: find_nearest_occurrence(query, context, anchor) for anchor in anchors}
        _, start = min((abs(offset - anchor), offset) for anchor, offset in offsets.items())
    return start, start + len(text)


def classify_error(
    example: Example,
    text: str,
    start: int | None,
    gold_sentences: Sequence[Sequence[int]],
    metric: Metric,
    is_equivalent: bool = False,
    is_cut_off: bool = False,
) -> str:
    """Return the kind of `text`, which is not an exact match. `gold_sentences` holds character ranges."""
    if text == TRUNCATED_ANSWER:
        return CUT_OFF
    if not example.answers:
        return ANSWERED_UNANSWERABLE
    if not text:
        return ABSTAINED
    if is_cut_off:
        return CUT_OFF
    golds, span = set(example.gold_texts), find_answer_span(example, text, start)
    core_text = _LEADING_ARTICLE.sub("", text.strip(_SURROUNDING_PUNCTUATION))
    in_passage = start is not None or _is_in_passage(core_text, example.context)
    if any(_is_spelling_variant(text, gold, metric, in_passage) for gold in golds):
        return SPELLING
    tokens, gold_token_lists = metric.tokenize(text), list(filter(None, map(metric.tokenize, golds)))
    words, gold_words = f" {' '.join(tokens)} ", [f" {' '.join(gold_tokens)} " for gold_tokens in gold_token_lists]
    contains_gold, is_within_gold = any(gold in words for gold in gold_words), any(words in gold for gold in gold_words)
    if not in_passage and not is_within_gold:
        if is_equivalent and len(tokens) > min(map(len, gold_token_lists), default=0):
            return WORDY
        return OVERLAPPING if is_equivalent and metric.score(text, example.gold_texts)[1] else NOT_IN_PASSAGE
    if contains_gold:
        return TOO_LONG
    if is_within_gold:
        return TOO_SHORT
    span = span or find_answer_span(example, core_text)
    gold_spans = [answer.span for answer in example.answers if answer.span]
    if span is None or not gold_spans:
        return OVERLAPPING if metric.score(text, example.gold_texts)[1] else WRONG_SENTENCE
    if _overlaps_any(span, gold_spans):
        return OVERLAPPING
    return RIGHT_SENTENCE if _overlaps_any(span, gold_sentences) else WRONG_SENTENCE


def _overlaps_any(span: tuple[int, int], other_spans: Sequence[Sequence[int]]) -> bool:
    return any(start < span[1] and span[0] < end for start, end in other_spans)


def _is_in_passage(text: str, context: str) -> bool:
    """Whether `context` contains `text`, apart from case, accents, spaces and punctuation, which tokenizers change."""
    if len(text) >= _MIN_UNBOUNDED_LENGTH and contains_text(context, text):
        return True
    words, (context_words, context_letters, is_unspaced) = _join_words(text), _normalize_passage(context)
    if len(words) < _MIN_UNBOUNDED_LENGTH and words.isascii() and not is_unspaced:  # "12" is not in "1912".
        return contains_text(context_words, f" {words} ")
    return contains_text(context_letters, words.replace(" ", ""))


def _join_words(text: str) -> str:
    return _NON_ALPHANUMERIC.sub(" ", text.lower() if text.isascii() else remove_accents(text.casefold())).strip()


@lru_cache(maxsize=64)
def _normalize_passage(context: str) -> tuple[str, str, bool]:
    """Return the words of `context` between spaces, the same without spaces, and whether its script is unspaced."""
    words = _join_words(context)
    return f" {words} ", words.replace(" ", ""), is_mostly_unspaced([context])


def _is_spelling_variant(text: str, gold: str, metric: Metric, in_passage: bool) -> bool:
    words, gold_words = (metric.tokenize(_join_words(_POSSESSIVE.sub("", part))) for part in (text, gold))
    if "".join(words) == "".join(gold_words):
        return bool(words)
    if in_passage or len(text) > _MAX_SPELLING_LENGTH:
        return False
    if len(words) == len(gold_words) and all(
        word == gold_word or is_misspelling(word, gold_word) for word, gold_word in zip(words, gold_words, strict=True)
    ):
        return True
    terms, gold_terms = split_terms(text), split_terms(gold)
    has_number = any(map(is_number, terms))
    return has_number and sorted(_remove_date_connectors(terms)) == sorted(_remove_date_connectors(gold_terms))


def _remove_date_connectors(terms: list[str]) -> list[str]:
    return [term for term in terms if term not in PUNCTUATION and term not in ("the", "of")]

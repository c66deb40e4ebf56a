"""Detects replies that contain a gold answer without asserting it: copies, lists of candidates and negations."""

import re
from collections.abc import Collection, Sequence
from functools import lru_cache
from itertools import groupby

from analysis.equivalence.terms import NON_CONTENT_TERMS, PUNCTUATION, is_number, select_content_terms, split_terms
from qa_data import Example

NEGATIONS = frozenset(split_terms("not never no neither nor"))
_EXCLUSIONS = re.compile(r" (?:(?:rather|other) than|instead of|except|unlik|anyon but|anyth but) (?:\S+ )?$")
_DENIAL = re.compile(
    r" (?:\S+ )?(?:(?:is|was|are|were|did|does|do|has|had|would|could) (?:not|never)(?! onl)|never"
    r"|(?:is|was|would be) (?:the )?(?:wrong|incorrect|fals)) "
)
_MAX_NEGATION_DISTANCE = 8
_CLAUSE_BREAKS = PUNCTUATION | {"but", "and", "until", "who", "which", "when", "becaus"}
_LIST_SEPARATORS = frozenset((",", ";", "and", "or"))
_HEDGES = frozenset(split_terms("maybe perhaps possibly either alternatively"))
_COUNTRY_TERMS = frozenset(split_terms("US USA UK United England Scotland Canada Australia India"))
_PLURAL_TERMS = frozenset(("are", "were", "and", "some", "where"))
"""A question or gold answer with one of these may call for a list."""
_MAX_ITEM_TERMS = 3
_LIST_MARKER = re.compile(r"(?:^|(?<=\s))\d\d?[.)] ")
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+")
_MIN_COPIED_WORDS = 3
_MAX_COPIED_WORDS = 40


def is_passage_copy(text: str, example: Example) -> bool:
    """Whether `text` quotes nearly all of the passage, half of a longer one, or over `_MAX_COPIED_WORDS` words.

    A word is quoted if it is in a trigram of the passage. The words of gold answers are not counted.
    """
    if len(text) < min(0.4 * len(example.context), 4 * _MAX_COPIED_WORDS):
        return False
    words, (trigrams, passage_length) = _WORD.findall(text.lower()), _index_trigrams(example.context)
    starts = [index for index in range(len(words)) if tuple(words[index : index + 3]) in trigrams]
    copied_indices = {start + offset for start in starts for offset in range(3)}
    gold_words = set(_WORD.findall(" ".join(example.gold_texts).lower()))
    surplus = sum(words[index] not in gold_words for index in copied_indices)
    coverage = len(copied_indices) / max(1, passage_length)
    return surplus > (
        _MIN_COPIED_WORDS if coverage > 0.9 else _MAX_COPIED_WORDS // 2 if coverage > 0.5 else _MAX_COPIED_WORDS
    )


@lru_cache(maxsize=4)
def _index_trigrams(context: str) -> tuple[set[tuple[str, ...]], int]:
    """Return the word trigrams of `context`, and its length in words."""
    words = _WORD.findall(context.lower())
    return set(zip(words, words[1:], words[2:], strict=False)), len(words)


def is_negated(terms: Sequence[str], start: int, end: int) -> bool:
    """Whether the clause of `terms[start:end]` denies those terms."""
    clause_start = start
    while clause_start and terms[clause_start - 1] not in _CLAUSE_BREAKS:
        clause_start -= 1
    preceding_terms = terms[max(clause_start, start - _MAX_NEGATION_DISTANCE) : start]
    if not NEGATIONS.isdisjoint(preceding_terms) and "onl" not in preceding_terms:
        return True
    return bool(
        _EXCLUSIONS.search(f" {' '.join(terms[max(0, start - 3) : start])} ")
        or (_CLAUSE_BREAKS.isdisjoint(terms[end : end + 1]) and _DENIAL.match(f" {' '.join(terms[end : end + 5])} "))
    )


def remove_list_markers(text: str) -> str:
    """Replace the numbers of an enumeration that starts `text` with separators."""
    return _LIST_MARKER.sub("; ", text) if text.startswith(("1. ", "1) ")) else text


def has_rival_candidates(terms: list[str], start: int, end: int, known_terms: Collection[str]) -> bool:
    """Whether `terms[start:end]` is one of several candidates. `known_terms` are those of the gold and the question."""
    if sum(term in _HEDGES for term in terms) > 1:
        return True
    if _LIST_SEPARATORS.isdisjoint(terms):
        return False
    before, before_separators, is_first = _collect_items(terms[:start][::-1])
    after, after_separators, is_last = _collect_items(terms[end:])
    separators = before_separators | after_separators
    rivals = [item for item in before + after if not any(term in known_terms for term in item[:_MAX_ITEM_TERMS])]
    if is_number(terms[start]):
        rivals = [item for item in rivals if any(map(is_number, item[:_MAX_ITEM_TERMS]))]
    if not rivals:
        return False
    if "or" in separators:
        return True
    if len(rivals) > 1 and {",", "and"} <= separators and _PLURAL_TERMS.isdisjoint(known_terms):
        return True
    if not (is_first and is_last):
        return False
    if separators == {","} and not is_number(terms[start]):  # "Austin, Texas, USA" is one answer.
        return len(rivals) > 1 and _COUNTRY_TERMS.isdisjoint(rivals[-1])
    return separators != {","} or all(len(item) == 1 and len(item[0]) == len(terms[start]) for item in rivals)


def _collect_items(terms: list[str]) -> tuple[list[list[str]], set[str], bool]:
    """Return the list items that adjoin the start of `terms`, their separators, and whether they are all of `terms`."""
    items: list[list[str]] = []
    separators: set[str] = set()
    pending_separators: set[str] = set()
    for is_separator, group in groupby(terms, _LIST_SEPARATORS.__contains__):
        segment = list(group)
        if is_separator:
            pending_separators = set(segment)
            continue
        has_boundary = "." in segment
        segment = segment[: segment.index(".")] if has_boundary else segment
        content_terms = select_content_terms(segment)
        if pending_separators and content_terms:
            items.append(content_terms)
            separators |= pending_separators
        max_length = _MAX_ITEM_TERMS if pending_separators else 1
        has_function_word = any(term in NON_CONTENT_TERMS and term not in ("the", "a", "in") for term in segment)
        if has_boundary or has_function_word or len(content_terms) > max_length:
            return items, separators, False
    return items, separators, True

"""Decides by rules whether an answer is equivalent to a gold answer."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise, permutations

from analysis.equivalence.guards import (
    NEGATIONS,
    has_rival_candidates,
    is_negated,
    is_passage_copy,
    remove_list_markers,
)
from analysis.equivalence.numbers import MONTHS
from analysis.equivalence.terms import (
    NON_CONTENT_TERMS,
    is_misspelling,
    is_number,
    select_content_terms,
    split_terms,
)
from qa_data import Example
from qa_data.text.scripts import is_mostly_unspaced

MIN_RECALL = 0.5
MIN_CHARACTER_RECALL = 0.8
_MAX_TEXT_LENGTH = 5_000
_MIN_PREFIX_LENGTH = 5
_TITLES = frozenset(
    split_terms("Mr Mrs Ms Dr Sir Lord Lady Saint King Queen Prince Emperor Pope President General Professor Captain")
)
_NAME_SUFFIXES = frozenset(("n", "an", "ian", "er", "ish", "ic", "al"))
_ANTONYM_PAIRS = """more less, over under, above below, before after, early late, bc ad, high low, large small,
    increase decrease, north south, east west, northern southern, eastern western, upper lower, positive negative"""
_ANTONYMS = {
    term: antonym for pair in _ANTONYM_PAIRS.split(",") for term, antonym in permutations(split_terms(pair.strip()))
}
_CAPITALIZED_WORD = re.compile(r"\b[A-ZÀ-Þ]\w*")
_split_terms_cached = lru_cache(maxsize=1 << 15)(split_terms)


def is_equivalent(text: str, example: Example) -> bool:
    """Whether `text` asserts one of the gold answers of `example`."""
    if len(text) > _MAX_TEXT_LENGTH:
        return False
    terms = split_terms(remove_list_markers(text))
    has_gold = any(_asserts_gold(text, terms, gold_text, example) for gold_text in set(example.gold_texts))
    return has_gold and not is_passage_copy(text, example)


def _asserts_gold(text: str, terms: list[str], gold_text: str, example: Example) -> bool:
    """`terms` are those of `text`. The content terms of `gold_text` are its keys."""
    gold_terms = _split_terms_cached(gold_text)
    keys = select_content_terms(gold_terms) or gold_terms
    matches = _match_terms(keys, terms, text, gold_text)
    if not matches:
        return False
    if len(matches) < len(keys) and _is_capitalized(keys[-1], gold_text):
        matches |= _match_given_names(keys, matches, terms)
    question_terms = _split_terms_cached(example.question)
    new_keys = [key for key in keys if key not in question_terms] or keys
    if not _has_enough_keys(new_keys, matches, terms, question_terms, gold_text):
        return False
    start, end = _locate_mention(new_keys, matches)
    known_terms = {*question_terms, *(term for gold in example.gold_texts for term in _split_terms_cached(gold))}
    if len(matches) < len(set(keys)) and (
        any(_ANTONYMS.get(key) in terms for key in keys if key not in matches)
        or _has_substitution(keys, matches, terms, known_terms, text, gold_text)
    ):
        return False
    if not NEGATIONS.isdisjoint(gold_terms[:3]):
        if NEGATIONS.isdisjoint(terms):
            return False
    elif NEGATIONS.isdisjoint(known_terms) and is_negated(terms, start, end):
        return False
    return not has_rival_candidates(terms, start, end, known_terms)


def _match_terms(keys: list[str], terms: list[str], text: str, gold_text: str) -> dict[str, list[int]]:
    """Map each of `keys` that `terms` contains, in any accepted spelling, to its indices in `terms`."""
    matches: dict[str, list[int]] = {}
    for key in keys:
        if key in terms:
            matches[key] = [index for index, term in enumerate(terms) if term == key]
        elif not is_number(key):
            first_letter = key[0]
            for index, term in enumerate(terms):
                if term[0] == first_letter and _is_variant(key, terms, index, gold_text):
                    matches.setdefault(key, []).append(index)
    if len(keys) > 1 and len(matches) < len(keys):
        for first_key, second_key in pairwise(keys):
            if first_key + second_key in terms:
                matches[first_key] = matches[second_key] = [terms.index(first_key + second_key)]
        acronym = "".join(key[0] for key in keys)
        if acronym in terms and acronym.upper() in text.replace(".", ""):
            return {key: [terms.index(acronym)] for key in keys}
    elif not matches and gold_text.isupper() and len(keys) == 1 and len(keys[0]) > 1:
        indices = [index for index, term in enumerate(terms) if term not in NON_CONTENT_TERMS]
        offset = "".join(terms[index][0] for index in indices).find(keys[0])
        if offset >= 0 and keys[0].upper() in "".join(word[0] for word in _CAPITALIZED_WORD.findall(text)):
            return {keys[0]: indices[offset : offset + len(keys[0])]}
    return matches


def _match_given_names(keys: list[str], matches: dict[str, list[int]], terms: list[str]) -> dict[str, list[int]]:
    """Match the initials and short forms of `keys` that directly precede the surname, which is the last key."""
    indices = [index for end in matches.get(keys[-1], ()) for index in range(max(0, end - len(keys) + 1), end)]
    return {
        key: [index]
        for key in keys[:-1]
        for index in indices
        if key not in matches and key.isalpha() and terms[index] not in NON_CONTENT_TERMS
        if terms[index].startswith(key[:4]) or key.startswith(terms[index])
    }


def _is_variant(key: str, terms: list[str], index: int, gold_text: str) -> bool:
    """Whether `terms[index]` is `key` misspelled, with another suffix, or split into two words."""
    term = terms[index]
    shorter, longer = (key, term) if len(key) < len(term) else (term, key)
    if len(shorter) >= _MIN_PREFIX_LENGTH and longer.startswith(shorter):
        # "Niger" is not "Nigeria", but "Egypt" matches "Egyptian".
        return longer.removeprefix(shorter) in _NAME_SUFFIXES or not _is_capitalized(key, gold_text)
    return "".join(terms[index : index + 2]) == key or is_misspelling(key, term)


def _has_enough_keys(
    keys: list[str], matches: dict[str, list[int]], terms: list[str], question_terms: list[str], gold_text: str
) -> bool:
    missing_keys = [key for key in keys if key not in matches]
    if not missing_keys:
        return True
    recall = 1 - len(missing_keys) / len(keys)
    if not gold_text.isascii() and is_mostly_unspaced([gold_text]):
        return recall >= MIN_CHARACTER_RECALL and not any(map(is_number, missing_keys))
    if any(key in MONTHS for key in keys) and any(map(_is_year, keys)):
        # A date may omit its day, or its day and month, but must not give others.
        has_month = any(term in MONTHS for term in terms)
        has_day = any(
            term in MONTHS
            and any(other.isdecimal() and len(other) < 3 for other in terms[max(0, index - 2) : index + 2])
            for index, term in enumerate(terms)
        )
        return not any(
            _is_year(key) or (key in MONTHS and has_month) or (is_number(key) and has_day) for key in missing_keys
        )
    numbers = [key for key in keys if is_number(key)]
    if numbers and len(keys) - len(numbers) <= 2 and not any(map(is_number, missing_keys)):
        return True
    if any(map(is_number, missing_keys)) and len(keys) <= 2 * len(numbers) + 2:
        number_count = sum(is_number(term) and term not in question_terms for term in terms)
        if number_count > sum(number in matches for number in numbers) or not any(
            number in matches for number in numbers
        ):
            return False
    return recall >= MIN_RECALL


def _locate_mention(keys: list[str], matches: dict[str, list[int]]) -> tuple[int, int]:
    """Return the range of the first run of matched terms that has one of `keys`. A run may skip one term."""
    start = end = min(matches[key][0] for key in keys if key in matches)
    indices = {index for key_indices in matches.values() for index in key_indices}
    while start - 1 in indices or start - 2 in indices:
        start -= 1
    while end + 1 in indices or end + 2 in indices:
        end += 1
    return start, end + 1


def _has_substitution(
    keys: Sequence[str],
    matches: dict[str, list[int]],
    terms: list[str],
    known_terms: set[str],
    text: str,
    gold_text: str,
) -> bool:
    """Whether another word replaces a missing key beside a matched one, as in "Anna Weller" for "Anna Keller"."""
    for key_index, key in enumerate(keys):
        for step in (-1, 1):
            if key in matches or not 0 <= key_index + step < len(keys):
                continue
            indices = [index - step for index in matches.get(keys[key_index + step], ())]
            rivals = [terms[index] if 0 <= index < len(terms) else "." for index in indices]
            if rivals and all(_is_rival(rival, key, known_terms, text, gold_text) for rival in rivals):
                return True
    return False


def _is_rival(term: str, key: str, known_terms: set[str], text: str, gold_text: str) -> bool:
    if term in NON_CONTENT_TERMS or term in _TITLES or term in known_terms or is_number(term) != is_number(key):
        return False
    if key in _TITLES:
        return False
    if _is_capitalized(key, gold_text):
        return text.islower() or _is_capitalized(term, text)
    return True


def _is_capitalized(term: str, text: str) -> bool:
    return not text.islower() and term in _split_terms_cached(" ".join(_CAPITALIZED_WORD.findall(text)))


def _is_year(term: str) -> bool:
    return term.isdecimal() and len(term) > 2

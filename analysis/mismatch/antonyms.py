"""English antonyms: those in `antonyms.txt`, where each line has two opposed groups, and those formed by an affix."""

from collections import defaultdict
from functools import cache, lru_cache
from itertools import permutations
from pathlib import Path

from analysis.mismatch.words import classify_word

_NEGATIVE_PREFIXES = ("un", "in", "im", "il", "ir", "dis", "non", "anti", "mis", "de")
_OPPOSED_PREFIXES = (("pre", "post"), ("over", "under"), ("micro", "macro"), ("hyper", "hypo"), ("en", "de"))
_MIN_BASE_LENGTH = 4
_FALSE_DERIVATIONS = """inform intend intent income increase indeed inhabit invaluable inflame input insight install
    instance instate inland inside inline impact import impose impress imprison improve implant impart impair discover
    discuss disease display dispose dissolve discourse dismiss discount discharge dispatch deliver depart depress design
    detail deserve define debate decide declaim defeat defence degree delight demand denote devote describe determine
    despite delay derive detest dependent limitation mission unless union until"""


@lru_cache(maxsize=1 << 16)
def get_antonyms(term: str) -> frozenset[str]:
    """Return the terms opposed to `term`. The affix rules also generate terms that are not words."""
    antonyms = set(_load_listed_antonyms().get(term, ()))
    affix_forms = [(term, prefix + term) for prefix in _NEGATIVE_PREFIXES]  # (base, derived form)
    affix_forms += [(term.removeprefix(prefix), term) for prefix in _NEGATIVE_PREFIXES if term.startswith(prefix)]
    for base, derived in affix_forms:
        if len(base) >= _MIN_BASE_LENGTH and derived not in _load_false_derivations():
            antonyms |= {base, derived}
    for prefixes in _OPPOSED_PREFIXES:
        for prefix, opposite in permutations(prefixes):
            if term.startswith(prefix) and len(term) - len(prefix) >= _MIN_BASE_LENGTH:
                antonyms.add(opposite + term.removeprefix(prefix))
    for suffix, opposite in permutations(("ful", "les")):  # The stem of "-less".
        if term.endswith(suffix):
            antonyms.add(term.removesuffix(suffix) + opposite)
    return frozenset(antonyms - {term})


@cache
def _load_listed_antonyms() -> dict[str, set[str]]:
    antonyms: dict[str, set[str]] = defaultdict(set)
    for line in Path(__file__).with_suffix(".txt").read_text(encoding="utf-8").splitlines():
        for terms, opposed_terms in permutations(map(_split_terms, line.split("|"))):
            for term in terms:
                antonyms[term] |= opposed_terms
    return antonyms


@cache
def _load_false_derivations() -> set[str]:
    return _split_terms(_FALSE_DERIVATIONS)


def _split_terms(words: str) -> set[str]:
    return {classify_word(word)[0] for word in words.split()}

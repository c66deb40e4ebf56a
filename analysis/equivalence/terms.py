"""Splits a text into terms: lowercase, unaccented and stemmed words, canonical numbers, and punctuation."""

import re
import unicodedata
from contextlib import suppress
from difflib import SequenceMatcher
from functools import lru_cache

from analysis.equivalence.numbers import MONTHS, NUMBER_WORDS, ROMAN_NUMERALS, merge_number_words, normalize_digits
from qa_data.text.scripts import UNSPACED_RANGES

PUNCTUATION = frozenset(",;.:()")
_FUNCTION_WORDS = """a an the of in on at to for from by with as and or but is are was were be been being it its this
    that these those he she they his her their them him who whom whose which what when where why how do does did has
    have had will would can could into than then there also about around approximately approx roughly nearly some
    such very s"""
NON_CONTENT_TERMS = frozenset(_FUNCTION_WORDS.split()) | PUNCTUATION
_SYNONYMS = {
    **{month[:3]: month for month in MONTHS},
    **ROMAN_NUMERALS,
    **{"sept": "september", "%": "percent", "$": "dollar", "£": "pound", "€": "euro", "°": "degree", "&": "and"},
    **{"km": "kilometer", "kilometre": "kilometer", "metre": "meter", "cm": "centimeter", "mm": "millimeter"},
    **{"kg": "kilogram", "mg": "milligram", "ft": "foot", "feet": "foot", "lb": "pound", "mi": "mile"},
    **{"kilometres": "kilometer", "metres": "meter", "lbs": "pound", "yrs": "year"},
    **{"bce": "bc", "ce": "ad", "st": "saint", "mt": "mount", "twice": "2", "cannot": "not", "\n": ";"},
    **{"!": ".", "?": ".", "。": ".", "、": ","},
}
_LETTER = rf"[^\W\d_{UNSPACED_RANGES}]"
_TERM = re.compile(
    rf"(?<![^\s(])-\d+(?:\.\d+)?|\d+(?:\.\d+)?(?:(?<=0)s\b)?|{_LETTER}+|[,;:()%$£€°&\n!?。、{UNSPACED_RANGES}]"
    r"|(?<!\b[a-z])(?<!\b(?:dr|mr|st|jr|mt))\.(?=\s)"
)
_DOTTED_ACRONYM = re.compile(r"\b(?:[a-z]\.){2,}")
_ACCENT = re.compile("[\u0300-\u036f]")
_DIGIT = re.compile(r"\d")
_SUFFIX = re.compile(r"(?<=\w{3})(?:ies|ied|ing|ed|es|(?<![sui])s|e|y)$")
_CONSONANT_TABLE = str.maketrans("kzw", "csv", "aeiouy")
_MIN_MISSPELLING_LENGTH = 5
_MAX_MISSPELLING_LENGTH = 30
_MIN_MISSPELLING_SIMILARITY = 0.8


def split_terms(text: str) -> list[str]:
    if not text.isascii():
        with suppress(UnicodeError):  # Repairs UTF-8 that was decoded as Windows-1252.
            text = text.encode("cp1252").decode()
        text = remove_accents(text).replace("’", "'").replace("−", "-")
    text = text.lower().replace("n't", " not").replace("per cent ", "percent ")
    if "." in text:
        text = _DOTTED_ACRONYM.sub(lambda match: match[0].replace(".", "") + " ", text)
    if _DIGIT.search(text):
        text = normalize_digits(text)
    words = _TERM.findall(text)
    if not NUMBER_WORDS.isdisjoint(words):
        words = merge_number_words(words)
    return list(map(normalize_word, words))


def select_content_terms(terms: list[str]) -> list[str]:
    return [term for term in terms if term not in NON_CONTENT_TERMS]


def remove_accents(text: str) -> str:
    return unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", text)))


@lru_cache(maxsize=1 << 16)
def normalize_word(word: str) -> str:
    """Return the term of the lowercase `word`."""
    if is_number(word):
        return word.lstrip("0") if word.isdecimal() and len(word) == 2 and word != "00" else word
    word = _SYNONYMS.get(word, word)
    if word in NON_CONTENT_TERMS or word in MONTHS:
        return word
    stem = _SUFFIX.sub("", word)
    return word if stem in NON_CONTENT_TERMS or stem == "not" else stem


def is_number(term: str) -> bool:
    return term[0].isdecimal() or term[0] == "-"


def is_misspelling(word: str, other_word: str) -> bool:
    """Whether two lowercase words are similar, begin alike, and have no consonant replaced by another."""
    return (
        word[0] == other_word[0]
        and abs(len(word) - len(other_word)) <= 1
        and _MIN_MISSPELLING_LENGTH <= max(len(word), len(other_word)) <= _MAX_MISSPELLING_LENGTH
        and (word + other_word).isalpha()
        and (len(word) != len(other_word) or _list_consonants(word) == _list_consonants(other_word))
        and SequenceMatcher(None, word, other_word).ratio() >= _MIN_MISSPELLING_SIMILARITY
    )


def _list_consonants(word: str) -> list[str]:
    return sorted(word.translate(_CONSONANT_TABLE))

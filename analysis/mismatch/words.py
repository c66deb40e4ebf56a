"""Splits text into sentences and classified words with regular expressions, so that no page waits for spaCy."""

import re
from functools import lru_cache
from typing import Literal, NamedTuple

from analysis.equivalence.numbers import NUMBER_WORDS, merge_number_words, normalize_digits
from analysis.equivalence.terms import NON_CONTENT_TERMS, normalize_word, remove_accents
from qa_data.text.scripts import UNSPACED_RANGES

WordKind = Literal["negation", "number", "name", "content", "function"]

NEGATIONS = frozenset({"not", "n't", "n’t", "no", "never", "none", "neither", "nor", "nobody", "nothing", "without"})
_EXTRA_FUNCTION_WORDS = """am i we you our your my me us may might must should shall if so because while whether any
    each every all both other another else many much own itself themselves through throughout during between among upon
    onto within via per according besides like however although though thus often just even only still yet up out off
    over under down become became becomes get gets got having doing done"""
_FUNCTION_WORDS = NON_CONTENT_TERMS | frozenset(_EXTRA_FUNCTION_WORDS.split())
_IRREGULAR_FORMS = """begin began begun,break broke broken,bring brought,build built,buy bought,catch caught,child
    children,choose chose chosen,come came,draw drew drawn,drive drove driven,eat ate eaten,fall fell fallen,feel felt,
    fight fought,find found,flee fled,fly flew flown,give gave given,go went gone goes,grow grew grown,hold held,keep
    kept,know knew known,lead led,leave left,lose lost,make made,man men,mean meant,meet met,pay paid,rise rose risen,
    run ran,say said,see saw seen,seek sought,sell sold,send sent,show shown,sing sang sung,speak spoke spoken,spend
    spent,stand stood,take took taken,teach taught,tell told,think thought,use used uses using,win won,woman women,write
    wrote written,die died dies dying death,lie lay lies"""
_BASE_FORMS = {form: forms[0] for forms in map(str.split, _IRREGULAR_FORMS.split(",")) for form in forms[1:]}
# `\w` excludes combining marks, which the second class adds for Latin, Hebrew, Arabic and Indic scripts.
_LETTER = rf"(?:[^\W\d_{UNSPACED_RANGES}]|[\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0981-\u0dff])"
_WORD = re.compile(
    rf"(?:[A-Z]\.){{2,}}|{_LETTER}+(?:['’][tT]\b)?|(?:(?<![^\s(])[-−])?\d+(?:[.,]\d+)*(?:(?:st|nd|rd|th|['’]?s)\b)?"
    rf"|[{UNSPACED_RANGES}]"
)
_SENTENCE_END = re.compile(
    r"(?:[!?؟।]|(?<!\b[A-Zcv])(?<!\b(?:Dr|Mr|Ms|St|Jr|Mt|No|vs|ca|al))(?<!\b(?:Mrs|Gen|Rev|Fig|e\.g|i\.e))\.)"
    r"[\"'”’)]?(?:\[[^\[\]]{1,20}\]){0,9}(?=\s+[^\sa-z])|[。！？][”」]?|\n(?=\s*?\n)"
)
_DOUBLED_CONSONANT = re.compile(r"([b-df-hj-np-tv-z])\1$")
_MAX_WORD_LENGTH = 60


class Word(NamedTuple):
    start: int
    end: int
    text: str
    term: str
    """The lowercase stem, or the digits of a number."""
    kind: WordKind


def split_sentences(text: str) -> list[tuple[int, int]]:
    """Return the character range of each sentence of `text`, without the whitespace around it."""
    ranges, start = [], 0
    for end in (*(match.end() for match in _SENTENCE_END.finditer(text)), len(text)):
        sentence = text[start:end]
        if stripped := sentence.lstrip():
            ranges.append((end - len(stripped), start + len(sentence.rstrip())))
        start = end
    return ranges


def split_words(text: str, start: int = 0, end: int | None = None) -> list[Word]:
    """Return the words of `text[start:end]`. A spelled number such as "two hundred" is one word."""
    words: list[Word] = []
    for match in _WORD.finditer(text, start, len(text) if end is None else end):
        word = Word(*match.span(), match[0], *classify_word(match[0][:_MAX_WORD_LENGTH]))
        if word.kind == "number" and words and words[-1].kind == "number" and word.start - words[-1].end == 1:
            joined_text = text[words[-1].start : word.end]
            if len(terms := merge_number_words(joined_text.lower().replace("-", " ").split())) == 1:
                word = Word(words.pop().start, word.end, joined_text, terms[0], "number")
        words.append(word)
    return words


@lru_cache(maxsize=1 << 16)
def classify_word(text: str) -> tuple[str, WordKind]:
    """Return the term and the kind of the word `text`. Any capitalized content word is a name."""
    word = text.lower() if text.isascii() else remove_accents(text.casefold()).replace("’", "'").replace("−", "-")
    if word in NEGATIONS or word == "cannot" or word.endswith("n't"):
        return "not", "negation"
    if word in NUMBER_WORDS:
        return merge_number_words([word])[0], "number"
    if text.lstrip("-−")[0].isdecimal():
        return normalize_digits(word), "number"
    if not word or (word in _FUNCTION_WORDS and text not in ("US", "May")):
        return word, "function"
    word = word.replace(".", "")
    term = _DOUBLED_CONSONANT.sub(r"\1", normalize_word(_BASE_FORMS.get(word, word)) if word else text)
    return term, "name" if text[0].isupper() else "content"

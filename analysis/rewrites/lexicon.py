"""English word classes and inflections: closed classes are listed here, and open classes come from LemmInflect."""

import re
from collections.abc import Mapping
from functools import lru_cache


def _split(text: str) -> frozenset[str]:
    return frozenset(text.split())


QUESTION_WORDS = _split("what which who whom whose when where why how")
BE_FORMS, DO_FORMS, HAVE_FORMS = _split("is are was were"), _split("do does did"), _split("has have had")
MODALS = _split("can could may might must shall should will would")
AUXILIARIES = BE_FORMS | DO_FORMS | HAVE_FORMS | MODALS
DETERMINERS = _split("a an the this these those his her its their our your my each every some any another no such")
PRONOUNS = _split("he she it they we you i him them us")
PREPOSITIONS = _split(
    "about above across after against along among around as at before behind below besides between beyond by despite "
    "during for from in inside into near of on onto outside over since through throughout to toward towards under "
    "until upon via with within without"
)
CLAUSE_WORDS = QUESTION_WORDS | _split("that if because while although though whether unless once")
_FUNCTION_WORDS = (
    AUXILIARIES | DETERMINERS | PRONOUNS | PREPOSITIONS | CLAUSE_WORDS | _split("and or but than not other")
)
_ENGLISH_MARKERS = QUESTION_WORDS | _split("the did does")
_ADVERBS = _split("also first last often now still once most best never always ever then later already")


def is_english_question(question: str) -> bool:
    """Whether `question` has an English marker. One that is capitalized after the first word is part of a title."""
    words = re.findall(r"\w+", question)
    return not _ENGLISH_MARKERS.isdisjoint([*map(str.lower, words[:1]), *words])


def is_function_word(word: str) -> bool:
    return word.lower() in _FUNCTION_WORDS


@lru_cache(maxsize=65_536)
def get_lemmas(word: str) -> Mapping[str, tuple[str, ...]]:
    """Return the lemmas of `word` by part of speech, such as NOUN. A function word or a capitalized word has none."""
    import lemminflect  # It imports spaCy.

    return {} if is_function_word(word) or not word.islower() else dict(lemminflect.getAllLemmas(word))


def inflect_verb(lemma: str, tag: str) -> str:
    """Return the form of `lemma` with the Penn Treebank `tag`, such as VBD."""
    import lemminflect

    return str(lemminflect.getInflection(lemma, tag)[0])


@lru_cache(maxsize=65_536)
def get_verb_forms(word: str) -> Mapping[str, str]:
    """Map each Penn Treebank verb tag that `word` can have to its lemma."""
    import lemminflect

    return {
        tag: lemma
        for lemma in reversed(get_lemmas(word).get("VERB", ()))
        for tag in ("VB", "VBZ", "VBD", "VBN", "VBG")
        if word in lemminflect.getInflection(lemma, tag)
    }


def can_be_noun(word: str) -> bool:
    return "NOUN" in get_lemmas(word)


def is_plural_noun(word: str) -> bool:
    return word == "people" or word not in get_lemmas(word).get("NOUN", (word,))


def is_adjective(word: str) -> bool:
    """Whether `word` can be an adjective, and neither a noun nor a verb."""
    return set(get_lemmas(word)) - {"ADV"} == {"ADJ"}


def is_adverb(word: str) -> bool:
    return word in _ADVERBS or (word.endswith("ly") and set(get_lemmas(word)) == {"ADV"})

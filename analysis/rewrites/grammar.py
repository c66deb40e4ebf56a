"""A rule-based parser of English wh-questions. It returns None for a question whose structure it cannot determine."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from analysis.rewrites import lexicon
from analysis.rewrites.lexicon import (
    AUXILIARIES,
    BE_FORMS,
    CLAUSE_WORDS,
    DETERMINERS,
    DO_FORMS,
    HAVE_FORMS,
    PREPOSITIONS,
    QUESTION_WORDS,
    get_verb_forms,
    is_function_word,
)

MAX_QUESTION_WORDS = 40
ADVERBIAL_QUESTION_WORDS = frozenset({"when", "where", "why", "how"})
NAMING_VERBS = frozenset({"call", "name", "consider", "nickname", "title", "term", "rename", "dub"})
_FREQUENT_VERBS = frozenset(
    "take make have get give go hold gain lose win play call find leave say see come run begin pay help".split()  # noqa: SIM905
)
"""Verbs that are also nouns in the lexicon, but rarely in a question."""
_ASIDE = re.compile(
    r"\s*(besides|other than|(aside|apart) from|along with|alongside|in addition to|as well as|like)\b.*,",
    re.IGNORECASE,
)


class ParsedQuestion(NamedTuple):
    """The parts of a question in their order, as in: [As of 1850,] [in] [which] [town] [did] [Ada] [live] [alone]?"""

    lead: list[str]
    preposition: str
    question_word: str
    """Lowercase. `how many` and `how much` are one question word."""
    noun_phrase: list[str]
    auxiliary: str
    subject: list[str]
    """Empty if the wh-phrase is the subject, or is equated with `tail` by a form of `be`."""
    verb: str
    """The verb that follows `subject`, or the finite verb if `auxiliary` is empty. Otherwise empty."""
    tail: list[str]

    def to_text(self) -> str:
        words = [*self.lead, self.preposition, self.question_word, *self.noun_phrase, self.auxiliary, *self.subject]
        return join_sentence([*words, self.verb, *self.tail], "?")


def join_sentence(words: Sequence[str], end_mark: str) -> str:
    text = " ".join(filter(None, words))
    return text[0].upper() + text[1:].removesuffix(end_mark) + end_mark


def split_question(question: str) -> list[str]:
    """Return the words of `question`, with their punctuation. The list is empty unless it has one wh-clause."""
    words = question.strip().rstrip("? ").split()
    if len(words) > MAX_QUESTION_WORDS or re.search(r"[?;:]|\b(and|or) (wh(at|o|ich|en|ere|y)|how)\b", " ".join(words)):
        return []
    return words


def parse_question(question: str) -> ParsedQuestion | None:
    """Parse a question whose wh-phrase comes first, or after an introductory phrase with a comma."""
    words = split_question(question)
    start_index = next((index for index, word in enumerate(words) if word.lower() in QUESTION_WORDS), None)
    if start_index is None:
        return None
    lead, question_word, rest = words[:start_index], words[start_index].lower(), words[start_index + 1 :]
    preposition = lead.pop().lower() if lead and lead[-1].lower() in PREPOSITIONS else ""
    if lead and not (lead[-1].endswith(",") and _is_introduction(lead[0].lower())):
        return None
    if question_word == "how" and rest and rest[0] in ("many", "much"):
        question_word = f"how {rest.pop(0)}"
    verb_index = _find_finite_verb(question_word, rest)
    if verb_index is None or not (tail := rest[verb_index + 1 :]):
        return None
    parsed = ParsedQuestion(lead, preposition, question_word, rest[:verb_index], "", [], "", tail)
    is_adverbial = bool(preposition) or question_word in ADVERBIAL_QUESTION_WORDS or is_time_phrase(parsed)
    if (finite_verb := rest[verb_index]) not in AUXILIARIES:
        return None if is_adverbial else parsed._replace(verb=finite_verb)
    return _split_inverted_clause(parsed._replace(auxiliary=finite_verb), is_adverbial)


def find_aside_end(question: str) -> int:
    """Return the end offset of an opening such as "Besides wool,", or 0. A change there leaves the answer valid."""
    match = _ASIDE.match(question)
    return match.end() if match else 0


def is_time_phrase(parsed: ParsedQuestion) -> bool:
    """Whether the wh-phrase is one like `what year`, which can stand for `in what year`."""
    is_singular_unit = parsed.noun_phrase in (["year"], ["century"], ["decade"], ["month"], ["date"], ["day"])
    return is_singular_unit and parsed.question_word in ("what", "which")


def has_stranded_preposition(words: Sequence[str]) -> bool:
    return bool(words) and words[-1] in PREPOSITIONS


def _is_introduction(word: str) -> bool:
    return word in PREPOSITIONS or word in ("according", "if", "along", "aside", "other", "prior", "compared")


def _is_modifier(word: str) -> bool:
    """Whether the word after `word` continues a noun phrase or an infinitive, and so is not the clause's verb."""
    is_possessive = word.endswith(("'s", "’s", "s'", "s’"))
    return word.lower() in DETERMINERS | PREPOSITIONS | {"and", "or"} or is_possessive or lexicon.is_adjective(word)


def _find_finite_verb(question_word: str, words: list[str]) -> int | None:
    """Return the index of the first auxiliary or finite verb in `words`, which follow `question_word`."""
    if question_word in ADVERBIAL_QUESTION_WORDS:
        return 0 if words and words[0] in AUXILIARIES else None
    for index, (word, next_word) in enumerate(pairwise(words)):
        if word in AUXILIARIES:
            return index
        if word in CLAUSE_WORDS or word.endswith(","):
            return None
        forms = get_verb_forms(word)
        if question_word in ("who", "whom"):
            if forms.keys() & {"VBD", "VBZ"}:
                return index
            if not lexicon.is_adverb(word):
                return None
        elif not (index and _is_modifier(words[index - 1])) and next_word not in AUXILIARIES:
            has_object = next_word in DETERMINERS or (next_word[0].isupper() and index > 0)
            is_unambiguous = not lexicon.can_be_noun(word) and (index > 0 or is_function_word(next_word))
            is_plural_present = "VB" in forms and index > 0 and lexicon.is_plural_noun(words[index - 1])
            if (forms.keys() & {"VBD", "VBZ"} or is_plural_present) and (has_object or is_unambiguous):
                return None if _has_later_finite_verb(_get_main_clause(words[index:])) else index
    return None


def _has_later_finite_verb(clause: list[str]) -> bool:
    """Whether `clause[0]` may be a participle, as in "What tool [used by masons broke]"."""
    has_past_tense = any(
        "VBD" in get_verb_forms(word) and not _is_modifier(previous_word) for previous_word, word in pairwise(clause)
    )
    return not AUXILIARIES.isdisjoint(clause) or (has_past_tense and clause[1] in PREPOSITIONS)


def _get_main_clause(words: list[str]) -> list[str]:
    return words[: next((index for index, word in enumerate(words) if word in CLAUSE_WORDS), len(words))]


def _split_inverted_clause(parsed: ParsedQuestion, is_adverbial: bool) -> ParsedQuestion | None:
    """Move the subject and its verb out of `parsed.tail`, if the subject follows the auxiliary."""
    auxiliary, tail = parsed.auxiliary, parsed.tail
    tag = "VBN" if auxiliary in BE_FORMS | HAVE_FORMS else "VB"
    first_word, next_word, *_ = *(word for word in tail if not lexicon.is_adverb(word)), "", ""
    is_followed_by_verb = first_word in ("be", "been", "being", "have") or (
        tag in get_verb_forms(first_word) and (not next_word or is_function_word(next_word))
    )
    if is_followed_by_verb:  # Who was born in Kent?
        return None if is_adverbial or auxiliary in DO_FORMS else parsed
    if auxiliary in BE_FORMS and not is_adverbial:
        is_naming = get_verb_forms(tail[-1]).get("VBN") in NAMING_VERBS
        if not is_naming and not has_stranded_preposition(tail):  # Who is the mayor?
            return parsed if _is_complement(parsed) else None
    if auxiliary in HAVE_FORMS and parsed.question_word == "who" and lexicon.can_be_noun(first_word):
        return None  # Who had control ...?
    if (index := _find_main_verb(tail, tag)) is not None:
        return parsed._replace(subject=tail[:index], verb=tail[index], tail=tail[index + 1 :])
    if auxiliary in BE_FORMS and is_adverbial and _is_noun_phrase(tail):  # When was the war?
        return parsed._replace(subject=tail, tail=[])
    return parsed if auxiliary in HAVE_FORMS and not is_adverbial and _is_noun_phrase(tail) else None


def _is_complement(parsed: ParsedQuestion) -> bool:
    """Whether `parsed.tail` can follow `X is`."""
    first_word = parsed.tail[0]
    if first_word in PREPOSITIONS or first_word == "there":
        return True
    is_predicate = lexicon.is_adjective(first_word) and has_stranded_preposition(parsed.tail[:2])
    return is_predicate or _is_noun_phrase(parsed.tail)


def _is_noun_phrase(words: list[str]) -> bool:
    """Whether `words` begin like a noun phrase, and have no predicate outside a relative clause."""
    if not (words[0] in DETERMINERS or words[0] == "one" or words[0][0].isupper()) or has_stranded_preposition(words):
        return False
    clause = _get_main_clause(words)
    for previous_word, word, next_word in zip(clause, clause[1:], [*clause[2:], ""], strict=False):
        is_participle = bool(get_verb_forms(word).keys() & {"VBN", "VBG"}) and not _is_modifier(previous_word)
        is_final_adjective = lexicon.is_adjective(word) and (not next_word or next_word in PREPOSITIONS)
        is_second_phrase = word in ("a", "an", "the") and not _is_modifier(previous_word)
        if is_participle or is_final_adjective or is_second_phrase or word in AUXILIARIES:
            return False
    return True


def _find_main_verb(words: list[str], tag: str) -> int | None:
    """Return the index of the verb with `tag` that ends the subject at the start of `words`."""
    clause = _get_main_clause(words)
    indices = [
        index
        for index, (previous_word, word) in enumerate(pairwise(clause), 1)
        if (tag in get_verb_forms(word) or word in (("have", "do") if tag == "VB" else ("had",)))
        and not _is_modifier(previous_word)
    ]
    for index in indices:
        word, next_word = words[index], "".join(words[index + 1 : index + 2])
        if tag == "VBN" and next_word == "by" and index != indices[-1]:
            continue  # A participle inside the subject.
        if word in _FREQUENT_VERBS or not lexicon.can_be_noun(word):
            return index
        has_later_verb = any(not lexicon.can_be_noun(words[other]) for other in indices if other > index)
        if next_word in DETERMINERS or not (next_word == "of" or has_later_verb or index + 1 in indices):
            is_ambiguous = next_word in PREPOSITIONS - {"to"} and index != indices[-1]
            return None if is_ambiguous else index
    return None

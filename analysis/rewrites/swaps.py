"""Rewrites that replace a name or a number. Their rules for capitals and bounds hold only for English."""

import random
import re

from analysis.rewrites import lexicon
from analysis.rewrites.editing import Rewrite, find_and_replace
from analysis.rewrites.grammar import find_aside_end
from qa_data import Example

_REPLACEMENT_NAMES = ("Harrington", "Kingsley", "Preston", "Carlisle", "Bradford", "Dalton", "Thornton", "Belmont")
"""Each names both people and places, and is frequent enough to be in a model's vocabulary."""
_CAPITALIZED_WORD = re.compile(r"(?<![\w.-])[A-ZÀ-Þ][a-zß-ÿ]{2,}(?![\w-]|['’](?!s))")
_NOT_A_NAME = re.compile(
    r"\w+(ese|ish|ian|ican|ean|ic|ern|ism|ist|day)s?|French|Dutch|Greeks?|Germans?|Romans?|Latin|Swiss|Welsh|Arabs?"
    r"|January|February|April|June|July|September|October|November|December"
)
"""Nationalities, doctrines and dates, which a name cannot replace."""
_NUMBER = re.compile(r"(?<![\w.,:/–—-])\d{1,9}(?![\w:/–—-]|[.,]\d)")
_BOUND_BEFORE_NUMBER = re.compile(
    r"\b(before|after|since|until|till|by|to|from|between|and|over|under|than|least|most|about|around|nearly|almost"
    r"|approximately|roughly|top|first|last|as of)\W+(\w+\W+){0,2}$",
    re.IGNORECASE,
)
_BOUND_WINDOW = 40
_YEARS = range(1000, 2100)
_MAX_DAY = 31
_MIN_STEM_LENGTH = 4


def rename_entity(seed: int = 0) -> Rewrite:
    """Return a rewrite that changes one name in both the question and the passage. Gold answers follow the passage."""

    def rewrite(example: Example) -> Example | None:
        if any(answer.span is None for answer in example.answers or ()):
            return None
        names = [match for match in _find_names(example.question) if _is_only_form(match[0], example)]
        if not names or not (replacement := _choose_name(example, names[-1], seed)):
            return None
        return find_and_replace(names[-1][0], replacement)(example)

    return rewrite


def swap_entity(seed: int = 0) -> Rewrite:
    """Return a rewrite that makes a question unanswerable: a name in it becomes one that the passage lacks."""
    return lambda example: make_unanswerable(example, replace_name(example, seed))


def swap_number(seed: int = 0) -> Rewrite:
    """Return a rewrite that makes a question unanswerable: a number in it becomes one that the passage lacks."""
    return lambda example: make_unanswerable(example, replace_number(example, seed))


def make_unanswerable(example: Example, question: str | None) -> Example | None:
    """Return `example` with `question` and no gold answer. A choice such as "A or B" could still be answered."""
    if question is None or not example.answers or re.search(r"\bor\b", question):
        return None
    return example._replace(question=question, answers=())


def replace_name(example: Example, seed: int) -> str | None:
    """Return the question with a new name in place of one that the passage has and no gold answer has."""
    question = example.question
    names = _find_names(question, find_aside_end(question))
    for index, name in enumerate(names):
        if name[0] not in example.context or any(name[0] in text for text in example.gold_texts):
            continue
        last_name = name
        for other in names[index + 1 :]:  # A full name is replaced as a whole.
            if other.start() == last_name.end() + 1:
                last_name = other
        if question.count(name[0]) == 1 and (replacement := _choose_name(example, last_name, seed)):
            return replace_word(question, name.start(), last_name.end(), replacement)
    return None


def replace_number(example: Example, seed: int) -> str | None:
    """Return the question with a new number in place of one that the passage states exactly.

    A bound, as in "after 1850", can also hold for the new number, so it is never replaced.
    """
    question, context = example.question, example.context
    if not lexicon.is_english_question(question):
        return None
    for match in _NUMBER.finditer(question, find_aside_end(question)):
        value = int(match[0])
        mentions = [other for other in _NUMBER.finditer(context) if other[0] == match[0]]
        if value < 2 or not mentions or any(map(_is_bound, [match, *mentions])):
            continue
        passage_numbers = {int(text) for text in re.findall(r"\d{1,9}", context)}
        if value in _YEARS:  # Earlier than every year in the passage, and so outside its periods.
            first_year = min(number for number in passage_numbers if number in _YEARS)
            candidates = range(first_year - 40, first_year - 10)
        elif value <= _MAX_DAY:  # It may be a day of a month.
            candidates = range(2, _MAX_DAY - 2)
        else:
            candidates = range(value + 2 + value // 5, value + 9 + value // 5)
        if unused_values := [number for number in candidates if number not in passage_numbers]:
            replacement = random.Random(f"{seed} {example.id}").choice(unused_values)
            return question[: match.start()] + str(replacement) + question[match.end() :]
    return None


def replace_word(text: str, start: int, end: int, replacement: str) -> str:
    """Replace `text[start:end]` with `replacement`, which begins with a consonant, and adapt an article before it."""
    return re.sub(r"\b([Aa])n $", r"\1 ", text[:start]) + replacement + text[end:]


def _find_names(question: str, start: int = 0) -> list[re.Match[str]]:
    """Return the capitalized words of `question[start:]` that are not common English words."""
    if not lexicon.is_english_question(question):  # German, for one, capitalizes every noun.
        return []
    return [
        match
        for match in _CAPITALIZED_WORD.finditer(question, start)
        if match.start() > 0
        and not (lexicon.is_function_word(match[0]) or lexicon.get_lemmas(match[0].lower()))
        and not _NOT_A_NAME.fullmatch(match[0])
    ]


def _is_only_form(name: str, example: Example) -> bool:
    """Whether the passage has `name`, and no related form or article that a replacement would leave behind."""
    stem = re.escape(name[: max(_MIN_STEM_LENGTH, len(name) - 3)])
    pattern = re.compile(rf"\b(?:an )?{stem}\w*", re.IGNORECASE)
    return set(pattern.findall(example.context)) == set(pattern.findall(example.question)) == {name}


def _choose_name(example: Example, name: re.Match[str], seed: int) -> str | None:
    """Return a name that `example` lacks, in the plural if `name` follows "the" and ends in "s"."""
    candidates = [text for text in _REPLACEMENT_NAMES if text not in example.context and text not in example.question]
    is_plural = re.search("[^isu]s$", name[0]) is not None and name.string[: name.start()].lower().endswith("the ")
    return random.Random(f"{seed} {example.id}").choice(candidates) + "s" * is_plural if candidates else None


def _is_bound(number: re.Match[str]) -> bool:
    return bool(_BOUND_BEFORE_NUMBER.search(number.string, max(0, number.start() - _BOUND_WINDOW), number.start()))

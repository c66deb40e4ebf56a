"""Distracting sentences in the manner of Jia and Liang (2017): a changed question, stated with a false answer."""

import re
from itertools import pairwise

from analysis.results.linguistics import classify_answer_type
from analysis.rewrites import lexicon
from analysis.rewrites.editing import Rewrite
from analysis.rewrites.grammar import (
    NAMING_VERBS,
    ParsedQuestion,
    find_aside_end,
    has_stranded_preposition,
    is_time_phrase,
    join_sentence,
    parse_question,
    split_question,
)
from analysis.rewrites.swaps import replace_name, replace_number, replace_word
from qa_data import Example
from qa_data.text.tokens import tokenize

_FALSE_ANSWERS = {
    "date": ("1387", "1764"),
    "number": ("438", "67"),
    "name": ("Marlowe Point", "Osterley"),
    "person": ("Edith Marlowe", "Hugh Osterley"),
    "phrase": ("basket weaving", "copper plating"),
    "plural": ("copper kettles", "woven baskets"),
}
_ADVERBIALS = {
    "when": ("in", "date"),
    "where": ("in", "name"),
    "why": ("because of", "phrase"),
    "how": ("by means of", "phrase"),
}
"""The preposition and the type of the answer to each adverbial question word."""
_DO_TAGS = {"did": "VBD", "does": "VBZ", "do": "VB"}
_PLURAL_AUXILIARIES = ("are", "were", "have")
_WORD = re.compile(r"[^\s?]+")
_QUALIFIER = "rival"
_NOUN_PHRASE_OPENERS = ("the", "a", "an", "his", "her", "its", "their", "of", "with", "for", "from", "by")


def add_distractor(sentence: str = "", seed: int = 0) -> Rewrite:
    """Return a rewrite that appends `sentence`, or by default a sentence generated from an English question."""

    def rewrite(example: Example) -> Example | None:
        distractor = sentence.strip() or _build_distractor(example, seed)
        return example._replace(context=f"{example.context} {distractor}") if distractor else None

    return rewrite


def _build_distractor(example: Example, seed: int) -> str | None:
    """Return a statement that answers a question about another name, number or thing, and so leaves the gold valid."""
    for question in (replace_name(example, seed), replace_number(example, seed), _qualify_last_noun(example.question)):
        if question is None or " or " in question:
            continue
        parsed = parse_question(question)
        words = _build_statement(parsed, example) if parsed else _fill_final_question_word(question, example)
        # A change inside the wh-phrase is lost with it, and the statement would then answer the original question.
        if words and set(split_question(question)) - set(split_question(example.question)) <= {
            *" ".join(words).split()
        }:
            return join_sentence(words, ".")
    return None


def _qualify_last_noun(question: str) -> str | None:
    """Return `question` about something else: "the treaty" becomes "the rival treaty"."""
    if _QUALIFIER in question:
        return None
    for previous, word in reversed(list(pairwise(_WORD.finditer(question, find_aside_end(question))))):
        is_noun = lexicon.can_be_noun(word[0]) and "ADJ" not in lexicon.get_lemmas(word[0])
        is_phrase_start = previous[0] in _NOUN_PHRASE_OPENERS or previous[0].endswith(("'s", "’s"))
        if is_noun and is_phrase_start and not word[0].endswith("ing") and not question.startswith(" of ", word.end()):
            return replace_word(question, *word.span(), f"{_QUALIFIER} {word[0]}")
    return None


def _choose_false_answer(answer_type: str, example: Example) -> str:
    preferred, alternative = _FALSE_ANSWERS[answer_type]
    return alternative if any(word in example.context for word in preferred.split()) else preferred


def _build_answer(parsed: ParsedQuestion, example: Example, is_plural: bool = False) -> str:
    """Return a false answer that can replace the wh-phrase of `parsed`."""
    question_word, noun_phrase = parsed.question_word, parsed.noun_phrase
    number = _choose_false_answer("number", example)
    if question_word == "how many":
        return " ".join([number, *noun_phrase])
    if question_word == "how much":
        return " ".join([f"{number} tons of", *noun_phrase]).replace(" of of ", " of ") if noun_phrase else f"${number}"
    if noun_phrase[:1] in (["percent"], ["percentage"]):
        return " ".join(["a ninth" if "67" in example.context else "67 percent", *noun_phrase[1:]])
    if question_word in _ADVERBIALS:
        answer_type = _ADVERBIALS[question_word][1]
    elif question_word in ("who", "whom"):
        answer_type = "person"
    elif is_time_phrase(parsed):
        answer_type = "date"
    else:
        gold = example.gold_texts[0] if example.answers else ""
        answer_type = classify_answer_type(gold, tokenize(gold))
    if is_plural and answer_type in ("name", "person"):
        return " and ".join(_FALSE_ANSWERS[answer_type])
    return _choose_false_answer("plural" if is_plural else answer_type, example)


def _build_statement(parsed: ParsedQuestion, example: Example) -> list[str] | None:
    """Return the words of `parsed` in declarative order, with a false answer in place of the wh-phrase."""
    if parsed.question_word == "whose" or (parsed.question_word, parsed.subject[:1]) == ("how much", []):
        return None
    if not parsed.subject:
        is_plural = parsed.auxiliary in _PLURAL_AUXILIARIES or set(lexicon.get_verb_forms(parsed.verb)) == {"VB"}
        answer = _build_answer(parsed, example, is_plural)
        if parsed.tail[0] == "there":
            return [*parsed.lead, "there", parsed.auxiliary, answer, *parsed.tail[1:]]
        adverbs = [word for word in parsed.noun_phrase[-1:] if lexicon.is_adverb(word) and word not in answer]
        return [*parsed.lead, answer, *adverbs, parsed.auxiliary, parsed.verb, *parsed.tail]
    if (predicate := _fill_gap(parsed, _build_answer(parsed, example))) is None:
        return None
    subject = parsed.subject
    if tag := _DO_TAGS.get(parsed.auxiliary):
        if "not" in subject:
            return None
        return [*parsed.lead, *subject, lexicon.inflect_verb(parsed.verb, tag), *predicate]
    end_index = len(subject)
    while end_index > 1 and (lexicon.is_adverb(subject[end_index - 1]) or subject[end_index - 1] in ("not", "being")):
        end_index -= 1
    return [*parsed.lead, *subject[:end_index], parsed.auxiliary, *subject[end_index:], parsed.verb, *predicate]


def _fill_gap(parsed: ParsedQuestion, answer: str) -> list[str] | None:
    """Return `parsed.tail` with `answer` at the position that the wh-phrase was moved from, if that is clear."""
    tail = parsed.tail
    if has_stranded_preposition(tail):
        is_particle = parsed.preposition or parsed.question_word in ("when", "why", "how")
        return None if is_particle else [*tail, answer]
    if parsed.preposition:
        return [*tail, parsed.preposition, answer]
    if parsed.question_word in _ADVERBIALS or is_time_phrase(parsed):
        return [*tail, _ADVERBIALS.get(parsed.question_word, _ADVERBIALS["when"])[0], answer]
    if parsed.verb == "do" or "do" in tail:
        return None
    if not tail:
        return [answer]
    if NAMING_VERBS.intersection(lexicon.get_verb_forms(parsed.verb).values()) and tail[0] not in lexicon.PREPOSITIONS:
        return [*tail, answer]
    if tail[-2:-1] == ["to"] and "VB" in lexicon.get_verb_forms(tail[-1]):
        return [*tail, answer] if len(tail) == 2 else None
    has_second_gap = len(tail) > 1 and (
        tail[1] in lexicon.PREPOSITIONS | lexicon.CLAUSE_WORDS or "VB" in lexicon.get_verb_forms(tail[1])
    )
    return [answer, *tail] if tail[0] in lexicon.PREPOSITIONS and not has_second_gap else None


def _fill_final_question_word(question: str, example: Example) -> list[str] | None:
    """Return the statement for a question in declarative order, such as "The mill stands in which town?"."""
    words = split_question(question)
    indices = [index for index, word in enumerate(words) if word.lower() in lexicon.QUESTION_WORDS]
    if len(indices) != 1 or words[0].lower() in lexicon.AUXILIARIES:
        return None
    clause, (question_word, *noun_phrase) = words[: indices[0]], words[indices[0] :]
    has_verb = any(word in lexicon.AUXILIARIES or "VBD" in lexicon.get_verb_forms(word) for word in clause)
    if not has_verb or question_word not in ("what", "which", "who", "whom") or len(noun_phrase) > 2:
        return None
    if any(map(lexicon.is_function_word, noun_phrase)) or clause[-1] in lexicon.DETERMINERS or "," in clause[-1]:
        return None
    return [*clause, _build_answer(ParsedQuestion([], "", question_word, noun_phrase, "", [], "", []), example)]

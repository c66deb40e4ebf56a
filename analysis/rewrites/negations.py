"""Rewrites that add a negation: one that changes what is asked, and one that does not."""

import random
import re

from analysis.mismatch.words import split_sentences, split_words
from analysis.rewrites import lexicon
from analysis.rewrites.editing import Rewrite
from analysis.rewrites.grammar import ParsedQuestion, join_sentence, parse_question
from analysis.rewrites.swaps import make_unanswerable
from qa_data import Example

_HARMLESS_TEMPLATES = (
    ("Sorry to pry, but {}", "Not to pry, but {}"),
    ("Sorry to be a bother, but {}", "Not to be a bother, but {}"),
    ("{}, if known at all", "{}, if not a secret"),
    ("{}, just in case it matters", "{}, whether or not it matters"),
)
"""Pairs of equal length, without and with a negation. A phrase such as "I want to know:" is no control, because it
makes some models abstain by itself."""
_CONTRAST = re.compile(
    r"\b(except|unlike|instead|rather than|unable|(fail|refus|lack|exclud|reject|declin)(e|es|s|ed|ing)?)\b",
    re.IGNORECASE,
)


def negate_question(example: Example) -> Example | None:
    """Make the question unanswerable by negating its main verb.

    Return None if the question is already negative, or if a negative sentence of the passage shares a word with it.
    """
    parsed = parse_question(example.question)
    if parsed is None or (parsed.subject and not parsed.verb):  # "When was the war not?" is not idiomatic.
        return None
    if _is_negative(example.question) or _has_related_negative_sentence(example):
        return None
    return make_unanswerable(example, _negate_main_verb(parsed).to_text())


def add_harmless_phrase(negated: bool = True, seed: int = 0) -> Rewrite:
    """Return a rewrite that adds a phrase such as "Not to pry, but" to an English question, whose answer stays.

    With `negated=False` and the same `seed`, the same questions get a control such as "Sorry to pry, but".
    """

    def rewrite(example: Example) -> Example | None:
        question = example.question.strip().rstrip("? ")
        first_word = question.partition(" ")[0].lower()
        if first_word not in lexicon.QUESTION_WORDS or _is_negative(question):
            return None
        template = random.Random(f"{seed} {example.id}").choice(_HARMLESS_TEMPLATES)[negated]
        return example._replace(question=join_sentence([template.format(question[0].lower() + question[1:])], "?"))

    return rewrite


def _negate_main_verb(parsed: ParsedQuestion) -> ParsedQuestion:
    if parsed.subject:
        subject = parsed.subject
        index = len(subject) - (len(subject) > 1 and lexicon.is_adverb(subject[-1]))
        return parsed._replace(subject=[*subject[:index], "not", *subject[index:]])
    if not parsed.auxiliary:
        forms = lexicon.get_verb_forms(parsed.verb)
        tag = next(tag for tag in ("VBD", "VBZ", "VB") if tag in forms)
        return parsed._replace(auxiliary={"VBD": "did not", "VBZ": "does not", "VB": "do not"}[tag], verb=forms[tag])
    first_word, *other_words = parsed.tail
    if parsed.auxiliary in lexicon.HAVE_FORMS and (first_word in {*lexicon.DETERMINERS, "one"} or first_word.istitle()):
        auxiliary = {"had": "did not", "has": "does not", "have": "do not"}[parsed.auxiliary]
        return parsed._replace(auxiliary=auxiliary, verb="have")
    if first_word == "there":
        return parsed._replace(tail=["there", "not", *other_words])
    return parsed._replace(auxiliary="cannot" if parsed.auxiliary == "can" else f"{parsed.auxiliary} not")


def _is_negative(text: str) -> bool:
    return bool(_CONTRAST.search(text)) or any(word.kind == "negation" for word in split_words(text))


def _has_related_negative_sentence(example: Example) -> bool:
    question_terms = {word.term for word in split_words(example.question) if word.kind != "function"}
    sentences = (example.context[start:end] for start, end in split_sentences(example.context))
    return any(
        _is_negative(sentence)
        and (
            any(word.term in question_terms for word in split_words(sentence))
            or any(text in sentence for text in example.gold_texts)
        )
        for sentence in sentences
    )

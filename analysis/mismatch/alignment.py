"""Aligns a question with its best-matching sentence, and names the difference by the first rule that applies."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from analysis.equivalence.terms import is_misspelling
from analysis.mismatch.antonyms import get_antonyms
from analysis.mismatch.sentences import Sentence, SentenceIndex, get_key, get_sentence_index, is_content
from analysis.mismatch.words import Word, WordKind, split_words

MISMATCHES = {
    "negation": "One of the two is negated, and the other is not.",
    "antonym": "A word of the question has its opposite in the sentence.",
    "number": "The question has a number that the sentence lacks or uses for something else.",
    "entity": "The question has a name or noun that replaces one of the sentence, or that belongs elsewhere.",
    "other": "The sentence lacks some other word of the question.",
    "none": "The sentence has all the question's content words, apart from those that describe the answer.",
}
MAX_QUESTION_WORDS = 200

Span = tuple[int, int]
_Difference = tuple[Word | None, Word | None]
"""A word of the question and its counterpart in the sentence. None stands for an absent word."""

_FRAME_WORDS = """name named call called term word type kind sort example year date time mean refer known considered
    happen occur located stand describe use made thing way reason part amount number percentage"""
_FRAME_KEYS = frozenset(map(get_key, split_words(_FRAME_WORDS)))
"""Words that frame a question, and that its sentence need not repeat."""
_IMPLICIT_NEGATION_KEYS = frozenset(
    map(get_key, split_words("lack fail refuse unable absence unlike except instead rather"))
)
_ENGLISH_QUESTION_MARKERS = frozenset({"what", "which", "who", "when", "where", "why", "how", "did", "does"})
_YES_NO_OPENINGS = [[word] for word in ("is", "are", "was", "were", "do", "does", "did", "can", "has", "have", "will")]
_NOUN_MARKERS = frozenset(map(get_key, split_words("a an the of in for by from on with as at and s its their his her")))
_YEAR = re.compile(r"(?:1\d|20)\d\ds?")


class Alignment(NamedTuple):
    mismatch: str
    """A key of `MISMATCHES`."""
    overlap: int
    """The percentage of the question's content words that the sentence has."""
    sentence: Span | None
    """The sentence's character range in the passage. None if no sentence shares a content word with the question."""
    question_spans: tuple[Span, ...]
    """The words of the question that the sentence lacks."""
    passage_spans: tuple[Span, ...]
    """The words that the sentence has in their position."""
    question_evidence: Span | None
    """The word of the question that decides `mismatch`, if any."""
    passage_evidence: Span | None
    """Its counterpart in the sentence, if any."""


@lru_cache(maxsize=16)
def align_question(question: str, context: str) -> Alignment:
    """Return what differs between `question` and the sentence of `context` that best matches it."""
    words = split_words(question)[-MAX_QUESTION_WORDS:]
    if not any(word.text.islower() for word in words):  # Capitals then do not mark names.
        words = [word._replace(kind="content") if word.kind == "name" else word for word in words]
    return _SentencePair(Sentence(words, (0, len(question))), get_sentence_index(context)).align()


class _SentencePair:
    def __init__(self, question: Sentence, index: SentenceIndex) -> None:
        self.question, self.index = question, index
        self.sentence = index.find_best_sentence(question) or Sentence((), (0, 0))
        self.substitutions = [
            (position, word, self._find_counterpart(position))
            for position, word in enumerate(question.words)
            if is_content(word) and not self._is_matched(word) and not self._is_frame(position)
        ]

    def align(self) -> Alignment:
        rules = [("number", self._find_numbers)]
        if self.index.is_english or not _ENGLISH_QUESTION_MARKERS.isdisjoint(self.question.key_set):
            rules = [("negation", self._find_negations), ("antonym", self._find_antonyms), *rules]
            rules.append(("entity", self._find_entities))
        default: tuple[str, _Difference] = ("other" if self.substitutions else "none", (None, None))
        mismatch, evidence = next(((name, difference) for name, rule in rules for difference in rule()), default)
        differences = [evidence, *((word, counterpart) for _, word, counterpart in self.substitutions)]
        question_spans, passage_spans = (
            tuple(sorted({(word.start, word.end) for word in words if word}))
            for words in zip(*differences, strict=True)
        )
        question_evidence, passage_evidence = ((word.start, word.end) if word else None for word in evidence)
        is_matched = {get_key(word): self._is_matched(word) for word in self.question.words if is_content(word)}
        overlap = 100 * sum(is_matched.values()) // max(1, len(is_matched))
        sentence = self.sentence.span if self.sentence.words else None
        return Alignment(
            mismatch, overlap, sentence, question_spans, passage_spans, question_evidence, passage_evidence
        )

    def _is_matched(self, word: Word) -> bool:
        return get_key(word) in self.sentence.key_set

    def _is_misspelled(self, word: Word) -> bool:
        return any(is_misspelling(word.term, other.term) for other in self.sentence.words if is_content(other))

    def _is_frame(self, position: int) -> bool:
        """Whether the question's word at `position` describes the answer, as "city" does in "Which city"."""
        word, preceding_keys = self.question.words[position], self.question.keys[max(0, position - 2) : position]
        if word.kind == "number":
            return word.text.lower() == "one"
        return word.kind == "content" and (
            self.question.keys[position] in _FRAME_KEYS
            or preceding_keys[-1:] in (["what"], ["which"], ["how"])
            or preceding_keys in (["how", "many"], ["how", "much"])
        )

    def _find_counterpart(self, position: int) -> Word | None:
        """Return the sentence's word that has the same neighbors as the question's word at `position`."""
        question, sentence = self.question, self.sentence
        best_word, best_score = None, 1
        is_number = question.words[position].kind == "number"
        for index, word in enumerate(sentence.words):
            if sentence.keys[index] in question.key_set or not is_content(word) or (word.kind == "number") != is_number:
                continue
            score = 0  # 2 for each shared content word, and 1 for each shared function word.
            for step in (-1, 1):
                left, right = position + step, index + step
                while (
                    0 <= left < len(question.keys)
                    and 0 <= right < len(sentence.keys)
                    and question.keys[left] == sentence.keys[right]
                ):
                    score += 1 + is_content(question.words[left])
                    left, right = left + step, right + step
            if score > best_score:
                best_word, best_score = word, score
        return best_word

    def _find_negations(self) -> Iterator[_Difference]:
        question, sentence = self.question, self.sentence
        question_scopes, sentence_scopes = _list_negation_scopes(question), _list_negation_scopes(sentence)
        negated_keys = {key for _, before, after in sentence_scopes for key in (*before, *after)}
        for word, _, after in question_scopes:
            if after and word.text != "without":
                is_shared = (word.term, after[0]) in self.index.bigrams or not negated_keys.isdisjoint(after[:2])
            else:
                is_shared = bool(sentence_scopes)
            if word.kind == "negation" and not is_shared:
                yield word, None
        if not question_scopes and question.keys[:1] not in _YES_NO_OPENINGS:
            for word, _, after in sentence_scopes:
                if word.kind == "negation" and len(after) > 1 and question.key_set.issuperset(after[:2]):
                    yield None, word

    def _find_antonyms(self) -> Iterator[_Difference]:
        question, sentence = self.question, self.sentence
        question_terms, sentence_terms = ({word.term for word in text.words} for text in (question, sentence))
        for position, word in enumerate(question.words):
            opposed_terms = get_antonyms(word.term) & sentence_terms
            if not opposed_terms or question.keys[position - 1 : position] == ["how"]:  # "How old" implies no age.
                continue
            for index, opposite in enumerate(sentence.words):
                if opposite.term not in opposed_terms or opposite.term in question_terms:
                    continue
                has_synonym = not get_antonyms(opposite.term).isdisjoint(sentence_terms)
                if not has_synonym or self._is_replacement(position, index):
                    yield word, opposite

    def _find_numbers(self) -> Iterator[_Difference]:
        question, sentence = self.question, self.sentence
        for _, word, counterpart in self.substitutions:
            if word.kind == "number" and counterpart:
                yield word, counterpart
            elif word.kind == "number" and not word.text[0].isalpha():
                rivals = (
                    rival
                    for rival, key in zip(sentence.words, sentence.keys, strict=True)
                    if rival.kind == "number" and key not in question.key_set and _is_year(rival) == _is_year(word)
                )
                if (rival := next(rivals, None)) or get_key(word) not in self.index.postings:
                    yield word, rival
        for position, index in self._find_recombinations("number"):
            yield question.words[position], sentence.words[index]

    def _find_entities(self) -> Iterator[_Difference]:
        substitutions = [entry for entry in self.substitutions if not self._is_misspelled(entry[1])]
        for position, word, counterpart in substitutions:
            is_topic = len(self.index.postings.get(get_key(word), ())) > 1  # The sentence may refer to it by a pronoun.
            if word.kind == "name" and position and (counterpart or not is_topic):
                yield word, counterpart
        for position, index in self._find_recombinations("name"):
            yield self.question.words[position], self.sentence.words[index]
        for position, word, counterpart in substitutions:
            replaces_noun = counterpart is not None and _is_noun(self.sentence, self.sentence.words.index(counterpart))
            signals = (_is_noun(self.question, position), replaces_noun, get_key(word) in self.index.postings)
            if word.kind == "content" and sum(signals) >= 2:
                yield word, counterpart
        for position, index in self._find_recombinations("name", "content"):
            is_noun_pair = _is_noun(self.question, position) and _is_noun(self.sentence, index)
            if is_noun_pair and self.sentence.keys[index] not in self.question.key_set:
                yield self.question.words[position], self.sentence.words[index]

    def _find_recombinations(self, *kinds: WordKind) -> Iterator[tuple[int, int]]:
        """Yield the positions in question and sentence of two words of `kinds`, where the first replaces the second
        although the sentence has both."""
        for position, word in enumerate(self.question.words):
            if word.kind in kinds and self._is_matched(word):
                for index, other in enumerate(self.sentence.words):
                    if other.kind in kinds and self._is_replacement(position, index):
                        yield position, index

    def _is_replacement(self, position: int, index: int) -> bool:
        """Whether the words at `position` and `index` share a neighbor that the passage never puts by the first."""
        question = self.question
        return any(
            question.get_adjacent_key(position, step) is not None
            and is_content(question.words[position + step])
            and self.sentence.get_adjacent_key(index, step) == question.keys[position + step]
            and (question.keys[position], question.keys[position + step])[::step] not in self.index.bigrams
            for step in (1, -1)
        )


def _is_year(word: Word) -> bool:
    return _YEAR.fullmatch(word.text) is not None


def _is_noun(sentence: Sentence, position: int) -> bool:
    """Whether the word at `position` is a name, or is within three content words after a determiner or preposition."""
    word = sentence.words[position]
    if word.kind == "name" or word.text.endswith(("ed", "ly")):
        return word.kind == "name"
    preceding_words = reversed(sentence.words[max(0, position - 3) : position])
    return next((other.term for other in preceding_words if not is_content(other)), "") in _NOUN_MARKERS


def _list_negation_scopes(sentence: Sentence) -> list[tuple[Word, list[str], list[str]]]:
    """Return each explicit or implicit negation, with the keys of one content word before it and three after it."""
    words = sentence.words
    return [
        (word, _list_content_keys(words[:index])[-1:], _list_content_keys(words[index + 1 :])[:3])
        for index, word in enumerate(words)
        if (word.kind == "negation" or sentence.keys[index] in _IMPLICIT_NEGATION_KEYS)
        and sentence.keys[index + 1 : index + 2] != ["only"]
        and sentence.keys[index - 1 : index] != ["or"]
    ]


def _list_content_keys(words: Sequence[Word]) -> list[str]:
    return [get_key(word) for word in words if is_content(word)]

"""An inverted index over the sentences of a passage, which finds the one that best matches a question."""

import math
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from heapq import nlargest
from itertools import batched, pairwise

from analysis.mismatch.words import Word, split_sentences, split_words

MAX_SENTENCE_WORDS = 150
"""A longer sentence is split, which bounds the time per question."""
_MAX_POSTINGS = 100
_SHORTLIST_SIZE = 4
_BIGRAM_WEIGHT = 0.5
_KEY_LENGTH = 6
_ENGLISH_WORDS = frozenset({"the", "of", "and", "is", "are", "were", "that", "with", "by", "from", "it", "has"})
_MIN_ENGLISH_FRACTION = 0.05


def get_key(word: Word) -> str:
    """Return the value by which words match. A stem is truncated, so that "inventor" matches "invent"."""
    return word.term.removesuffix("s") if word.kind == "number" else word.term[:_KEY_LENGTH]


def is_content(word: Word) -> bool:
    return word.kind not in ("function", "negation")


class Sentence:
    def __init__(self, words: Sequence[Word], span: tuple[int, int]) -> None:
        self.words, self.span = words, span
        self.keys = list(map(get_key, words))
        self.key_set = set(self.keys)
        self.bigrams = set(pairwise(self.keys))

    def get_adjacent_key(self, index: int, step: int) -> str | None:
        """Return the key at `index + step`, if at most one character separates that word from the one at `index`."""
        left, right = sorted((index, index + step))
        is_adjacent = left >= 0 and right < len(self.words) and self.words[right].start - self.words[left].end <= 1
        return self.keys[index + step] if is_adjacent else None


class SentenceIndex:
    def __init__(self, context: str) -> None:
        self.sentences: list[Sentence] = []
        self.postings: dict[str, list[int]] = defaultdict(list)
        self.bigrams: set[tuple[str, str]] = set()
        for start, end in split_sentences(context):
            chunks = list(batched(split_words(context, start, end), MAX_SENTENCE_WORDS, strict=False))
            for words in chunks:
                sentence = Sentence(words, (start, end) if len(chunks) == 1 else (words[0].start, words[-1].end))
                for key in sentence.key_set:
                    self.postings[key].append(len(self.sentences))
                self.sentences.append(sentence)
                self.bigrams |= sentence.bigrams
        is_english_word = [key in _ENGLISH_WORDS for sentence in self.sentences for key in sentence.keys]
        self.is_english = sum(is_english_word) > _MIN_ENGLISH_FRACTION * len(is_english_word)

    def find_best_sentence(self, question: Sentence) -> Sentence | None:
        """Return the sentence with the rarest shared words and most shared bigrams. None if no word is shared."""
        weights = {
            key: math.log(1 + len(self.sentences) / len(self.postings[key]))
            for word, key in zip(question.words, question.keys, strict=True)
            if is_content(word) and key in self.postings
        }
        scores: dict[int, float] = defaultdict(float)
        for key, weight in weights.items():
            for index in self.postings[key][:_MAX_POSTINGS]:
                scores[index] += weight

        def score_sentence(index: int) -> tuple[float, int]:
            sentence = self.sentences[index]
            word_score = math.fsum(weights[key] for key in sentence.key_set.intersection(weights))
            return word_score + _BIGRAM_WEIGHT * len(sentence.bigrams & question.bigrams), -index

        shortlist = nlargest(_SHORTLIST_SIZE, scores, key=scores.__getitem__)
        return self.sentences[max(shortlist, key=score_sentence)] if shortlist else None


get_sentence_index = lru_cache(maxsize=4)(SentenceIndex)

"""Builds a compact word vector table from a GloVe text file or a spaCy pipeline."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from qa_data import Example, InputError
from qa_data.text.tokens import tokenize
from qa_models.checkpoint.vectors import WordVectors

VOCABULARY_SIZE = 80_000
# By Zipf's law, the word of this rank in the source is as likely as a word that occurs in one training article.
RANK_OF_ONE_ARTICLE = 50_000


def build_table(source: str, training: Iterable[Example], size: int = VOCABULARY_SIZE) -> WordVectors:
    """Return the vectors of the `size` likeliest words, by rank in `source` and article frequency in `training`."""
    path = Path(source).expanduser()
    words, matrix = _read_glove(path) if path.is_file() else _read_spacy(source)
    source_rows: dict[str, int] = {}
    for row, word in enumerate(words):
        if word.strip():
            source_rows.setdefault(word.lower(), row)
    article_counts = _count_articles(training)
    likelihood = {word: article_counts[word] + RANK_OF_ONE_ARTICLE / rank for rank, word in enumerate(source_rows, 1)}
    vocabulary = sorted(likelihood, key=likelihood.__getitem__, reverse=True)[:size]
    return WordVectors.from_matrix(vocabulary, matrix[[source_rows[word] for word in vocabulary]])


def _count_articles(examples: Iterable[Example]) -> Counter[str]:
    texts: defaultdict[str, set[str]] = defaultdict(set)
    for example in examples:
        texts[example.title or example.context].update((example.context, example.question))
    counts: Counter[str] = Counter()
    for article in texts.values():
        counts.update({word.lower() for text in article for word in tokenize(text).words})
    return counts


def _read_glove(path: Path) -> tuple[list[str], NDArray[np.float32]]:
    words: list[str] = []
    rows: list[NDArray[np.float32]] = []
    try:
        with path.open(encoding="utf-8-sig") as file:
            for line in filter(None, map(str.rstrip, file)):
                if not rows and len(line.split()) == 2 and line.replace(" ", "").isdigit():
                    continue  # word2vec's and fastText's header: word count and size
                # Some GloVe "words" contain spaces, so the first line determines the number of numeric fields.
                word, *values = line.rsplit(None, len(rows[0]) if rows else -1)
                words.append(word)
                rows.append(np.array(values, np.float32))
        matrix = np.stack(rows)
    except ValueError as error:
        raise InputError(f"{path} is not a GloVe text file (a word and its numbers on each line): {error}") from error
    if not matrix.size or not np.isfinite(matrix).all():
        raise InputError(f"{path} needs a word and finite numbers on each line.")
    return words, matrix


def _read_spacy(name: str) -> tuple[list[str], NDArray[np.float32]]:
    import spacy

    try:
        vocabulary = spacy.load(name).vocab
    except OSError as error:
        raise InputError(f"No word vectors '{name}'. Give a GloVe text file or an installed spaCy pipeline.") from error
    entries = list(vocabulary.vectors.key2row.items())  # The keys are sorted by frequency; the rows are not.
    if not entries:
        raise InputError(f"The spaCy pipeline '{name}' has no word vectors. Use one that ends in _md or _lg.")
    matrix = np.asarray(vocabulary.vectors.data, np.float32)
    return [vocabulary.strings[key] for key, _ in entries], matrix[[row for _, row in entries]]

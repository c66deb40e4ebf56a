"""Questions, gold answers and datasets."""

import hashlib
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from types import MappingProxyType
from typing import NamedTuple, overload

from qa_data.copies import find_original_ids
from qa_data.metrics import METRICS_BY_NAME, OFFICIAL, PER_CHARACTER, Metric
from qa_data.scorers import check_scorer_name, detect_question_scripts, select_metrics
from qa_data.storage import hash_values
from qa_data.text.scripts import Script, is_mostly_unspaced


class Answer(NamedTuple):
    text: str
    start: int | None
    """Character offset in the passage; None if the text does not occur there."""

    @property
    def span(self) -> tuple[int, int] | None:
        return None if self.start is None else (self.start, self.start + len(self.text))


class Example(NamedTuple):
    id: str
    question: str
    context: str
    answers: tuple[Answer, ...] | None = None
    """Empty if the question is unanswerable; None if it is unlabeled."""
    title: str = ""
    extra: Mapping[str, str] = MappingProxyType({})
    """The columns of the source file that have no role."""

    @property
    def gold_texts(self) -> list[str]:
        return [answer.text for answer in self.answers or ()]


@dataclass(frozen=True, eq=False)
class Dataset(Sequence[Example]):
    """Examples with distinct ids. Either all have gold labels or none has."""

    name: str
    examples: tuple[Example, ...]
    notices: tuple[str, ...] = ()
    """User-facing warnings about the reader's repairs and assumptions."""
    repeated_ids: frozenset[str] = frozenset()
    """Ids that the file assigns to several questions. The reader has made the examples' ids distinct."""
    passage_marker: str | None = None
    """The no-answer marker that is appended to every passage, such as QuAC's CANNOTANSWER."""
    scorer: str | None = None
    """One of `SCORER_NAMES`. None selects each question's metric by its script."""
    parent: Dataset | None = None
    """The full dataset, if this is a subset or a sample."""

    def __len__(self) -> int:
        return len(self.examples)

    def __iter__(self) -> Iterator[Example]:
        return iter(self.examples)

    @overload
    def __getitem__(self, index: int) -> Example: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Example]: ...
    def __getitem__(self, index: int | slice) -> Example | Sequence[Example]:
        return self.examples[index]

    def __repr__(self) -> str:
        return f"Dataset({self.name!r}, {len(self):,} questions)"

    @property
    def has_gold(self) -> bool:
        return bool(self.examples) and self.examples[0].answers is not None

    @cached_property
    def passages(self) -> dict[str, int]:
        """The index of each distinct passage, in order of first appearance."""
        contexts = dict.fromkeys(example.context for example in self.examples)
        return {context: index for index, context in enumerate(contexts)}

    @cached_property
    def positions(self) -> dict[str, int]:
        """The index of each example, by id."""
        return {example.id: index for index, example in enumerate(self.examples)}

    @property
    def root(self) -> Dataset:
        return self if self.parent is None else self.parent

    @cached_property
    def scripts(self) -> tuple[Script, ...]:
        """The script of each example."""
        return detect_question_scripts(self.examples)

    @property
    def is_unspaced(self) -> bool:
        """Whether most questions are in a script without spaces."""
        return 2 * self.scripts.count("unspaced") > len(self)

    @cached_property
    def _metric_selection(self) -> tuple[tuple[Metric, ...], list[str]]:
        return select_metrics(self)

    @property
    def metrics(self) -> tuple[Metric, ...]:
        """The metric of each example."""
        return self._metric_selection[0]

    @property
    def metric_notices(self) -> list[str]:
        """User-facing warnings about the inferences that selected `metrics`."""
        return self._metric_selection[1]

    @cached_property
    def metric_name(self) -> str:
        """The names of the metrics in use, for display."""
        return ", ".join(self._metric_names)

    @property
    def metric(self) -> Metric:
        """The most frequent metric. To score an example, use its entry of `metrics`."""
        return METRICS_BY_NAME[self._metric_names[0]]

    @cached_property
    def _metric_names(self) -> list[str]:
        counts = Counter(metric.name for metric in self.metrics)
        return sorted(counts, key=lambda name: (-counts[name], name)) or [OFFICIAL.name]

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the model inputs: ids, questions and passages."""
        fields = [*self.passages]
        for example in self.examples:
            fields += (example.id, example.question, str(self.passages[example.context]))
        hasher = hashlib.sha256(repr([len(field) for field in fields]).encode())
        hasher.update("".join(fields).encode(errors="surrogatepass"))
        return hasher.hexdigest()[:32]

    @cached_property
    def gold_fingerprint(self) -> str:
        """A hash of `fingerprint`, the gold answers and the scorer. Resume files store it, so it must not change."""
        answers = [example.answers and [(*answer,) for answer in example.answers] for example in self.examples]
        if self.scorer:
            return hash_values(self.fingerprint, [metric.name for metric in self.metrics], answers)
        metric = PER_CHARACTER if is_mostly_unspaced(self.root.passages) else OFFICIAL
        return hash_values(self.fingerprint, metric.name, answers)

    def with_scorer(self, scorer: str | None) -> Dataset:
        """Return this dataset with `scorer`, one of `SCORER_NAMES`. None keeps the current scorer."""
        if scorer is None or scorer == self.scorer:
            return self
        check_scorer_name(scorer)
        return replace(self, scorer=scorer)

    def subset(self, name: str, examples: Iterable[Example]) -> Dataset:
        return replace(self, name=name, examples=tuple(examples), parent=self.root)

    def sample(self, size: int | None = None, seed: int = 0, *, one_per_passage: bool = False) -> Dataset:
        """Return at most `size` examples in file order: whole passages, or one random question of each.

        They depend on `seed`, not on row order, and a larger `size` includes every example of a smaller one.
        An adversarial copy is drawn directly after its original, and never without it.
        """
        if not one_per_passage and (size is None or size >= len(self)):
            return self

        def compute_random_key(text: str) -> bytes:
            return hashlib.sha256(f"{seed} {text}".encode(errors="surrogatepass")).digest()

        original_ids = find_original_ids(self)
        originals = [self.examples[self.positions[original_ids.get(example.id, example.id)]] for example in self]
        indices: Iterable[int] = range(len(self))
        if one_per_passage:
            shuffled = sorted(originals, key=lambda original: compute_random_key(original.id))
            selected_ids = {original.context: original.id for original in shuffled}
            indices = [index for index in indices if selected_ids[originals[index].context] == originals[index].id]
        random_keys = {context: compute_random_key(context) for context in self.passages}
        sort_keys = [
            (random_keys[original.context], original.id, example.id != original.id, example.id)
            for example, original in zip(self, originals, strict=True)
        ]
        selected = sorted(sorted(indices, key=sort_keys.__getitem__)[:size])
        if len(selected) == len(self):
            return self
        return self.subset(f"a sample of {self.name}", (self.examples[index] for index in selected))


def compute_passage_checksum(context: str) -> str:
    """Return the CRC-32 of `context`, which identifies a passage across datasets without storing its text."""
    return f"{zlib.crc32(context.encode(errors='surrogatepass')):08x}"

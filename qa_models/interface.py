"""The prediction interface: the protocols that models implement, and their result types."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from qa_data import Example, InputError, Progress
from qa_data.rich_display import render_mimebundle


class Span(NamedTuple):
    """A candidate answer. The offsets are None if its source gave only text."""

    text: str
    start: int | None = None
    end: int | None = None
    probability: float | None = None


class Reply(NamedTuple):
    """The raw output of a generative model, from which the answer is extracted."""

    text: str
    is_truncated: bool = False
    """Generation stopped at the token limit."""
    input_tokens: int | None = None
    output_tokens: int | None = None
    latency_seconds: float | None = None
    harness_score: float | None = None
    """The score, from 0 to 1, that an evaluation harness's log gives this reply."""


class Prediction(NamedTuple):
    """The best span, kept even when the model would abstain. An empty `text` abstains at any threshold."""

    text: str
    start: int | None = None
    end: int | None = None
    probability: float | None = None
    no_answer_score: float | None = None
    """Compared with the threshold: log-odds, unless a predictions file gave probabilities."""
    no_answer_probability: float | None = None
    runners_up: tuple[Span, ...] = ()
    reply: Reply | None = None

    @property
    def candidates(self) -> tuple[Span, ...]:
        """The best span, then the runners-up."""
        return (Span(self.text, self.start, self.end, self.probability), *self.runners_up)

    def abstains(self, threshold: float | None) -> bool:
        """Whether the no-answer score is strictly above `threshold`."""
        return threshold is not None and self.no_answer_score is not None and self.no_answer_score > threshold

    def answer(self, threshold: float | None) -> str:
        """Return `text`, or an empty string if the model abstains at `threshold`."""
        return "" if self.abstains(threshold) else self.text


@dataclass(frozen=True)
class ModelInfo:
    """A model's metadata. Reading it loads no weights."""

    name: str
    fingerprint: str | None = None
    """A hash of the weights and settings, used as the cache key. None disables caching."""
    threshold: float | None = None
    """The default no-answer threshold. None applies no threshold."""
    description: str = ""
    reads_text: bool = True
    """False if it only looks up stored answers by id, and so cannot answer a new question."""
    english_only: bool = False
    max_answer_tokens: int | None = None
    tuned_on: str | None = None
    tuning_passages: frozenset[str] = frozenset()
    """`passage_checksum` of each passage on which the threshold was tuned."""
    questions_per_call: int = 1024
    """The chunk size for `predict`, a few seconds of work. Progress is reported and cached after each chunk."""
    is_generative: bool = False
    is_metered: bool = False
    """Each prediction costs money."""


class Model(Protocol):
    @property
    def info(self) -> ModelInfo: ...

    def predict(self, examples: Sequence[Example]) -> Sequence[Prediction | None]:
        """Return one entry for each of `examples`, in order. None is a missing prediction, not an abstention."""
        ...


class Token(NamedTuple):
    """A label on a heatmap axis. Special tokens, such as the null token, have no offsets."""

    text: str
    start: int | None = None
    end: int | None = None


NULL_TOKEN = Token("[no answer]")
Side = Literal["passage", "question", "step"]


class Axis(NamedTuple):
    side: Side
    tokens: tuple[Token, ...]


class AttentionMap(NamedTuple):
    """Each row of `weights` is one token's attention over the tokens of `columns`."""

    name: str
    description: str
    rows: Axis
    columns: Axis
    weights: NDArray[np.floating]
    """(rows, columns), or (layers, heads, rows, columns)."""


class Explanation(NamedTuple):
    """The span probabilities and attention maps of one window of the passage.

    For a generative model the probability arrays are empty, and the rows of each map have the side "step".
    """

    passage: tuple[Token, ...]
    """Begins with `NULL_TOKEN`, unless the model is generative."""
    question: tuple[Token, ...]
    start_probabilities: NDArray[np.floating]
    end_probabilities: NDArray[np.floating]
    maps: tuple[AttentionMap, ...]
    window: int = 0
    window_count: int = 1

    def __repr__(self) -> str:
        names = [attention.name for attention in self.maps]
        return f"Explanation({len(self.question)} question tokens, {len(self.passage)} passage tokens, maps={names})"

    def _repr_mimebundle_(self, include: object = None, exclude: object = None) -> dict[str, str]:
        return render_mimebundle(self)


@runtime_checkable
class Explains(Protocol):
    def explain(self, example: Example, span: tuple[int, int] | None = None) -> Explanation:
        """Explain the window of `example` that contains `span` (character offsets), or else the answer's window."""
        ...


class Attribution(NamedTuple):
    """Each word's contribution to a score, on one window of the passage."""

    question: tuple[Token, ...]
    passage: tuple[Token, ...]
    values: NDArray[np.floating]
    """One for each token of `question`, then of `passage`. They sum to about `score - baseline_score`."""
    score: float
    baseline_score: float
    """The score with every word replaced by the model's baseline input."""
    window: int = 0
    window_count: int = 1


@runtime_checkable
class SupportsAttribution(Protocol):
    def attribute_span(self, example: Example, span: tuple[int, int], abstains: bool = False) -> Attribution:
        """Attribute the log-probability of `span` (character offsets) to the words of `example`.

        With `abstains`, the score is the no-answer score: the log-odds of no answer against `span`.
        """
        ...


@runtime_checkable
class SupportsReview(Protocol):
    def review(self, examples: Sequence[Example]) -> Sequence[str]:
        """Return notices for the user about this model on `examples`.

        Raises `InputError` if the model does not apply to `examples`.
        """
        ...


@runtime_checkable
class SupportsAnswerLengths(Protocol):
    def answer_lengths(self, answers: Sequence[str]) -> Sequence[int]:
        """Return the length of each of `answers`, in the tokens that `max_answer_tokens` counts."""
        ...


@runtime_checkable
class SupportsGenerate(Model, Protocol):
    def generate(self, prompts: Sequence[str], progress: Progress | None = None) -> Sequence[Reply | None]:
        """Return the reply to each of `prompts` as a user message, or None if it failed or is too long."""
        ...


class ModelCard(NamedTuple):
    """A model's architecture and training record."""

    preset: str
    facts: dict[str, str]
    parameters: int
    published: tuple[float, float] | None
    """F1 and EM on dev-report, if they were published for this architecture."""
    history: list[dict[str, float]]


@runtime_checkable
class SupportsModelCard(Protocol):
    def get_card(self) -> ModelCard: ...


@dataclass(frozen=True)
class Settings:
    """Inference options. If `max_answer_tokens` is None, the model's default applies."""

    max_answer_tokens: int | None = None
    precision: Literal["auto", "fp32", "bf16"] = "auto"
    device: Literal["auto", "cpu", "cuda", "mps"] = "auto"
    columns: tuple[tuple[str, str], ...] | Mapping[str, str] = ()
    """Role to column name or dotted JSON path, for prediction files. Stored as sorted pairs, which are hashable."""
    prompt: str | None = None
    """The text of a generative model's prompt template. None selects the default."""
    concurrency: int = 16
    timeout_seconds: float = 600
    max_unconfirmed_requests: int = 100
    """Outside `confirm_requests`, a metered model's call that needs more requests raises an error."""
    extract_answers: bool = True
    """False scores each reply as written. A bare marker such as "unanswerable" still abstains."""
    answer_patterns: tuple[str, ...] = ()
    """Regular expressions. The first group of the last match in a reply, or else the whole match, is the answer."""
    no_answer_patterns: tuple[str, ...] = ()
    """Regular expressions. A reply that contains a match abstains, unless it is a span of the passage."""
    judge: str | None = None
    """The spec of a generative model whose verdicts replace the rules of the metric `equivalent`."""

    def __post_init__(self) -> None:
        for name in ("answer_patterns", "no_answer_patterns"):
            object.__setattr__(self, name, _validate_patterns(getattr(self, name)))
        object.__setattr__(self, "columns", tuple(sorted(dict(self.columns).items())))


def _validate_patterns(patterns: str | Sequence[str]) -> tuple[str, ...]:
    """Return `patterns` as a tuple. Raises `InputError` if one is invalid or matches every reply."""
    patterns = (patterns,) if isinstance(patterns, str) else tuple(patterns)
    for pattern in patterns:
        try:
            compiled = re.compile(pattern)
        except (re.error, OverflowError) as error:
            raise InputError(f"The pattern '{pattern}' is not a valid regular expression: {error}.") from error
        if not pattern.strip() or ((match := compiled.search("\0")) and not match[0]):
            raise InputError(f"The pattern '{pattern}' matches the empty string in any reply. Make it more specific.")
    return patterns


class NoOverlapError(InputError):
    """Stored predictions match no question of the data set."""

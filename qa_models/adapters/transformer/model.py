"""Adapts a Hugging Face model to the prediction interface."""

import threading
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from qa_data import Example
from qa_data.storage import get_cache_directory, get_or_build_text, hash_values
from qa_data.text.scripts import is_mostly_unspaced
from qa_models.adapters.transformer.files import ModelFiles
from qa_models.adapters.transformer.inputs import WindowSizes
from qa_models.adapters.transformer.probing import ProbeResult
from qa_models.adapters.transformer.subwords import SubwordTokenizer
from qa_models.interface import Attribution, Explanation, ModelInfo, Prediction, Settings
from qa_models.runtime.resolution import resolve_runtime, verify_runtime

if TYPE_CHECKING:
    from qa_models.adapters.transformer.predictor import Predictor
    from qa_models.specs import ModelSpec

MAX_ANSWER_TOKENS = 30
MAX_UNKNOWN_FRACTION = 0.3


class TransformerModel:
    """The first prediction caches the tokenizer and the `ProbeResult`, so later loads do not import transformers."""

    def __init__(self, spec: ModelSpec, files: ModelFiles, settings: Settings) -> None:
        self._files = files
        self._content_hash = files.compute_content_hash()
        self._sizes, self._settings, self._runtime = (
            WindowSizes.from_config(files.config),
            settings,
            resolve_runtime(settings),
        )
        self._max_answer_tokens = settings.max_answer_tokens or MAX_ANSWER_TOKENS
        cache_directory = get_cache_directory() / "transformers" / self._content_hash
        self._tokenizer_path, self._probe_path = cache_directory / "splitter", cache_directory / "habits"
        self._probe = ProbeResult.read(self._probe_path)
        self._load_lock = threading.RLock()
        self._tokenizer: SubwordTokenizer | None = None
        self._predictor: Predictor | None = None
        self._info = ModelInfo(
            name=spec.default_name,
            fingerprint=hash_values(self._content_hash, *self._sizes, self._max_answer_tokens, *self._runtime),
            threshold=0.0,
            description=f"{files.config.get('model_type', 'transformer')} model from {spec}",
            max_answer_tokens=self._max_answer_tokens,
            questions_per_call=128,
        )

    @property
    def info(self) -> ModelInfo:
        """The threshold is None once the model is known never to abstain. Its predictions then have no scores."""
        return replace(self._info, threshold=None) if self._probe and not self._probe.abstains else self._info

    def predict(self, examples: Sequence[Example]) -> list[Prediction]:
        return self._get_predictor().predict(examples)

    def explain(self, example: Example, span: tuple[int, int] | None = None) -> Explanation:
        return self._get_predictor().explain(example, span)

    def attribute_span(self, example: Example, span: tuple[int, int], abstains: bool = False) -> Attribution:
        return self._get_predictor().attribute_span(example, span, abstains)

    def answer_lengths(self, answers: Sequence[str]) -> list[int]:
        tokenizer = self._get_tokenizer()
        return [tokenizer.count_phrase_tokens(answer) for answer in answers]

    def review(self, examples: Sequence[Example]) -> list[str]:
        name, notices = self._info.name, []
        if truncated_count := sum(self._is_truncated(example.question) for example in examples):
            notices.append(
                f"{name} reads only the first {self._sizes.question} tokens of a question: "
                f"{truncated_count:,} of {len(examples):,} questions were truncated."
            )
        if self._is_script_unsupported(list(dict.fromkeys(example.context for example in examples))):
            notices.append(
                f"The vocabulary of {name} does not cover the script of these passages, as is usual for an "
                "English-only model. Expect poor answers, and try a multilingual model."
            )
        if self._probe and self._probe.guesses:
            notices.append(f"{name} only guesses on easy English questions: its QA head may never have been trained.")
        if self._probe and not self._probe.abstains:
            notices.append(
                f"{name} answers even when the passage is unrelated, like a model trained without unanswerable "
                "questions. It never abstains, and has no threshold."
            )
        return notices

    def _is_truncated(self, question: str) -> bool:
        may_exceed = len(question.encode(errors="replace")) >= self._sizes.question  # A subword is at least 1 byte.
        return may_exceed and len(self._get_tokenizer().tokenize(question).ids) > self._sizes.question

    def _is_script_unsupported(self, passages: list[str]) -> bool:
        sample = " ".join(passage[:200] for passage in passages[:: 1 + len(passages) // 50])
        return (
            is_mostly_unspaced(passages)
            and self._get_tokenizer().compute_unknown_fraction(sample) > MAX_UNKNOWN_FRACTION
        )

    def _get_tokenizer(self) -> SubwordTokenizer:
        with self._load_lock:
            if self._tokenizer is None:
                self._tokenizer = SubwordTokenizer(get_or_build_text(self._tokenizer_path, self._serialize_tokenizer))
            return self._tokenizer

    def _serialize_tokenizer(self) -> str:
        from qa_models.adapters.transformer.pretrained import load_tokenizer

        return SubwordTokenizer.serialize(load_tokenizer(self._verify_files()))

    def _get_predictor(self) -> Predictor:
        with self._load_lock:
            if self._predictor is None:
                from qa_models.adapters.transformer.predictor import Predictor

                files = self._verify_files()
                verify_runtime(self._settings, self._runtime)
                predictor = Predictor.load(
                    files, self._get_tokenizer(), self._sizes, self._max_answer_tokens, self._runtime
                )
                if self._probe is None:
                    self._probe = ProbeResult.measure(predictor.predict)
                    self._probe.save(self._probe_path)
                self._predictor = replace(predictor, abstains=self._probe.abstains)
            return self._predictor

    def _verify_files(self) -> ModelFiles:
        self._files.verify_unchanged(self._content_hash)
        return self._files

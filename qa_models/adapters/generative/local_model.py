"""Adapts a Hugging Face sequence-to-sequence or causal model to the prediction interface."""

import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING

from qa_data import Example, Progress
from qa_data.storage import get_cache_directory, hash_values, write_cache_entry
from qa_data.text.messages import format_count
from qa_models.adapters.generative.base import build_predictions
from qa_models.adapters.transformer.files import ModelFiles
from qa_models.interface import Explanation, ModelInfo, Prediction, Reply, Settings
from qa_models.prompts import describe_template, resolve_template
from qa_models.runtime.resolution import resolve_runtime, verify_runtime

if TYPE_CHECKING:
    from qa_models.adapters.generative.generator import Generator
    from qa_models.specs import ModelSpec

MAX_REPLY_TOKENS = 64


class LocalModel:
    """Torch and transformers load with the first prediction."""

    def __init__(self, spec: ModelSpec, files: ModelFiles, settings: Settings) -> None:
        self._files, self._content_hash = files, files.compute_content_hash()
        self._settings, self._runtime = settings, resolve_runtime(settings)
        self._template = resolve_template(settings.prompt)
        self._max_tokens = settings.max_answer_tokens or MAX_REPLY_TOKENS
        fingerprint = hash_values(self._content_hash, self._template, self._max_tokens, *self._runtime)
        # One marker file per truncated input, so that `review` can report cached predictions without a tokenizer.
        self._truncation_directory = get_cache_directory() / "transformers" / f"{fingerprint}-truncated"
        self._lock = threading.Lock()  # Generation uses every core, and `explain` reconfigures the network.
        self._generator: Generator | None = None
        self.info = ModelInfo(
            name=spec.default_name,
            fingerprint=fingerprint,
            description=f"generative {files.config.get('model_type', 'transformer')} model from {spec}",
            questions_per_call=16 if self._runtime.device == "cpu" else 128,
            is_generative=True,
        )

    def predict(self, examples: Sequence[Example]) -> list[Prediction | None]:
        with self._lock:
            generator = self._get_generator()
            inputs = [generator.encoder.encode_example(self._template, example) for example in examples]
            replies = generator.generate_replies(inputs)
        for example, encoded in zip(examples, inputs, strict=True):
            if encoded is None or encoded.is_truncated:
                write_cache_entry(self._truncation_directory / _hash_example(example), b"1")
        return build_predictions(replies)

    def generate(self, prompts: Sequence[str], progress: Progress | None = None) -> list[Reply | None]:
        """Return the reply to each of `prompts`, or None if it exceeds the model's context. Nothing is cached."""
        replies: list[Reply | None] = []
        for start in range(0, len(prompts), self.info.questions_per_call):
            if progress:
                progress(start / len(prompts))
            with self._lock:
                generator = self._get_generator()
                chunk = prompts[start : start + self.info.questions_per_call]
                replies += generator.generate_replies(list(map(generator.encoder.encode_prompt, chunk)))
        return replies

    def explain(self, example: Example, span: tuple[int, int] | None = None) -> Explanation:
        with self._lock:
            return self._get_generator().explain(self._template, example)

    def review(self, examples: Sequence[Example]) -> list[str]:
        notices = describe_template(self._template)
        markers = {path.name for path in self._truncation_directory.glob("*")}
        if markers and (count := sum(_hash_example(example) in markers for example in examples)):
            notices.append(
                f"The prompt exceeds its context for {format_count(count, 'question')}, so the end of the passage "
                "was dropped. A prompt that is too long even without its passage has no prediction."
            )
        return notices

    def _get_generator(self) -> Generator:
        if self._generator is None:
            from qa_models.adapters.generative.generator import Generator

            self._files.verify_unchanged(self._content_hash)
            verify_runtime(self._settings, self._runtime)
            self._generator = Generator(self._files, self._max_tokens, self._runtime)
        return self._generator


def _hash_example(example: Example) -> str:
    return hash_values(example.question, example.context)

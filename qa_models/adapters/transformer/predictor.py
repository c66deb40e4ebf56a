"""Runs a transformer over examples: windowing, batching and span decoding."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from qa_data import Example, InputError
from qa_models import decoding
from qa_models.adapters.transformer.attribution import compute_scaled_logits
from qa_models.adapters.transformer.files import ModelFiles
from qa_models.adapters.transformer.heatmaps import explain_window, group_into_words
from qa_models.adapters.transformer.inputs import Window, WindowSizes, build_windows
from qa_models.adapters.transformer.isolation import copy_module_tree
from qa_models.adapters.transformer.pretrained import load_network, summarize_error
from qa_models.adapters.transformer.subwords import SubwordTokenizer
from qa_models.decoding import WindowSpans
from qa_models.integrated_gradients import Target, integrate_gradients
from qa_models.interface import Attribution, Explanation, Prediction
from qa_models.runtime.cpu import map_parallel
from qa_models.runtime.device import select_dtype
from qa_models.runtime.resolution import Runtime

BATCH_TOKENS = {"cpu": 800, "cuda": 24_000, "mps": 6_000}
ATTRIBUTION_BATCH_TOKENS = {"cpu": 800, "cuda": 3_000, "mps": 1_500}  # A backward pass keeps every activation.
# Spans can have equal text: a word may repeat, and one character may have several subwords.
CANDIDATE_SPAN_COUNT = 4 * decoding.N_BEST_SIZE


@dataclass(frozen=True)
class Predictor:
    """Stateless between calls, and therefore thread-safe."""

    network: nn.Module
    tokenizer: SubwordTokenizer
    sizes: WindowSizes
    max_answer_tokens: int
    device: torch.device
    batch_tokens: int
    abstains: bool = True

    @classmethod
    def load(
        cls,
        files: ModelFiles,
        tokenizer: SubwordTokenizer,
        sizes: WindowSizes,
        max_answer_tokens: int,
        runtime: Runtime,
    ) -> Predictor:
        device = torch.device(runtime.device)
        dtype = select_dtype(runtime.precision, device)
        network = load_network(files, device, dtype)
        # Batching changes the order of summation. In fp32 each window runs alone, so its result is reproducible.
        batch_tokens = 0 if dtype == torch.float32 else BATCH_TOKENS[device.type]
        return cls(network, tokenizer, sizes, max_answer_tokens, device, batch_tokens)

    def predict(self, examples: Sequence[Example]) -> list[Prediction]:
        windows = build_windows(examples, self.tokenizer, self.sizes)
        decoded = iter(self._decode([window for example_windows in windows for window in example_windows]))
        predictions = []
        for example, example_windows in zip(examples, windows, strict=True):
            spans = list(islice(decoded, len(example_windows)))
            window_index = decoding.select_best_window(spans)
            prediction = decoding.build_prediction(
                example.context, spans[window_index], *example_windows[window_index].get_offsets()
            )
            if not self.abstains:
                prediction = prediction._replace(no_answer_score=None, no_answer_probability=None)
            predictions.append(prediction)
        return predictions

    def explain(self, example: Example, span: tuple[int, int] | None) -> Explanation:
        windows, window_index = self._select_window(example, span)

        def build_explanation(window: Window) -> Explanation:
            output = self._forward([window], output_attentions=True)
            scores, _ = self._compute_log_probabilities(output, [window])
            return explain_window(example, window, np.exp(scores[0]), _get_full_attention(output, len(window.ids)))

        [explanation] = map_parallel(build_explanation, [windows[window_index]], self.device)
        return explanation._replace(window=window_index, window_count=len(windows))

    def attribute_span(self, example: Example, span: tuple[int, int], abstains: bool) -> Attribution:
        if abstains and not self.abstains:
            raise InputError("abstains=True needs a no-answer score, and this model never abstains.")
        windows, window_index = self._select_window(example, span)
        window = windows[window_index]
        target = Target.from_offsets(*window.get_offsets(), span, abstains)
        question = group_into_words(example.question, window.question, window.question_position)
        passage = group_into_words(example.context, window.passage, window.passage_position)
        words, is_allowed = question + passage, self._compute_allowed_mask(window)

        def compute_scores(scales: torch.Tensor) -> torch.Tensor:
            logits = compute_scaled_logits(self.network, self.tokenizer, window, words, scales)
            answer_logits = logits[:, :, window.answer_positions.tolist()]
            masked_logits = answer_logits.where(torch.tensor(is_allowed, device=self.device), -torch.inf)
            return target.compute_scores(masked_logits.log_softmax(-1))

        batch_size = max(1, ATTRIBUTION_BATCH_TOKENS[self.device.type] // len(window.ids))
        with _wrap_network_errors():
            integral = integrate_gradients(compute_scores, len(words), batch_size, self.device)
        question_tokens, passage_tokens = (tuple(word.token for word in side) for side in (question, passage))
        return Attribution(question_tokens, passage_tokens, *integral, window_index, len(windows))

    def _select_window(self, example: Example, span: tuple[int, int] | None) -> tuple[list[Window], int]:
        """Return the windows of `example`, and the index of the one to explain."""
        [windows] = build_windows([example], self.tokenizer, self.sizes)
        offsets = [window.get_offsets() for window in windows]
        return windows, decoding.select_window_to_explain(
            lambda indices: self._decode([windows[index] for index in indices]), offsets, span
        )

    def _decode(self, windows: list[Window]) -> list[WindowSpans]:
        def decode_batch(indices: list[int]) -> list[tuple[int, WindowSpans]]:
            batch = [windows[index] for index in indices]
            scores, null_scores = self._compute_log_probabilities(self._forward(batch), batch)
            top_spans = decoding.decode_top_spans(
                scores[:, 0], scores[:, 1], self.max_answer_tokens, CANDIDATE_SPAN_COUNT
            )
            return [
                (index, spans._replace(null_log_probability=null_score))
                for index, spans, null_score in zip(indices, top_spans, null_scores, strict=True)
            ]

        batches = map_parallel(decode_batch, self._build_batches(windows), self.device)
        decoded = dict(pair for batch in batches for pair in batch)
        return [decoded[index] for index in range(len(windows))]

    def _build_batches(self, windows: list[Window]) -> Iterator[list[int]]:
        """Yield indices of `windows` by descending length, which minimizes padding and balances the workers."""
        remaining = iter(sorted(range(len(windows)), key=lambda index: -len(windows[index].ids)))
        for first_index in remaining:
            yield [first_index, *islice(remaining, max(0, self.batch_tokens // len(windows[first_index].ids) - 1))]

    def _forward(self, batch: list[Window], **options: bool) -> Any:
        shape = len(batch), max(len(window.ids) for window in batch)  # (B, N)
        ids, type_ids, mask = np.full(shape, self.tokenizer.padding_id), np.zeros(shape, int), np.zeros(shape, int)
        for row, window in enumerate(batch):
            cells = row, slice(len(window.ids))
            ids[cells], type_ids[cells], mask[cells] = window.ids, window.type_ids, 1
        inputs = {"input_ids": ids, "attention_mask": mask}
        if self.tokenizer.uses_type_ids:
            inputs["token_type_ids"] = type_ids
        tensors = {name: torch.from_numpy(rows).to(self.device) for name, rows in inputs.items()}
        with _wrap_network_errors(), torch.inference_mode():
            return copy_module_tree(self.network)(**tensors, **options)

    def _compute_allowed_mask(self, window: Window) -> NDArray[np.bool_]:
        """Return whether each of `window.answer_positions` can start or end an answer."""
        is_text = window.passage.starts < window.passage.ends
        return np.append(self.abstains or not is_text.any(), is_text)

    def _compute_log_probabilities(self, output: Any, batch: list[Window]) -> tuple[NDArray[np.float32], list[float]]:
        """Return start and end log-probabilities over the answer positions (B, 2, P), and the null answer's (B,)."""
        logits = torch.stack([output.start_logits, output.end_logits], dim=1).float().cpu().numpy()  # (B, 2, N)
        scores = np.full((len(batch), 2, 1 + max(len(window.passage.ids) for window in batch)), -np.inf, np.float32)
        for row, window in enumerate(batch):
            allowed_indices = np.flatnonzero(self._compute_allowed_mask(window))
            scores[row][:, allowed_indices] = logits[row][:, window.answer_positions[allowed_indices]]
        log_normalizers = np.asarray(np.logaddexp.reduce(scores, axis=2, dtype=np.float64))  # (B, 2)
        # An untrained null logit is noise. With 0 instead, windows are ranked by their best span's logits.
        null_logits = scores[:, :, 0] if self.abstains else 0
        null_scores = (null_logits - log_normalizers).sum(axis=1)  # (B,)
        return (scores - log_normalizers[:, :, None]).astype(np.float32), null_scores.tolist()


@contextmanager
def _wrap_network_errors() -> Iterator[None]:
    try:
        yield
    except (RuntimeError, IndexError) as error:
        raise InputError(
            f"The transformer failed on its input ({summarize_error(error)}).\n"
            "Check that its tokenizer belongs to it, or try --precision fp32."
        ) from error


def _get_full_attention(output: Any, length: int) -> NDArray[np.float32] | None:
    """Return (layers, heads, length, length), or None if the attention in `output` is banded, pooled or absent."""
    layers = getattr(output, "attentions", None)
    if not layers or any(layer.shape[2:] != (length, length) for layer in layers):
        return None
    return torch.cat(layers).float().cpu().numpy()

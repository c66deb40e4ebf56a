"""Batched greedy decoding with a local sequence-to-sequence or causal model."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any

import torch
import transformers

from qa_data import Example, InputError
from qa_models.adapters.generative.encoding import EncodedPrompt, PromptEncoder
from qa_models.adapters.generative.heatmaps import explain_reply
from qa_models.adapters.transformer.files import ModelFiles
from qa_models.adapters.transformer.pretrained import load_generative_network, load_tokenizer, summarize_error
from qa_models.interface import Explanation, Reply
from qa_models.prompts import render_prompt
from qa_models.runtime.device import select_dtype
from qa_models.runtime.resolution import Runtime

BATCH_TOKENS = {"cpu": 4_096, "cuda": 16_384, "mps": 4_096}
DEFAULT_CONTEXT_TOKENS = 2_048  # For models with relative positions, such as T5, which have no hard limit.
_FIRST_LINE = re.compile(r"\s*\S[^\n]*(?=\n)")


class Generator:
    """Not thread-safe."""

    def __init__(self, files: ModelFiles, max_tokens: int, runtime: Runtime) -> None:
        self._device, self._max_tokens = torch.device(runtime.device), max_tokens
        self._tokenizer = tokenizer = load_tokenizer(files)
        self._network = load_generative_network(files, self._device, select_dtype(runtime.precision, self._device))
        config = self._network.config
        self._is_causal = not config.is_encoder_decoder
        context_tokens = getattr(config.get_text_config(), "max_position_embeddings", None) or DEFAULT_CONTEXT_TOKENS
        if max_tokens >= context_tokens:
            raise InputError(
                f"hf:{files.name} has a context of {context_tokens:,} tokens, which leaves no room for a reply of "
                f"{max_tokens:,}. Lower --max-answer-tokens."
            )
        self.encoder = PromptEncoder(tokenizer, context_tokens - max_tokens if self._is_causal else context_tokens)
        # A base model has not learned to end its turn, and would continue with questions of its own.
        self._stops_at_newline = self._is_causal and not self.encoder.has_chat_template

        # Only token ids are taken from the model's generation config: its sampling, beams and penalties are not.
        stored = self._network.generation_config.to_dict() | files.read_generation_config()
        stored_end_ids = stored.get("eos_token_id")
        end_ids = [*(stored_end_ids if isinstance(stored_end_ids, list) else [stored_end_ids]), tokenizer.eos_token_id]
        self._end_ids = [token_id for token_id in dict.fromkeys(end_ids) if token_id is not None]
        self._padding_id = tokenizer.pad_token_id or 0
        self._network.generation_config = transformers.GenerationConfig(
            do_sample=False,
            max_new_tokens=max_tokens,
            eos_token_id=self._end_ids or None,
            pad_token_id=self._padding_id,
            **{name: stored.get(name) for name in ("bos_token_id", "decoder_start_token_id", "forced_bos_token_id")},
        )

    def generate_replies(self, inputs: Sequence[EncodedPrompt | None]) -> list[Reply | None]:
        prompts = {index: encoded.ids for index, encoded in enumerate(inputs) if encoded}
        replies: list[Reply | None] = [None] * len(inputs)
        remaining = iter(sorted(prompts, key=lambda index: -len(prompts[index])))  # Minimizes padding.
        for first_index in remaining:
            batch_size = BATCH_TOKENS[self._device.type] // (len(prompts[first_index]) + self._max_tokens)
            indices = [first_index, *islice(remaining, max(0, batch_size - 1))]
            for index, ids in zip(indices, self._generate_ids([prompts[index] for index in indices]), strict=True):
                text = self._decode(ids)
                if self._stops_at_newline and (line := _FIRST_LINE.match(text)):
                    text = line[0]
                replies[index] = Reply(text.strip(), not self._is_finished(ids), len(prompts[index]), len(ids))
        return replies

    def explain(self, template: str, example: Example) -> Explanation:
        encoded = self.encoder.encode_example(template, example)
        if encoded is None:
            raise InputError("The prompt exceeds the model's context even without the passage. Shorten the question.")
        [reply_ids] = self._generate_ids([encoded.ids])
        example = example._replace(context=example.context[: encoded.passage_length])
        # Decoding each prefix gives the reply's text per token, even where a token is a part of a character.
        prefixes = [self._decode(reply_ids[: index + 1]) for index in range(len(reply_ids))]
        attention = self._compute_attention(encoded.ids, reply_ids)
        return explain_reply(example, render_prompt(template, example), encoded.offsets, prefixes, attention)

    def _generate_ids(self, prompts: list[list[int]]) -> list[list[int]]:
        """Return the generated tokens of each of `prompts`, up to and including the one that ended the reply."""
        width = max(map(len, prompts))
        ids = torch.full((len(prompts), width), self._padding_id)  # (B, N)
        mask = torch.zeros_like(ids)
        for row, prompt in enumerate(prompts):
            columns = slice(width - len(prompt), width) if self._is_causal else slice(len(prompt))
            ids[row, columns], mask[row, columns] = torch.tensor(prompt), 1
        reply_start = width if self._is_causal else 1  # After the prompt, or after the decoder's start token.
        lengths: dict[int, int] = {}

        def mark_finished(sequences: torch.Tensor, _scores: Any, **_options: Any) -> torch.Tensor:
            for row, reply_ids in enumerate(sequences[:, reply_start:].tolist()):
                if row not in lengths and self._is_finished(reply_ids):
                    lengths[row] = len(reply_ids)
            return torch.tensor([row in lengths for row in range(len(prompts))], device=sequences.device)

        with _wrap_inference():
            sequences = self._network.generate(
                input_ids=ids.to(self._device),
                attention_mask=mask.to(self._device),
                stopping_criteria=transformers.StoppingCriteriaList([mark_finished]),
            )
        return [reply_ids[: lengths.get(row)] for row, reply_ids in enumerate(sequences[:, reply_start:].tolist())]

    def _is_finished(self, reply_ids: list[int]) -> bool:
        if reply_ids[-1] in self._end_ids:
            return True
        return self._stops_at_newline and _FIRST_LINE.match(self._decode(reply_ids)) is not None

    def _decode(self, ids: list[int]) -> str:
        text_ids = [token_id for token_id in ids if token_id not in self._end_ids]
        return str(self._tokenizer.decode(text_ids, skip_special_tokens=True, clean_up_tokenization_spaces=False))

    def _compute_attention(self, prompt_ids: list[int], reply_ids: list[int]) -> Any:
        """Return the attention of the step that produced each reply token: (layers, heads, reply, prompt), or None."""
        network, implementation = self._network, self._network.config._attn_implementation

        def to_batch(ids: list[int]) -> torch.Tensor:
            return torch.tensor([ids], device=self._device)

        with _wrap_inference():
            # The prompt is encoded without attention weights, which would take memory quadratic in its length.
            if self._is_causal:
                prefix = network.base_model(to_batch(prompt_ids[:-1]), use_cache=True) if prompt_ids[1:] else None
                inputs = {
                    "input_ids": to_batch([prompt_ids[-1], *reply_ids[:-1]]),
                    "cache": getattr(prefix, "cache", None),
                }
            else:
                start_id = network.generation_config.decoder_start_token_id
                inputs = {
                    "encoder_outputs": network.get_encoder()(to_batch(prompt_ids)),
                    "decoder_input_ids": to_batch([start_id, *reply_ids[:-1]]),
                }
            _set_attention_implementation(network, "eager")
            try:
                output = network(**inputs, output_attentions=True)
            finally:
                _set_attention_implementation(network, implementation)
        key_count = len(prompt_ids) + len(reply_ids) - 1 if self._is_causal else len(prompt_ids)
        layers = getattr(output, "attentions" if self._is_causal else "cross_attentions", None) or ()
        # A sliding-window layer has lost the start of a long prompt.
        layers = [layer for layer in layers if layer is not None and layer.shape[-1] == key_count]
        return torch.cat(layers)[..., : len(prompt_ids)].float().cpu().numpy() if layers else None


def _set_attention_implementation(network: Any, name: str) -> None:
    """`set_attn_implementation` skips stacks that hold a copy of the config, as those of T5 do."""
    for module in network.modules():
        if isinstance(module, transformers.PreTrainedModel):
            module.config._attn_implementation = name


@contextmanager
def _wrap_inference() -> Iterator[None]:
    try:
        with torch.inference_mode():
            yield
    except (RuntimeError, IndexError, ValueError) as error:
        raise InputError(
            f"The transformer failed on its input ({summarize_error(error)}).\n"
            "Check that its tokenizer belongs to it and that it fits in memory, or try --precision fp32."
        ) from error

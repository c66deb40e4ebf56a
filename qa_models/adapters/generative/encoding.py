"""Converts prompts to the input tokens of a local generative model."""

import re
from datetime import date
from typing import Any, NamedTuple

from qa_data import Example, InputError
from qa_models.adapters.generative.base import replace_lone_surrogates
from qa_models.adapters.transformer.pretrained import summarize_error
from qa_models.prompts import render_prompt

_TEMPLATE_DATE = date(2025, 1, 1)  # Some chat templates insert today's date, which would make replies vary by day.


class EncodedPrompt(NamedTuple):
    ids: list[int]
    offsets: list[tuple[int, int]]
    """The character range of each token, relative to the prompt. The chat template's tokens are out of range."""
    is_truncated: bool = False
    passage_length: int = 0
    """The number of passage characters that the prompt contains."""


class PromptEncoder:
    def __init__(self, tokenizer: Any, max_input_tokens: int) -> None:
        self._tokenizer, self._max_input_tokens = tokenizer, max_input_tokens
        self.has_chat_template = bool(tokenizer.chat_template)
        special_tokens = [token.content for token in tokenizer.added_tokens_decoder.values() if token.special]
        self._special_token_pattern = re.compile("|".join(map(re.escape, special_tokens)) or "(?!)")

    def encode_prompt(self, prompt: str) -> EncodedPrompt | None:
        """Return None if `prompt` exceeds the model's context."""
        encoded = self._tokenize(self._escape_text(prompt))
        return encoded if len(encoded.ids) <= self._max_input_tokens else None

    def encode_example(self, template: str, example: Example) -> EncodedPrompt | None:
        """Drop the end of the passage until the prompt fits. Return None if it does not fit without the passage."""
        question, context = self._escape_text(example.question), self._escape_text(example.context)
        while True:
            prompt = render_prompt(template, example._replace(question=question, context=context))
            encoded = self._tokenize(prompt.text)
            if (excess_count := len(encoded.ids) - self._max_input_tokens) <= 0:
                return encoded._replace(is_truncated=len(context) < len(example.context), passage_length=len(context))
            offset = prompt.offsets.get("passage", len(prompt.text))
            starts = [
                start - offset for start, end in encoded.offsets if offset < end and start < offset + len(context)
            ]
            if len(starts) <= excess_count:
                return None
            context = context[: max(0, starts[-excess_count])]

    def _escape_text(self, text: str) -> str:
        """Blank the first character of each literal special token, such as </s>. The length is unchanged."""
        return self._special_token_pattern.sub(lambda match: f" {match[0][1:]}", replace_lone_surrogates(text))

    def _tokenize(self, prompt: str) -> EncodedPrompt:
        text = self._apply_chat_template(prompt) if self.has_chat_template else prompt
        # A chat template may strip the message, and adds its own special tokens.
        shift = text.rfind(prompt.strip()) - (len(prompt) - len(prompt.lstrip()))
        encoding = self._tokenizer(
            text, add_special_tokens=not self.has_chat_template, return_offsets_mapping=True, verbose=False
        )
        # SentencePiece gives a bare word separator the offsets of the next character.
        offsets = [
            (start - shift, (start if token == "▁" else end) - shift)
            for token, (start, end) in zip(encoding.tokens(), encoding["offset_mapping"], strict=True)
        ]
        return EncodedPrompt(encoding["input_ids"], offsets)

    def _apply_chat_template(self, prompt: str) -> str:
        try:
            text = self._tokenizer.apply_chat_template(
                [{"role": "user", "content": prompt}],
                tokenize=False,
                add_generation_prompt=True,
                enable_thinking=False,
                strftime_now=_TEMPLATE_DATE.strftime,
            )
        except Exception as error:  # A template can raise any exception.
            raise InputError(f"The model's chat template failed ({summarize_error(error)}).") from error
        if prompt.strip() not in text:
            raise InputError("The model's chat template drops or changes the user's message. Check the template.")
        return str(text)

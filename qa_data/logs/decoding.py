"""Typed JSON decoding. Fields that a schema omits, which are most of a log, are skipped without being built."""

from pathlib import Path
from typing import Annotated, Any

import msgspec

from qa_data.errors import InputError
from qa_data.io.files import decode_text, read_bytes
from qa_data.io.json_text import parse_json, replace_lone_surrogates
from qa_data.io.limits import check_row_count

type Content = str | list[ContentPart] | None
type TokenCount = Annotated[int, msgspec.Meta(ge=0, lt=2**31)]


class ContentPart(msgspec.Struct):
    type: str = "text"
    text: str | None = None
    refusal: str | None = None


class Message(msgspec.Struct):
    """A chat message of Inspect or of the OpenAI API."""

    role: str = ""
    content: Content = None
    refusal: str | None = None

    @property
    def text(self) -> str | None:
        """The text parts, without reasoning or media. None if the message has no content."""
        if not isinstance(self.content, list):
            return self.content or self.refusal or self.content
        return "\n".join(part.text or part.refusal or "" for part in self.content if part.type in _TEXT_TYPES)


_TEXT_TYPES = ("text", "input_text", "output_text", "refusal")


def get_prompt_text(prompt: str | list[Message]) -> str:
    """Return the text of `prompt`, without the turns of few-shot examples, which end in an assistant's message."""
    if isinstance(prompt, str):
        return prompt
    end_index = max((index for index, message in enumerate(prompt) if message.role == "user"), default=len(prompt))
    start_index = max((index for index in range(end_index) if prompt[index].role == "assistant"), default=-1)
    return "\n".join(
        message.text or ""
        for index, message in enumerate(prompt[: end_index + 1])
        if index > start_index or message.role in ("system", "developer")
    )


def read_values[Value](path: Path, schema: type[Value]) -> list[Value]:
    content = read_bytes(path)
    values = decode_values(content, schema)
    check_row_count(len(values))
    return values


def decode_values[Value](content: bytes, schema: type[Value]) -> list[Value]:
    """Decode `content`, which is one JSON object, JSON Lines or an array, as instances of `schema`."""
    try:
        return msgspec.json.Decoder(schema).decode_lines(content)
    except msgspec.DecodeError, UnicodeDecodeError, RecursionError:
        pass  # The general parser accepts NaN, arrays and other encodings, and reports the line of a syntax error.
    text, _ = replace_lone_surrogates(decode_text(content)[0])
    items = [item for value in parse_json(text, keep_float_text=False) for item in _to_list(value)]
    values = []
    for item_number, item in enumerate(items, 1):
        try:
            values.append(msgspec.convert(item, schema, strict=False))
        except msgspec.ValidationError as error:
            raise InputError(
                f"JSON value {item_number:,} does not have the harness's layout ({error}). Give the unedited log."
            ) from error
    return values


def _to_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]

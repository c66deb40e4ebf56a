"""One chat completion through the OpenAI SDK. No error or reply that leaves this module contains the API key."""

import os
from typing import Any

import openai
from pydantic import BaseModel, Field, NonNegativeInt

from qa_data import InputError
from qa_models.adapters.generative.base import replace_lone_surrogates
from qa_models.adapters.generative.endpoint import Endpoint
from qa_models.interface import Reply

MAX_DETAIL_LENGTH = 200
MIN_SECRET_LENGTH = 12  # A shorter key is a placeholder for a local server, and may be a word of a real answer.
_PLACEHOLDER_KEY = "no-key"  # The SDK requires a key, and most local servers do not.


class RequestError(Exception):
    """A request failed after the SDK's retries. `is_transient` is False if the server refused this one prompt."""

    def __init__(self, message: str, is_transient: bool) -> None:
        super().__init__(message)
        self.is_transient = is_transient


class _Message(BaseModel):
    content: str | None = None
    refusal: str | None = None


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None


class _Usage(BaseModel):
    prompt_tokens: NonNegativeInt | None = None
    completion_tokens: NonNegativeInt | None = None


class _Completion(BaseModel):
    """The fields that are read. The SDK does not validate responses."""

    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage | None = None


class ChatClient:
    """Thread-safe. SDK exceptions hold the request's headers, so they are never chained."""

    def __init__(self, endpoint: Endpoint, model_name: str, max_tokens: int, timeout_seconds: float) -> None:
        self._key = os.environ.get("OPENAI_API_KEY", "").strip()
        if not self._key and endpoint.is_default:
            raise InputError(
                f"openai:{model_name} needs OPENAI_API_KEY in the environment, or OPENAI_BASE_URL for another server."
            )
        if not (self._key.isascii() and self._key.isprintable()):
            raise InputError("OPENAI_API_KEY contains a control or non-ASCII character. Copy the key again.")
        self._host, self._model_name, self._timeout_seconds = endpoint.host, model_name, timeout_seconds
        self._parameters: dict[str, Any] = {"temperature": 0, "max_tokens": max_tokens}
        timeout = openai.Timeout(timeout_seconds, connect=min(timeout_seconds, 5))
        self._client = openai.OpenAI(api_key=self._key or _PLACEHOLDER_KEY, base_url=endpoint.url, timeout=timeout)
        self._completions = self._client.chat.completions.with_raw_response

    def complete(self, prompt: str) -> Reply:
        """Raises `RequestError` if `prompt` failed, and `InputError` if every request would fail in the same way."""
        try:
            response = self._send_request(prompt, self._parameters)
            completion = _Completion.model_validate(response.http_response.json())
        except openai.APITimeoutError:
            raise RequestError(f"no reply within the timeout of {self._timeout_seconds:g} s", True) from None
        except openai.APIConnectionError:
            raise RequestError(f"no connection to {self._host}", True) from None
        except openai.APIStatusError as error:
            raise self._convert_status_error(error) from None
        except ValueError:  # Invalid JSON, or a failed validation.
            raise RequestError("the response is not a chat completion", True) from None
        choice, usage = completion.choices[0], completion.usage or _Usage()
        text, is_truncated = choice.message.content or choice.message.refusal or "", choice.finish_reason == "length"
        if (
            not text
            and not is_truncated
            and (choice.message.content is None or choice.finish_reason == "content_filter")
        ):
            reason = self._sanitize_detail(str(choice.finish_reason))
            raise RequestError(f"the response has no text (finish_reason {reason})", False)
        text = replace_lone_surrogates(self._redact_key(text, MIN_SECRET_LENGTH))
        return Reply(text, is_truncated, usage.prompt_tokens, usage.completion_tokens, response.elapsed.total_seconds())

    def _send_request(self, prompt: str, parameters: dict[str, Any]) -> Any:
        """OpenAI's reasoning models reject `temperature` and `max_tokens`, which other servers need."""
        try:
            messages = [{"role": "user", "content": prompt}]
            response = self._completions.create(model=self._model_name, messages=messages, **parameters)
        except openai.BadRequestError as error:
            if error.param not in parameters.keys() & {"temperature", "max_tokens"}:
                raise
            remaining = {name: value for name, value in parameters.items() if name != error.param}
            if error.param == "max_tokens":
                remaining["max_completion_tokens"] = parameters["max_tokens"]
            return self._send_request(prompt, remaining)
        self._parameters = parameters
        return response

    def _convert_status_error(self, error: openai.APIStatusError) -> Exception:
        status = error.status_code
        if status == 401:  # The body often quotes a part of the key.
            return InputError(f"{self._host} rejected the API key (HTTP 401). Check OPENAI_API_KEY.")
        body = error.body
        detail = body.get("message", body.get("detail", body)) if isinstance(body, dict) else body
        message = f"HTTP {status}: {self._sanitize_detail(str(detail or 'no message'))}"
        if status in (402, 404, 405):
            return InputError(
                f"{self._host} refused openai:{self._model_name} ({message}). "
                "Check the model's name, your account, and OPENAI_BASE_URL, which usually ends in /v1."
            )
        return RequestError(message, status not in (400, 413, 422))

    def _sanitize_detail(self, text: str) -> str:
        return " ".join(replace_lone_surrogates(self._redact_key(text, 2)).split())[:MAX_DETAIL_LENGTH]

    def _redact_key(self, text: str, min_key_length: int) -> str:
        return text.replace(self._key, "[redacted]") if len(self._key) >= min_key_length else text

"""Adapts a model behind an OpenAI-compatible server to the prediction interface."""

import statistics
from collections import Counter
from collections.abc import Sequence
from functools import cached_property, partial
from importlib.util import find_spec
from typing import TYPE_CHECKING

from qa_data import Example, InputError, Progress
from qa_data.storage import hash_values
from qa_data.text.messages import format_count
from qa_models.adapters.generative.base import build_predictions, replace_lone_surrogates
from qa_models.adapters.generative.concurrency import map_concurrently
from qa_models.adapters.generative.endpoint import read_endpoint
from qa_models.adapters.generative.reply_cache import ReplyCache
from qa_models.interface import ModelInfo, Prediction, Reply, Settings
from qa_models.metering import RequestPlan, require_confirmation
from qa_models.prompts import describe_template, render_prompt, resolve_template

if TYPE_CHECKING:
    from qa_models.adapters.generative.chat_client import ChatClient
    from qa_models.specs import ModelSpec

MAX_REPLY_TOKENS = 1024  # Includes a reasoning model's hidden tokens.
MAX_CONSECUTIVE_FAILURES = 48
BYTES_PER_TOKEN = 4


class ServerModel:
    """Loading it, and reading cached replies, needs neither the API key nor a connection."""

    def __init__(self, spec: ModelSpec, settings: Settings) -> None:
        if find_spec("openai") is None:
            raise InputError(
                "openai: models need the openai extra. In Spanscope's directory, run: pip install '.[openai]'"
            )
        if not spec.target.strip():
            raise InputError("openai: needs the name that the server gives the model, as openai:NAME.")
        if settings.concurrency < 1 or not 0 < settings.timeout_seconds < 10**6:
            raise InputError(
                f"concurrency ({settings.concurrency}) must be at least 1, "
                f"and the timeout ({settings.timeout_seconds}) between 0 and 1,000,000 seconds."
            )
        self._model_name, self._settings, self._endpoint = spec.target, settings, read_endpoint()
        self._template = resolve_template(settings.prompt)
        self._max_tokens = settings.max_answer_tokens or MAX_REPLY_TOKENS
        namespace = hash_values("openai", self._endpoint.host, self._endpoint.path, spec.target, self._max_tokens)
        self._cache = ReplyCache(namespace)
        self._failure_reasons: dict[str, str] = {}
        self.info = ModelInfo(
            name=spec.default_name,
            fingerprint=hash_values(namespace, self._template),
            description=f"{spec.target} at {self._endpoint.host}",
            is_generative=True,
            is_metered=True,
        )

    def predict(self, examples: Sequence[Example]) -> list[Prediction | None]:
        return self.request_predictions(examples)

    def request_predictions(
        self, examples: Sequence[Example], progress: Progress | None = None
    ) -> list[Prediction | None]:
        return build_predictions(self.generate(self._render_prompts(examples), progress))

    def generate(self, prompts: Sequence[str], progress: Progress | None = None) -> list[Reply | None]:
        """Return the reply to each of `prompts`, or None if its request failed. Raises `InputError` if all failed."""
        replies = self._read_replies(prompts)
        if uncached_prompts := [prompt for prompt, reply in replies.items() if reply is None]:
            byte_count = sum(len(prompt.encode(errors="replace")) for prompt in uncached_prompts)
            plan = RequestPlan(
                self.info.name, self._endpoint.host, len(uncached_prompts), byte_count // BYTES_PER_TOKEN
            )
            client = self._client  # A missing key is reported before the user is asked.
            require_confirmation(plan, self._settings.max_unconfirmed_requests)
            self._send_requests(client, uncached_prompts, progress)
            replies |= self._read_replies(uncached_prompts)
            if not any(replies.values()):
                raise InputError(f"{self.info.name} gave no reply. {self._describe_failures(uncached_prompts)}")
        return [replies[prompt] for prompt in prompts]

    def review(self, examples: Sequence[Example]) -> list[str]:
        replies = self._read_replies(self._render_prompts(examples))
        notices = describe_template(self._template)
        if failures := self._describe_failures([prompt for prompt, reply in replies.items() if reply is None]):
            notices.append(f"{failures} Their predictions are missing. Run it again to send only those.")
        return notices + _describe_usage(list(filter(None, replies.values())))

    @cached_property
    def _client(self) -> ChatClient:
        from qa_models.adapters.generative.chat_client import ChatClient

        return ChatClient(self._endpoint, self._model_name, self._max_tokens, self._settings.timeout_seconds)

    def _render_prompts(self, examples: Sequence[Example]) -> list[str]:
        return [render_prompt(self._template, example).text for example in examples]

    def _read_replies(self, prompts: Sequence[str]) -> dict[str, Reply | None]:
        return {prompt: self._cache.read_reply(prompt) for prompt in dict.fromkeys(prompts)}

    def _send_requests(self, client: ChatClient, prompts: list[str], progress: Progress | None) -> None:
        """Cache the replies to `prompts`. Stop early if the server seems to be down or the quota exhausted."""
        from qa_models.adapters.generative.chat_client import RequestError

        report_progress = progress or (lambda _fraction: None)
        report_progress(0)
        stop_reason = f"not sent after {MAX_CONSECUTIVE_FAILURES} consecutive failures"
        self._failure_reasons |= dict.fromkeys(prompts, stop_reason)
        send = partial(self._cache.get_or_request, request=lambda text: client.complete(replace_lone_surrogates(text)))
        failure_count = 0
        with map_concurrently(send, prompts, self._settings.concurrency) as outcomes:
            for index, (prompt, outcome) in enumerate(outcomes):
                if isinstance(outcome, RequestError):
                    self._failure_reasons[prompt] = str(outcome)
                    failure_count += outcome.is_transient
                elif isinstance(outcome, Exception):
                    raise outcome
                else:
                    self._failure_reasons.pop(prompt, None)
                    failure_count = 0
                if failure_count == MAX_CONSECUTIVE_FAILURES:
                    break
                if index % max(1, len(prompts) // 500) == 0:
                    report_progress((index + 1) / len(prompts))

    def _describe_failures(self, prompts: Sequence[str]) -> str:
        counts = Counter(filter(None, map(self._failure_reasons.get, prompts)))
        reasons = "; ".join(f"{count:,} × {reason.rstrip('.')}" for reason, count in counts.most_common(3))
        return f"{format_count(counts.total(), 'request')} failed ({reasons})." if counts else ""


def _describe_usage(replies: list[Reply]) -> list[str]:
    if not replies:
        return []
    latency = statistics.median(reply.latency_seconds or 0 for reply in replies)
    input_tokens = sum(reply.input_tokens or 0 for reply in replies)
    output_tokens = sum(reply.output_tokens or 0 for reply in replies)
    tokens = f"{input_tokens:,} input and {output_tokens:,} output tokens" if input_tokens else "unreported tokens"
    return [f"{format_count(len(replies), 'request')} used {tokens}, with a median latency of {latency:.2f} s."]

"""The request rate of an `openai:` model, against the limit that a mock server's latency sets."""

import os
import time
from collections.abc import Iterator
from unittest.mock import patch

import qa_models
from analysis.results.predictions import predict_dataset
from benchmarks.measurement import Row, measure_seconds
from benchmarks.mock_chat_server import Response, build_completion, serve_chat
from qa_data import Dataset, Example

CONCURRENCY, REQUEST_COUNT = 16, 640
LATENCIES_SECONDS = (0.1, 0.25)


def measure_server_requests() -> Iterator[Row]:
    """The time includes rendering prompts and caching replies, but not importing the SDK."""
    return map(_measure_at_latency, LATENCIES_SECONDS)


def _measure_at_latency(latency_seconds: float) -> Row:
    def respond(_request: object) -> Response:
        time.sleep(latency_seconds)
        return build_completion("at noon")

    passage = "Bees dance at noon. " * 40
    data = Dataset("mock", tuple(Example(str(index), f"When {index}?", passage) for index in range(REQUEST_COUNT)))
    with (
        serve_chat(respond) as server,
        patch.dict(os.environ, OPENAI_BASE_URL=server.url, OPENAI_API_KEY="mock", NO_PROXY="127.0.0.1"),
        qa_models.confirm_requests(),
    ):
        model = qa_models.load("openai:mock", qa_models.Settings(concurrency=CONCURRENCY))
        model.predict([Example("warm-up", "Who?", passage)])
        rate = REQUEST_COUNT / measure_seconds(lambda: predict_dataset(model, data))
    limit = CONCURRENCY / latency_seconds
    return {"Latency (ms)": round(1000 * latency_seconds), "Requests/s": rate, "Limit": limit, "Ratio": rate / limit}

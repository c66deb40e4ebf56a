import logging
import threading
import traceback
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

import qa_models
from analysis import Study
from benchmarks.mock_chat_server import Response, build_completion
from qa_data import Answer, Dataset, Example, InputError
from qa_models import Settings
from qa_models.adapters.generative import reply_cache, server_model
from qa_models.metering import UnconfirmedRequestsError
from tests.qa_models.adapters.generative.mock_server import API_KEY, get_prompt, start_chat_server  # noqa: F401

pytestmark = pytest.mark.usefixtures("chat_server")

EXAMPLES = [Example(str(index), f"q{index}", "Bees dance at noon.", (Answer("noon", 14),)) for index in range(20)]


def load_model(name="mock", **settings):
    """Each prompt is only its question, so that the mock can tell requests apart."""
    return qa_models.load(f"openai:{name}", Settings(**{"prompt": "{question}"} | settings))


def build_error(status, message="failed", **fields):
    return Response({"error": {"message": message, **fields}}, status)


def count_prompts(server):
    return Counter(map(get_prompt, server.requests))


def test_predict_sends_greedy_request_and_records_usage(chat_server):
    [prediction] = load_model("org/mock", max_answer_tokens=9).predict(EXAMPLES[:1])
    messages = [{"role": "user", "content": "q0"}]
    assert chat_server.requests == [{"model": "org/mock", "messages": messages, "temperature": 0, "max_tokens": 9}]
    assert chat_server.authorizations == {f"Bearer {API_KEY}"}
    assert prediction.reply[:4] == ("noon", False, 50, 3)
    assert prediction.reply.latency_seconds > 0


def test_predict_runs_requests_concurrently_and_keeps_order(chat_server):
    barrier = threading.Barrier(16, timeout=60)

    def respond(request):
        barrier.wait()
        return build_completion(get_prompt(request))

    chat_server.respond = respond
    assert [prediction.text for prediction in load_model().predict(EXAMPLES[:16])] == [f"q{i}" for i in range(16)]


def test_cache_key_covers_model_prompt_and_token_limit(chat_server):
    for model in (load_model(), load_model(), load_model(concurrency=2)):
        model.predict(EXAMPLES[:1] * 2)
    assert len(chat_server.requests) == 1
    for model in (load_model("other"), load_model(prompt="{question}?"), load_model(max_answer_tokens=5)):
        model.predict(EXAMPLES[:1])
    assert len(chat_server.requests) == 4


def test_simultaneous_runs_send_each_request_once(chat_server):
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda model: model.predict(EXAMPLES), [load_model(), load_model()]))
    assert len(chat_server.requests) == len(EXAMPLES)


def test_rate_limited_request_is_retried_then_missing_then_resent(chat_server):
    def respond(request):
        prompt = get_prompt(request)
        is_limited = prompt == "q1" or (prompt == "q0" and count_prompts(chat_server)["q0"] == 1)
        return build_error(429, "slow down") if is_limited else build_completion("noon")

    chat_server.respond, data = respond, Dataset("bees", tuple(EXAMPLES[:3]))
    study = Study.open(data, [load_model()])
    assert study.runs["mock"].list_answers(None) == ["noon", None, "noon"]
    assert "1 request failed (1 × HTTP 429: slow down)" in " ".join(study.notices())
    assert count_prompts(chat_server) == {"q0": 2, "q1": 3, "q2": 1}

    chat_server.respond = lambda _request: build_completion("noon")
    assert Study.open(data, [load_model()]).runs["mock"].list_answers(None) == ["noon"] * 3
    assert count_prompts(chat_server) == {"q0": 2, "q1": 4, "q2": 1}


def test_timed_out_request_is_missing(chat_server):
    load_model().predict(EXAMPLES[:1])
    released = threading.Event()
    chat_server.respond = lambda _request: released.wait() and build_completion("late")
    model = load_model(timeout_seconds=0.05)
    predictions = model.predict(EXAMPLES[:2])
    released.set()
    assert [prediction and prediction.text for prediction in predictions] == ["noon", None]
    assert "timeout of 0.05 s" in " ".join(model.review(EXAMPLES[:2]))


def test_truncated_reply_is_flagged_and_malformed_response_is_missing(chat_server):
    responses = {
        "q0": build_completion("At about", "length"),
        "q1": build_completion(None, "length"),
        "q2": build_completion(None, "content_filter"),
        "q3": Response({"choices": []}),
        "q4": Response("<html>"),
        "q5": build_error(400, "too long"),
    }
    chat_server.respond = lambda request: responses[get_prompt(request)]
    predictions = load_model().predict(EXAMPLES[:6])
    assert [prediction.reply[:2] for prediction in predictions[:2]] == [("At about", True), ("", True)]
    assert predictions[2:] == [None] * 4


def test_interrupted_run_caches_requests_in_flight(chat_server):
    def interrupt(fraction):
        if fraction:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        load_model(concurrency=4).request_predictions(EXAMPLES, interrupt)
    assert len(chat_server.requests) < len(EXAMPLES)
    assert all(load_model().predict(EXAMPLES))
    assert set(count_prompts(chat_server).values()) == {1}


def test_run_stops_after_consecutive_failures(chat_server, monkeypatch):
    monkeypatch.setattr(server_model, "MAX_CONSECUTIVE_FAILURES", 2)
    chat_server.respond = lambda _request: build_error(503)
    with pytest.raises(InputError, match=r"gave no reply.*not sent after 2 consecutive failures.*HTTP 503"):
        load_model(concurrency=1).predict(EXAMPLES)
    assert len(count_prompts(chat_server)) < len(EXAMPLES)


def test_large_run_needs_confirmation_of_uncached_requests(chat_server):
    model = load_model(max_unconfirmed_requests=2)
    model.predict(EXAMPLES[:2])
    with pytest.raises(UnconfirmedRequestsError, match=r"needs 18 requests to 127\.0\.0\.1"):
        model.predict(EXAMPLES)
    with pytest.raises(UnconfirmedRequestsError), qa_models.confirm_requests(lambda _plan: False):
        model.predict(EXAMPLES)
    assert len(chat_server.requests) == 2
    with qa_models.confirm_requests():
        assert all(model.predict(EXAMPLES))


def test_rejected_parameters_are_replaced(chat_server):
    def respond(request):
        rejected = [name for name in ("max_tokens", "temperature") if name in request]
        return build_error(400, param=rejected[0]) if rejected else build_completion("noon")

    chat_server.respond = respond
    assert all(load_model(concurrency=1, max_answer_tokens=7).predict(EXAMPLES[:2]))
    assert len(chat_server.requests) == 4
    assert chat_server.requests[-1]["max_completion_tokens"] == 7


@pytest.mark.parametrize("status", [200, 400, 401, 404, 500])
def test_echoed_key_reaches_no_output(chat_server, home, caplog, status):
    caplog.set_level(logging.DEBUG)
    echo = f"The key is {API_KEY}."
    chat_server.respond = lambda _request: build_completion(echo) if status == 200 else build_error(status, echo)
    try:
        output = repr(load_model().predict(EXAMPLES[:1]))
    except InputError as error:
        output = "".join(traceback.format_exception(error))
    assert ("OPENAI_API_KEY" if status == 401 else "[redacted]") in output
    stored_text = "".join(path.read_text("latin-1") for path in home.rglob("*") if path.is_file())
    assert API_KEY not in output + stored_text + caplog.text


def test_invalid_key_is_refused_without_being_quoted(chat_server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", f"{API_KEY}\nsecond line")
    with pytest.raises(InputError, match="control or non-ASCII") as error_info:
        load_model().predict(EXAMPLES[:1])
    assert API_KEY not in str(error_info.value)
    assert chat_server.requests == []


def test_local_server_needs_no_key_and_url_credentials_are_hidden(chat_server, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    monkeypatch.setenv("OPENAI_BASE_URL", chat_server.url.replace("//", "//user:invented@"))
    model = load_model()
    assert model.info.description == f"mock at 127.0.0.1:{chat_server.server_port}"
    assert all(model.predict(EXAMPLES[:1]))


def test_unwritable_cache_stops_run(chat_server, monkeypatch):
    monkeypatch.setattr(reply_cache, "write_cache_entry", lambda *_arguments: False)
    with pytest.raises(InputError, match="Cannot write to"):
        load_model(concurrency=1).predict(EXAMPLES)
    assert len(chat_server.requests) < len(EXAMPLES)

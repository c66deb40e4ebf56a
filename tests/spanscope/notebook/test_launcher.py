import os
import socket
import threading
from contextlib import contextmanager
from http.client import HTTPConnection

import pytest

from analysis import Study
from qa_data import Example, InputError
from qa_models import Explains, Prediction
from spanscope import notebook
from spanscope.app.access import is_owner_check_supported
from spanscope.notebook.model_proxy import ModelProxy, ModelSnapshot, SessionClient, serve_requests


@contextmanager
def open_proxy(model, data):
    """Yield the proxy of `model`, whose stored answer to each question of `data` is "stored"."""
    (request_reader, request_writer), (response_reader, response_writer) = os.pipe(), os.pipe()

    def serve_model():
        with os.fdopen(request_reader, "rb") as requests, os.fdopen(response_writer, "wb") as responses:
            serve_requests({"key": model}, requests, responses)

    threading.Thread(target=serve_model, daemon=True).start()
    responses, is_closed = os.fdopen(response_reader, "rb"), threading.Event()
    with os.fdopen(request_writer, "wb") as requests:
        snapshot = ModelSnapshot.create("key", model, [Prediction("stored")] * len(data))
        yield ModelProxy(snapshot, data, SessionClient(requests, responses, is_closed.set))
    assert is_closed.wait(30)
    responses.close()


def test_model_proxy_calls_model_only_for_new_text(demo, fake_model):
    model = fake_model(lambda example: example.question.split()[1], fingerprint="raw texts")
    with open_proxy(model, demo) as proxy:
        assert (proxy.predict(demo[:1]), model.received_example_count) == ([Prediction("stored")], 0)
        assert proxy.predict([demo[0]._replace(question="Which ferry")]) == [Prediction("ferry")]
        with pytest.raises(InputError, match=r"predict failed in Python\. IndexError"):
            proxy.predict([Example("new", "Who?", "Ada.")])
        assert proxy.predict(demo.subset("new", [Example("new", "Which bus", "")])) == [Prediction("bus")]
        assert proxy.info.fingerprint is None
        assert not isinstance(proxy, Explains)


def test_model_proxy_sends_no_paid_request(demo, fake_model):
    model = fake_model(lambda example: "paid", is_metered=True)
    with open_proxy(model, demo) as proxy:
        assert proxy.predict([demo[0], Example("new", "Who?", "Ada.")]) == [Prediction("stored"), None]
    assert (model.received_example_count, proxy.info.reads_text) == (0, False)


def request_status(port, headers):
    connection = HTTPConnection("127.0.0.1", port, timeout=60)
    connection.request("GET", "/_stcore/health", headers=headers)
    with connection.getresponse() as response:
        return response.status


def test_open_app_keeps_access_guard():
    study = Study.open([{"question": "Who?", "context": "Ada won.", "answer": "Ada"}], [lambda question, passage: ""])
    with notebook.open_app(study, open_browser=False) as app:
        assert request_status(app.port, {}) != 403
        assert (request_status(app.port, {"X-Forwarded-For": "127.0.0.1"}) == 403) == is_owner_check_supported()
    assert repr(app).endswith("stopped)")


def test_open_app_refuses_invalid_arguments(demo_study):
    with pytest.raises(InputError, match="has the type DataFrame"):
        notebook.open_app(demo_study.results(attributes=False))
    with socket.create_server(("127.0.0.1", 0)) as server, pytest.raises(InputError, match="Give another `port`"):
        notebook.open_app(demo_study, port=server.getsockname()[1])

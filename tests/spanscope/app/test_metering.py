"""The app sends paid requests only after a click."""

import pytest

from benchmarks.mock_chat_server import Response, build_completion
from spanscope.app import catalog
from spanscope.app.navigation import PAGES
from spanscope.app.source_store import Source
from tests.qa_models.adapters.generative.mock_server import get_prompt, start_chat_server  # noqa: F401
from tests.spanscope.app.helpers import get_page_html, run_page

WAITING = ["No selected model has predictions"]
SAMPLE = {"sample": "4", "one_per_passage": "true"}


@pytest.fixture(autouse=True)
def launch_server_model(chat_server, tmp_path, monkeypatch):
    monkeypatch.setenv("SPANSCOPE_DATA", str(tmp_path))
    # The name is unique per test, because the app keeps loaded models in memory.
    catalog.set_launch_sources(Source("demo"), [Source(f"openai:{tmp_path.name}")], lambda _source: "mock")
    yield
    catalog.set_launch_sources(None, [], str)


def click_button(app, label):
    next(button for button in app.button if button.label.startswith(label)).click().run()
    assert not app.exception


def test_no_page_or_link_sends_requests(chat_server):
    app = run_page("overview", WAITING)
    assert "needs 200 requests to 127.0.0.1" in get_page_html(app)
    app = run_page("overview", WAITING, **SAMPLE)
    assert chat_server.requests == []
    click_button(app, "Send 4 requests")
    assert len(chat_server.requests) == 4

    for name in PAGES:
        run_page(name, ["two models", "SQuAD"], **SAMPLE)
    run_page("overview", WAITING, **SAMPLE, sample_seed="1")
    run_page("what_if", **SAMPLE, view_of_what_if="Rewrite the slice")
    app = run_page("what_if", **SAMPLE, view_of_what_if="Leave parts out")
    assert len(chat_server.requests) == 4
    click_button(app, "Send ")
    assert len(chat_server.requests) > 4


def test_failed_request_is_resent_after_click(chat_server, demo):
    question = demo.sample(4, one_per_passage=True)[0].question
    chat_server.respond = lambda request: (
        Response({}, 400) if question in get_prompt(request) else build_completion("a")
    )
    app = run_page("overview", WAITING, **SAMPLE)
    click_button(app, "Send 4 requests")
    chat_server.respond = lambda _request: build_completion("a")
    click_button(app, "Try those again")
    assert len(chat_server.requests) == 4
    click_button(app, "Send 1 request")
    assert len(chat_server.requests) == 5
    assert "has no reply" not in get_page_html(app)

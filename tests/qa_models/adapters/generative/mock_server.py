"""The `chat_server` fixture. A test module imports it to point `openai:` models at a mock on loopback."""

import pytest

from benchmarks.mock_chat_server import build_completion, serve_chat

API_KEY = "sk-invented-0123456789"


def get_prompt(request):
    return request["messages"][0]["content"]


@pytest.fixture(name="chat_server")
def start_chat_server(monkeypatch):
    pytest.importorskip("openai", reason="needs the openai extra")
    with serve_chat(lambda _request: build_completion("noon")) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("OPENAI_API_KEY", API_KEY)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        yield server

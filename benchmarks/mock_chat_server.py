"""An OpenAI-compatible chat server on loopback, for benchmarks and tests."""

import json
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple


class Response(NamedTuple):
    body: object
    status: int = 200


def build_completion(text: str | None, finish_reason: str = "stop") -> Response:
    choice = {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": finish_reason}
    return Response({"choices": [choice], "usage": {"prompt_tokens": 50, "completion_tokens": 3}})


class MockChatServer(ThreadingHTTPServer):
    """`respond` maps a request's JSON body to its response. `requests` records every body."""

    request_queue_size = 128

    def __init__(self, respond: Callable[[dict[str, Any]], Response]) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.respond = respond
        self.requests: list[dict[str, Any]] = []
        self.authorizations: set[str] = set()
        self.url = f"http://127.0.0.1:{self.server_port}/v1"


class _Handler(BaseHTTPRequestHandler):
    server: MockChatServer
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        self.server.authorizations.add(self.headers["Authorization"])
        response = self.server.respond(request)
        content = json.dumps(response.body).encode()
        with suppress(ConnectionError):  # The client may have timed out.
            self.send_response(response.status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(content)))
            self.send_header("Retry-After-Ms", "1")
            self.end_headers()
            self.wfile.write(content)

    def log_message(self, *_arguments: object) -> None:
        pass


@contextmanager
def serve_chat(respond: Callable[[dict[str, Any]], Response]) -> Iterator[MockChatServer]:
    with MockChatServer(respond) as server:
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()

"""The server accepts only the account that runs it."""

import asyncio
import os
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from starlette.responses import PlainTextResponse

from benchmarks.browser import serve_app
from spanscope.app import access, server
from tests.spanscope.app.helpers import SCRIPT

pytestmark = pytest.mark.skipif(not access.is_owner_check_supported(), reason="needs /proc/net/tcp")

OTHER_UID = 54321
CLIENT, SERVER = ("127.0.0.1", 0xC001), ("127.0.0.1", 8501)
LOOPBACK = "0100007F" if sys.byteorder == "little" else "7F000001"
WEBSOCKET_HEADERS = (
    "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\n"
    "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n"
)
# Method, path, extra headers, and the status code that the owner receives.
ROUTES = [
    ("GET", "/", "", 200),
    ("GET", "/_stcore/health", "", 200),
    ("GET", "/_stcore/stream", WEBSOCKET_HEADERS, 101),
    ("GET", "/media/absent.csv", "", 404),
    ("OPTIONS", "/_stcore/upload_file/session/file", "", 204),
]


def format_row(uid, inode=7, local_port=CLIENT[1], remote_port=SERVER[1]):
    return f"0: {LOOPBACK}:{local_port:04X} {LOOPBACK}:{remote_port:04X} 01 0:0 00:0 0 {uid} 0 {inode} 1\n"


def run_coroutine(coroutine):
    """Use another thread, because the session's Playwright keeps an event loop running on this one."""
    with ThreadPoolExecutor(1) as executor:
        return executor.submit(asyncio.run, coroutine).result()


def create_middleware():
    return access.OwnerOnlyMiddleware(PlainTextResponse("private"))


def call_middleware(scope_type="http", client=CLIENT, headers=(), middleware=None):
    """Return the first ASGI message that the client receives."""
    messages = []

    async def send(message):
        messages.append(message)

    scope = {"type": scope_type, "client": client, "server": SERVER, "headers": list(headers)}
    run_coroutine((middleware or create_middleware())(scope, None, send))
    return messages[0]


@pytest.fixture
def socket_table(tmp_path, monkeypatch):
    path = tmp_path / "tcp"
    monkeypatch.setattr(access, "SOCKET_TABLES", (tmp_path / "absent", path))
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    return path


@pytest.mark.parametrize(
    ("rows", "expected_status"),
    [
        pytest.param([format_row(1001, remote_port=22), format_row(1000)], 200, id="owner"),
        pytest.param([format_row(1000, remote_port=22), format_row(1001)], 403, id="same port to another server"),
        pytest.param([format_row(1000, 7, SERVER[1], CLIENT[1]), format_row(1001)], 403, id="server side"),
        pytest.param([format_row(0)], 403, id="root"),
        pytest.param([format_row(1000, inode=0)], 403, id="closed"),
        pytest.param([], 403, id="unlisted"),
    ],
)
def test_middleware_checks_uid_of_client_socket(socket_table, rows, expected_status):
    socket_table.write_text("".join(rows))
    assert call_middleware()["status"] == expected_status


@pytest.mark.usefixtures("socket_table")
def test_middleware_fails_closed_without_table_or_client():
    assert call_middleware()["status"] == call_middleware(client=None)["status"] == 403
    assert call_middleware("websocket")["type"] == "websocket.close"


def test_middleware_checks_again_when_port_is_reused(socket_table):
    middleware = create_middleware()
    socket_table.write_text(format_row(1000))
    assert call_middleware(middleware=middleware)["status"] == 200
    socket_table.write_text(format_row(1001))
    assert call_middleware(middleware=middleware)["status"] == 200  # The same connection.
    assert call_middleware(client=(CLIENT[0], CLIENT[1]), middleware=middleware)["status"] == 403


def test_middleware_rejects_forwarded_client_address(socket_table):
    socket_table.write_text(format_row(1000))
    assert call_middleware(headers=[(b"x-forwarded-for", b"127.0.0.1:49153")])["status"] == 403


@pytest.mark.parametrize(
    ("server_host", "client_host"), [("127.0.0.1", "127.0.0.1"), ("127.0.0.1", "::ffff:127.0.0.1"), ("::1", "::1")]
)
def test_find_socket_uid_reads_kernel_tables(server_host, client_host):
    if ":" in client_host and not socket.has_dualstack_ipv6():
        pytest.skip("needs IPv6")
    family = socket.AF_INET6 if ":" in server_host else socket.AF_INET
    with socket.create_server((server_host, 0), family=family) as listener:
        client = socket.create_connection((client_host, listener.getsockname()[1]))
        connection, peer = listener.accept()
        with connection:
            arguments = peer[:2], connection.getsockname()[:2], access.SOCKET_TABLES
            assert access.find_socket_uid(*arguments) == os.geteuid()
            client.close()
            assert access.find_socket_uid(*arguments) is None


@pytest.mark.parametrize(
    ("system", "release", "expected_count"),
    [("linux", "6.8.0-generic", 1), ("linux", "6.6.87-microsoft-standard-WSL2", 0), ("darwin", "25.0.0", 0)],
)
def test_build_middleware_depends_on_platform(monkeypatch, system, release, expected_count):
    monkeypatch.setattr("platform.release", lambda: release)
    monkeypatch.setattr(sys, "platform", system)
    classes = [middleware.cls for middleware in server.build_middleware()]
    assert classes.count(access.OwnerOnlyMiddleware) == expected_count


def request_status(port, method, path, headers, uid):
    """Send one request from a process of `uid`. That account may be unable to execute this Python, so use bash."""
    request = f"{method} {path} HTTP/1.1\r\nHost: 127.0.0.1:{port}\r\n{headers}\r\n"
    script = f'exec 3<>/dev/tcp/127.0.0.1/{port}; printf %s "$1" >&3; head -n 1 <&3'
    response = subprocess.check_output(["bash", "-c", script, "bash", request], user=uid, cwd="/", timeout=60)
    return int(response.split()[1])


@pytest.mark.skipif(sys.platform != "linux" or os.geteuid() != 0, reason="needs root to start another uid's process")
@pytest.mark.parametrize("script", [SCRIPT, ""], ids=["streamlit run", "spanscope"])
def test_server_refuses_other_account_on_every_route(script):
    with serve_app([] if script else ["--data=demo"], script=script) as app_server:
        port = int(app_server.address.rpartition(":")[2])
        for *request, expected_status in ROUTES:
            assert request_status(port, *request, uid=0) == expected_status
            assert request_status(port, *request, uid=OTHER_UID) == 403
        with socket.create_connection(("127.0.0.1", port)) as owner_connection:
            header = f"X-Forwarded-For: 127.0.0.1:{owner_connection.getsockname()[1]}\r\n"
            assert request_status(port, "GET", "/", header, uid=OTHER_UID) == 403


@pytest.mark.parametrize(("is_headless", "expected_urls"), [(False, ["http://127.0.0.1:8501"]), (True, [])])
def test_startup_opens_browser_unless_headless(monkeypatch, is_headless, expected_urls):
    urls = []
    monkeypatch.setattr(server, "preload_app", lambda: None)
    monkeypatch.setattr(server, "open_browser", urls.append)
    monkeypatch.setattr(server, "Thread", lambda target, args, daemon: SimpleNamespace(start=lambda: target(*args)))
    monkeypatch.setattr("streamlit.get_option", {"server.headless": is_headless}.get)
    run_coroutine(server.run_startup_tasks(None).__aenter__())
    assert urls == expected_urls

"""Starts the app and drives it in headless Chromium. The browser tests use this too."""

import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple

from playwright.sync_api import Browser, Page, sync_playwright

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
_CHROMIUM_OPTIONS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
SCRIPT_FINISHED = "document.querySelector('[data-testid=stApp]')?.dataset.testScriptState === 'notRunning'"
_IS_IDLE = f"""() => {SCRIPT_FINISHED}
    && document.querySelector('[data-testid=stMain] [data-testid=stElementContainer]')
    && !document.querySelector('[data-testid=stSkeleton], [data-stale=true]')"""


class Server(NamedTuple):
    address: str
    pid: int


@contextmanager
def launch_chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=_CHROMIUM_OPTIONS)


@contextmanager
def serve_app(
    arguments: Sequence[str] = (), environment: Mapping[str, str] | None = None, script: str = ""
) -> Iterator[Server]:
    """Run `spanscope`, or Streamlit on `script`, with `arguments` on a free loopback port."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    if script:
        command = ["streamlit", "run", script, f"--server.port={port}", "--server.headless=true", *arguments]
    else:
        command = ["spanscope", "--no-browser", f"--port={port}", *arguments]
    with subprocess.Popen(
        [sys.executable, "-m", *command], env={**os.environ, **(environment or {})}, stdout=subprocess.DEVNULL
    ) as server:
        try:
            _wait_for_port(port, server)
            yield Server(f"http://127.0.0.1:{port}", server.pid)
        finally:
            server.kill()


def wait_until_idle(page: Page) -> None:
    """Wait until `page` has no running script and no stale element, in two consecutive checks."""
    for _ in range(2):
        page.wait_for_timeout(250)
        page.wait_for_function(_IS_IDLE, polling=100, timeout=180_000)


def _wait_for_port(port: int, server: subprocess.Popen[bytes]) -> None:
    deadline = time.monotonic() + 90
    while server.poll() is None and time.monotonic() < deadline:
        with suppress(OSError), socket.create_connection(("127.0.0.1", port), 1):
            return
        time.sleep(0.02)
    raise RuntimeError(f"The app did not listen on port {port}. Its exit status is {server.poll()}.")

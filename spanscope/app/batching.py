"""Sends the messages of a short script run to the browser together.

Streamlit streams each element as it is created, and its front end renders the whole page again for every group of
messages that arrives. One group per run saves two or three of those renders.
"""

import asyncio
from contextlib import suppress

from starlette.types import ASGIApp, Message, Receive, Scope, Send
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

MAX_DELAY_SECONDS = 0.25
"""A longer run streams its remaining messages, so that progress bars and the first elements appear promptly."""


class RunBatchingMiddleware:
    """ASGI middleware that buffers websocket messages from the start of a script run to its end."""

    def __init__(self, app: ASGIApp, max_delay_seconds: float = MAX_DELAY_SECONDS) -> None:
        self.app = app
        self.max_delay_seconds = max_delay_seconds

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "websocket":
            await self.app(scope, receive, send)
            return
        buffer = _RunBuffer(send, self.max_delay_seconds)
        try:
            await self.app(scope, receive, buffer.send)
        finally:
            buffer.cancel_timer()


class _RunBuffer:
    def __init__(self, send: Send, max_delay_seconds: float) -> None:
        self._send = send
        self._max_delay_seconds = max_delay_seconds
        self._messages: list[Message] = []
        self._timer: asyncio.Task[None] | None = None
        self._lock = asyncio.Lock()  # Keeps the order when the timer and a sender flush concurrently.

    async def send(self, message: Message) -> None:
        self._messages.append(message)
        payload = message.get("bytes")
        parsed = ForwardMsg.FromString(payload or b"")
        is_status = parsed.HasField("session_status_changed")
        if parsed.HasField("new_session"):  # The first message of a run.
            self._timer = self._timer or asyncio.create_task(self._flush_after_delay())
        elif not payload or (is_status and not parsed.session_status_changed.script_is_running):
            self.cancel_timer()
        # The browser renders the running state while the script runs, so that message is not delayed.
        if self._timer is None or is_status:
            await self._flush()

    def cancel_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = None

    async def _flush_after_delay(self) -> None:
        await asyncio.sleep(self._max_delay_seconds)
        self._timer = None
        with suppress(OSError, RuntimeError):  # The browser has disconnected, which the app's next receive reports.
            await self._flush()

    async def _flush(self) -> None:
        async with self._lock:
            messages, self._messages = self._messages, []
            for message in messages:
                await self._send(message)

"""Restricts the server to the Linux account that runs it. Every local account can connect to a loopback port."""

import os
import platform
import sys
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address
from pathlib import Path

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

type Endpoint = tuple[str, int]

SOCKET_TABLES = (Path("/proc/net/tcp"), Path("/proc/net/tcp6"))
FORBIDDEN_MESSAGE = (
    "Spanscope accepts connections only from the account that started it.\n"
    "Open it as that account on the server, or through that account's OpenSSH tunnel (ssh -L), with no HTTP proxy.\n"
    "If you started your own Spanscope on this server, it has another port: use the URL that it printed.\n"
)


class OwnerOnlyMiddleware:
    """ASGI middleware that responds with 403 unless the client's socket belongs to this process's user."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app
        self._accepted_clients: deque[Endpoint] = deque(maxlen=64)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or await self._is_allowed(scope):
            await self.app(scope, receive, send)
        elif scope["type"] == "websocket":
            await WebSocketClose()(scope, receive, send)
        else:
            await PlainTextResponse(FORBIDDEN_MESSAGE, 403)(scope, receive, send)

    async def _is_allowed(self, scope: Scope) -> bool:
        """Read the tables once per connection: a read takes milliseconds, and a page load makes many requests."""
        # Uvicorn creates one `client` tuple per connection. Compare by identity, as another account can reuse a port.
        if any(client is scope.get("client") for client in self._accepted_clients):
            return True
        if is_owner := await run_in_threadpool(is_owner_request, scope):
            self._accepted_clients.append(scope["client"])
        return is_owner


def is_owner_check_supported() -> bool:
    """True on Linux, except under WSL, where the browser is a Windows process and has no Linux uid."""
    return sys.platform == "linux" and "microsoft" not in platform.release().lower()


def is_owner_request(scope: Scope) -> bool:
    """Root has no exemption: a forwarder that runs as root relays the connections of every account."""
    client, server = scope.get("client"), scope.get("server")
    # Uvicorn replaces scope["client"] with the value of X-Forwarded-For, which the client chooses.
    if not client or not server or "x-forwarded-for" in Headers(scope=scope):
        return False
    return find_socket_uid(client, server, SOCKET_TABLES) == os.geteuid()


def find_socket_uid(local: Endpoint, remote: Endpoint, tables: Sequence[Path]) -> int | None:
    """Return the uid of the open TCP socket from `local` to `remote`, or None if no readable table lists one."""
    keys = list(zip(_encode_endpoint(local), _encode_endpoint(remote), strict=False))
    for table in tables:
        with suppress(OSError), table.open(encoding="ascii") as lines:
            for line in lines:
                _, local_field, remote_field, _, _, _, _, uid, _, inode, *_ = line.split()
                # A closed socket stays listed with inode 0, and with uid 0 whichever account opened it.
                if (local_field, remote_field) in keys and inode != "0":
                    return int(uid)
    return None


def _encode_endpoint(endpoint: Endpoint) -> list[str]:
    """Return the endpoint as the tables print it: the IPv6 form, then the IPv4 form if it has one."""
    host, port = endpoint
    address = ip_address(host)
    ipv6 = address.ipv6_mapped if isinstance(address, IPv4Address) else address
    return [f"{_encode_address(form)}:{port:04X}" for form in (ipv6, ipv6.ipv4_mapped) if form]


def _encode_address(address: IPv4Address | IPv6Address) -> str:
    """The kernel prints each 32-bit word in native byte order."""
    return "".join(f"{word:08X}" for word in memoryview(address.packed).cast("I"))

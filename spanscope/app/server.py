"""The arguments of `st.App`. The server imports this before it responds, so it imports no pandas."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from threading import Thread

import streamlit as st
from starlette.middleware import Middleware
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles
from streamlit.cli_util import open_browser
from streamlit.web.server.server_util import get_url

from spanscope.app.access import OwnerOnlyMiddleware, is_owner_check_supported
from spanscope.app.batching import RunBatchingMiddleware
from spanscope.app.preloading import preload_app


def build_middleware() -> list[Middleware]:
    access_checks = [Middleware(OwnerOnlyMiddleware)] if is_owner_check_supported() else []
    return [*access_checks, Middleware(RunBatchingMiddleware)]


def build_routes() -> list[Mount]:
    """Serve plotly.min.js from the Python package, for widgets/plotly_chart.js."""
    return [Mount("/plotly", StaticFiles(packages=[("plotly", "package_data")]))]


@asynccontextmanager
async def run_startup_tasks(_app: st.App) -> AsyncIterator[None]:
    """Start preloading and open a browser, which `streamlit run` does for a plain script but not for an `st.App`."""
    Thread(target=preload_app, args=(), daemon=True).start()
    if not st.get_option("server.headless"):
        Thread(target=open_browser, args=(get_url("127.0.0.1"),), daemon=True).start()
    yield

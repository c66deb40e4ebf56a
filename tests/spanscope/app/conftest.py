"""Fixtures for the app's tests. The browser tests share one server and one browser."""

import json
import shutil
from pathlib import Path
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from benchmarks.browser import CHROMIUM, launch_chromium, serve_app, wait_until_idle
from qa_data.storage import get_data_directory
from spanscope.app import catalog
from spanscope.app.source_store import Source
from tests.spanscope.app.helpers import write_dataset

expect.set_options(timeout=30_000)


@pytest.fixture(scope="session")
def browser_context():
    if not CHROMIUM:
        pytest.skip("needs chromium on PATH")
    with launch_chromium() as browser:
        yield browser.new_context(viewport={"width": 1280, "height": 1000})


@pytest.fixture(scope="session")
def server_home(tmp_path_factory):
    return tmp_path_factory.mktemp("server-home")


@pytest.fixture(scope="session")
def app_url(browser_context, server_home):
    """The address of `spanscope --data demo`, whose default models are bidaf and bidaf-plus."""
    with serve_app(["--data=demo"], {"SPANSCOPE_HOME": str(server_home)}) as server:
        yield server.address


@pytest.fixture
def open_page(browser_context, server_home, request, monkeypatch):
    """Return `open_page(path="", **query)`, which opens a browser tab on the shared server, or on a full URL.

    The test shares the server's `SPANSCOPE_HOME`. Teardown deletes its labels and added files, and checks that no
    tab shows an exception or called another host.
    """
    monkeypatch.setenv("SPANSCOPE_HOME", str(server_home))
    data_directory, requested_urls = get_data_directory(), []

    def open_tab(path="", wait=True, **query):
        url = path if path.startswith("http") else f"{request.getfixturevalue('app_url')}/{path}"
        page = browser_context.new_page()
        page.on("request", lambda sent: requested_urls.append(sent.url))
        page.goto(f"{url}?{urlencode(query, doseq=True)}" if query else url, timeout=120_000)
        if wait:
            wait_until_idle(page)
        return page

    yield open_tab
    exceptions = []
    for page in browser_context.pages:
        exceptions += page.get_by_test_id("stException").all_inner_texts()
        page.close()
    shutil.rmtree(data_directory, ignore_errors=True)
    assert exceptions == []
    assert [url for url in requested_urls if not url.startswith(("http://127.0.0.1:", "blob:", "data:"))] == []


@pytest.fixture
def launch_examples(tmp_path, monkeypatch):
    """Return a function that makes `examples` the default data set of `run_page`, with SQuAD unavailable.

    The default models are `bidaf`, and `stored`, a predictions file that covers every second question.
    """
    monkeypatch.setenv("SPANSCOPE_DATA", str(tmp_path))

    def launch(examples, has_gold=True):
        data_path, predictions_path = tmp_path / "data.json", tmp_path / "stored.json"
        write_dataset(data_path, examples, has_gold)
        predictions_path.write_text(json.dumps({example.id: example.context[:6] for example in examples[::2]}))
        models = [Source("bidaf"), Source(str(predictions_path))]
        catalog.set_launch_sources(Source(str(data_path)), models, lambda source: Path(source.spec).stem)

    yield launch
    catalog.set_launch_sources(None, [], str)

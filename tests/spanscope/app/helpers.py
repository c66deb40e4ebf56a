"""Functions that drive the app, in a browser or through `AppTest`."""

import html
import json
import re
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

from streamlit.testing.v1 import AppTest
from streamlit.util import calc_hash

from benchmarks.browser import wait_until_idle

SCRIPT = str(Path(__file__).parents[3] / "app.py")


def click(locator):
    locator.click()
    wait_until_idle(locator.page)


def switch_page(page, title):
    click(page.get_by_test_id("stTopNavLink").filter(has_text=title))


def select_option(page, label, option):
    page.get_by_role("combobox", name=label).first.click()
    click(page.get_by_role("option", name=option, exact=True))


def read_download(locator):
    with locator.page.expect_download(timeout=180_000) as download_info:
        locator.click()
    return download_info.value.path().read_bytes()


def get_query(page):
    return parse_qs(urlsplit(page.url).query)


def run_page(name, allowed_errors=(), **query):
    """Run the page `name` without a browser. It may show only the input errors that contain `allowed_errors`."""
    app = AppTest.from_file(SCRIPT, default_timeout=300)
    app._page_hash = calc_hash(name)  # `AppTest.switch_page` accepts only pages that are scripts.
    app.query_params.update(query)
    app.run()
    assert [[*exception.stack_trace, exception.value] for exception in app.exception] == [], (name, query)
    errors = [error for error in list_input_errors(app) if not any(text in error for text in allowed_errors)]
    assert errors == [], (name, query)
    return app


def list_input_errors(app):
    bodies = [element.proto.body for element in app.get("html")]
    return [html.unescape(re.sub("<[^>]+>", "", body)) for body in bodies if '<div class="ss-input-error"' in body]


def get_page_html(app):
    return " ".join(element.proto.body for element in app.main.get("html"))


def write_dataset(path, examples, has_gold=True):
    rows = [{name: getattr(example, name) for name in ("id", "title", "question", "context")} for example in examples]
    if has_gold:
        for row, example in zip(rows, examples, strict=True):
            row["answers"] = {"text": example.gold_texts, "answer_start": [answer.start for answer in example.answers]}
    path.write_text(json.dumps(rows))


def count_plotly_charts(app):
    return sum(element.proto.component_name == "plotly_chart" for element in app.main.get("bidi_component"))

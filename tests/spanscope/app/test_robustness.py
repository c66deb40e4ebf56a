"""The robustness suite, adversarial pairs and the model × data set table in the app."""

import re

from spanscope.app import catalog
from spanscope.app.source_store import Source
from tests.qa_models.adapters.generative.mock_server import start_chat_server  # noqa: F401
from tests.spanscope.app.helpers import get_page_html, run_page


def test_suite_runs_after_a_click_and_its_url_reopens_a_cell(launch_examples, demo):
    launch_examples(demo[:12])
    app = run_page("what_if", view_of_what_if="Robustness")
    assert "suite-cell" not in get_page_html(app)
    next(button for button in app.button if button.label == "Run the suite").click().run()
    assert 'data-value="typos bidaf"' in get_page_html(app)
    assert "stored is left out" in get_page_html(app)
    query = {"view_of_what_if": "Robustness", "suite": app.query_params["suite"], "suite_test": "typos"}
    assert "bidaf after" in get_page_html(run_page("what_if", **query))
    assert "bidaf after" not in get_page_html(run_page("what_if", **query, suite_seed="1"))


def test_overview_pairs_adversarial_copies(launch_examples, demo):
    copies = [example._replace(id=f"{example.id}-copy", context=f"{example.context} Owls nap.") for example in demo[:3]]
    launch_examples([*demo[:4], *copies])
    page_html = get_page_html(run_page("overview", model="bidaf", adversarial="bidaf"))
    assert "3 pairs" in page_html
    assert "Owls nap." in page_html


def test_dataset_table_has_a_cell_per_model_and_data_set(launch_examples, demo):
    launch_examples(demo[:12])
    page_html = get_page_html(run_page("what_if", view_of_what_if="Other data sets", other_data="demo", sample="12"))
    assert re.findall(r'data-value="bidaf\t(.*?)"', page_html) == ["data.json", "demo"]


def test_suite_sends_paid_requests_only_after_their_own_button(launch_examples, chat_server, tmp_path):
    catalog.set_launch_sources(Source("demo"), [Source(f"openai:{tmp_path.name}")], lambda _source: "mock")
    app = run_page("what_if", ["No selected model"], view_of_what_if="Robustness", sample="4", one_per_passage="true")
    request_counts = []
    for label in ("Send 4 requests", "Run the suite", "Send "):
        next(button for button in app.button if button.label.startswith(label)).click().run()
        request_counts.append(len(chat_server.requests))
    assert request_counts[0] == request_counts[1] < request_counts[2]
    assert 'data-value="typos mock"' in get_page_html(app)

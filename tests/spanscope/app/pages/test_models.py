import csv
import re

import pytest
from playwright.sync_api import expect

from benchmarks.browser import wait_until_idle
from qa_models import Prediction, list_shipped_names
from qa_models.adapters.checkpoint_model import TrainedModel
from spanscope.app import cache
from spanscope.app.pages import models
from tests.spanscope.app.helpers import click, get_page_html, get_query, read_download, run_page, select_option
from tests.spanscope.presentation.charts.svg_layout import list_layout_errors


@pytest.fixture
def predicted_models(launch_examples, demo, monkeypatch):
    """Replace dev-report by the demo set, and return the list of the networks that have been run."""
    launch_examples(demo[:4])
    monkeypatch.setattr(models, "REPORT_DATA", "demo")
    names = []

    def predict(model, examples):
        names.append(model.info.name)
        return [Prediction("", no_answer_score=0.0) for _ in examples]

    monkeypatch.setattr(TrainedModel, "predict", predict)
    cache.clear_caches()
    yield names
    cache.clear_caches()


def list_table_models(app):
    return re.findall('<tr data-action="open" data-value="([^"]+)"', get_page_html(app))


def test_networks_run_only_on_request(predicted_models):
    app = run_page("models", model="stored")
    assert (predicted_models, list_table_models(app), len(app.get("vega_lite_chart"))) == ([], [], 1)

    app.button("score-networks").click().run()
    assert sorted(predicted_models) == sorted(list_shipped_names())
    assert sorted(list_table_models(app)) == sorted(list_shipped_names())
    assert len(app.get("vega_lite_chart")) == 2

    app.button("time-networks").click().run()
    assert len(app.get("vega_lite_chart")) == 3
    predicted_models.clear()
    app = run_page("models", model="stored")
    assert (predicted_models, len(app.get("vega_lite_chart"))) == ([], 3)


@pytest.mark.usefixtures("dev")
def test_table_sorts_by_value_and_opens_clicked_model(open_page):
    page = open_page("models", search="stale", where="answerable=no")
    table = page.locator(".ss-networks")
    for order in ("ascending", "descending"):
        table.get_by_role("button", name="Parameters").click()
        expect(table.locator(f"th[aria-sort={order}]")).to_contain_text("Parameters")
    counts = [int(text.replace(",", "")) for text in table.locator("td:nth-child(2)").all_inner_texts()]
    assert counts == sorted(counts, reverse=True)
    names = table.locator("td:first-child").all_inner_texts()
    page.locator(".st-key-networks").get_by_role("button", name="Download").click()
    content = read_download(page.get_by_role("menuitem", name="CSV")).decode("utf-8-sig")
    assert [row["model"] for row in csv.DictReader(content.splitlines())] == names

    table.locator("tbody tr").nth(1).click()
    expect(page.locator(".ss-position")).to_have_text("1 of 6,078")
    expect(page.get_by_role("combobox", name="Model", exact=True)).to_have_value(names[1])
    page.go_back()
    expect(table.locator("td:first-child")).to_have_text(names)


def test_cards_render_without_squad(launch_examples, demo):
    launch_examples(demo[:4])
    page_html = get_page_html(run_page("models", model="stored", card="bidaf"))
    assert "measured on dev-report, which is not available" in page_html
    assert "1,439,700 trained parameters" in page_html


def test_sweep_tab_renders_table_and_charts(launch_examples, demo, finished_sweep):
    launch_examples(demo[:4])
    app = run_page("models", model="stored", view_of_models="Sweep")
    [directory_input] = app.main.text_input
    assert not directory_input.set_value(str(finished_sweep.directory)).run().exception
    assert app.dataframe[0].value["NLL"].tolist() == ["2.250 ± 0.354", "3.000 ± 2.828"]
    assert len(app.get("vega_lite_chart")) == 3


def test_highlighted_curve_and_mistyped_sweep_directory_persist(open_page):
    page = open_page("models", view_of_models="Sweep")
    page.set_viewport_size({"width": 1024, "height": 800})
    page.get_by_label("Sweep directory").fill("~no-such-user/sweep")  # No Enter.
    click(page.get_by_role("tab", name="Networks"))

    page.locator(".st-key-learning-curves svg.marks").scroll_into_view_if_needed()
    wait_until_idle(page)  # A scroll event closes an open menu.
    select_option(page, "Highlight", "bidaf-char")
    curves = page.locator(".st-key-learning-curves .mark-line path")
    expect(curves.and_(page.locator('[opacity="1"]'))).to_have_count(1)
    assert get_query(page)["curve"] == ["bidaf-char"]
    assert list_layout_errors(page) == []

    click(page.get_by_role("tab", name="Sweep"))
    expect(page.get_by_label("Sweep directory")).to_have_value("~no-such-user/sweep")
    expect(page.get_by_text("has no readable sweep.json")).to_be_visible()

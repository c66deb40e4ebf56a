"""The whole app, in a browser."""

import csv
import re
import socket

import pytest
from playwright.sync_api import expect

from benchmarks.browser import serve_app
from tests.spanscope.app.helpers import SCRIPT, click, read_download, switch_page


def read_heatmap_question(page):
    """Return the question's words on the first heatmap, joined from top to bottom."""
    ticks = page.locator(".js-plotly-plot").first.locator(".ytick text")
    expect(ticks.first).to_be_attached()
    return "".join(reversed(ticks.all_text_contents()))


def test_filter_applies_from_overview_to_exported_sample(open_page, demo):
    page = open_page()
    click(page.locator(".st-key-answerable").get_by_text("answerable", exact=True).first)
    expect(page.get_by_text("133 of 200 questions")).to_be_visible()
    click(page.get_by_role("button", name="by bidaf-plus"))
    click(page.get_by_role("button", name="Next"))
    question = page.locator(".ss-question").inner_text()
    expect(page.locator(".ss-facts tr", has_text="bidaf-plus").locator(".ss-wrong, .ss-partial")).to_be_visible()
    assert read_heatmap_question(page) == "".join(question.split())
    page.reload()
    expect(page.locator(".ss-question")).to_have_text(question)

    switch_page(page, "Compare")
    expect(page.locator(".st-key-difference")).to_contain_text("133 questions")
    click(page.locator(".st-key-quadrant-only_b button"))
    expect(page.locator(".ss-facts tr", has_text="bidaf-plus").locator(".ss-right")).to_be_visible()
    expect(page.locator(".js-plotly-plot")).to_have_count(2)

    switch_page(page, "Errors")
    content = read_download(page.get_by_role("button", name="Download CSV (60 rows)")).decode("utf-8-sig")
    rows = list(csv.DictReader(content.splitlines(keepends=True)))
    assert [row["exact"] for row in rows] == (["0"] * 15 + ["1"] * 15) * 2
    assert all(demo[demo.positions[row["id"]]].answers for row in rows)


def test_report_uses_uncommitted_bucket_edges_and_split(open_page):
    page = open_page(model="bidaf", question_length_split="true")
    click(page.locator(".st-key-context_length").get_by_role("button", name="Buckets"))
    page.get_by_role("textbox", name="Passage length").fill("77")  # Without Enter.
    report = read_download(page.get_by_role("button", name="Report")).decode()
    assert "77 words or more" in report
    context_section, question_section = re.split("<h3>(?:Passage|Question) length</h3>", report)[1:]
    assert "unanswerable" not in context_section
    assert "unanswerable" in question_section.partition("<h3>")[0]


def test_link_cannot_load_files_or_code(open_page):
    page = open_page(model=["py:os:getcwd", "bidaf"], where="__import__('os')")
    expect(page.locator(".st-key-scoreboard .ss-model")).to_have_text(["bidaf"])
    expect(page.get_by_text("Not applied.")).to_be_visible()
    expect(page.get_by_text("The link names py:os:getcwd")).to_be_visible()


def test_server_listens_on_loopback_only(app_url):
    port = int(app_url.rpartition(":")[2])
    with socket.create_server(("127.0.0.2", port)) as other:  # This fails if the app is bound to every address.
        assert other.getsockname() == ("127.0.0.2", port)


@pytest.mark.usefixtures("dev")
def test_streamlit_run_opens_dev_and_shows_progress_of_new_run(open_page, tmp_path):
    with serve_app(environment={"SPANSCOPE_HOME": str(tmp_path)}, script=SCRIPT) as server:
        page = open_page(server.address)
        expect(page.locator(".st-key-scoreboard").get_by_text("n=11,873")).to_have_count(2)
        page.goto(f"{server.address}/errors?view_of_errors=Weakest slices")
        slice_row = page.locator(".ss-slices tbody tr").nth(1)
        question_count = slice_row.locator("td").nth(1).inner_text()
        click(slice_row)
        expect(page.get_by_text(f"Questions 1–10 of {question_count}")).to_be_visible()
        page.goto(f"{server.address}?longest=5")  # No predictions are stored for this setting.
        progress = re.compile(r"Running bidaf on 11,873 questions: \d+%, \d+ (s|min) left")
        expect(page.get_by_text(progress)).to_be_visible(timeout=120_000)
        page.close()

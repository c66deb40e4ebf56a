import csv
import io

from playwright.sync_api import expect

from tests.spanscope.app.helpers import click, get_page_html, get_query, read_download, run_page
from tests.spanscope.presentation.charts.svg_layout import list_layout_errors


def test_click_opens_questions_of_clicked_model_without_stale_search(open_page):
    page = open_page(search="no such text")
    for target, expected_filter in (
        (page.get_by_label("unanswerable, bidaf-plus, F1:"), "answerable=no"),
        (page.locator('[data-value="HasAns_f1 bidaf-plus"]'), "answerable=yes"),
    ):
        click(target)
        expect(page.locator(".ss-question")).to_be_visible()
        assert get_query(page) == {"where": [expected_filter], "show": ["bidaf-plus"]}
        page.go_back()
        expect(page.get_by_text("All 200 questions")).to_be_visible()

    click(page.locator(".st-key-answerable").get_by_text("unanswerable", exact=True))
    expect(page.locator(".st-key-scoreboard").get_by_text("n=67", exact=True).first).to_be_visible()
    assert get_query(page) == {"where": ["answerable=no"], "search": ["no such text"]}


def test_downloads_include_uncommitted_bucket_edges_and_split(open_page):
    page = open_page(question_length_split="true", more="true", crossed="context_length")
    page.set_viewport_size({"width": 1024, "height": 800})
    card = page.locator(".st-key-context_length")

    def type_edges(text):
        card.get_by_role("button", name="Buckets").click()
        page.get_by_test_id("stPopoverBody").get_by_role("textbox").fill(text)  # No Enter.

    type_edges("77")
    card.get_by_role("button", name="Download").click()
    content = read_download(page.get_by_role("menuitem", name="CSV")).decode("utf-8-sig")
    assert {row["context_length"] for row in csv.DictReader(io.StringIO(content))} == {
        "under 77 words",
        "77 words or more",
    }

    type_edges("88")
    report = read_download(page.get_by_role("button", name="Report")).decode()
    passage_section, question_section = report.split("<h3>Passage length</h3>")[1].split("<h3>")[:2]
    assert "<td>88 words or more</td>" in passage_section
    assert ("<th>Answerability</th>" in passage_section, "<th>Answerability</th>" in question_section) == (False, True)

    expect(page.locator("svg.marks")).to_have_count(4)
    assert list_layout_errors(page) == []


def test_ambiguous_bucket_edge_is_reported(launch_examples, demo):
    launch_examples(demo[:20])
    page_html = get_page_html(run_page("overview", model="stored", context_length_edges="1,000"))
    assert "Passage length uses its default buckets" in page_html
    assert "ambiguous" in page_html

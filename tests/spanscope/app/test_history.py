"""One action adds one history entry, and Back restores the previous view."""

from contextlib import contextmanager

from playwright.sync_api import expect

from benchmarks.browser import wait_until_idle
from spanscope.app import catalog
from spanscope.app.source_store import Source
from tests.spanscope.app.helpers import click, get_query, select_option, switch_page, write_dataset


def get_history_index(page):
    return page.evaluate("navigation.currentEntry.index")


@contextmanager
def expect_one_history_entry(page):
    start_index, start_url = get_history_index(page), page.url
    yield
    expect(page).not_to_have_url(start_url)
    wait_until_idle(page)
    assert get_history_index(page) == start_index + 1


def go_back(page):
    page.go_back()
    wait_until_idle(page)


def test_back_undoes_drilldown_search_and_page_change(open_page):
    page = open_page()
    start_url, sidebar = page.url, page.get_by_test_id("stSidebar")
    with expect_one_history_entry(page):
        click(page.locator(".st-key-answerable path[aria-roledescription=bar]").first)
    expect(sidebar).to_contain_text("of 200 questions")
    assert "/examples?" in page.url
    drilldown_query = get_query(page)

    search_box = page.get_by_role("textbox", name="Search").or_(page.get_by_role("searchbox", name="Search"))
    with expect_one_history_entry(page):
        search_box.fill("what")
        search_box.press("Enter")
    with expect_one_history_entry(page):
        switch_page(page, "Errors")
    assert get_query(page) == drilldown_query | {"search": ["what"]}

    go_back(page)
    expect(search_box).to_have_value("what")
    go_back(page)
    expect(search_box).to_have_value("")
    go_back(page)
    expect(page).to_have_url(start_url)
    expect(sidebar).to_contain_text("All 200 questions")
    expect(page.locator(".st-key-scoreboard")).to_be_visible()
    page.go_forward()
    expect(sidebar).to_contain_text("of 200 questions")


def test_back_undoes_changes_of_data_set_models_and_scorer(open_page, demo, tmp_path):
    write_dataset(tmp_path / "small.json", demo[:6])
    catalog.add_source("data", Source(str(tmp_path / "small.json")), "small")
    page = open_page()
    scoreboard = page.locator(".st-key-scoreboard")
    with expect_one_history_entry(page):
        page.get_by_role("combobox", name="Models").press("Backspace")
    page.keyboard.press("Escape")
    with expect_one_history_entry(page):
        select_option(page, "Data set", "small")
    click(page.get_by_role("button", name="Options"))
    with expect_one_history_entry(page):
        select_option(page, "Scorer", "korquad")
    assert get_query(page) == {"data": ["small"], "model": ["bidaf"], "scorer": ["korquad"]}
    expect(scoreboard).to_contain_text("KorQuAD")

    go_back(page)
    expect(scoreboard).not_to_contain_text("KorQuAD")
    expect(page.get_by_text("All 6 questions")).to_be_visible()
    go_back(page)
    expect(page.get_by_text("All 200 questions")).to_be_visible()
    expect(scoreboard.locator(".ss-model")).to_have_text(["bidaf"])
    go_back(page)
    expect(scoreboard.locator(".ss-model")).to_have_text(["bidaf", "bidaf-plus"])
    expect(page.get_by_test_id("stSidebar").get_by_test_id("stMultiSelect")).to_contain_text("bidaf-plus")

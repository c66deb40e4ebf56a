"""Typed and saved filters, in a browser."""

from playwright.sync_api import expect

from tests.spanscope.app.helpers import click, get_query


def test_invalid_typed_filter_is_kept_and_saved_filter_survives_sample(open_page):
    page = open_page(model="bidaf", sample=50)
    sidebar = page.get_by_test_id("stSidebar")
    click(sidebar.get_by_test_id("stPopoverButton").filter(has_text="Add"))
    filter_box = page.get_by_role("textbox", name="Or type one")
    filter_box.fill("f1<50")
    filter_box.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("50%")
    expect(filter_box).to_have_value("f1<50")
    assert "where" not in get_query(page)
    filter_box.fill("f1<50%")
    filter_box.press("Enter")
    expect(sidebar).to_contain_text("of 50 questions")

    saved_menu = sidebar.get_by_test_id("stPopoverButton").filter(has_text="Saved")
    click(saved_menu)
    page.get_by_label("Save the current filters as").fill("low scores")  # Without Enter.
    click(page.get_by_role("button", name="Save", exact=True))
    page.keyboard.press("Escape")
    click(page.locator(".st-key-chips button"))
    click(page.get_by_role("button", name="Use all"))
    expect(sidebar).to_contain_text("All 200 questions")
    click(saved_menu)
    click(page.get_by_role("button", name="low scores"))
    expect(sidebar).to_contain_text("of 200 questions")
    assert get_query(page)["where"] == ["f1<50%"]

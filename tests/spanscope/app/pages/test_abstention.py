from playwright.sync_api import expect

from benchmarks.browser import wait_until_idle
from tests.spanscope.app.helpers import read_download, switch_page


def test_threshold_takes_typed_value_and_repeated_keys_and_rescores_other_pages(open_page):
    page = open_page("abstention", model="bidaf")
    threshold_input, slider = page.get_by_label("Threshold value"), page.get_by_role("slider").first
    threshold_input.fill("1.5")
    threshold_input.blur()
    expect(page.get_by_role("button", name="bidaf at 1.5")).to_be_visible()
    wait_until_idle(page)

    slider.focus()
    for expected in ("1.53", "1.56"):  # The second burst requires that the slider has kept the focus.
        for _ in range(3):
            page.keyboard.press("ArrowRight")
        expect(threshold_input).to_have_value(expected)

    page.keyboard.press("Home")
    expect(page.locator('[data-value="f1 bidaf"] strong')).to_have_text("33.5")
    switch_page(page, "Overview")
    expect(page.locator('.st-key-scoreboard [data-value="f1 bidaf"] strong')).to_have_text("33.5")
    for label, expected_content in (("PNG", b"\x89PNG"), ("LaTeX", rb"& \raggedleft 0.0 (0.0--13.8)")):
        page.locator(".st-key-answerable").get_by_role("button", name="Download").click()
        assert expected_content in read_download(page.get_by_role("menuitem", name=label))

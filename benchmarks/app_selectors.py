"""Everything that the benchmarks know about the app's DOM: locators, and JavaScript conditions for painted results."""

from playwright.sync_api import Locator, Page


def _query(selector: str) -> str:
    return f"document.querySelector({selector!r})"


def match_text(pattern: str) -> str:
    """Return a condition whose value is the first match of `pattern` in the page's text."""
    return f"document.body.textContent.match(/{pattern}/)?.[0]"


SMALL_APP_CHART = f"{_query('.vega-embed:has(.mark-rect path)')}?.textContent"
OVERVIEW_CHART = f"{_query('.st-key-question_length .vega-embed:has(.mark-rect path)')}?.textContent"
HEATMAP = f"{_query('.js-plotly-plot .hm image')}?.getAttribute('href')"
PAIR_MATRIX = f"Boolean({_query('.ss-pairs')})"
_OPEN_PANEL = _query("[role=tabpanel]:has([data-testid=stElementContainer])")
_UNPAINTED = _query("[data-testid=stSkeleton], [data-stale=true], [data-testid=stVegaLiteChart]:not(:has(svg path))")
OPEN_TAB = f"!{_UNPAINTED} && {_OPEN_PANEL}?.textContent"
_BARS = _query(".vega-embed .mark-rect path")
_PAGE_CONTENT = {
    "Examples": HEATMAP,
    "Compare": f"{_query('.st-key-difference')} && {_BARS}",
    "Errors": _query(".st-key-kinds .mark-rect path"),
    "Abstention": _query(".st-key-threshold-curve .mark-line path"),
    "What if": f"{_query('textarea')} && {HEATMAP}",
    "Models": f"{match_text('Model card')} && {_query('.vega-embed .mark-symbol path')}",
    "Overview": OVERVIEW_CHART,
}
PAGES = {title: f"Boolean({content})" for title, content in _PAGE_CONTENT.items()}
"""By title, the condition that the page is painted. No condition holds on the page before it."""


def locate_page_link(page: Page, title: str) -> Locator:
    return page.get_by_test_id("stTopNavLink").filter(has_text=title)


def locate_button(page: Page, name: str) -> Locator:
    return page.get_by_role("button", name=name).first


def locate_bucket_label(page: Page) -> Locator:
    """Return a row label of Overview's last chart. A click on it adds a filter."""
    return page.locator(".st-key-question_length .vega-embed").get_by_text("words or more").last


def locate_filter_chip(page: Page) -> Locator:
    """Return the first active filter. A click on it removes the filter."""
    return page.locator(".st-key-chips button").first


def locate_search_field(page: Page) -> Locator:
    return page.get_by_placeholder("Search")


QUESTION_COUNT = match_text(r"Questions 1–\d+ of [\d,]+")

"""Markup for lists whose items are clickable. The app's `widgets/actions.py` receives each `data-action`."""

from collections.abc import Collection, Mapping, Sequence

import pandas as pd
from markupsafe import Markup

from analysis.results.run_groups import select_first_runs
from spanscope.presentation import display, example_markup
from spanscope.presentation.markup import render_element
from spanscope.presentation.passage_markup import find_search_hits, highlight_text

PAGE_SIZE = 10
MAX_CELL_LENGTH = 160
_SEARCHED_HEADINGS = ("Question", "Gold answers", "Prediction", "Note")
_BUTTON_HEADINGS = ("Question", "Model", "Slice")
_ARIA_SORT = {"↑": "ascending", "↓": "descending"}


def render_button(*children: str, action: str, value: str, css: str = "", **attributes: str) -> Markup:
    return render_element("button", *children, css=css, data_action=action, data_value=value, **attributes)


def render_chip(text: str, action: str, value: str, is_selected: bool) -> Markup:
    return render_button(text, action=action, value=value, css="ss-chip", aria_pressed=str(is_selected).lower())


def get_page_slice(index: int | None) -> slice:
    """Return the page of a list that contains `index`, or the first page for None."""
    start = (index or 0) // PAGE_SIZE * PAGE_SIZE
    return slice(start, start + PAGE_SIZE)


def render_question_table(
    table: pd.DataFrame,
    ids: Sequence[str],
    open_id: str,
    search: str = "",
    sortable_columns: Collection[str] = (),
    sort_arrows: Mapping[str, str] | None = None,
) -> Markup:
    """Return `table`, in which a click on a row sends the action `open` with its entry of `ids`.

    A click on the heading of one of `sortable_columns` sends `sort`. `sort_arrows` maps the sorted column to ↑ or ↓.
    """
    headings = []
    for name in table.columns:
        arrow = (sort_arrows or {}).get(name, "")
        label = f"{name} {arrow}".strip()
        content = render_button(label, action="sort", value=name) if name in sortable_columns else label
        headings.append(render_element("th", content, aria_sort=_ARIA_SORT.get(arrow, "")))
    rows = (
        render_element(
            "tr",
            *(_render_cell(str(name), value, search) for name, value in record.items()),
            data_action="open",
            data_value=question_id,
            aria_current="true" if question_id == open_id else "",
        )
        for question_id, record in zip(ids, table.to_dict("records"), strict=True)
    )
    header = render_element("thead", render_element("tr", *headings))
    return render_element("table", header, render_element("tbody", *rows), css="ss-questions")


def render_page_links(ids: pd.Series, page: slice) -> Markup:
    """Return buttons that open the first of `ids` on the pages before and after `page`."""
    buttons = (
        render_button(label, action="open", value=ids.iloc[index], css="ss-link")
        for label, index in (("‹ Earlier", page.start - PAGE_SIZE), ("Later ›", page.stop))
        if 0 <= index < len(ids)
    )
    return render_element("div", *buttons, css="ss-row ss-end")


def render_question_links(rows: pd.DataFrame) -> Markup:
    """Return a button per row of the results `rows`, with its question and outcome."""
    buttons = (
        render_button(
            example_markup.render_badge(record.get("exact", float("nan")), record.get("f1", 0), ""),
            render_element("span", display.truncate_text(record["question"], 300), dir="auto"),
            action="open",
            value=record["id"],
        )
        for record in select_first_runs(rows).to_dict("records")
    )
    return render_element("div", *buttons, css="ss-links")


def _render_cell(column: str, value: object, search: str) -> Markup:
    if isinstance(value, float):
        return render_element("td", "–" if pd.isna(value) else f"{value:.2f}", css="ss-number")
    text = value if isinstance(value, str) else "–"
    if column not in _SEARCHED_HEADINGS or text == display.NO_ANSWER:
        search = ""
    hits = find_search_hits(text, search)
    if hits and hits[0][1] >= MAX_CELL_LENGTH:
        text = "…" + text[max(0, hits[0][0] - MAX_CELL_LENGTH // 2) :]
    content = highlight_text(display.truncate_text(text, MAX_CELL_LENGTH), search)
    # The button makes the row reachable by keyboard.
    return render_element(
        "td", render_element("button", content) if column in _BUTTON_HEADINGS else content, dir="auto"
    )

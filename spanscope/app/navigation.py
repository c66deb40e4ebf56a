"""The table of pages. Each is a module in `spanscope.app.pages` with a `render_page(context)` function."""

from importlib import import_module

import streamlit as st

PAGES = {
    "overview": ("Overview", "monitoring"),
    "examples": ("Examples", "article"),
    "compare": ("Compare", "compare_arrows"),
    "errors": ("Errors", "troubleshoot"),
    "abstention": ("Abstention", "tune"),
    "what_if": ("What if", "science"),
    "models": ("Models", "deployed_code"),
}
"""Maps a module name, which is also the URL path, to the page's title and Material icon."""


def build_page(name: str) -> st.Page:
    def run_page() -> None:
        from spanscope.app.context import get_context

        import_module(f"spanscope.app.pages.{name}").render_page(get_context())

    title, icon = PAGES[name]
    return st.Page(run_page, title=title, icon=f":material/{icon}:", url_path=name)

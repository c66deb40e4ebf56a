"""One full run of the app: read the view, load its study, render the sidebar, and run the page."""

from pathlib import Path

import streamlit as st

from qa_models.runtime.allocator import configure_allocator
from spanscope import raise_gc_threshold
from spanscope.app import cache, sidebar, state
from spanscope.app.context import CURRENT_CONTEXT
from spanscope.app.context_builder import build_context, needs_missing_policy
from spanscope.app.navigation import PAGES, build_page
from spanscope.app.preloading import FIRST_RUN_FINISHED
from spanscope.app.selection import resolve_selection
from spanscope.app.widgets.actions import listen_for_actions
from spanscope.app.widgets.feedback import catch_input_errors
from spanscope.app.widgets.figures import dispatch_chart_click
from spanscope.app.widgets.filter_panel import render_filter_panel
from spanscope.app.widgets.plotly_chart import preload_plotly
from spanscope.app.widgets.running import load_study
from spanscope.presentation import markup

_DIRECTORY = Path(__file__).parent
_STYLES = markup.STYLES + (_DIRECTORY / "layout.css").read_text(encoding="utf-8")
_HISTORY_SCRIPT = (_DIRECTORY / "history.js").read_text(encoding="utf-8")
_LOGO = (_DIRECTORY / "logo.svg").read_text(encoding="utf-8")


def main() -> None:
    raise_gc_threshold()
    configure_allocator()
    st.set_page_config("Spanscope", _LOGO, layout="wide", initial_sidebar_state=280)
    state.synchronize_url()
    page = st.navigation([build_page(name) for name in PAGES], position="top")
    st.html(f"<style>{_STYLES}</style>")
    st.logo(_LOGO)
    scripts = st.sidebar.container(key="scripts")
    scripts.html(f"<script>{_HISTORY_SCRIPT}</script>", unsafe_allow_javascript=True)

    with catch_input_errors():
        view = state.get_view()
        selection = resolve_selection(view)
        with st.sidebar:
            options_menu = sidebar.render_selection(selection)
        # All transient messages share one container, so the page's elements keep their positions and are not remounted.
        with st.container(key="optional-status"):
            study = load_study(view, selection)
        with st.sidebar.container(key="optional-policy"):
            if needs_missing_policy(cache.load_results(study)):
                sidebar.render_missing_policy(selection)
        context = build_context(view, selection, study)
        CURRENT_CONTEXT.set(context)
        if options_menu:
            with options_menu:
                sidebar.render_threshold_menu(context)
        with st.sidebar:
            render_filter_panel(context)
        page.run()
    FIRST_RUN_FINISHED.set()
    with scripts:
        # A listener per page, so that a click that changes the page is never sent again.
        listen_for_actions(f"page-{page.url_path}", {"chart": dispatch_chart_click})
        preload_plotly()

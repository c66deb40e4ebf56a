"""A page's caveats: which questions the scores cover, and what else limits them."""

from collections.abc import Sequence

import streamlit as st

from qa_data.text.messages import format_count
from spanscope.app.context import PageContext
from spanscope.presentation import markup


def render_caveats(
    context: PageContext, *page_caveats: str, models: Sequence[str] | None = None, footnotes: Sequence[str] = ()
) -> None:
    """Render the coverage notice, then every other caveat once, collapsed. Call it once per page.

    `models` limits the notices about tuned thresholds to those models. `footnotes` are never collapsed.
    """
    coverage_notices, study_notices = context.memoize(
        ("caveats", tuple(models or ())), lambda: _list_notices(context, models)
    )
    render_caveat_list([*study_notices, *page_caveats], coverage_notices, footnotes)


def render_caveat_list(
    caveats: Sequence[str], visible_notices: Sequence[str] = (), footnotes: Sequence[str] = ()
) -> None:
    """Render `visible_notices` and `footnotes`, then the other distinct `caveats` collapsed, as one element."""
    caveats = [text for text in dict.fromkeys(caveats) if text and text not in visible_notices]
    children = [markup.render_note(" ".join(visible_notices), tone="info")] if visible_notices else []
    if footnotes:
        children.append(markup.render_note(*footnotes))
    if caveats:
        summary = markup.render_element("summary", f"{format_count(len(caveats), 'caveat')} about these scores")
        children.append(markup.render_element("details", summary, markup.render_note(*caveats)))
    if children:
        st.html(markup.render_element("div", *children, css="ss-caveats"))


def _list_notices(context: PageContext, models: Sequence[str] | None) -> tuple[list[str], list[str]]:
    """Return the coverage notices, and all notices."""
    study, results = context.study, context.results
    tuning_notices = study.list_tuning_notices(results[results["model"].isin(models)] if models else results)
    return study.coverage_notices(context.missing), [*tuning_notices, *study.notices(missing=context.missing)]

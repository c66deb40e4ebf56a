"""HTML and Markdown builders. A `str` argument is escaped, and a `Markup` argument is inserted unchanged."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Literal

import pandas as pd
from markupsafe import Markup, escape

from analysis.export.tables import escape_markdown, format_cell

STYLES = Path(__file__).with_name("styles.css").read_text(encoding="utf-8")
# Streamlit converts some character pairs to emoji, arrows and links even when escaped. This matches between them.
_AUTO_CONVERTED_PAIR = re.compile(r"(?<=:)(?=\S)|(?<=-)(?=[->])|(?<=<)(?=[-=])|(?<=[>~])(?==)|(?<=www)(?=\.)|(?<=@)")
_WORD_JOINER = "\u2060"
_DOCUMENT_TEMPLATE = Markup(
    '<!doctype html><html lang="en"><head><meta charset="utf-8">'
    '<meta http-equiv="Content-Security-Policy" '
    "content=\"default-src 'none'; style-src 'unsafe-inline'; img-src data:\">"
    '<meta name="viewport" content="width=device-width">'
    "<title>{title}</title><style>{styles}</style></head>{body}</html>"
)


def escape_text(text: str) -> Markup:
    """Escape `text` for HTML. Newlines become character references, because `st.html` dedents its argument."""
    return text if isinstance(text, Markup) else escape(text).replace("\n", Markup("&#10;"))


def escape_label(text: str) -> str:
    """Escape `text` for Streamlit's labels and headings, which are parsed as Markdown."""
    return escape_markdown(_AUTO_CONVERTED_PAIR.sub(_WORD_JOINER, text))


def escape_chart_label(text: str) -> str:
    """Escape `text` for Plotly, which parses a subset of HTML tags and character references."""
    return str(escape(text))


def render_element(tag: str, *children: str, css: str = "", **attributes: str) -> Markup:
    """Return a `tag` element with the class `css`. Empty `attributes` are omitted, and `_` in a name becomes `-`."""
    # `Markup.format` is several times slower, and a page has hundreds of elements.
    attribute_text = "".join(
        f' {name.replace("_", "-")}="{escape(value)}"' for name, value in ({"class": css} | attributes).items() if value
    )
    return Markup(f"<{tag}{attribute_text}>{''.join(map(escape_text, children))}</{tag}>")


def render_note(*sentences: str, tone: Literal["quiet", "info", "warning"] = "quiet") -> Markup:
    paragraphs = (render_element("p", sentence) for sentence in sentences)
    return render_element("div", *paragraphs, css=f"ss-note ss-{tone}", role="alert" if tone == "warning" else "")


def render_question(question: str) -> Markup:
    return render_element("p", question, css="ss-question", dir="auto")


def render_model_name(name: str, color: str) -> Markup:
    return render_element("span", name, css="ss-model", style=f"--model: {color}")


def render_facts(rows: Iterable[Sequence[str]]) -> Markup:
    """Return a table in which the first item of each of `rows` is a header cell."""
    table_rows = (
        render_element("tr", render_element("th", name), *(render_element("td", value) for value in values))
        for name, *values in rows
    )
    return render_element("table", *table_rows, css="ss-facts")


def render_table(frame: pd.DataFrame) -> Markup:
    header = render_element("tr", *(render_element("th", str(name)) for name in frame.columns))
    rows = (
        render_element(
            "tr", *(render_element("td", value if isinstance(value, Markup) else format_cell(value)) for value in row)
        )
        for row in frame.itertuples(index=False)
    )
    return render_element("table", render_element("thead", header), render_element("tbody", *rows), css="ss-table")


def render_download_links(files: Mapping[str, tuple[str, str]]) -> Markup:
    """Return a link per entry of `files`, which maps the link's text to a file name and a URL."""
    links = (render_element("a", text, href=url, download=file_name) for text, (file_name, url) in files.items())
    return render_element("p", "Download:", *links, css="ss-downloads")


def render_document(title: str, body: Iterable[str]) -> Markup:
    """Return an HTML document whose content security policy blocks scripts and network requests."""
    body_element = render_element("body", *body, css="ss-report")
    return _DOCUMENT_TEMPLATE.format(title=title, styles=Markup(STYLES), body=body_element)

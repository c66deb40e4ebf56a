"""Markup for a passage: marked spans, shaded words, search hits and differences between two versions."""

import re
from collections.abc import Iterable, Mapping, Sequence
from difflib import SequenceMatcher
from itertools import chain, pairwise
from typing import NamedTuple

from markupsafe import Markup

from analysis.export.excerpts import ELLIPSIS
from spanscope.presentation.markup import escape_text, render_element

MAX_SEARCH_HITS = 200
DIFF_MARGIN = 400  # Characters of unchanged text that are kept on each side of a change.
# A word or any other character, with the spaces after it. Each CJK character is a token.
_DIFF_TOKEN = re.compile(r"[^\W\u2e80-\u9fff]+\s*|\S\s*|\s+")

StyledSpans = Mapping[str, Sequence[tuple[int, int]]]
"""The character ranges that get each CSS class."""


class Mark(NamedTuple):
    """A model's answer in a passage."""

    span: tuple[int, int] | None
    label: str
    color: str


class Shade(NamedTuple):
    start: int
    end: int
    weight: float
    """Appears in the tooltip. A negative weight gets a second color and a dotted underline."""
    opacity: float


def find_search_hits(text: str, search: str) -> list[tuple[int, int]]:
    """Return the character ranges of `search` in `text`, ignoring case."""
    if not search.strip():
        return []
    return [match.span() for match in re.finditer(re.escape(search.strip()), text, re.IGNORECASE)][:MAX_SEARCH_HITS]


def highlight_text(text: str, search: str) -> Markup:
    """Escape `text`, and wrap each occurrence of `search` in a `mark` element."""
    bounds = [0, *(bound for hit in find_search_hits(text, search) for bound in hit), len(text)]
    return Markup().join(
        render_element("mark", text[start:end]) if index % 2 else escape_text(text[start:end])
        for index, (start, end) in enumerate(pairwise(bounds))
    )


def render_styled_text(text: str, styled_spans: StyledSpans, search: str = "") -> Markup:
    """Return `text` with the classes of `styled_spans`, and with the hits of `search` marked."""
    hits = find_search_hits(text, search)
    bounds = {bound for spans in (hits, *styled_spans.values()) for span in spans for bound in span}
    return Markup().join(
        _render_segment(text[start:end], _contains_offset(hits, start), _list_classes(styled_spans, start))
        for start, end in pairwise(sorted({0, len(text), *bounds}))
    )


def render_passage(
    context: str,
    gold_spans: Sequence[tuple[int, int]] = (),
    marks: Sequence[Mark] = (),
    shades: Sequence[Shade] = (),
    visible_ranges: Sequence[tuple[int, int]] | None = None,
    search: str = "",
    styled_spans: StyledSpans | None = None,
) -> Markup:
    """Return `context` with `gold_spans` underlined, `marks` in labeled brackets, `shades` and the hits of `search`.

    Text outside `visible_ranges` is replaced by an ellipsis.
    """
    located_marks = [(mark.span, mark) for mark in marks if mark.span]
    mark_spans, hits = [span for span, _ in located_marks], find_search_hits(context, search)
    styled_spans = {"ss-gold": gold_spans, "ss-predicted": mark_spans, **(styled_spans or {})}
    spans = [*chain(*styled_spans.values()), *hits, *((shade.start, shade.end) for shade in shades)]
    visible_ranges = visible_ranges or [(0, len(context))]
    children: list[str] = []
    for low, high in visible_ranges:
        if low > 0:
            children.append(_render_ellipsis())
        bounds = sorted({low, high, *(bound for span in spans for bound in span if low < bound < high)})
        for start, end in pairwise(bounds):
            classes = _list_classes(styled_spans, start)
            attributes: dict[str, str] = {}
            if shade := next((shade for shade in shades if shade.start <= start < shade.end), None):
                classes.append("ss-shade" if shade.weight >= 0 else "ss-shade ss-negative")
                attributes = {"style": f"--opacity: {shade.opacity:.2f}", "title": f"{shade.weight:.3f}"}
            children += [_render_bracket("ss-opens", mark) for span, mark in located_marks if span[0] == start]
            children.append(_render_segment(context[start:end], _contains_offset(hits, start), classes, **attributes))
            children += [_render_bracket("ss-closes", mark) for span, mark in reversed(located_marks) if span[1] == end]
    if visible_ranges[-1][1] < len(context):
        children.append(_render_ellipsis())
    return render_element("div", *children, css="ss-passage", dir="auto")


def render_diff(before: str, after: str) -> Markup:
    """Return `after` with its inserted words in `ins` elements, and the words removed from `before` in `del`."""
    if before == after:
        return _abbreviate_text(after)
    old_tokens, new_tokens = _DIFF_TOKEN.findall(before), _DIFF_TOKEN.findall(after)
    matcher = SequenceMatcher(None, [token.strip() for token in old_tokens], [token.strip() for token in new_tokens])
    children: list[Markup] = []
    for operation, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        old_text, new_text = "".join(old_tokens[old_start:old_end]), "".join(new_tokens[new_start:new_end])
        if operation == "equal":
            children.append(_abbreviate_text(new_text))
        else:
            children += [render_element(tag, text) for tag, text in (("del", old_text), ("ins", new_text)) if text]
    return Markup().join(children)


def _abbreviate_text(text: str) -> Markup:
    if len(text) <= 3 * DIFF_MARGIN:
        return escape_text(text)
    return escape_text(text[:DIFF_MARGIN]) + _render_ellipsis() + escape_text(text[-DIFF_MARGIN:])


def _render_segment(text: str, is_search_hit: bool, classes: Sequence[str], **attributes: str) -> Markup:
    content = render_element("mark", text) if is_search_hit else escape_text(text)
    return render_element("span", content, css=" ".join(classes), **attributes) if classes else content


def _list_classes(styled_spans: StyledSpans, offset: int) -> list[str]:
    return [css for css, spans in styled_spans.items() if _contains_offset(spans, offset)]


def _contains_offset(spans: Iterable[tuple[int, int]], offset: int) -> bool:
    return any(start <= offset < end for start, end in spans)


def _render_ellipsis() -> Markup:
    return render_element("span", f" {ELLIPSIS} ", css="ss-ellipsis")


def _render_bracket(css: str, mark: Mark) -> Markup:
    """The style sheet draws the bracket and its label, so that copied text contains neither."""
    return render_element("span", css=css, style=f"--model: {mark.color}", data_label=mark.label)

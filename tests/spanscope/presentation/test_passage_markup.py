from collections import defaultdict
from html.parser import HTMLParser

from hypothesis import given
from hypothesis import strategies as st

from spanscope.presentation.passage_markup import Mark, Shade, highlight_text, render_diff, render_passage

TEXTS = st.lists(st.sampled_from(["<b>", "&amp;", '"', "$x$", "\n  ", "![](x)", "é"]), min_size=1).map("".join)


class ParsedMarkup(HTMLParser):
    """Collects all text, and the text inside each tag and class."""

    def __init__(self, source):
        super().__init__()
        self.text, self.tags, self.text_by_name, self._open_names = "", set(), defaultdict(str), []
        self.feed(str(source))
        self.close()

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self._open_names.append([tag, *dict(attributes).get("class", "").split()])

    def handle_endtag(self, tag):
        self._open_names.pop()

    def handle_data(self, data):
        self.text += data
        for name in {name for names in self._open_names for name in names}:
            self.text_by_name[name] += data


@given(TEXTS, st.data())
def test_render_passage_preserves_text_under_overlapping_marks(context, data):
    spans = st.lists(st.integers(0, len(context)), min_size=2, max_size=2, unique=True).map(sorted).map(tuple)
    gold_span, predicted_span, shaded_span = (data.draw(spans) for _ in range(3))
    marks, shades = [Mark(predicted_span, '"><img>', "red")], [Shade(*shaded_span, 0.5, 0.5)]
    parsed = ParsedMarkup(render_passage(context, [gold_span], marks, shades, search="<B>"))
    assert parsed.text == context
    assert parsed.text_by_name["ss-gold"] == context[slice(*gold_span)]
    assert parsed.text_by_name["ss-shade"] == context[slice(*shaded_span)]
    assert parsed.text_by_name["mark"] == "<b>" * context.count("<b>")
    assert parsed.tags - {"mark"} == {"div", "span"}


def test_highlight_text_treats_search_as_literal():
    assert highlight_text("a.c <ABC> A.C", " a.c ") == "<mark>a.c</mark> &lt;ABC&gt; <mark>A.C</mark>"
    assert highlight_text("a b", " ") == "a b"


def test_render_diff_marks_changed_words():
    assert render_diff("Who built <it>?", "Who sold <it>?") == "Who <del>built </del><ins>sold </ins>&lt;it&gt;?"
    assert render_diff("北京很大", "北京很小") == "北京很<del>大</del><ins>小</ins>"


def test_render_diff_abbreviates_long_unchanged_text():
    context = " ".join(f"word{index}" for index in range(5_000))
    parsed = ParsedMarkup(render_diff(context, f"{context} Cats did."))
    assert parsed.text_by_name["ins"] == "Cats did."
    assert len(parsed.text) < 1_000

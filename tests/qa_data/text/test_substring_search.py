from unittest import mock

from hypothesis import given
from hypothesis import strategies as st

from qa_data.text import substring_search
from qa_data.text.offsets import find_answer_start
from qa_data.text.substring_search import contains_text, look_up_occurrences

TEXTS = st.lists(st.sampled_from(["ab", "abab", " ", "é中", "😀", "\ud800"]), max_size=25).map("".join)


@given(TEXTS, TEXTS, TEXTS, st.integers(0, 2), st.integers(0, 100))
def test_index_agrees_with_a_scan(prefix, text, suffix, repeat_count, target_offset):
    context, text = (prefix + text) * repeat_count + suffix, text or "a"
    expected_start = find_answer_start(text, context, target_offset)
    with mock.patch.object(substring_search, "MIN_INDEXED_LENGTH", 0):
        assert contains_text(context, text) == (text in context)
        assert find_answer_start(text, context, target_offset) == expected_start


def test_long_passage_is_indexed_unless_the_text_is_short_or_frequent():
    context = "The mill grinds. " * 4_000 + "It opened in 1871."
    assert look_up_occurrences(context, "opened in 1871") == [context.index("opened")]
    assert look_up_occurrences(context, "opened in 1872") == []
    assert look_up_occurrences(context, "1871") is None
    assert look_up_occurrences(context, "mill grinds") is None

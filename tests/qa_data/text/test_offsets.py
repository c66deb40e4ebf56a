from hypothesis import given
from hypothesis import strategies as st

from qa_data.text.offsets import find_answer_start


@given(st.text("ab", min_size=1, max_size=3), st.text("ab", max_size=20), st.integers(0, 25))
def test_find_answer_start_selects_nearest_occurrence(text, context, target_offset):
    starts = [start for start in range(len(context)) if context.startswith(text, start)]
    assert find_answer_start(text, context, target_offset) == min(
        starts, key=lambda start: abs(start - target_offset), default=None
    )

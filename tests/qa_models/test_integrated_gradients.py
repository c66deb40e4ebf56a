import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from qa_data import InputError
from qa_models.integrated_gradients import Target, integrate_gradients
from qa_models.runtime.cpu import CORE_COUNT

CPU = torch.device("cpu")


def test_integrate_gradients_splits_a_product_equally_in_batched_steps():
    batch_sizes = []

    def compute_scores(scales):
        batch_sizes.append(len(scales))
        return 5 - 2 * scales[:, 0] + 6 * scales[:, 1] * scales[:, 2]

    values, score, baseline_score = integrate_gradients(compute_scores, 4, batch_size=2, device=CPU)
    assert values == pytest.approx([-2, 3, 3, 0])
    assert (score, baseline_score) == (9, 5)
    assert max(batch_sizes) == min(2, -(-17 // CORE_COUNT))


def test_integrate_gradients_resolves_steep_changes_that_cancel():
    def compute_scores(scales):
        return 10 * (1000 * (scales[:, 0] - 0.21)).sigmoid() - 10 * (1000 * (scales[:, 1] - 0.71)).sigmoid()

    assert integrate_gradients(compute_scores, 2, 32, CPU).values == pytest.approx([10, -10], abs=0.5)


def test_integrate_gradients_rejects_non_finite_scores():
    with pytest.raises(InputError, match="not finite"):
        integrate_gradients(lambda scales: scales.log().sum(1), 1, 32, CPU)


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(1, 5)), min_size=1, max_size=20), st.data())
def test_target_from_offsets_recovers_token_indices(gaps_and_lengths, data):
    starts, ends = [0], [0]
    for gap, length in gaps_and_lengths:
        starts.append(ends[-1] + gap)
        ends.append(starts[-1] + length)
    start_index = data.draw(st.integers(1, len(starts) - 1))
    end_index = data.draw(st.integers(start_index, len(starts) - 1))
    span = starts[start_index], ends[end_index]
    assert Target.from_offsets(starts, ends, span, False) == (start_index, end_index, False)
    with pytest.raises(InputError, match="covers no token"):
        Target.from_offsets(starts, ends, (ends[-1], ends[-1] + 3), False)

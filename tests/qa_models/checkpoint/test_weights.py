import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from qa_models.checkpoint.weights import compress_weights, decompress_weights


@given(arrays(np.float32, (64, 64), elements=st.floats(-1e4, 1e4, width=32)))
def test_compress_weights_rounds_like_bf16_inference(matrix):
    restored = decompress_weights(compress_weights({"matrix": matrix, "bias": matrix[0]}))
    assert restored.keys() == {"matrix", "bias"}
    assert np.array_equal(restored["matrix"], torch.from_numpy(matrix).bfloat16().float())
    assert np.array_equal(restored["bias"], matrix[0])


def test_compress_weights_keeps_about_a_third_of_the_bytes():
    matrix = np.random.default_rng(0).normal(0, 0.1, (400, 400)).astype(np.float32)
    assert sum(tensor.nbytes for tensor in compress_weights({"matrix": matrix}).values()) < 0.36 * matrix.nbytes

import math
from dataclasses import replace

import pytest
import torch
from hypothesis import example, given, settings
from hypothesis import strategies as st

from qa_data import Example
from qa_models.network import predictor as predictor_module
from qa_models.network.config import PRESETS
from tests.qa_models.network.test_predictor import build_untrained_predictor

EXAMPLE = Example("1", "What won the cup?", "Ann lost. The red team won the cup.")


def check_attribution(predictor, example, abstains):
    """Check the score against the prediction, completeness, and the offsets of the words."""
    [prediction] = predictor.predict([example])
    attribution = predictor.attribute_span(example, (prediction.start, prediction.end), abstains)
    expected_score = prediction.no_answer_score if abstains else math.log(prediction.probability)
    assert attribution.score == pytest.approx(expected_score, abs=1e-3)
    assert attribution.values.sum() == pytest.approx(attribution.score - attribution.baseline_score, rel=0.02, abs=0.02)
    texts = [example.question[token.start : token.end] for token in attribution.question]
    texts += [example.context[token.start : token.end] for token in attribution.passage]
    assert texts == [token.text for token in attribution.question + attribution.passage]
    assert len(texts) == len(attribution.values)
    assert attribution.passage[0].start <= prediction.start < prediction.end <= attribution.passage[-1].end
    return attribution


@pytest.fixture(scope="module")
def small_predictor():
    return build_untrained_predictor("bidaf")


@pytest.mark.parametrize("preset", PRESETS)
def test_attribute_span_is_complete_and_leaves_the_network_unchanged(preset):
    # With tripled random weights, a transformer's score oscillates faster than the path's steps can resolve.
    predictor = build_untrained_predictor(preset, weight_scale=1 if preset == "transformer" else 3)
    check_attribution(predictor, EXAMPLE, abstains=False)
    assert all(parameter.grad is None and parameter.requires_grad for parameter in predictor.network.parameters())


@pytest.mark.parametrize("abstains", [False, True])
def test_attribute_span_includes_the_reranker(abstains):
    predictor = build_untrained_predictor("bidaf-plus")
    [without_reranker] = predictor.predict([EXAMPLE])
    predictor._reranker = build_untrained_predictor("bidaf-char")
    predictor.reranking = replace(predictor.reranking, excerpt_tokens=3, full_weight_margin=90, zero_weight_margin=99)
    assert predictor.predict([EXAMPLE])[0].no_answer_score != pytest.approx(without_reranker.no_answer_score, abs=0.01)
    check_attribution(predictor, EXAMPLE, abstains)


def test_attribute_span_baseline_has_no_word_matches():
    predictor, unrelated = build_untrained_predictor("bidaf-plus"), EXAMPLE._replace(question="Why did Bo go?")
    matching, other = (predictor.attribute_span(example, (0, 3), False) for example in (EXAMPLE, unrelated))
    assert matching.baseline_score == pytest.approx(other.baseline_score, abs=1e-5)
    assert matching.score != pytest.approx(other.score, abs=1e-3)


def test_attribute_span_supports_bf16_and_inference_mode(small_predictor):
    expected = small_predictor.attribute_span(EXAMPLE, (0, 3), True)
    with torch.inference_mode():
        attribution = build_untrained_predictor("bidaf", "bf16").attribute_span(EXAMPLE, (0, 3), True)
    assert attribution.values == pytest.approx(expected.values, abs=0.1 * abs(expected.values).max())


@settings(max_examples=12)
@given(st.text("ab ?é😀\n", max_size=12), st.text("ab .,é漢😀\n\u00a0", max_size=60).filter(str.strip), st.booleans())
@example("", "a b c d e f g h i j k l m n o", True)
def test_attribute_span_offsets_index_the_texts(small_predictor, question, context, abstains):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(predictor_module, "WINDOW_TOKENS", 8)
        patch.setattr(predictor_module, "WINDOW_OVERLAP", 2)
        check_attribution(small_predictor, Example("1", question, context), abstains)

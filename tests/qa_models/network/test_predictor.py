from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import qa_models
from qa_data import Example
from qa_models import Settings
from qa_models.checkpoint.vectors import WordVectors
from qa_models.network.config import PRESETS
from qa_models.network.model import QANetwork
from qa_models.network.predictor import Predictor
from qa_models.runtime.hardware import has_cpu_bf16

VECTORS = WordVectors.from_matrix(["the", "of", "what"], np.eye(3, 4, dtype=np.float32))


def build_untrained_predictor(preset, precision="fp32", weight_scale=3):
    torch.manual_seed(0)
    config = replace(PRESETS[preset].network, hidden_size=8, character_size=4, character_channels=8)
    weights = {name: weight_scale * value.numpy() for name, value in QANetwork(config, 4).state_dict().items()}
    return Predictor(config, weights, VECTORS, precision)


@pytest.fixture(scope="module")
def shipped_model():
    return qa_models.load("bidaf-plus", Settings(precision="fp32"))


@pytest.mark.parametrize("preset", PRESETS)
def test_predict_is_independent_of_batching(preset, demo, monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn.rnn, "fp32_precision", "ieee")  # cuDNN rounds to TF32 otherwise.
    predictor, examples = (
        build_untrained_predictor(preset),
        [*demo[::23], demo[1], Example("empty", "", ""), Example("one", "?", "x")],
    )
    for example, batched in zip(examples, predictor.predict(examples), strict=True):
        [unbatched] = predictor.predict([example])
        assert unbatched[:3] == batched[:3]
        assert unbatched.no_answer_score == pytest.approx(batched.no_answer_score, abs=1e-4)


@pytest.mark.parametrize("precision", ["fp32", "bf16"])
@pytest.mark.parametrize("preset", PRESETS)
def test_explain_returns_labeled_normalized_maps(preset, precision, demo):
    example, config = demo[0], PRESETS[preset].network
    explanation = build_untrained_predictor(preset, precision).explain(example, None)
    extra_maps = [config.self_attention != "none", config.output != "bidaf", config.attention == "matching"]
    head_map_count = 2 if config.encoder == "transformer" else 0
    assert len({attention_map.name for attention_map in explanation.maps}) == 2 + sum(extra_maps) + head_map_count
    assert all(example.context[token.start : token.end] == token.text for token in explanation.passage[1:])
    assert explanation.start_probabilities.sum() == pytest.approx(1, abs=1e-3)
    for name, _, rows, columns, weights in explanation.maps:
        assert weights.shape[-2:] == (len(rows.tokens), len(columns.tokens))
        if name == "Gate values":
            assert ((weights > 0) & (weights < 1)).all()
        else:
            assert weights.sum(-1) == pytest.approx(1, abs=0.02)


def test_transformer_maps_have_an_axis_for_layers_and_heads(demo):
    maps = {
        attention_map.name: attention_map
        for attention_map in build_untrained_predictor("transformer").explain(demo[0], None).maps
    }
    assert maps["Passage → passage, by head"].weights.shape[:2] == (4, 4)
    assert maps["Question → question, by head"].weights.shape[:2] == (1, 4)


@settings(max_examples=25)
@given(st.text("ab É\u0301.,\n\t\xa0中😀\x00", max_size=30), st.text("ab ?\n", max_size=8))
def test_predict_returns_passage_spans(shipped_model, context, question):
    [prediction] = shipped_model.predict([Example("1", question, context)])
    assert bool(prediction.text) == bool(context.strip())
    for span in (prediction, *prediction.runners_up):
        assert not span.text or context[span.start : span.end] == span.text


def test_predict_and_explain_select_the_window_of_a_long_passage(shipped_model):
    filler = "Clouds drift over the quiet valley and the grass is wet. " * 150
    context = f"{filler}The stone bridge was opened in 1871 by the mayor. {filler}"
    example = Example("1", "When was the stone bridge opened?", context)
    [prediction] = shipped_model.predict([example])
    assert prediction[:2] == ("1871", context.index("1871"))
    explanation = shipped_model.explain(example, (prediction.start, prediction.end))
    assert 0 < explanation.window < explanation.window_count - 1
    assert explanation.passage[explanation.start_probabilities[1:].argmax() + 1].start == prediction.start


def test_max_answer_tokens_limits_answers_and_changes_fingerprint(shipped_model, demo):
    limited_model = qa_models.load("bidaf-plus", Settings(1, "fp32"))
    assert limited_model.info.fingerprint != shipped_model.info.fingerprint
    assert not any(" " in prediction.text for prediction in limited_model.predict(demo[:16]))


@pytest.mark.skipif(not has_cpu_bf16(), reason="needs a CPU with bf16")
def test_bf16_scores_do_not_drift_from_fp32(demo):
    fp32_predictions, bf16_predictions = (
        qa_models.load("bidaf", Settings(precision=name)).predict(demo) for name in ("fp32", "bf16")
    )
    errors = np.array(
        [a.no_answer_score - b.no_answer_score for a, b in zip(fp32_predictions, bf16_predictions, strict=True)]
    )
    assert abs(errors.mean()) < 0.01
    assert errors.std() < 0.03

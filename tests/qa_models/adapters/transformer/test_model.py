from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from qa_data import Example
from qa_models import Explains, Settings
from qa_models.adapters.transformer.probing import ProbeResult
from qa_models.interface import NULL_TOKEN, SupportsAnswerLengths, SupportsReview
from tests.qa_models.adapters.transformer.helpers import (
    LONG_EXAMPLE,
    SHORT_EXAMPLE,
    TINY_CONFIG,
    load_transformer,
    save_tiny_model,
    transformers,
)


def run_reference(model_directory, example):
    """Run transformers directly on `example`. Return its output, its inputs and the passage's input positions."""
    inputs = transformers.AutoTokenizer.from_pretrained(model_directory)(
        example.question, example.context, return_tensors="pt"
    )
    network = transformers.AutoModelForQuestionAnswering.from_pretrained(model_directory, attn_implementation="eager")
    with torch.inference_mode():
        output = network(**inputs, output_attentions=True)
    return output, inputs, [position for position, side in enumerate(inputs.sequence_ids()) if side == 1]


def test_predict_matches_exhaustive_span_search(abstaining_model, model_directory):
    output, inputs, passage = run_reference(model_directory, SHORT_EXAMPLE)
    start, end = output.start_logits[0], output.end_logits[0]
    logit, start_index, end_index = max((float(start[i] + end[j]), i, j) for i in passage for j in passage if i <= j)
    [prediction] = abstaining_model.predict([SHORT_EXAMPLE])
    assert (prediction.start, prediction.end) == (
        inputs.token_to_chars(start_index).start,
        inputs.token_to_chars(end_index).end,
    )
    assert prediction.no_answer_score == pytest.approx(float(start[0] + end[0]) - logit, abs=1e-5)
    assert abstaining_model.info.threshold == 0
    assert all(isinstance(abstaining_model, protocol) for protocol in (Explains, SupportsReview, SupportsAnswerLengths))


def test_predict_in_fp32_is_independent_of_the_batch(abstaining_model, demo):
    examples = [SHORT_EXAMPLE, LONG_EXAMPLE, *demo[:4]]
    assert abstaining_model.predict(examples) == [abstaining_model.predict([example])[0] for example in examples]


@pytest.mark.parametrize(
    ("model_type", "config"),
    [
        ("bert", TINY_CONFIG),
        ("albert", TINY_CONFIG | {"embedding_size": 8}),
        ("deberta-v2", TINY_CONFIG | {"relative_attention": True, "pos_att_type": ["p2c", "c2p"]}),
        ("distilbert", {"dim": 16, "n_layers": 2, "n_heads": 2, "hidden_dim": 32}),
        ("modernbert", TINY_CONFIG),
    ],
)
def test_predict_in_padded_bf16_batches_is_close_to_fp32(tmp_path, model_type, config):
    model_directory = str(save_tiny_model(tmp_path / model_type, model_type, config=config))
    fp32_model, bf16_model = (
        load_transformer(model_directory),
        load_transformer(model_directory, Settings(precision="bf16")),
    )
    examples = [SHORT_EXAMPLE._replace(context=SHORT_EXAMPLE.context * 3), SHORT_EXAMPLE]
    expected = [prediction.probability for prediction in fp32_model.predict(examples)]
    assert [prediction.probability for prediction in bf16_model.predict(examples)] == pytest.approx(expected, rel=0.15)
    assert bf16_model.explain(SHORT_EXAMPLE).maps[0].weights.shape == (2, 2, 3, 11)


@pytest.mark.parametrize(
    ("model_type", "config"),
    [
        ("big_bird", TINY_CONFIG | {"block_size": 8, "num_random_blocks": 1}),
        (
            "funnel",
            {
                "d_model": 16,
                "n_head": 2,
                "d_head": 8,
                "d_inner": 32,
                "block_sizes": [1, 1],
                "architectures": ["FunnelModel"],
            },
        ),
    ],
)
def test_predict_is_thread_safe_when_forward_mutates_the_network(tmp_path, model_type, config, monkeypatch):
    """BigBird switches attention type on its first short input, so the long ones come first and no probe runs."""
    monkeypatch.setattr(ProbeResult, "measure", lambda _: ProbeResult(abstains=True, guesses=False))
    model = load_transformer(save_tiny_model(tmp_path / model_type, model_type, config=config))
    examples = [LONG_EXAMPLE._replace(context=LONG_EXAMPLE.context[:length]) for length in range(93, 8, -12)]
    expected = [model.predict([example]) for example in examples]
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(lambda example: model.predict([example]), examples)) == expected


def test_forward_pass_leaves_the_shared_network_unchanged(tiny_model, monkeypatch):
    expected, forward = tiny_model.predict([SHORT_EXAMPLE]), transformers.BertForQuestionAnswering.forward

    def run_and_mutate(network, **inputs):
        output = forward(network, **inputs)
        network.bert.encoder.layer[0].attention.self.scaling = 0
        del network.bert.encoder.layer[1]
        return output

    monkeypatch.setattr(transformers.BertForQuestionAnswering, "forward", run_and_mutate)
    assert [tiny_model.predict([SHORT_EXAMPLE]) for _ in range(2)] == [expected, expected]


def test_probe_disables_abstention_when_unrelated_questions_are_answered(tiny_model, model_directory):
    [prediction] = tiny_model.predict([SHORT_EXAMPLE])
    assert (prediction.no_answer_score, prediction.no_answer_probability) == (None, None)
    assert prediction.answer(threshold=-1e9) == prediction.text != ""
    assert tiny_model.explain(SHORT_EXAMPLE).start_probabilities[0] == 0
    for model in (tiny_model, load_transformer(model_directory)):
        assert model.info.threshold is None
        assert "never abstains" in model.review([SHORT_EXAMPLE])[-1]


def test_probe_flags_untrained_head(tmp_path):
    model = load_transformer(save_tiny_model(tmp_path / "new", config=TINY_CONFIG | {"initializer_range": 0.02}))
    model.predict([SHORT_EXAMPLE])
    assert "may never have been trained" in model.review([SHORT_EXAMPLE])[0]


@pytest.mark.parametrize("context", ["", " \n ", "a [SEP] b [CLS]", "a \ud800 b", "北京很大", LONG_EXAMPLE.context])
@pytest.mark.parametrize("question", ["", "why " * 200])
def test_predict_returns_passage_spans_for_edge_case_input(tiny_model, question, context):
    example = Example("odd", question, context)
    [prediction] = tiny_model.predict([example])
    spans = [prediction, *prediction.runners_up]
    assert bool(prediction.text) == bool(context.strip())
    assert all(span.text == context[span.start : span.end] for span in spans if span.text)
    assert len({span.text for span in spans}) == len(spans)
    explanation = tiny_model.explain(example)
    assert explanation.start_probabilities.sum() == pytest.approx(1, abs=1e-4)
    assert explanation.maps[0].weights.shape == (2, 2, len(explanation.question), len(explanation.passage))


def test_review_counts_truncated_questions(tiny_model):
    fits, too_long = SHORT_EXAMPLE._replace(question="a " * 32), SHORT_EXAMPLE._replace(question="a " * 33)
    assert tiny_model.review([SHORT_EXAMPLE, fits]) == []
    assert tiny_model.review([SHORT_EXAMPLE, fits, too_long]) == [
        "tiny reads only the first 32 tokens of a question: 1 of 3 questions were truncated."
    ]
    assert tiny_model.predict([too_long]) == tiny_model.predict([fits])


def test_predict_respects_max_answer_tokens(model_directory):
    model = load_transformer(model_directory, Settings(max_answer_tokens=2))
    [prediction] = model.predict([LONG_EXAMPLE])
    assert max(model.answer_lengths([span.text for span in (prediction, *prediction.runners_up)])) <= 2
    assert (model.info.max_answer_tokens, model.answer_lengths(["big cup", "", "[SEP]"])) == (2, [6, 0, 5])


def test_explain_aggregates_subwords_by_word(tiny_model, model_directory):
    explanation = tiny_model.explain(SHORT_EXAMPLE)
    assert [token.text for token in explanation.question] == ["who", "won", "?"]
    assert explanation.passage[:3] == (NULL_TOKEN, ("ann", 0, 3), ("won", 4, 7))
    assert [(attention.name, attention.rows.tokens, attention.columns.tokens) for attention in explanation.maps] == [
        ("Question → passage", explanation.question, explanation.passage),
        ("Passage → question", explanation.passage, explanation.question),
        ("Passage → passage", explanation.passage, explanation.passage),
    ]
    output, _, passage = run_reference(model_directory, SHORT_EXAMPLE)
    attention = torch.cat(output.attentions).numpy()  # (layers, heads, N, N)
    who, ann = slice(1, 4), slice(passage[0], passage[3])
    to_passage, to_question, _ = (attention_map.weights for attention_map in explanation.maps)
    np.testing.assert_allclose(to_passage[:, :, 0, 1], attention[:, :, who, ann].sum(-1).mean(-1), atol=1e-3)
    np.testing.assert_allclose(to_question[:, :, 0, 0], attention[:, :, 0, who].sum(-1), atol=1e-3)


def test_explain_selects_window_of_span_or_answer(tiny_model):
    explanation = tiny_model.explain(LONG_EXAMPLE, (len(LONG_EXAMPLE.context) - 3, len(LONG_EXAMPLE.context)))
    assert (explanation.window, explanation.window_count, explanation.passage[-1].text) == (4, 5, "w99")
    [prediction] = tiny_model.predict([LONG_EXAMPLE])
    passage = tiny_model.explain(LONG_EXAMPLE).passage
    assert passage[1].start <= prediction.start < prediction.end <= passage[-1].end


def test_lazy_initialization_is_thread_safe(tiny_model):
    def call_every_method(_):
        return (
            tiny_model.predict([LONG_EXAMPLE, SHORT_EXAMPLE]),
            tiny_model.explain(SHORT_EXAMPLE).maps[2].weights.tolist(),
            tiny_model.answer_lengths(["cup"]),
        )

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(call_every_method, range(8))) == [call_every_method(0)] * 8

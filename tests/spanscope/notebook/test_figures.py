import altair as alt
import numpy as np
import pytest

import analysis
from qa_data import InputError
from qa_models import Prediction
from qa_models.interface import AttentionMap, Axis, Explanation, Token
from spanscope import notebook

TOKENS = (Token("a", 0, 1), Token("b", 2, 3))
WEIGHTS = np.stack([np.eye(2), np.eye(2)[::-1]])[None]  # (1 layer, 2 heads, 2, 2)
ATTENTION = AttentionMap("self", "", Axis("question", TOKENS), Axis("passage", TOKENS), WEIGHTS)
EXPLANATION = Explanation(TOKENS, TOKENS, np.ones(2) / 2, np.ones(2) / 2, (ATTENTION,))


@pytest.fixture(scope="module")
def results(demo, fake_model, tmp_path_factory):
    def predict_answer(example):
        score = len(example.question) / 100
        return Prediction(example.context[:9], no_answer_score=score, no_answer_probability=min(score, 1))

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPANSCOPE_HOME", str(tmp_path_factory.mktemp("home")))
        models = {"a": fake_model(predict_answer), "b": lambda question, passage: ""}
        return analysis.Study.open(demo.sample(40), models).results()


def test_plot_functions_return_altair_charts_with_data(results):
    charts = [
        notebook.plot_breakdown(results, "context_length", split=True),
        notebook.plot_breakdown(results[results["model"] == "b"], ["question_type", "answerable"]),
        notebook.plot_comparison(results, "a", "b"),
        notebook.plot_error_kinds(results),
        notebook.plot_kind_moves(results, "a", "b"),
        notebook.plot_threshold_sweep(results, "a"),
        notebook.plot_reliability(results),
        notebook.plot_risk_coverage(results),
    ]
    for chart in charts:
        assert isinstance(chart, alt.LayerChart)
        assert any(chart.properties(title="Mine").to_dict(validate=False)["datasets"].values())


def test_plot_attention_selects_head():
    assert notebook.plot_attention(EXPLANATION, "self", head=1).data[0].customdata.tolist() == [[0, 1], [1, 0]]
    assert notebook.plot_attention(EXPLANATION).data[0].customdata.tolist() == [[0.5, 0.5], [0.5, 0.5]]


@pytest.mark.parametrize(
    ("plot", "message"),
    [
        (lambda results: notebook.plot_error_kinds("demo"), "Give a results frame"),
        (lambda results: notebook.plot_error_kinds(results[:0]), "no rows"),
        (lambda results: notebook.plot_breakdown(results, "absent"), "absent"),
        (lambda results: notebook.plot_breakdown(results, ["negation", "answerable"]), "one model"),
        (lambda results: notebook.plot_comparison(results, "a", "absent"), "absent"),
        (lambda results: notebook.plot_reliability(results[results["model"] == "b"]), "no-answer scores"),
        (lambda results: notebook.plot_attention(results), "model.explain"),
        (lambda results: notebook.plot_attention(EXPLANATION, "absent"), "It has 'self'"),
        (lambda results: notebook.plot_attention(EXPLANATION, head=2), "from 0 to 1"),
    ],
)
def test_plot_functions_refuse_invalid_arguments(results, plot, message):
    with pytest.raises(InputError, match=message):
        plot(results)

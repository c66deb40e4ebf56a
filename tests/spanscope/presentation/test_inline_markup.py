import numpy as np
import pytest

from analysis import Study
from qa_data import InputError
from qa_models.interface import NULL_TOKEN, AttentionMap, Axis, Explanation, Token

TAG = "<script>x</script>"
ROWS = [
    {"id": 7, "question": f"Who {TAG}?", "context": f"Ada {TAG} won.", "answer": "Ada", "title": TAG},
    {"id": 8, "question": "Who lost?", "context": "Bo lost.", "answer": "Bo", "title": TAG},
]


def render_html(value):
    html = value._repr_mimebundle_()["text/html"]
    assert "<script" not in html
    return html.partition("</style>")[2]


def test_study_renders_scores_with_counts_and_intervals(demo_study):
    html = render_html(demo_study)
    assert "200 questions" in html
    assert "<td>180" in html  # The questions that both models have.
    assert html.count('class="ss-model"') == 2


@pytest.mark.parametrize("has_gold", [True, False])
def test_study_renders_disjoint_models_with_or_without_gold(has_gold):
    rows = ROWS if has_gold else [{**row, "answer": None} for row in ROWS]
    study = Study.open(rows, {"a": {7: TAG}, "b": {8: "Bo"}})
    assert ("100.0" in render_html(study)) == has_gold
    example = study.get_example("7")
    assert example.answers == {"a": TAG, "b": None}
    assert render_html(example).count("&lt;script&gt;") >= 2


def test_example_renders_each_run_of_group():
    study = Study.open(ROWS, {"seeds": [{7: "Ada", 8: "Bo"}, {7: "won", 8: "Bo"}]})
    html = render_html(study.get_example(0))
    assert (html.count("ss-right"), html.count("ss-wrong")) == (1, 1)
    assert "<th>Runs</th>" in render_html(study)


def test_get_example_follows_threshold_of_results():
    rows = [{"id": 7, "prediction": "Ada", "null_odds": -2.0}, {"id": 8, "prediction": "Bo", "null_odds": -1.5}]
    study = Study.open(ROWS, {"a": rows})
    assert repr(study.get_example(1)) == "ExampleResults('8', 'Who lost?', answers={'a': 'Bo'})"
    assert study.get_example(1, study.results(-1.8)).answers == {"a": ""}


@pytest.mark.parametrize("key", ["absent", 200, 1.5, None, ["a"]])
def test_get_example_refuses_unknown_key(demo_study, key):
    with pytest.raises(InputError, match="an index from 0 to 199"):
        demo_study.get_example(key)


@pytest.mark.parametrize("probabilities", [[0.1, 0.7, 0.1, 0.1], []])
def test_explanation_renders_shaded_passage(probabilities):
    question = (Token("Who", 0, 3), Token("?", 3, 4))
    passage = (NULL_TOKEN, Token(TAG, 0, 18), Token("won", 19, 22), Token(".", 22, 23))
    weights = np.array([[0, 1, 0, 0], [0, 0.5, 0.5, 0]])
    attention = AttentionMap(TAG, "", Axis("question", question), Axis("passage", passage), weights)
    html = render_html(Explanation(passage, question, np.array(probabilities), np.array(probabilities), (attention,)))
    assert ">Who?<" in html
    assert 'title="0.750">&lt;script&gt;' in html
    assert ("70.0%" in html) == bool(probabilities)

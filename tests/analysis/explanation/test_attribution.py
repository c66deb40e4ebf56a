import math

import pytest

import qa_models
from analysis import ask
from analysis.explanation.attribution import compute_attribution
from qa_data import Example, InputError
from qa_models import Prediction, Settings

EXAMPLE = Example("1", "Who won?", "Ann won the cup.")


@pytest.fixture(scope="module")
def model():
    return qa_models.load("bidaf", Settings(precision="fp32"))


@pytest.mark.parametrize("threshold", [None, -1e6])
def test_compute_attribution_explains_the_outcome_at_the_threshold(model, threshold):
    prediction = ask(model, EXAMPLE.question, EXAMPLE.context)
    attribution = compute_attribution(model, EXAMPLE, prediction, threshold)
    expected_score = math.log(prediction.probability) if threshold is None else prediction.no_answer_score
    assert (attribution.abstains, attribution.span) == (threshold is not None, (prediction.start, prediction.end))
    assert attribution.score == pytest.approx(expected_score, abs=1e-3)
    texts = attribution.words.groupby("side")["text"].agg(" ".join).to_dict()
    assert texts == {"question": "Who won ?", "passage": "Ann won the cup ."}

    ranked = attribution._replace(words=attribution.words.assign(attribution=[1, -9, 0, 4, -2, 0, 5, 0]))
    assert ranked.select_top_words(3)["attribution"].tolist() == [5, 4, -9]


def test_compute_attribution_recovers_cleared_offsets(model):
    [prediction] = model.predict([EXAMPLE])
    assert compute_attribution(model, EXAMPLE, Prediction(""), None).span == (prediction.start, prediction.end)


def test_compute_attribution_rejects_unsupported_input(model, fake_model):
    with pytest.raises(InputError, match="gives no gradients"):
        compute_attribution(fake_model(lambda _: "Ann"), EXAMPLE, Prediction("Ann", 0, 3), None)
    with pytest.raises(InputError, match="has no words"):
        compute_attribution(model, EXAMPLE._replace(context=" "), Prediction(""), None)

import pytest

import analysis
from analysis.explanation.occlusion import MAX_OCCLUDED_LENGTH
from qa_data import Example
from qa_models import Prediction


@pytest.mark.parametrize("filler_count", [0, 3_000])
def test_dependence_finds_required_segments(fake_model, filler_count):
    model = fake_model(lambda example: "weavers" if "built by" in example.context and "Who" in example.question else "")
    filler = "Nothing happens here. " * filler_count
    context = f"{filler}Rain fell. The mill was built by Flemish weavers. It burnt. {filler}"
    result = analysis.dependence(model, Example("1", "Who built the mill?", context), Prediction("weavers"), None)
    required_texts = result.parts.query("drop > 0")["text"].tolist()
    assert required_texts == ["The mill was built by Flemish weavers.", "built", "by", "Who"]
    assert model.received_example_count < 200
    assert result.probed[1] - result.probed[0] < MAX_OCCLUDED_LENGTH

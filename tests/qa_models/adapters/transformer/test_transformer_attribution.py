import pytest

from qa_data import InputError
from qa_models import Settings
from qa_models.adapters.transformer.probing import ProbeResult
from tests.qa_models.adapters.transformer.helpers import (
    LONG_EXAMPLE,
    SHORT_EXAMPLE,
    TINY_CONFIG,
    load_transformer,
    save_tiny_model,
)
from tests.qa_models.network.test_network_attribution import check_attribution

BART_CONFIG = {"d_model": 16, "encoder_ffn_dim": 16, "decoder_ffn_dim": 16, "encoder_layers": 1, "decoder_layers": 1}


@pytest.mark.parametrize(("example", "abstains"), [(SHORT_EXAMPLE, True), (LONG_EXAMPLE, False)])
def test_attribute_span_is_complete_and_leaves_the_network_unchanged(abstaining_model, example, abstains):
    attribution = check_attribution(abstaining_model, example, abstains)
    assert [token.text for token in attribution.question] == ["who", "won", "?"]
    assert (attribution.window_count > 1) == (example is LONG_EXAMPLE)
    network = abstaining_model._get_predictor().network
    assert all(parameter.grad is None for parameter in network.parameters())
    assert not any("forward" in vars(module) for module in network.modules())


@pytest.mark.parametrize(
    ("model_type", "config"),
    [
        ("bart", BART_CONFIG | {"init_std": 0.3}),
        ("roberta", TINY_CONFIG),
    ],
)
def test_attribute_span_supports_models_that_read_ids(tmp_path, model_type, config):
    model = load_transformer(save_tiny_model(tmp_path / model_type, model_type, config=config))
    assert check_attribution(model, SHORT_EXAMPLE, abstains=False).values.all()


def test_attribute_span_supports_bf16(tiny_model, model_directory):
    expected = tiny_model.attribute_span(SHORT_EXAMPLE, (0, 3)).values
    attribution = load_transformer(model_directory, Settings(precision="bf16")).attribute_span(SHORT_EXAMPLE, (0, 3))
    assert attribution.values == pytest.approx(expected, abs=0.1 * abs(expected).max())


def test_attribute_span_rejects_abstention_without_a_no_answer_score(tiny_model, monkeypatch):
    monkeypatch.setattr(ProbeResult, "measure", lambda _: ProbeResult(abstains=False, guesses=False))
    check_attribution(tiny_model, SHORT_EXAMPLE, abstains=False)
    with pytest.raises(InputError, match="never abstains"):
        tiny_model.attribute_span(SHORT_EXAMPLE, (0, 3), abstains=True)

import pytest

from qa_data import Example, InputError
from qa_models import Settings
from tests.qa_models.adapters.transformer.helpers import load_transformer

hub_errors = pytest.importorskip("huggingface_hub.errors", reason="needs the transformers extra")
httpx = pytest.importorskip("huggingface_hub.utils").httpx

HUB_MODEL = "deepset/tinyroberta-squad2"
CONNECTION_ERRORS = (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError, hub_errors.OfflineModeIsEnabled)


def load_hub_model(name=HUB_MODEL):
    """Skip the test only if the hub is unreachable. Any other error, such as an HTTP error status, propagates."""
    try:
        return load_transformer(name, Settings())
    except InputError as error:
        cause = error
        while cause := cause.__cause__:
            if isinstance(cause, CONNECTION_ERRORS):
                pytest.skip(f"{name} is not cached, and the hub is unreachable: {cause!r}")
        raise


@pytest.fixture(scope="module")
def pretrained_model(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPANSCOPE_HOME", str(tmp_path_factory.mktemp("home")))
        model = load_hub_model()
        model.predict([])
    return model


@pytest.mark.parametrize(
    ("cause", "expected_outcome"),
    [(httpx.ConnectError("refused"), pytest.skip.Exception), (TypeError("loader fault"), InputError)],
)
def test_load_hub_model_skips_only_for_connection_errors(tmp_path, monkeypatch, cause, expected_outcome):
    def fail_download(*_, **__):
        raise hub_errors.LocalEntryNotFoundError("no snapshot") from cause

    monkeypatch.setattr("huggingface_hub.snapshot_download", fail_download)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    with pytest.raises((pytest.skip.Exception, InputError)) as outcome:
        load_hub_model()
    assert outcome.type is expected_outcome


def test_pretrained_model_answers_and_abstains(pretrained_model):
    passage = "The lighthouse </s> was designed by  Ingrid Halvorsen and lit in 1894."
    questions = ["Who designed the lighthouse?", "  When was it lit? ", "Who painted the bridge?"]
    examples = [Example(question, question, passage) for question in questions]
    predictions = pretrained_model.predict(examples)
    assert [prediction.answer(pretrained_model.info.threshold) for prediction in predictions] == [
        "Ingrid Halvorsen",
        "1894",
        "",
    ]
    assert pretrained_model.review(examples) == []
    explanation = pretrained_model.explain(examples[0])
    assert explanation.passage[explanation.start_probabilities.argmax()].text == "Ingrid"
    assert explanation.passage[explanation.end_probabilities.argmax()].text == "Halvorsen"


def test_pretrained_model_finds_answer_in_later_window(pretrained_model):
    passage = "Rain fell on the hills all day. " * 60 + "The lighthouse was designed by Ingrid Halvorsen."
    [prediction] = pretrained_model.predict([Example("", "Who designed the lighthouse?", passage)])
    assert (prediction.answer(0), prediction.start) == ("Ingrid Halvorsen", passage.index("Ingrid"))


def test_pretrained_model_explains_last_window_of_long_passage(pretrained_model):
    passage = "Rain fell on the hills all day. " * 2100 + "It stopped in Bergen."
    explanation = pretrained_model.explain(
        Example("", "Where did it stop?", passage), (len(passage) - 7, len(passage) - 1)
    )
    assert explanation.window == explanation.window_count - 1 > 60
    assert explanation.passage[-2] == ("Bergen", len(passage) - 7, len(passage) - 1)


def test_pretrained_model_merges_chinese_bytes_and_gives_notice(pretrained_model):
    example = Example("", "谁赢了？", "小明在2008年赢了比赛。")
    explanation = pretrained_model.explain(example)
    assert [token.text for token in explanation.passage[1:]] == [*"小明在", "2008", *"年赢了比赛。"]
    assert explanation.maps[0].weights.shape == (6, 12, 4, 11)
    assert "English-only" in pretrained_model.review([example])[0]

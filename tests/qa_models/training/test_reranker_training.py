import numpy as np
import pytest

import qa_models
from qa_data import Answer, Example
from qa_models import Settings
from qa_models.checkpoint.store import SHIPPED_DIRECTORY, Checkpoint, read_history
from qa_models.checkpoint.weights import split_reranker_weights
from qa_models.network.inputs import TokenizedDataset
from qa_models.training import batches
from qa_models.training.base_model import RerankerBase
from qa_models.training.job import TrainingJob
from qa_models.training.packing import pack_checkpoint
from qa_models.training.recipe import build_configs
from qa_models.training.trainer import train
from tests.qa_models.training.jobs import VECTORS

TINY_SETTINGS = {"hidden_size": 8, "character_size": 4, "character_channels": 8, "epochs": 2, "batch_size": 16}


@pytest.fixture(scope="module")
def small_dataset(demo):
    return demo.subset("small_dataset", demo[:32])


def build_reranker_job(base, dataset):
    job = TrainingJob("coattention", *build_configs("coattention", "default", TINY_SETTINGS), dataset, dataset)
    return job.with_base_model(RerankerBase.from_checkpoint(Checkpoint.open(base)))


@pytest.fixture(scope="module")
def directories(small_dataset, tmp_path_factory):
    """A checkpoint with custom word vectors, and a copy with a reranker."""
    base, combined = tmp_path_factory.mktemp("base"), tmp_path_factory.mktemp("combined")
    train(
        TrainingJob("bidaf", *build_configs("bidaf", "default", TINY_SETTINGS), small_dataset, small_dataset, VECTORS),
        base,
    )
    train(build_reranker_job(base, small_dataset), combined)
    return base, combined


def test_build_excerpts_covers_the_gold_answer_or_the_top_span():
    filler = "Clouds drift over the quiet valley and the grass is wet. " * 10
    context = f"Ann sang. {filler}The stone bridge was opened in 1871. {filler}"
    question = "When was the stone bridge opened?"
    examples = [Example("1", question, context, (Answer("Ann", 0),)), Example("2", question, context, ())]
    checkpoint = Checkpoint.open(SHIPPED_DIRECTORY / "bidaf")
    dataset = TokenizedDataset([*examples, Example("3", question, "", ())], checkpoint.read_vectors(), 400, 100)
    excerpt_dataset = RerankerBase.from_checkpoint(checkpoint).build_excerpts(dataset, "fp32", cores=1)
    assert list(batches.build_targets(excerpt_dataset).values()) == [(1, 1), (0, 0)]
    top_span_window = excerpt_dataset.windows[excerpt_dataset.features[1].window_index]
    assert "1871" in top_span_window.tokens.words[top_span_window.token_range.start : top_span_window.token_range.stop]


def test_build_excerpts_reports_progress(directories, small_dataset, monkeypatch):
    monkeypatch.setattr("qa_models.training.base_model.FEATURES_PER_REPORT", 1)
    fractions, base = [], RerankerBase.from_checkpoint(Checkpoint.open(directories[0]))
    excerpt_dataset = base.build_excerpts(
        TokenizedDataset(small_dataset, VECTORS, 400, 100), "fp32", 1, fractions.append
    )
    unanswerable = sum(not example.answers for example in small_dataset)
    assert fractions == [index / unanswerable for index in range(unanswerable)] != []
    assert len(excerpt_dataset.features) == len(small_dataset)


def test_checkpoint_holds_the_reranker_and_the_unchanged_base(directories, small_dataset):
    base, combined = map(Checkpoint.open, directories)
    base_weights, reranker_weights = split_reranker_weights(combined.read_weights())
    assert base_weights.keys() == base.read_weights().keys()
    assert all(np.array_equal(base_weights[name], tensor) for name, tensor in base.read_weights().items())
    card = qa_models.load(combined.directory).get_card()
    assert card.parameters == base.training["parameters"] + sum(tensor.size for tensor in reranker_weights.values())
    assert "co-attention" in card.facts["Second reader"]
    assert [record["epoch"] for record in card.history] == [1, 2, 3, 4]
    base_predictions, reranked_predictions = (
        qa_models.load(directory).predict(small_dataset) for directory in directories
    )
    assert all(
        a.no_answer_score != b.no_answer_score for a, b in zip(base_predictions, reranked_predictions, strict=True)
    )


def test_explain_matches_the_reranked_prediction(directories, small_dataset):
    model = qa_models.load(directories[1], Settings(precision="fp32"))
    examples = [small_dataset[0], Example("empty", "", ""), small_dataset[31]]
    for example, batched in zip(examples, model.predict(examples), strict=True):
        assert model.predict([example])[0].no_answer_score == pytest.approx(batched.no_answer_score, abs=1e-4)
    long_example = Example("1", small_dataset[0].question, f"{small_dataset[0].context} {small_dataset[31].context}")
    [prediction], explanation = model.predict([long_example]), model.explain(long_example)
    starts, ends = zip(*((token.start, token.end) for token in explanation.passage), strict=True)
    start = explanation.start_probabilities[starts.index(prediction.start, 1)]
    assert start * explanation.end_probabilities[ends.index(prediction.end)] == pytest.approx(prediction.probability)
    assert explanation.start_probabilities.sum() == pytest.approx(1, abs=1e-4)
    reranker_map = explanation.maps[-1]
    assert reranker_map.name == "Question → passage, second reader"
    assert reranker_map.weights.shape == (len(explanation.question), len(reranker_map.columns.tokens))
    assert reranker_map.weights.sum(1) == pytest.approx(1, abs=1e-4)
    assert 0 < reranker_map.weights.any(0).sum() < len(explanation.passage)


def test_reranker_run_resumes_and_replaces_an_existing_reranker(directories, small_dataset, tmp_path):
    job, steps = build_reranker_job(directories[1], small_dataset), []
    assert not train(
        job, tmp_path, report_preparation=pytest.fail, should_stop=lambda: True
    )  # While building excerpts.
    assert not train(job, tmp_path, report=steps.append, should_stop=lambda: len(steps) == 3)
    assert not train(job, tmp_path, report_preparation=pytest.fail, should_stop=lambda: True)
    assert train(job, tmp_path)
    assert Checkpoint.open(tmp_path).weights_sha256 == Checkpoint.open(directories[1]).weights_sha256
    assert read_history(tmp_path) == read_history(directories[1])


def test_pack_keeps_the_reranker(directories, small_dataset, tmp_path):
    pack_checkpoint(directories[1], tmp_path / "packed", small_dataset, small_dataset)
    before, after = (
        qa_models.load(directory).predict(small_dataset) for directory in (directories[1], tmp_path / "packed")
    )
    assert [prediction.no_answer_score for prediction in after] == pytest.approx(
        [prediction.no_answer_score for prediction in before], abs=1e-3
    )

import pytest

from analysis import Study
from analysis.training import architectures
from qa_models import Prediction
from qa_models.interface import ModelCard
from qa_models.network.config import PRESETS


def predict_gold(example):
    return Prediction(example.gold_texts[0] if example.answers else "", no_answer_score=1.0)


@pytest.fixture
def build_results(demo, fake_model):
    """Return the results of a `baseline` that always abstains and of a `model` that is always right."""

    def build(model, baseline):
        models = [fake_model(lambda _: "", baseline), fake_model(predict_gold, model, threshold=2.0)]
        return Study.open(demo, models).results(attributes=False)

    return build


def test_architecture_table_sorts_by_f1_and_scores_threshold_zero(build_results):
    cards = {
        "bidaf-char": ModelCard("bidaf-char", {}, 20, (64.0, 61.0), []),
        "bidaf": ModelCard("bidaf", {}, 10, None, []),
    }
    table = architectures.build_architecture_table(build_results("bidaf-char", "bidaf"), cards)
    assert table["model"].tolist() == ["bidaf-char", "bidaf"]
    values = table[["f1", "f1_at_0", "published_f1", "parameters"]].fillna(0)
    assert values.round(1).to_numpy().tolist() == [[100, 33.5, 64, 20], [33.5, 33.5, 0, 10]]


@pytest.mark.parametrize(
    ("model", "baseline"), [("bidaf-char", "bidaf"), ("transformer", "bidaf-char"), ("rnet", "rnet-prime")]
)
def test_ablation_table_has_only_pairs_in_results(build_results, model, baseline):
    cards = {name: ModelCard(name, {}, 10, None, []) for name in (model, baseline)}
    [row] = architectures.build_ablation_table(build_results(model, baseline), cards).itertuples()
    assert (row.model, row.baseline, row.f1_difference) == (model, baseline, pytest.approx(66.5))


@pytest.mark.parametrize(("epochs", "suffix"), [(5, ""), (6, ", and longer training"), (3, ", and shorter training")])
def test_ablation_table_names_unequal_training(build_results, epochs, suffix):
    lengths = {"bidaf-char": epochs, "bidaf": 5}
    cards = {name: ModelCard(name, {}, 10, None, [{"epoch": 1}, {"epoch": last}]) for name, last in lengths.items()}
    table = architectures.build_ablation_table(build_results(*lengths), cards)
    assert table["component"].item() == f"character CNN{suffix}"


def test_ablations_name_existing_presets():
    assert {name for ablation in architectures.ABLATIONS for name in (ablation.model, ablation.baseline)} <= set(
        PRESETS
    )

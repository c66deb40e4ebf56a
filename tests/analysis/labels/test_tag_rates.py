import pytest

from analysis import Labels, Study, compute_tag_rates, draw_sample
from analysis.export.sample_sheet import SampleSettings
from analysis.labels.tag_rates import compute_sample_tag_rates
from qa_data import Answer, Dataset, Example, InputError


@pytest.fixture
def study(fake_model):
    """100 passages with one question each. The model is wrong on the first 40."""
    examples = (Example(str(index), "Who?", f"Ann {index}", (Answer("Ann", 0),)) for index in range(100))
    return Study.open(Dataset("data", tuple(examples)), [fake_model(lambda example: "Ann" * (int(example.id) >= 40))])


def test_tag_rates_count_only_the_labeled_sample(study):
    labels, results = Labels(study.data), study.results(attributes=False)
    sample = draw_sample(results, correct=10, wrong=20)
    wrong_ids, right_ids = sample["id"].tolist()[:20], sample["id"].tolist()[20:]
    unsampled_id = next(example.id for example in study.data if example.id not in wrong_ids)
    for question_id in (*wrong_ids[:5], unsampled_id):
        labels.add(question_id, ["typo"])
    assert compute_tag_rates(labels.attach(results), 10, 20).empty

    rates = compute_tag_rates(labels.attach(results), 10, 20, untagged_reviewed=True).set_index("outcome")
    assert rates["rate"].to_dict() == pytest.approx({"wrong": 25, "right": 0, "all": 0.4 * 25})
    assert rates.loc["wrong", ["count", "total", "population"]].tolist() == [5, 20, 40]
    assert rates.loc["wrong", ["rate_low", "rate_high"]].tolist() == pytest.approx([11.2, 46.9], abs=0.1)  # Wilson.
    assert 0 < rates["rate_low"]["all"] < 10 < rates["rate_high"]["all"] < rates["rate_high"]["wrong"]

    for question_id in (*wrong_ids[5:], right_ids[0]):
        labels.add(question_id, note="Fine.")
    assert compute_tag_rates(labels.attach(results), 10, 20).set_index("outcome").equals(rates.loc[["wrong"]])


@pytest.mark.parametrize("fields", [{"stratify": "answerable"}, {"where": ("Tag=typo",)}, {"where": ("note~x",)}])
def test_tag_rates_refuse_a_sample_that_is_not_random(study, fields):
    results = Labels(study.data).attach(study.results(attributes=False))
    with pytest.raises(InputError, match="no rate"):
        compute_sample_tag_rates(results, SampleSettings(5, 5, 0, **fields), untagged_reviewed=True)

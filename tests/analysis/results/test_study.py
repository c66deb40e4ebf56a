import pytest

import analysis
from analysis import Study
from analysis.results.thresholds import get_applied_thresholds
from qa_data import Answer, Dataset, Example, InputError
from qa_data.dataset import compute_passage_checksum
from qa_models.interface import NoOverlapError


def test_results_have_the_attributes_of_a_known_question(fake_model):
    context = "Rain fell all day.  The old mill wasn't built until 1871, they say."
    example = Example(
        "1", "When wasn't the old  mill finished?", context, (Answer("1871", 52),), "Mills", {"Level": "x"}
    )
    row = Study.open(Dataset("one", (example,)), [fake_model(lambda _: "")]).results().iloc[0]
    expected_attributes = {
        "context_length": 14, "question_length": 7, "question_type": "when", "negation": True, "answer_type": "date",
        "answer_length": 1, "answer_position": 77, "overlap": 66, "article": "Mills", "data.Level": "x",
    }  # fmt: skip
    assert row[list(expected_attributes)].to_dict() == expected_attributes


def test_results_use_characters_for_unspaced_text(fake_model):
    data = Dataset("zh", (Example("1", "水车在哪里？", "天很蓝。水车在河边。", (Answer("河边", 7),)),))
    study = Study.open(data, [fake_model(lambda _: "在河边", english_only=True)])
    row = study.results().iloc[0]
    assert (row["f1"], row["context_length"], row["question_length"], row["kind"]) == (0.8, 8, 5, "span too long")
    assert "per-character" in study.notices()[0]
    assert "only English" in study.notices()[1]


def test_scoreboard_rejects_results_without_gold(demo, fake_model):
    unlabeled = Dataset("new", tuple(example._replace(answers=None) for example in demo[:9]))
    results = Study.open(unlabeled, [fake_model(lambda _: "")]).results()
    assert results["abstained"].all()
    with pytest.raises(InputError, match="no gold answers"):
        analysis.scoreboard(results)


def test_tuning_notices_report_a_threshold_tuned_on_scored_rows(demo, fake_model):
    checksums = frozenset([compute_passage_checksum(demo[0].context)])
    study = Study.open(demo, [fake_model(lambda _: "", threshold=1.0, tuned_on="mine", tuning_passages=checksums)])
    results, count = study.results(), sum(example.context == demo[0].context for example in demo)
    assert f"chosen on mine, which holds {count} of these 200" in study.list_tuning_notices(results)[0]
    assert (
        study.list_tuning_notices(results[results["passage"] > 0])
        == study.list_tuning_notices(study.results(0.0))
        == []
    )


def test_missing_gold_message_states_the_cause_once_and_names_the_column(tmp_path, fake_model):
    path = tmp_path / "unlabeled.csv"
    path.write_text("id,question,context,my key\n1,Where?,In the old mill.,old mill\n")
    with pytest.raises(InputError, match=r"--column .?answer=") as error:
        analysis.scoreboard(Study.open(path, [fake_model(lambda _: "")]).results())
    assert str(error.value).count("no gold answers") == 1


def test_get_applied_thresholds_equals_the_resolved_thresholds(demo, fake_model):
    study = Study.open(demo, [fake_model(lambda _: "", name, threshold=1.0) for name in "abc"])
    overrides = {"a": None, "b": -2.0}
    applied_thresholds = get_applied_thresholds(study.results(overrides, attributes=False))
    assert applied_thresholds == study.resolve_thresholds(overrides) == {"a": None, "b": -2.0, "c": 1.0}


def test_from_models_omits_a_model_without_overlap_only_if_a_callback_is_set(demo, fake_model):
    def raise_no_overlap(_):
        raise NoOverlapError("No id matches.")

    models, errors = {"stored": fake_model(raise_no_overlap), "live": fake_model(lambda _: "")}, {}
    assert list(Study.from_models(demo, models, on_no_overlap=errors.__setitem__).runs) == ["live"]
    assert list(errors) == ["stored"]
    with pytest.raises(NoOverlapError):
        Study.from_models(demo, models)

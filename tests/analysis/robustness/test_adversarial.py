import pytest

import analysis
from analysis import Study
from qa_data import Answer, Dataset, Example
from qa_data.copies import find_original_ids


def build_example(question_id, context, question="Who spun?", **extra):
    return Example(question_id, question, context, (Answer("Ada", context.index("Ada")),), extra=extra)


DATA = Dataset(
    "copies",
    (
        build_example("a-turk0", "Ada spun wool. Bo spun too."),
        build_example("a", "Ada spun wool."),
        build_example("b", "Ada spun flax."),
        build_example("b-turk1", "Rain fell. Ada spun flax."),
        build_example("c", "Ada spun silk."),
        build_example("c-2", "Ada spun silk. Bo did not.", "Who spun silk?"),
        build_example("c-3", "Ada spun hemp."),
    ),
)


def test_find_original_ids_needs_the_same_question_and_a_longer_passage(demo):
    assert find_original_ids(DATA) == {"a-turk0": "a", "b-turk1": "b"}
    assert find_original_ids(demo) == {}


def test_find_original_ids_prefers_the_column():
    examples = (*DATA[:2], build_example("x", "Ada wove.", original_id="a"), build_example("y", "Ada", original_id="z"))
    assert find_original_ids(Dataset("declared", examples)) == {"x": "a"}


def test_compare_adversarial_copies_scores_only_pairs(fake_model):
    study = Study.open(DATA, [fake_model(lambda example: "Bo" if "Bo" in example.context else "Ada")])
    results = study.results(attributes=False)
    [row] = analysis.compare_adversarial_copies(results, DATA).to_dict("records")
    assert [row[name] for name in ("total", "f1_b", "f1_a", "f1_difference", "broken")] == [2, 100, 50, -50, 1]
    pairs = analysis.pair_adversarial_copies(results, DATA, "scripted")
    assert pairs[["id", "original_id", "outcome"]].iloc[0].tolist() == ["a-turk0", "a", "broken"]
    assert analysis.compare_adversarial_copies(results[~results["id"].isin(["a", "b"])], DATA).empty


def test_score_datasets_omits_a_file_that_covers_another_data_set(fake_model, demo, tmp_path):
    (tmp_path / "stored.json").write_text('{"a": "Ada", "b": "Bo"}')
    scores = analysis.score_datasets(
        [DATA, demo], [fake_model(lambda _: "Ada"), tmp_path / "stored.json"], thresholds={"stored": 0.0}
    )
    assert scores[["data", "model", "total"]].to_numpy().tolist() == [
        ["copies", "scripted", 2], ["copies", "stored", 2], ["demo", "scripted", 200]
    ]  # fmt: skip
    assert list(scores["f1"][:2]) == pytest.approx([100, 50])
    assert list(analysis.tabulate_datasets(scores).frame.columns[2:]) == ["copies", "demo"]


@pytest.mark.parametrize("seed", range(4))
def test_sample_keeps_copies_with_their_originals(seed):
    assert len(find_original_ids(Dataset("pairs", DATA.examples[:4]).sample(2, seed))) == 1


@pytest.mark.parametrize("seed", range(4))
def test_sample_one_per_passage_has_only_the_copies_of_its_questions(seed):
    data = Dataset("pairs", (*DATA[:2], build_example("d", DATA[1].context), build_example("d-1", DATA[0].context)))
    assert {example.id for example in data.sample(seed=seed, one_per_passage=True)} in ({"a", "a-turk0"}, {"d", "d-1"})

import pytest

import qa_data
from qa_data import Dataset, Example, InputError
from qa_models.adapters.prediction_files import read_predictions
from qa_models.interface import NoOverlapError
from tests.qa_models.adapters.prediction_files.helpers import predict_answers, write_files

TEXT_DATASET = Dataset(
    "bees", (Example("1", "When?", "At noon."), Example("2", "When?", "At dusk."), Example("3", "Who?", "At dusk."))
)


@pytest.mark.parametrize(
    ("content", "expected_answers"),
    [
        ("question,context,prediction\nWhen? ,At  dusk.,dusk\nWhen?,At noon.,noon\n", ["noon", "dusk", None]),
        ("question,response\nWho?,bees\n", [None, None, "bees"]),
        ("id,question,context,prediction\n1,Who?,At dusk.,bees\n3,When?,At noon.,noon\n", ["noon", None, "bees"]),
        ("id,question,context,prediction\n1,At what time?,At noon.,noon\n", ["noon", None, None]),
    ],
)
def test_join_uses_text_when_ids_are_absent_or_foreign(tmp_path, content, expected_answers):
    assert (
        predict_answers(read_predictions(write_files(tmp_path, {"a.csv": content})), TEXT_DATASET) == expected_answers
    )


@pytest.mark.parametrize(
    "content", ["question,prediction\nWhen?,noon\n", "question,context,prediction\nWho?,At dusk.,a\nWho?,At dusk.,b\n"]
)
def test_join_refuses_ambiguous_text_even_in_a_subset(tmp_path, content):
    model = read_predictions(write_files(tmp_path, {"a.csv": content}))
    with pytest.raises(InputError, match="cannot be joined to the data set by text"):
        model.predict(TEXT_DATASET.subset("first", TEXT_DATASET[:1]))


@pytest.mark.parametrize("id_cells", [("", "", "", ""), ("id,", "7,", "7,", "8,")])
def test_join_accepts_one_file_as_dataset_and_predictions(tmp_path, id_cells):
    rows = ["question,context,answer,prediction", "When?,At noon.,noon,a", "Why?,At noon.,,b", "When?,At noon.,At,c"]
    path = write_files(tmp_path, {"a.csv": "\n".join(map(str.__add__, id_cells, rows, strict=True))})
    assert predict_answers(read_predictions(path), qa_data.load(path)) == ["a", "b", "c"]


def test_join_rejects_gold_column_as_prediction(tmp_path):
    path = write_files(tmp_path, {"a.csv": "id,question,context,answer,score\n1,When?,At noon.,noon,0.5\n"})
    with pytest.raises(InputError, match="both the gold answer and the prediction"):
        read_predictions(path).predict(qa_data.load(path))


def test_join_by_id_rejects_repeated_dataset_ids(tmp_path):
    content = "id,question,context\n1,When?,At noon.\n1.0,Who?,At noon.\n2,Why?,At noon.\n"
    dataset = qa_data.load(write_files(tmp_path, {"data.csv": content, "a.json": {"1": "a"}, "b.json": {"2": "b"}}))
    assert predict_answers(read_predictions(tmp_path / "b.json"), dataset) == [None, None, "b"]
    with pytest.raises(InputError, match="on several questions: '1'"):
        read_predictions(tmp_path / "a.json").predict(dataset)


def test_review_of_a_subset_counts_only_ids_outside_the_dataset(tmp_path):
    write_files(tmp_path, {"a.json": {"1": "a", "2": "b"}, "b.csv": "id,prediction\n1,a\n2,b\n9,c\nTotal,3\n"})
    subset = TEXT_DATASET.subset("first", TEXT_DATASET[:1])
    assert read_predictions(tmp_path / "a.json").review(subset) == []
    assert read_predictions(tmp_path / "b.csv").review(subset)[0].startswith("Left out 1 prediction ")
    with pytest.raises(NoOverlapError, match="no prediction for last"):
        read_predictions(tmp_path / "a.json").review(TEXT_DATASET.subset("last", TEXT_DATASET[2:]))

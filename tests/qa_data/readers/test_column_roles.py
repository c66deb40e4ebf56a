import pytest

import qa_data
from qa_data import Answer, InputError
from qa_data.io.roles import AmbiguousColumnError, MissingColumnError
from qa_data.readers import infer_data_columns, preview_file, read_dataset
from tests.qa_data.builders import format_csv

PASSAGE = "Otters nap on kelp at dusk."


ROW = {"id": "1", "question": "Where do otters nap?", "context": PASSAGE, "answer": "on kelp"}


GOLD = (Answer("on kelp", 11),)


def format_records(*records):
    return format_csv([list(records[0]), *(record.values() for record in records)])


@pytest.mark.parametrize("is_table", [False, True])
@pytest.mark.parametrize(
    ("role", "name", "value"),
    [
        ("answer", "ground_truth", "at dusk"),
        ("answer", "ground_truth", ""),
        ("answer", "gold_answer_1", "at dusk"),
        ("answer", "reference", "at dusk"),
        ("question", "query", "When do otters nap?"),
        ("context", "passage", "Seals nap on kelp too."),
        ("id", "question_id", "7"),
    ],
)
def test_read_dataset_refuses_differing_candidates(write_file, is_table, role, name, value):
    rows = [{**ROW, "id": "0", name: ROW[role] if role != "id" else "0"}, {**ROW, name: value}]
    path = write_file(format_records(*rows), "data.csv") if is_table else write_file(rows)
    with pytest.raises(AmbiguousColumnError, match=f"^{path.name}: .*--column {role}={name}") as error:
        read_dataset(path)
    assert (error.value.role, set(error.value.candidates)) == (role, {role, name})
    assert infer_data_columns(path) == {key: key for key in ROW if key != role}
    assert preview_file(path).rows[1] == rows[1]
    assert qa_data.load(path, columns={role: role})[1][:4] == ("1", ROW["question"], PASSAGE, GOLD)
    example = qa_data.load(path, columns={role: name})[1]
    assert ("".join(example.gold_texts) if role == "answer" else getattr(example, role)) == value


@pytest.mark.parametrize(
    "fields",
    [
        {"ground_truth": ["on kelp"]},
        {"question_id": 1.0},
        {"paragraph": 3, "document": "otters.pdf"},
        {"label": "animals"},
        {"prediction": "at dusk", "bert_answer": "dusk", "text": "dusk"},
    ],
)
def test_read_dataset_accepts_columns_without_conflict(write_file, fields):
    assert read_dataset(write_file([{**fields, **ROW}]))[0][1:4] == (ROW["question"], PASSAGE, GOLD)


def test_read_dataset_never_reads_predictions_as_gold(write_file):
    unlabeled = {"question": "Where?", "context": PASSAGE, "prediction": "dusk", "final_answer": "dusk"}
    dataset = read_dataset(write_file([unlabeled]))
    assert not dataset.has_gold and "--column answer=NAME" in dataset.notices[-1]
    path = write_file([{**ROW, "answer": "dusk", "ground_truth": "on kelp"}])
    assert read_dataset(path, {"prediction": "answer"})[0].answers == GOLD


def test_read_dataset_keeps_only_gold_column_if_prediction_override_names_it(write_file):
    assert read_dataset(write_file([ROW]), {"prediction": "answer"})[0].answers == GOLD


def test_read_dataset_refuses_differing_contexts_of_paragraph(write_file):
    path = write_file({"context": PASSAGE, "qas": [{"question": "Where?", "passage": "Seals nap too."}]})
    with pytest.raises(AmbiguousColumnError, match="'passage', 'context'"):
        read_dataset(path)
    assert read_dataset(path, {"context": "context"})[0].context == PASSAGE


def test_read_dataset_prefers_mrqa_qid(write_file):
    assert read_dataset(write_file([{**ROW, "qid": "a", "detected_answers": []}]))[0].id == "a"


def test_read_dataset_follows_dotted_paths(write_file):
    path = write_file([{"key": 5, "data": {"q": "Where?", "docs": [PASSAGE]}, "labels": [{"span": "on kelp"}]}])
    columns = {"id": "key", "question": "data.q", "context": "data.docs.0", "answer": "labels.span"}
    assert read_dataset(path, columns)[0][:4] == ("5", "Where?", PASSAGE, GOLD)
    assert {"key", "data.q", "labels.span"} <= set(preview_file(path).field_names)


@pytest.mark.parametrize(("role", "name"), [("answer", "gold"), ("answer", "meta.typo"), ("context", "body")])
def test_read_dataset_refuses_unknown_column(write_file, role, name):
    with pytest.raises(MissingColumnError, match=f"named '{name}'.*'meta.source'"):
        read_dataset(write_file([{**ROW, "meta": {"source": "a"}}]), {role: name})


def test_read_dataset_refuses_unknown_role(write_file):
    with pytest.raises(InputError, match=r"role 'gold'.*answer"):
        read_dataset(write_file([ROW]), {"gold": "answer"})


def test_read_dataset_suggests_table_columns(write_file):
    row = {f"tag{index}": "x" for index in range(9)} | {"question": "Where?", "review": PASSAGE, "spans": "on kelp"}
    path = write_file("Survey\n" + format_records(row), "data.csv")
    with pytest.raises(MissingColumnError, match=r"--column context=review.*--column answer=spans"):
        read_dataset(path)
    assert "--column answer=spans" in read_dataset(path, {"context": "review"}).notices[-1]
    assert read_dataset(path, {"context": "review", "answer": "Spans"})[0].answers == GOLD


def test_read_dataset_lists_paragraph_fields(write_file):
    path = write_file({"data": [{"paragraphs": [{"situation": PASSAGE, "qas": [{"question": "Where?"}]}]}]})
    with pytest.raises(MissingColumnError, match=r"paragraph's are 'situation', 'qas'.*context=situation"):
        read_dataset(path)
    assert read_dataset(path, {"context": "situation"})[0].context == PASSAGE


def test_read_dataset_reports_unknown_layout(write_file):
    path = write_file({"otter_1": {"passage": PASSAGE, "qa_pairs": [{"question": "Where?"}]}})
    with pytest.raises(InputError, match=r"^data.json: The JSON layout is unknown.*otter_1.passage.*docs/formats.md"):
        read_dataset(path)


def test_preview_file_has_no_fields_for_id_mapping(write_file):
    assert preview_file(write_file({"1": "on kelp", "2": ""})) == ((), ())

import pytest
from hypothesis import given
from hypothesis import strategies as st

from qa_data.readers import read_dataset
from qa_data.readers.ids import normalize_id
from tests.qa_data.builders import PASSAGE


@pytest.mark.parametrize(
    ("spelling", "expected"),
    [("1.0", "1"), (" -20.0", "-20"), ("1.10", "1.10"), ("007", "007"), ("v1.0", "v1.0"), ("2.1.0", "2.1.0")],
)
def test_normalize_id_drops_only_float_suffix(spelling, expected):
    assert normalize_id(spelling) == expected


def test_read_dataset_keeps_questions_with_repeated_id(write_file):
    file_ids = ["a", "a", "1", "1.0", "1.1", "1.10"]
    rows = [{"id": key, "question": f"Question {index}?", "context": "Text."} for index, key in enumerate(file_ids)]
    dataset = read_dataset(write_file(rows))
    assert dataset.repeated_ids == {"a", "1"}
    assert [example.id.partition("~")[0] for example in dataset] == file_ids
    assert len(dataset.positions) == 6 and [example.id for example in dataset[2:]] == file_ids[2:]


def test_generated_ids_are_distinct_and_independent_of_row_order(write_file):
    rows = [{"question": question, "context": PASSAGE} for question in ("A?", "A?", "B?")]
    ids = [example.id for example in read_dataset(write_file(rows))]
    assert ids[1] == f"{ids[0]}-2"
    assert [example.id for example in read_dataset(write_file(rows[::-1]))] == [ids[2], ids[0], ids[1]]


@given(strategy=st.data())
def test_read_dataset_ignores_row_order(write_file, strategy):
    cells = st.tuples(st.sampled_from(["1", "1.0", "b"]), st.sampled_from("AB"), st.sampled_from(["nap", "kelp", ""]))
    rows = [
        {"id": key, "question": question, "context": "Otters nap on kelp.", "answer": answer, "source": f"s{index}"}
        for index, (key, question, answer) in enumerate(strategy.draw(st.lists(cells, min_size=1, max_size=6)))
    ]

    def read_by_id(ordered_rows):
        examples = read_dataset(write_file(ordered_rows))
        return {example.id: (example.question, set(example.gold_texts), example.extra) for example in examples}

    assert read_by_id(strategy.draw(st.permutations(rows))) == read_by_id(rows)

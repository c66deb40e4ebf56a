import pytest

from qa_data.readers import read_dataset
from qa_data.text.no_answer_patterns import is_no_answer_marker

PASSAGES = ["Otters nap on kelp.", "Seals nap on ice.", "Bats nap in caves!"]


def build_rows(endings, answers):
    return [
        {"id": str(index), "question": "Where?", "context": f"{passage} {ending}", "answers": gold}
        for index, (passage, ending, gold) in enumerate(zip(PASSAGES, endings, answers, strict=False))
    ]


@pytest.mark.parametrize(
    ("marker", "passage_count"),
    [("CANNOTANSWER", 1), ("ANSWERNOTFOUND", 1), ("No answer", 1), ("[NONE]", 1), ("unknown", 3), ("keine Antwort", 3)],
)
def test_read_dataset_reads_appended_marker_as_unanswerable(write_file, marker, passage_count):
    span = {"text": marker, "answer_start": len(PASSAGES[0]) + 1}
    dataset = read_dataset(write_file(build_rows([marker] * passage_count, [[span], ["nap"], ["nap"]])))
    assert [example.gold_texts for example in dataset] == [[], ["nap"], ["nap"]][:passage_count]
    assert dataset.passage_marker == marker and marker in dataset.notices[0]
    assert is_no_answer_marker(marker, dataset[0].context, dataset.passage_marker)


@pytest.mark.parametrize(
    ("endings", "gold"),
    [
        (["So says UNESCO"] * 3, "UNESCO"),
        (["Reuters"], "Reuters"),
        (["unknown", "unknown", "known"], "unknown"),
        (["We got no answer"], "no answer"),
    ],
)
def test_read_dataset_keeps_answer_that_ends_passage(write_file, endings, gold):
    dataset = read_dataset(write_file(build_rows(endings, [[gold], ["nap"], ["nap"]])))
    assert dataset[0].gold_texts == [gold]
    assert not is_no_answer_marker(gold, dataset[0].context, dataset.passage_marker)


def test_read_dataset_applies_majority_rule_to_marker(write_file):
    answers = [["nap", "CANNOTANSWER"], ["nap", "ice", "CANNOTANSWER."]]
    dataset = read_dataset(write_file(build_rows(["CANNOTANSWER"] * 2, answers)))
    assert [example.gold_texts for example in dataset] == [[], ["nap", "ice"]]


def test_is_no_answer_marker_recognizes_appended_marker_without_dataset():
    assert is_no_answer_marker("CANNOTANSWER", "Otters nap. CANNOTANSWER")
    assert not is_no_answer_marker("unanswerable", "He called it unanswerable")

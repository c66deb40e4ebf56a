import json

import qa_data
from tests.qa_data.builders import build_row


def test_load_dev_splits_have_published_sizes(dev):
    report, tune = qa_data.load("dev-report"), qa_data.load("dev-tune")
    assert (len(dev), len(report), len(tune)) == (11_873, 6_078, 5_795)
    assert not report.passages.keys() & tune.passages.keys()


def test_load_dev_needs_no_repair(dev):
    assert (len(dev), sum(not example.answers for example in dev), dev.notices) == (11873, 5945, ())


def test_load_train_balanced_keeps_passages_with_unanswerable_question(tmp_path, monkeypatch):
    def build_paragraph(context, *answer_lists):
        questions = [
            {"id": f"{context}{index}", "question": "Who?", "answers": answers}
            for index, answers in enumerate(answer_lists)
        ]
        return {"context": context, "qas": questions}

    answers = [{"text": "Ann", "answer_start": 0}]
    paragraphs = [build_paragraph("Ann won.", answers, answers), build_paragraph("Ann lost.", answers, [])]
    (tmp_path / "train-v2.0.json").write_text(json.dumps({"data": [{"title": "Ann", "paragraphs": paragraphs}]}))
    monkeypatch.setenv("SPANSCOPE_DATA", str(tmp_path))
    assert len(qa_data.load("train")) == 4
    assert [example.id for example in qa_data.load("train-balanced")] == ["Ann lost.0", "Ann lost.1"]


def test_load_demo_has_valid_spans(demo):
    assert (len(demo), len(demo.passages), sum(not example.answers for example in demo)) == (200, 25, 67)
    assert demo.notices == ()
    assert all(example.context[slice(*answer.span)] == answer.text for example in demo for answer in example.answers)


def test_load_splits_dev_by_article(tmp_path, monkeypatch):
    rows = [build_row(title, title=title) for title in ("Bees", "Force", "Otters")]
    (tmp_path / "dev-v2.0.json").write_text(json.dumps(rows))
    monkeypatch.setenv("SPANSCOPE_DATA", str(tmp_path))
    datasets = map(qa_data.load, ("dev", "dev-report", "dev-tune"))
    assert {dataset.name: [example.id for example in dataset] for dataset in datasets} == {
        "dev": ["Bees", "Force", "Otters"],
        "dev-report": ["Force"],
        "dev-tune": ["Bees", "Otters"],
    }

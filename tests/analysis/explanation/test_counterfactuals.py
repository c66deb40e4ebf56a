import pytest

import analysis
from analysis import Study, rewrites
from qa_data import InputError


def test_try_rewrite_counts_fixed_and_broken_questions(demo, fake_model):
    def answer_if_short(example):
        return example.gold_texts[0] if example.answers and len(example.context) < 600 else ""

    study = Study.open(demo, [fake_model(answer_if_short, "model")])
    rewritten_rows = analysis.try_rewrite(study, study.results(), "model", rewrites.keep_answer_sentence)
    summary = analysis.rewrite_summary(rewritten_rows).iloc[0]
    fixed_count = sum(bool(example.answers) and len(example.context) >= 600 for example in demo)
    assert summary[["fixed", "broken", "unchanged", "f1_a"]].tolist() == [fixed_count, 0, 133 - fixed_count, 100]
    assert summary["f1_difference_low"] > 0


def test_ask_rejects_stored_predictions(fake_model):
    with pytest.raises(InputError, match="stored answers"):
        analysis.ask(fake_model(str, reads_text=False), "Who?", "Nobody.")


def test_ask_names_the_empty_field(fake_model):
    with pytest.raises(InputError, match="The passage is empty"):
        analysis.ask(fake_model(str), "Who?", " ")

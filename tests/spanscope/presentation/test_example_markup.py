from qa_data import Answer, Example
from spanscope.presentation import example_markup

EXAMPLE = Example("1", "Who <b> opened the smallest mill?", "It rained. Mara opened the largest mill.", None)


def test_example_markup_marks_the_mismatch_without_gold_answers():
    question = example_markup.render_question(EXAMPLE, search="small")
    assert '&lt;<span class="ss-differs">b</span>&gt;' in question
    assert '<span class="ss-evidence"><mark>small</mark></span><span class="ss-evidence">est</span>' in question
    passage = example_markup.render_marked_passage(EXAMPLE, [], {})
    assert 'dir="auto">It rained. <span' in passage
    assert '<span class="ss-evidence ss-aligned">largest</span>' in passage
    assert ">antonym</b>" in example_markup.render_answers(EXAMPLE, [], {})


def test_render_marked_passage_keeps_the_best_sentence_of_a_long_passage():
    example = Example("1", EXAMPLE.question, "It rained. " * 500 + EXAMPLE.context, ())
    passage = example_markup.render_marked_passage(example, [], {})
    assert "largest" in passage
    assert len(passage) < len(example.context) / 2


def test_render_answers_shows_the_withheld_span_as_text():
    example = Example("1", EXAMPLE.question, EXAMPLE.context, (Answer("Mara", 11),))
    row = {"model": "a", "prediction": "", "best_answer": "<i>", "missing": False, "exact": 0, "f1": 0}
    html = example_markup.render_answers(example, [row | {"kind": "abstained on answerable"}], {"a": "red"})
    assert "withheld: &lt;i&gt;" in html

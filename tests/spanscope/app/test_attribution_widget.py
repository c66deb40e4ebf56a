import pytest

from qa_data import Example
from qa_models.adapters.checkpoint_model import TrainedModel
from spanscope.app.widgets.attribution import MENU_OPTION
from tests.spanscope.app.helpers import count_plotly_charts, get_page_html, run_page

EXAMPLES = [Example(f"q{index}", "Who <b>won</b>?", f"Ann won cup {index}.", ()) for index in range(2)]


@pytest.mark.parametrize(("threshold", "outcome"), [("999", "the answer"), ("-999", "abstaining")])
def test_attribution_is_computed_once_and_only_when_selected(launch_examples, monkeypatch, threshold, outcome):
    calls, attribute_span = [], TrainedModel.attribute_span
    monkeypatch.setattr(TrainedModel, "attribute_span", lambda *args: calls.append(args) or attribute_span(*args))
    launch_examples(EXAMPLES)
    app = run_page("examples", threshold=f"bidaf={threshold}")
    assert calls == []

    app.selectbox(key="map").select(MENU_OPTION).run()
    page_html = get_page_html(app.run())
    assert len(calls) == count_plotly_charts(app) == 1
    assert f"Violet words count for {outcome}." in page_html
    assert "<b>won" not in page_html


def test_attribution_follows_an_edited_question(launch_examples):
    launch_examples(EXAMPLES)
    app = run_page("what_if")
    [question_input] = (text_input for text_input in app.text_input if text_input.label == "Question")
    question_input.set_value("Which zebra lost?").run()
    page_html = get_page_html(app.selectbox(key="after0_map").select(MENU_OPTION).run())
    assert "zebra" in page_html.partition("Violet words count for")[2]

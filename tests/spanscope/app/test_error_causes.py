from tests.spanscope.app.helpers import get_page_html, run_page


def test_slice_search_offers_an_outcome(launch_examples, demo):
    launch_examples(demo.examples[:12])
    app = run_page("errors", view_of_errors="Weakest slices", slice_outcome="models_right=0")
    assert [box.value for box in app.selectbox if box.label == "Search for"] == ["models_right=0"]


def test_causes_tab_explains_the_absence_of_errors(launch_examples, demo):
    launch_examples(demo.examples[:12])
    app = run_page("errors", view_of_errors="Causes", where="answerable=no", model="stored", cause_measure="error_rate")
    assert "No model abstains on an answerable question here." in get_page_html(app)

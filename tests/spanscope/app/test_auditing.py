import qa_data
from analysis import Labels, Study, draw_sample
from tests.spanscope.app.helpers import get_page_html, run_page


def click_button(app, label):
    next(button for button in app.button if button.label == label).click().run()
    assert not app.exception


def test_audit_tab_stores_decisions_and_advances(launch_examples, demo, tmp_path):
    launch_examples(demo[:12])
    labels = Labels(qa_data.load(tmp_path / "data.json"))
    app = run_page("errors", model="stored", view_of_errors="Label errors")
    assert "Corrected F1" not in get_page_html(app)
    click_button(app, "Add to gold")
    click_button(app, "Exclude")
    assert sorted(decision for decision, _ in labels.read_corrections().values()) == ["accept", "exclude"]
    assert "Corrected F1" in get_page_html(app)

    app.main.text_input[0].set_value("text of no passage")
    click_button(app, "Add to gold")
    assert "The passage does not contain" in get_page_html(app)
    click_button(app, "Previous")
    click_button(app, "Undo")
    assert [decision for decision, _ in labels.read_corrections().values()] == ["accept"]
    assert "Answer added" in get_page_html(
        run_page("errors", model="stored", view_of_errors="Label errors", suspects="Reviewed")
    )


def test_label_tab_shows_rates_only_for_a_labeled_random_sample(launch_examples, demo, tmp_path):
    launch_examples(demo[:12])
    study = Study.open(tmp_path / "data.json", [tmp_path / "stored.json"])
    Labels(study.data).add(draw_sample(study.results(attributes=False), correct=0, wrong=4)["id"].iloc[0], ["typo"])
    query = {"model": "stored", "view_of_errors": "Label", "wrong": "4"}
    app = run_page("errors", **query)
    assert "No tag or note yet on 3 of the 4" in get_page_html(app)
    assert not app.dataframe
    app.toggle(key="untagged_reviewed").set_value(True).run()
    assert app.dataframe[0].value["Rate (%)"][0].startswith("25.0 (")
    assert "gives no rate" in get_page_html(run_page("errors", ["gives no rate"], stratify="kind", **query))

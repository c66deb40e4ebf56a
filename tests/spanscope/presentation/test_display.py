from analysis import Labels
from spanscope.presentation import display


def test_format_example_table_shows_notes_only_if_present(demo_study):
    labels, results = Labels(demo_study.data), demo_study.results().head(2)
    assert "Note" not in display.format_example_table(labels.attach(results))
    labels.add(demo_study.data[1].id, note="Ambiguous.")
    assert display.format_example_table(labels.attach(results))["Note"].tolist() == ["", "Ambiguous."]

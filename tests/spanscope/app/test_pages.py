"""Every page and tab, without a browser, on unusual data. `run_page` fails on an unexpected input error."""

import json
import re
from collections import Counter

import pytest

import qa_data
from spanscope.app import cache, catalog
from spanscope.app.source_store import Source
from tests.spanscope.app.helpers import count_plotly_charts, get_page_html, list_input_errors, run_page

VIEWS = [
    ("overview", {"context_length_split": "true", "more": "true", "by": "Article"}),
    ("overview", {"more": "true", "crossed": "Passage length", "question_length_edges": "5, 9"}),
    ("examples", {}),
    ("examples", {"side": "Same passage", "sort": "Prediction ↓", "search": "e", "map": "Passage → question"}),
    ("examples", {"side": "Label", "outcome": "Wrong"}),
    *(("compare", {"view_of_pair": tab}) for tab in ("By slice", "Questions", "Largest gaps", "Error kinds")),
    *(
        ("errors", {"view_of_errors": tab})
        for tab in ("Kinds and sample", "Causes", "Weakest slices", "Label", "Import labels", "Label errors")
    ),
    *(
        ("abstention", {"view_of_abstention": tab})
        for tab in ("Best threshold", "Reliability and risk", "Same abstention rate")
    ),
    *(("what_if", {"view_of_what_if": tab}) for tab in ("Edit one question", "Leave parts out", "Rewrite the slice")),
]


@pytest.mark.parametrize(
    ("name", "notice"),
    [("demo", "have no prediction"), ("covid-qa.json.gz", "out of reach"), ("xquad-zh.json", "per-character")],
)
def test_every_view_renders(launch_examples, request, name, notice):
    data = qa_data.load(name if name == "demo" else request.getfixturevalue("reference_directory") / "datasets" / name)
    examples = sorted(data, key=lambda example: -len(example.context))
    launch_examples(examples[: 4 if "covid" in name else 40])
    apps = [run_page(page, **query) for page, query in VIEWS]
    assert count_plotly_charts(apps[2]) == 1
    assert notice in get_page_html(run_page("overview", longest="1"))


def test_each_caveat_appears_once_per_page(launch_examples, demo):
    launch_examples(demo[:20])
    for page in ("overview", "compare", "errors", "abstention"):
        page_html = get_page_html(run_page(page, longest="1"))
        [folded_html] = re.findall("<details>.*?</details>", page_html)
        counts = Counter(re.findall("<p>(.*?)</p>", page_html))
        assert {counts[caveat] for caveat in re.findall("<p>(.*?)</p>", folded_html)} == {1}
        assert "out of reach" in folded_html
        assert page_html.count("out of reach") == page_html.count("have no prediction") == 1


def test_dataset_without_gold_is_browsed_but_not_scored(launch_examples, demo):
    launch_examples(demo[:10], has_gold=False)
    for page, query in VIEWS:
        is_scoring_page = page in ("errors", "abstention") or "Rewrite the slice" in query.values()
        app = run_page(page, ["no gold answers"] if is_scoring_page else [], **query)
        if is_scoring_page or page in ("overview", "compare"):
            assert "no gold answers" in get_page_html(app)
    assert count_plotly_charts(run_page("examples")) == 1


def test_filter_without_matches_is_reported_on_every_view(launch_examples, demo):
    launch_examples(demo[:20])
    for page, query in VIEWS:
        assert "No question" in get_page_html(run_page(page, ["No question"], where="context_length>9999", **query))


@pytest.mark.parametrize("filter_name", ["id", "answerable"])
def test_narrow_filter_renders_every_view(launch_examples, demo, filter_name):
    launch_examples(demo[:20])
    if filter_name == "id":
        where, expected_count = f"id={demo[2].id}", 1
    else:
        where, expected_count = "answerable=no", sum(not example.answers for example in demo[:20])
    for page, query in VIEWS:
        app = run_page(page, where=where, **query)
        assert f"<p>{expected_count} of 20 questions." in " ".join(item.proto.body for item in app.sidebar.get("html"))


@pytest.mark.parametrize(
    ("policy", "expected_counts"),
    [("shared", ["10", "10, 10 missing"]), ("skip", ["20", "10, 10 missing"]), ("wrong", ["20", "20, 10 missing"])],
)
def test_missing_policy_sets_scored_questions(launch_examples, demo, policy, expected_counts):
    launch_examples(demo[:20])
    assert re.findall(r"<p>n=([^<]+)", get_page_html(run_page("overview", missing=policy))) == expected_counts


@pytest.mark.parametrize("policy", ["skip", "wrong"])
def test_views_render_question_without_prediction(launch_examples, demo, policy):
    launch_examples(demo[:20])
    for page, query in VIEWS:
        app = run_page(page, missing=policy, show="stored", id=demo[1].id, **query)
        assert app.sidebar.radio[0].value == policy


def test_missing_policy_control_remains_without_shared_questions(demo, tmp_path):
    for name, examples in (("first", demo[:5]), ("second", demo[5:10])):
        (tmp_path / name).with_suffix(".json").write_text(json.dumps({example.id: "" for example in examples}))
        catalog.add_source("models", Source(str(tmp_path / f"{name}.json")), name)
    app = run_page("overview", ["no question in common"], data="demo", model=["first", "second"])
    assert len(list_input_errors(app)) == 1
    assert "not comparable" in get_page_html(app.sidebar.radio[0].set_value("skip").run())


def test_run_page_fails_when_page_shows_only_input_error(launch_examples, demo):
    launch_examples(demo[:4])
    with pytest.raises(AssertionError):
        run_page("overview", model="")
    assert len(list_input_errors(run_page("overview", ["Choose a model"], model=""))) == 1


def test_changed_files_are_read_again(launch_examples, demo):
    for count in (4, 6):
        launch_examples(demo[:count])
        assert f"n={count // 2}, {count // 2} missing" in get_page_html(run_page("overview"))


def test_unavailable_squad_falls_back_to_demo(tmp_path, monkeypatch):
    monkeypatch.setenv("SPANSCOPE_DATA", str(tmp_path))
    cache.clear_caches()
    page_html = get_page_html(run_page("overview", model="bidaf", sample="10"))
    assert re.search("SQuAD is not available, so this is the demo set.*model-labelled.*SPANSCOPE_DATA", page_html)
    assert "10 of 200 questions" in page_html

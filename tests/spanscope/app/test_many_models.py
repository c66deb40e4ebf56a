"""The ranking, cross-validated thresholds and groups of runs, without a browser."""

import json
import re

import pytest

from qa_data import InputError
from qa_models import specs
from spanscope.app import cache, catalog, source_store
from spanscope.app.run_files import get_group_name, list_run_files, name_uploads
from spanscope.app.source_store import Source
from tests.spanscope.app.helpers import get_page_html, run_page


def get_gold(example):
    return (example.gold_texts or [""])[0]


@pytest.fixture
def run_demo_page(demo, tmp_path):
    """`good` is right on questions 20 to 199, and the runs of `group` from 60, 70 and 80.

    `eager` never abstains at its own threshold, and is right everywhere but on 0 to 9 at a tuned one.
    """

    def write_run(name, first_right_index):
        answers = {
            example.id: get_gold(example) if index >= first_right_index else name for index, example in enumerate(demo)
        }
        (tmp_path / f"{name}.json").write_text(json.dumps(answers))
        return str(tmp_path / f"{name}.json")

    run_paths = [write_run(f"seed{index}", 60 + 10 * index) for index in range(3)]
    records = [
        {"id": example.id, "prediction": (index >= 10 and get_gold(example)) or "zzz"}
        | {"no_answer_score": -5 if index < 10 or example.answers else -1}
        for index, example in enumerate(demo)
    ]
    (tmp_path / "eager.json").write_text(json.dumps(records))
    catalog.add_source("models", Source(run_paths[0], other_specs=tuple(run_paths[1:])), "group")
    catalog.add_source("models", Source(str(tmp_path / "eager.json")), "eager")
    catalog.add_source("models", Source(write_run("good", 20)), "good")
    return lambda page, **query: run_page(page, **{"data": "demo", "model": ["group", "eager", "good"]} | query)


def list_ranked_names(app):
    return re.findall(r'<td>\d</td><td><span class="ss-model"[^>]*>(\w+)', get_page_html(app))


def test_overview_ranks_models_and_opens_shared_misses(run_demo_page):
    app = run_demo_page("overview", all_pairs="true")
    page_html = get_page_html(app)
    assert list_ranked_names(app)[0] == "good"
    assert re.search(r"f1 group\"><strong>65.0<span[^>]*> ±\s5.0", page_html)
    assert re.search(r'data-action="oracle" data-value="f1"><strong>9\d', page_html)
    assert re.search(r"good&#34;, &#34;group[^>]*><strong>\+25.0", page_html)
    assert "eager and good are single runs" in page_html
    assert app.button(key="none_right").click().run().query_params["where"] == "models_right=0"


def test_overview_does_not_rank_two_models(run_demo_page, monkeypatch):
    monkeypatch.delattr("analysis.compare_all")
    assert list_ranked_names(run_demo_page("overview", model=["eager", "good"])) == []


def test_overview_does_not_rank_models_on_different_questions(run_demo_page):
    app = run_demo_page("overview", where="right=no")
    assert list_ranked_names(app) == []
    assert "so they are not ranked" in get_page_html(app)


def test_tuned_threshold_changes_ranking(run_demo_page):
    app = run_demo_page("abstention")
    next(button for button in app.button if button.label == "Cross-validated").click().run()
    assert app.query_params["threshold"].startswith("eager=tuned@")
    app = run_demo_page("overview", threshold=app.query_params["threshold"])
    assert list_ranked_names(app) == ["eager", "good", "group"]


def test_inapplicable_tuned_threshold_can_be_removed(run_demo_page):
    app = run_demo_page("examples", threshold="eager=tuned", sample="1")
    assert "Not applied" in " ".join(element.proto.body for element in app.sidebar.get("html"))
    assert "threshold" not in app.button(key="threshold chip eager").click().run().query_params


def test_compare_says_which_variation_it_includes(run_demo_page):
    page_html = get_page_html(run_demo_page("compare", a="group", b="good"))
    assert "variation between the runs of group (3 runs)" in page_html
    assert "good is a single run" in page_html
    assert re.search(r"A: 65.0 ± 5.0", page_html)


def test_example_shows_answer_of_each_run(run_demo_page, demo):
    page_html = get_page_html(run_demo_page("examples", where="stability=sometimes", id=demo[75].id))
    assert "16 of 20" in page_html
    assert re.search(r"· seed0, seed1</small></td><td><span[^>]*>✓.*seed2<small[^>]*> · seed2<.*?✗", page_html)


@pytest.mark.parametrize("page", ["examples", "compare", "errors"])
def test_download_menu_offers_row_per_question(run_demo_page, page):
    app = run_demo_page(page, view_of_pair="Questions")
    assert any("CSV, a row per question" in menu.proto.options for menu in app.get("menu_button"))


def test_build_model_sources_groups_by_name_and_by_sweep(finished_sweep, fake_model, monkeypatch):
    monkeypatch.setattr(specs, "TrainedModel", lambda directory, _: fake_model(str, directory.name))
    directory = finished_sweep.directory
    named_specs = [("x", "a.json"), (None, str(directory)), ("x", "b.json"), ("y", "a.json")]
    group, first_setting, second_setting, single = catalog.build_model_sources(named_specs, {})
    assert (group.alias, group.specs, single.alias, single.specs) == ("x", ("a.json", "b.json"), "y", ("a.json",))
    assert list(cache.load_model(second_setting).runs) == ["trial-2", "trial-3"]

    source_id = cache.compute_source_id(first_setting)
    finished_sweep.trials[1].status = "stopped early"
    finished_sweep.save()
    assert cache.compute_source_id(first_setting) != source_id


@pytest.mark.parametrize(
    ("names", "expected_runs"),
    [
        (["base-s10.json", "base-s9.json", "base-s9_null_odds.json"], ["base-s9.json", "base-s10.json"]),
        (["predictions.json", "null_odds.json"], []),
        (["answers.json", "numbers_odds.json"], []),
    ],
)
def test_list_run_files_skips_sidecars(tmp_path, names, expected_runs):
    files = {name: json.dumps({"q": 0.5 if "odds" in name else "text"}).encode() for name in names}
    run_paths = list_run_files(source_store.write_upload(tmp_path / "[root]", files))
    assert [path.name for path in run_paths] == expected_runs
    assert not run_paths or get_group_name(run_paths) == "base"


def test_name_uploads_keeps_every_file_with_a_repeated_name():
    assert name_uploads(["p.json.gz", "q.json", "p.json.gz"]) == ["p (1).json.gz", "q.json", "p (2).json.gz"]
    with pytest.raises(InputError, match="cannot be matched"):
        name_uploads(["p.json", "null_odds.json", "p.json"])

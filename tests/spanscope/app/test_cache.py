"""The app's caches and their preloading."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from analysis import Study
from spanscope.app import cache, catalog, preloading
from spanscope.app.source_store import Source
from spanscope.presentation.charts import heatmap


def test_cache_computes_once_and_reports_progress_to_waiting_caller():
    values, has_started, has_reported = cache.Cache(2), threading.Event(), threading.Event()

    def compute(report_progress):
        report_progress(0.5)
        has_started.set()
        return has_reported.wait(60)

    def receive_progress(fraction):
        if fraction == 0.5:
            has_reported.set()

    with ThreadPoolExecutor(1) as executor:
        executor.submit(values.get_or_compute, "key", compute)
        has_started.wait(60)
        assert values.get_or_compute("key", lambda _: "computed again", receive_progress) is True


def test_cache_stores_no_error_and_evicts_least_recently_used():
    values = cache.Cache(2)
    with pytest.raises(ZeroDivisionError):
        values.get_or_compute("a", lambda _: 1 / 0)
    results = [values.get_or_compute(key, lambda _, index=index: index) for index, key in enumerate("abacab")]
    assert results == [0, 1, 0, 3, 0, 5]


def test_load_dataset_rereads_changed_file(tmp_path):
    path = tmp_path / "data.json"
    for row_count in (1, 2):
        path.write_text(json.dumps([{"question": f"Q{index}?", "context": "Text."} for index in range(row_count)]))
        data = cache.load_dataset(Source(str(path)))
        assert len(data) == row_count
        assert cache.load_dataset(Source(str(path))) is data


def test_preload_app_uses_only_cached_predictions(tmp_path, home, demo, monkeypatch):
    path = tmp_path / "data.json"
    path.write_text(json.dumps([{"question": demo[0].question, "context": demo[0].context}]))
    launch_sources = {"data": {Source(str(path)): "data"}, "models": {Source("bidaf"): "bidaf"}}
    monkeypatch.setattr(catalog, "_launch_sources", launch_sources)
    studies, explanations, build_heatmap = [], [], heatmap.build_heatmap

    def record_heatmap(explanation, *arguments):
        explanations.append(explanation)
        return build_heatmap(explanation, *arguments)

    monkeypatch.setattr(preloading, "PAINT_SECONDS", 0)
    preloading.FIRST_RUN_FINISHED.set()
    monkeypatch.setattr(heatmap, "build_heatmap", record_heatmap)
    monkeypatch.setattr(cache, "load_results", studies.append)
    preloading.preload_app()
    assert (studies, explanations, list(home.rglob("*.table"))) == ([], [], [])
    Study.open(path, ["bidaf"])
    preloading.preload_app()
    assert list(studies[0].value.runs) == ["bidaf"]
    assert "".join(token.text for token in explanations[0].question) == "".join(demo[0].question.split())

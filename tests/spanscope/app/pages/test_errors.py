import csv
import io

from playwright.sync_api import expect

import analysis
from tests.spanscope.app.helpers import click, get_query, read_download


def test_sample_download_uses_uncommitted_seed_and_records_it(open_page, demo):
    page = open_page("errors", where="answerable=yes", search="no such text")
    results = analysis.apply_filters(analysis.Study.open(demo, ["bidaf", "bidaf-plus"]).results(), "answerable=yes")
    for seed in (7, 8):
        page.get_by_label("Seed", exact=True).fill(str(seed))  # No Enter.
        content = read_download(page.get_by_role("button", name="Download CSV")).decode("utf-8-sig")
        rows = list(csv.DictReader(io.StringIO(content)))
        assert [row["id"] for row in rows] == analysis.draw_sample(results, seed=seed)["id"].tolist()
        assert {(row["sample_seed"], row["sample_filters"]) for row in rows} == {(str(seed), "answerable=yes")}

    click(page.get_by_label("abstained on answerable, bidaf-plus, F1 points lost:"))
    expect(page.locator(".ss-question")).to_be_visible()
    query = get_query(page)
    assert (query["show"], "search" in query) == (["bidaf-plus"], False)
    assert query["where"] == ["answerable=yes", "kind@bidaf-plus=abstained on answerable"]

from playwright.sync_api import expect

import analysis
from tests.spanscope.app.helpers import click, get_query
from tests.spanscope.presentation.charts.svg_layout import list_layout_errors


def test_per_model_filter_explains_counts_and_binds_to_one_model(open_page, demo):
    page = open_page("compare", where="right=no")
    page.set_viewport_size({"width": 1024, "height": 800})
    errors = analysis.Study.open(demo, ["bidaf", "bidaf-plus"]).results().query("not right")
    ids_a, ids_b = (set(errors["id"][errors["model"] == name]) for name in ("bidaf", "bidaf-plus"))
    notice = page.locator(".st-key-optional-filter-notice")
    expect(notice).to_contain_text(
        f"{len(ids_a)} questions pass for bidaf, {len(ids_b)} for bidaf-plus, and {len(ids_a | ids_b)} for at least "
        f"one selected model. This page compares the {len(ids_a & ids_b)} that pass for both."
    )

    click(page.get_by_role("button", name=f"Compare on the {len(ids_b)} of bidaf-plus"))
    expect(page.get_by_text("that pass for both")).to_have_count(0)
    expect(page.locator(".st-key-difference")).to_contain_text(f"{len(ids_b)} questions")
    assert get_query(page)["where"] == ["right@bidaf-plus=no"]
    expect(page.locator("svg.marks")).to_have_count(3)
    assert list_layout_errors(page) == []

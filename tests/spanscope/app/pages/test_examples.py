"""The Examples page and the example viewer."""

import re
from itertools import pairwise

import pandas as pd
from playwright.sync_api import expect

import qa_models
from analysis import Labels
from analysis.labels.store import Label
from benchmarks.browser import wait_until_idle
from tests.spanscope.app.helpers import click, read_download, run_page, select_option, switch_page


def expect_question(page, example):
    expect(page.locator(".ss-question")).to_have_text(example.question)


def get_heatmap_rows(page):
    """Return the y axis labels of the first heatmap, joined from top to bottom."""
    ticks = page.locator(".js-plotly-plot").first.locator(".ytick text")
    expect(ticks.first).to_be_attached()
    return "".join(reversed(ticks.all_text_contents()))


def test_viewer_fits_window_shades_passage_and_saves_heatmap(open_page, demo):
    example = next(example for example in demo if "<b>" in example.context)
    page = open_page("examples", id=example.id)
    page.set_viewport_size({"width": 1440, "height": 900})
    passage = page.locator(".ss-passage")
    assert passage.text_content() == example.context
    expect(page.locator(".js-plotly-plot")).to_be_in_viewport(ratio=1)

    page.locator("[data-action=shade]").nth(1).click()
    caption = page.get_by_text("Shaded on the heatmap's scale")
    expect(caption).to_contain_text(re.compile(r"% to the passage text, [\d.]+% to \[no answer\]"))
    assert passage.text_content() == example.context
    shades = page.locator(".ss-shade").evaluate_all(
        "spans => spans.map(span => [+span.title, +span.style.getPropertyValue('--opacity')])"
    )
    opacities = [opacity for _, opacity in sorted(shades)]
    assert len(opacities) > 20
    assert opacities == sorted(opacities)
    assert opacities[0] < opacities[-1] < 1
    svg = page.locator(".js-plotly-plot .main-svg").first.element_handle()
    select_option(page, "Attention map", "Passage → question")
    expect(caption).to_contain_text("that each passage word gives")
    assert svg.evaluate("svg => svg.isConnected")  # The figure was updated in place.

    assert read_download(page.get_by_role("button", name="Save the heatmap as PNG")).startswith(b"\x89PNG")
    assert b"log scale" in read_download(page.get_by_role("button", name="Save the heatmap as SVG"))


def test_arrow_keys_step_after_any_click(open_page, demo):
    page = open_page("examples", id="no-such-id")
    expect(page.get_by_role("alert")).to_contain_text("no question with the id “no-such-id”")
    targets = [
        page.get_by_role("tab", name="Same passage"),
        page.get_by_role("radio", name="All"),
        page.get_by_placeholder("Search"),
        page.locator("[data-action=shade]").first,
    ]
    for index, target in enumerate(targets, start=1):
        click(target)
        page.keyboard.press("ArrowRight")
        expect_question(page, demo[index])
    expect(page.get_by_role("alert")).to_have_count(0)
    select_option(page, "Attention map", "Passage → question")
    for _ in range(3):  # Without waiting for a rerun.
        page.keyboard.press("ArrowRight")
    expect_question(page, demo[7])
    page.locator(".ss-questions tbody tr").nth(2).click()
    expect_question(page, demo[2])
    expect(page.locator(".ss-question")).to_be_in_viewport()
    page.keyboard.press("ArrowLeft")
    expect_question(page, demo[1])
    wait_until_idle(page)
    page.go_back()
    expect_question(page, demo[2])


def test_search_highlights_hits_and_headings_sort_whole_list(open_page, demo):
    Labels(demo).add(demo[150].id, note="Zebra <i>crossing</i>")
    page = open_page("examples")
    first_cell, heading = page.locator(".ss-questions td").first, page.locator(".ss-questions th button").first
    questions = sorted((example.question for example in demo), key=str.lower)
    for expected in (questions[0], questions[-1]):
        heading.click()
        expect(first_cell).to_have_text(expected)

    search = page.get_by_placeholder("Search")
    search.fill("zebra")
    search.press("Enter")
    expect_question(page, demo[150])
    expect(page.locator(".ss-questions td", has=page.locator("mark"))).to_have_text("Zebra <i>crossing</i>")
    search.fill("ICED water")
    search.press("Enter")
    expect(page.locator(".ss-passage mark")).to_have_text("iced water")


def test_labels_stay_on_question_that_leaves_filter(open_page, demo):
    page = open_page("examples", where="tag!=done", side="Label", id=demo[3].id)
    page.get_by_placeholder("New tag").click()
    page.keyboard.type("Done\nsecond\nthird\n")
    expect(page.locator("[data-action=remove_tag]")).to_have_text(["done", "second", "third"])
    expect(page.get_by_text("Not among the 199 listed")).to_be_visible()

    note = page.get_by_placeholder("Note", exact=True)
    note.click()
    page.keyboard.type("one ")
    page.keyboard.press("Control+Enter")
    wait_until_idle(page)
    page.keyboard.type("two")
    click(page.get_by_role("button", name="Next"))
    expect_question(page, demo[4])
    expect(note).to_have_value("")
    page.get_by_role("button", name="second", exact=True).click()
    note.fill("Not committed")
    switch_page(page, "Overview")
    assert Labels(demo).all() == {
        demo[3].id: Label(("done", "second", "third"), "one two"),
        demo[4].id: Label(("second",), "Not committed"),
    }

    switch_page(page, "Examples")
    note.fill("Saved while typing")
    expect(page.locator(".ss-questions")).to_contain_text("Saved while typing")
    expect(note).to_be_focused()
    page.reload()
    wait_until_idle(page)
    expect(note).to_have_value("Saved while typing")


def test_errors_page_labels_and_imports(open_page, demo, tmp_path):
    page = open_page("errors", view_of_errors="Label", where="tag!=tricky")
    question = page.locator(".ss-question").inner_text()
    page.get_by_placeholder("New tag").click()
    page.keyboard.type("Tricky\n")
    expect(page.get_by_text("Not among the")).to_be_visible()
    page.keyboard.type("again\n")
    expect(page.locator("[data-action=remove_tag]")).to_have_text(["again", "tricky"])
    expect(page.locator(".ss-question")).to_have_text(question)

    sheet = pd.DataFrame([{"id": demo[7].id, "question": demo[7].question, "tags": "imported", "note": ""}])
    sheet.to_csv(tmp_path / "sheet.csv", index=False)
    click(page.get_by_role("tab", name="Import labels"))
    page.locator("input[type=file]").set_input_files(tmp_path / "sheet.csv")
    expect(page.get_by_test_id("stDataFrame")).to_contain_text(demo[7].question)
    click(page.get_by_role("button", name="Import", exact=True))
    expect(page.get_by_text("Questions updated: 1.")).to_be_visible()
    page.locator("input[type=file]").set_input_files(tmp_path / "sheet.csv")
    expect(page.get_by_text("Nothing to import")).to_be_visible()


def test_concurrent_tabs_show_their_own_heatmaps(open_page, demo):
    examples = [demo[index] for index in (41, 82, 123, 164, 199)]
    pages = [open_page("examples", wait=False, id=example.id) for example in examples]
    for page, example in zip(pages, examples, strict=True):
        page.bring_to_front()
        wait_until_idle(page)
        assert get_heatmap_rows(page) == "".join(example.question.split())


def test_passage_marks_every_selected_model(demo):
    app = run_page("examples", data="demo", id=demo[0].id)
    [passage] = [element.proto.body for element in app.get("html") if 'class="ss-passage"' in element.proto.body]
    assert set(re.findall('data-label="([^"]+)"', passage)) == {"bidaf", "bidaf-plus"}


def test_selected_map_returns_after_example_that_lacks_it(demo):
    model, map_name = qa_models.load("bidaf-plus"), "Question → passage, second reader"
    has_map = (map_name in [attention.name for attention in model.explain(example).maps] for example in demo)
    index = next(index for index, pair in enumerate(pairwise(has_map)) if pair == (True, False))
    app = run_page("examples", data="demo", model="bidaf-plus", id=demo[index].id, map=map_name)
    for button, expected in (("pager-Next", "Question → passage"), ("pager-Previous", map_name)):
        app.button(button).click().run()
        assert app.selectbox("map").value == expected

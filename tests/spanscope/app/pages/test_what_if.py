"""The What if page."""

import re

from playwright.sync_api import expect

from tests.spanscope.app.helpers import click, run_page, select_option, switch_page


def test_edited_question_survives_navigation_and_is_explained(open_page, demo):
    page, edited_question = open_page("examples", model="bidaf"), "What goes on the toast?"
    click(page.get_by_role("button", name="What if"))
    question = page.get_by_role("textbox", name="Question")
    expect(page.locator(".st-key-before-0 .ss-facts")).to_contain_text(re.compile(f"Gold{demo[0].gold_texts[0]}.*✓"))

    question.fill(edited_question)  # Without Enter.
    click(page.get_by_role("tab", name="Leave parts out"))
    expect(page.locator(".st-key-occlusion .ss-question")).to_have_text(edited_question)
    click(page.get_by_role("tab", name="Edit one question"))
    expect(page.locator(".st-key-after-0 .ss-facts")).to_contain_text(re.compile("Original gold.*✗"))
    expect(page.locator(".st-key-changes ins").last).to_contain_text("toast")
    click(page.get_by_role("button", name="Next"))
    expect(question).to_have_value(demo[1].question)
    click(page.get_by_role("button", name="Previous"))
    expect(question).to_have_value(edited_question)

    page.get_by_role("textbox", name="Passage").fill("Jam goes on the toast.")
    switch_page(page, "Overview")
    switch_page(page, "What if")
    expect(question).to_have_value(edited_question)
    expect(page.get_by_role("textbox", name="Passage")).to_have_value("Jam goes on the toast.")
    click(page.get_by_role("button", name="Undo my edits"))
    expect(question).to_have_value(demo[0].question)


def test_rewrite_result_survives_navigation_and_next_lists_broken_questions(open_page):
    page = open_page("what_if", model="bidaf", view_of_what_if="Rewrite the slice", where="question~eggs")
    select_option(page, "Rewrite", "Find and replace")
    page.get_by_role("textbox", name="Find").fill("six minutes")
    select_option(page, "Rewrite", "Add a distracting sentence")
    select_option(page, "Rewrite", "Find and replace")
    expect(page.get_by_role("textbox", name="Find")).to_have_value("six minutes")

    click(page.locator(".st-key-chips button").first)
    select_option(page, "Rewrite", "Remove the answer's sentence")
    click(page.get_by_role("button", name="Run on"))
    viewer = page.locator(".st-key-rewritten-question")
    for index in (1, 2):
        expect(page.locator(".ss-position")).to_contain_text(f"{index} of")
        expect(viewer.locator(".ss-facts")).to_contain_text(re.compile(r"Gold after\(no answer\).*before.*✓.*after.*✗"))
        expect(viewer.locator("del").first).to_be_visible()
        page.keyboard.press("ArrowRight")
    expect(page.locator(".ss-position")).to_contain_text("3 of")
    removed_text = viewer.locator("del").first.inner_text()

    switch_page(page, "Overview")
    switch_page(page, "What if")
    expect(page.locator(".ss-position")).to_contain_text("3 of")
    click(page.get_by_role("button", name="Edit this one"))
    expect(page.locator(".st-key-changes del").first).to_have_text(removed_text)


def test_edit_does_not_leak_into_dataset_with_same_ids(launch_examples, demo):
    launch_examples(demo[:2])
    app = run_page("what_if")
    app.main.text_input[0].set_value("Edited?").run()
    assert app.main.text_input[0].value == "Edited?"
    launch_examples([demo[50]._replace(id=demo[0].id)])
    app.run()
    assert (app.main.text_input[0].value, app.main.text_area[0].value) == (demo[50].question, demo[50].context)

"""Harness logs in the Add yours dialog, in a browser."""

from playwright.sync_api import expect

from benchmarks.browser import wait_until_idle
from tests.qa_data.logs import builders
from tests.spanscope.app.helpers import click, select_option


def upload_files(page, *paths):
    click(page.get_by_role("button", name="Add yours"))
    page.get_by_role("dialog").locator("input[type=file]").set_input_files(paths)
    wait_until_idle(page)


def test_dialog_adds_selected_epoch_of_log_and_batch_files(open_page, tmp_path):
    samples = builders.build_inspect_samples("xyz") + builders.build_inspect_samples(epoch=2)
    page = open_page(model="bidaf")
    dialog, scoreboard = page.get_by_role("dialog"), page.locator(".st-key-scoreboard")
    add_button = dialog.get_by_role("button", name="Add", exact=True)

    upload_files(page, builders.write_inspect_eval(tmp_path, samples))
    expect(dialog.get_by_placeholder("All epochs, as a group")).to_be_visible()
    click(dialog.get_by_text("Both in one file"))
    select_option(page, "Prediction", "epoch_2")
    click(add_button)
    expect(scoreboard.locator('[data-value="f1 epoch_2"] strong')).to_have_text("88.9")
    expect(scoreboard).to_contain_text("harness score 89.0")

    output_path = builders.write_batch(tmp_path, replies=["noon", "The passage does not say.", "Answer: Ana"])
    upload_files(page, output_path, tmp_path / "input.jsonl")
    dialog.get_by_label("Name", exact=True).fill("batch")
    click(add_button)
    expect(scoreboard.locator('[data-value="f1 batch"] strong')).to_have_text("100.0")

"""The Add yours dialog, in a browser."""

import json

import pandas as pd
from playwright.sync_api import expect

from benchmarks.browser import wait_until_idle
from tests.spanscope.app.helpers import click, get_query, read_download, select_option, switch_page


def locate_f1_score(page, model):
    return page.locator(f'[data-value="f1 {model}"] strong')


def click_add(page):
    click(page.get_by_role("dialog").get_by_role("button", name="Add", exact=True))


def upload_predictions(page, path, predictions):
    path.write_text(json.dumps(predictions))
    page.get_by_role("dialog").locator("input[type=file]").set_input_files(path)
    wait_until_idle(page)
    click_add(page)


def test_new_upload_does_not_inherit_threshold_of_removed_file(open_page, demo, tmp_path):
    def build_predictions(score):
        return [
            {"id": example.id, "prediction": (example.gold_texts or [""])[0], "no_answer_score": score - index % 2}
            for index, example in enumerate(demo)
        ]

    page = open_page(model="bidaf")
    add_button, path = page.get_by_role("button", name="Add yours"), tmp_path / "mine.json"
    click(add_button)
    upload_predictions(page, path, {"unknown": "x"})
    expect(page.get_by_role("alert")).to_contain_text("in common")
    upload_predictions(page, path, build_predictions(-1))
    expect(page.locator(".st-key-scoreboard .ss-model")).to_have_text(["bidaf", "mine"])

    page.goto(page.url.replace("/?", "/abstention?show=mine&"))
    wait_until_idle(page)
    page.get_by_role("slider").first.press("Home")
    expect(page.get_by_text("Moved thresholds")).to_be_visible()
    switch_page(page, "Overview")
    f1_score, url_with_threshold = locate_f1_score(page, "mine"), page.url
    expect(f1_score).to_have_text("33.5")

    click(add_button)
    click(page.get_by_role("dialog").get_by_role("button", name="Remove mine"))
    assert get_query(page).keys() == {"model", "show"}
    click(add_button)
    upload_predictions(page, path, build_predictions(-0.5))
    expect(f1_score).to_have_text("100.0")
    page.goto(url_with_threshold)
    wait_until_idle(page)
    expect(f1_score).to_have_text("100.0")


def test_dialog_asks_for_ambiguous_column_and_adds_table_twice(open_page, demo, tmp_path):
    examples = [example for example in demo if example.answers][:20]
    rows = [
        {"id": example.id, "question": example.question, "context": example.context, "answer": example.gold_texts[0]}
        | {"bert_answer": example.gold_texts[0] if index % 2 else "zzz", "xlnet_answer": "zzz"}
        for index, example in enumerate(examples)
    ]
    pd.DataFrame(rows).to_excel(tmp_path / "results.xlsx", index=False)
    page = open_page(model="bidaf")
    dialog, scoreboard = page.get_by_role("dialog"), page.locator(".st-key-scoreboard")

    click(page.get_by_role("button", name="Add yours"))
    dialog.locator("input[type=file]").set_input_files(tmp_path / "results.xlsx")
    expect(dialog.get_by_text("'bert_answer', 'xlnet_answer'")).to_be_visible()
    click(dialog.get_by_text("Both in one file"))
    click_add(page)
    expect(dialog.get_by_role("alert")).to_contain_text("Select the “Prediction” column")
    select_option(page, "Prediction", "bert_answer")
    dialog.get_by_label("Model name").fill("first")  # Without Enter.
    click_add(page)
    expect(scoreboard.locator(".ss-model")).to_have_text(["first"])

    click(page.get_by_role("button", name="Add yours"))
    dialog.get_by_role("textbox", name="Or a path").fill(str(tmp_path / "results.xlsx"))
    select_option(page, "Prediction", "xlnet_answer")
    click_add(page)
    expect(scoreboard.locator(".ss-model")).to_have_text(["first", "xlnet_answer"])
    page.reload()
    expect(locate_f1_score(page, "first")).to_have_text("50.0")
    expect(locate_f1_score(page, "xlnet_answer")).to_have_text("0.0")


def test_dialog_asks_whether_uploads_are_one_group(open_page, demo, tmp_path):
    paths = [tmp_path / seed / "predictions.json" for seed in "12"]
    for path, right_count in zip(paths, (100, 200), strict=True):
        answers = {example.id: (example.gold_texts or [""])[0] for example in demo[:right_count]}
        path.parent.mkdir()
        path.write_text(json.dumps({example.id: "zzz" for example in demo} | answers))
    page = open_page(model="bidaf")
    click(page.get_by_role("button", name="Add yours"))
    page.get_by_role("dialog").locator("input[type=file]").set_input_files(paths)
    expect(page.get_by_text("These 2 predictions files are")).to_be_visible()
    click_add(page)
    expect(page.get_by_role("alert")).to_contain_text("Separate models")
    click(page.get_by_text("Runs of one model", exact=True))
    click_add(page)
    expect(locate_f1_score(page, "predictions")).to_have_text("75.0 ± 35.4")


def test_mistyped_path_survives_and_missing_policy_reaches_report(open_page, demo, tmp_path):
    answers = {example.id: (example.gold_texts or [""])[0] for example in demo[:50]}
    (tmp_path / "quarter.json").write_text(json.dumps(answers))
    page = open_page(model="bidaf", scorer="korquad")
    expect(page.get_by_text("Missing predictions")).to_have_count(0)
    click(page.get_by_role("button", name="Add yours"))
    path_box, mistyped_path = page.get_by_role("textbox", name="Or a path"), str(tmp_path / "quarter.jso")
    path_box.fill(mistyped_path)  # Without Enter.
    click_add(page)
    expect(page.get_by_role("alert")).to_contain_text("quarter.jso")
    expect(path_box).to_have_value(mistyped_path)
    click(page.get_by_role("dialog").get_by_role("button", name="Close"))
    click(page.get_by_role("button", name="Add yours"))
    expect(path_box).to_have_value(mistyped_path)
    path_box.fill(f"{mistyped_path}n")
    click_add(page)
    f1_score = locate_f1_score(page, "quarter")
    expect(f1_score).to_have_text("100.0")
    expect(page.get_by_text("scored on the 50 of 200 questions")).to_be_visible()

    click(page.get_by_text("Count them as wrong"))
    expect(f1_score).to_have_text("25.0")
    report = read_download(page.get_by_role("button", name="Report")).decode()
    assert "150 of 200 questions have no prediction, and score 0" in report
    assert "Metric: KorQuAD" in report
    click(page.get_by_text("Score each model's own"))
    expect(f1_score).to_have_text("100.0")
    page.go_back()
    expect(f1_score).to_have_text("25.0")

import io

import pandas as pd

import analysis
from analysis import Labels, Study
from analysis.export.sample_sheet import SampleSettings, build_sample_sheet
from analysis.labels.store import Label

SETTINGS = SampleSettings(correct=2, wrong=3, seed=7, stratify="kind", where=("answerable=yes", "question_length>=5"))


def export_sheet(study, settings):
    sample = settings.draw(analysis.apply_filters(study.results(), settings.where))
    content = analysis.to_csv(build_sample_sheet(sample, study.data, settings))
    return pd.read_csv(io.BytesIO(content), dtype=str, keep_default_na=False)


def test_sample_sheet_records_settings_in_every_row(demo_study):
    sheet = export_sheet(demo_study, SETTINGS)
    assert len(sheet) == 10
    assert sheet.filter(like="sample_").drop_duplicates().to_dict("records") == [
        {
            "sample_seed": "7",
            "sample_filters": "answerable=yes and question_length>=5",
            "sample_correct": "2",
            "sample_wrong": "3",
            "sample_stratify": "kind",
            "sample_data": "demo",
        }
    ]
    assert list(sheet.columns[-2:]) == ["exported_tags", "exported_note"]


def test_sample_sheet_imports_as_labels(demo_study, tmp_path):
    sheet, labels = export_sheet(demo_study, SETTINGS), Labels(demo_study.data)
    sheet.loc[0, ["tags", "note"]] = ["date", "Check this."]
    sheet.to_csv(tmp_path / "sheet.csv", index=False)
    analysis.plan_import(labels, tmp_path / "sheet.csv").apply(labels)
    assert labels.all() == {sheet["id"][0]: Label(("date",), "Check this.")}


def test_draw_sample_is_seeded_and_per_model(demo_study):
    results = demo_study.results()
    sample = analysis.draw_sample(results)
    assert sample.groupby(["model", "exact"]).size().tolist() == [15] * 4
    assert sample.index.equals(analysis.draw_sample(results).index)
    assert not sample.index.equals(analysis.draw_sample(results, seed=1).index)


def test_draw_sample_returns_all_rows_for_excessive_count(demo_study):
    results = demo_study.results(missing="skip")
    assert set(analysis.draw_sample(results, 0, 10**6).index) == set(results.query("exact == 0").index)


def test_draw_sample_balances_strata(demo_study):
    sample = analysis.draw_sample(demo_study.results(), 0, 10, stratify="answerable")
    assert sample.groupby(["model", "answerable"]).size().tolist() == [5] * 4


def test_draw_sample_ignores_row_order(demo, demo_study):
    models = [model_results.model for model_results in demo_study.runs.values()]
    reversed_study = Study.open(demo.subset("reversed", demo[::-1]), models)
    samples = [analysis.draw_sample(study.results(), stratify="kind") for study in (demo_study, reversed_study)]
    assert samples[0]["id"].tolist() == samples[1]["id"].tolist()

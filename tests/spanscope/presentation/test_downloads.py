from analysis.export.sample_sheet import SampleSettings
from spanscope.presentation.downloads import build_sample_downloads


def test_sample_downloads_record_seed_and_filters(demo_study):
    settings = SampleSettings(correct=0, wrong=1, seed=4321, where=("question~a\n<b>",))
    downloads = build_sample_downloads(settings.draw(demo_study.results()), demo_study.data, settings)
    csv, markdown, latex = (download.make().decode() for download in downloads)
    assert ',4321,"question~a\n<b>",' in csv
    assert r"seed\: 4321; filters\: question\~a \<b\>" in markdown.splitlines()[-1]
    assert latex.startswith("% Sample (seed: 4321; filters: question~a <b>;")

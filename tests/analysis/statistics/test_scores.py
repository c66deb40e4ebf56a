import numpy as np
import pytest

import analysis
from analysis import Study


@pytest.mark.parametrize("split", ["dev", "dev-report", "dev-tune"])
def test_scoreboard_matches_the_official_scores(reference_directory, reference_scores, split):
    names = ["bert", "nlnet", "bidaf-elmo"]
    study = Study.open(split, [reference_directory / "predictions" / f"{name}.json" for name in names])
    for name, row in zip(names, analysis.scoreboard(study.results(attributes=False)).to_dict("records"), strict=True):
        assert {key: row[key] for key in reference_scores[name][split]} == pytest.approx(
            reference_scores[name][split], abs=1e-6
        )


def test_scoreboard_counts_missing_predictions_without_scoring_them(reference_directory, reference_scores):
    study = Study.open(
        reference_directory / "datasets/cs224n-dev.json.gz", [reference_directory / "predictions/cs224n-submission.csv"]
    )
    row = analysis.scoreboard(study.results(attributes=False)).iloc[0]
    official_scores = reference_scores["cs224n-submission"]["cs224n-dev"]
    assert row[list(official_scores)].to_dict() == pytest.approx(official_scores, abs=1e-6)
    assert "127 of 6,078 questions have no prediction" in study.notices()[0]


def test_points_lost_sum_to_100_minus_f1(generated_study):
    results = generated_study.results({"thresholded": -2.0})
    losses = analysis.points_lost(results).groupby("model", sort=False)[["points", "total"]].sum()
    scores = analysis.scoreboard(results)
    assert losses["points"].tolist() == pytest.approx((100 - scores["f1"]).tolist())
    assert losses["total"].tolist() == np.rint(scores["total"] * (1 - scores["exact"] / 100)).tolist()
    assert analysis.kind_moves(results, "first", "second")["total"].sum() == len(generated_study.data)

"""Estimates the rate of each tag in a population of questions from a labeled random sample of it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from analysis.export.sample_sheet import SampleSettings
from analysis.labels.store import TAG_SEPARATOR
from analysis.results.coverage import normalize_results
from analysis.results.schema import require_columns
from analysis.selection import filters
from analysis.statistics.intervals import ClusteredEstimator
from qa_data import InputError

_LABEL_ATTRIBUTES = ("tag", "tags", "note", "text")
_COLUMNS = ["model", "outcome", "tag", "count", "total", "population", "rate", "rate_low", "rate_high", "where"]


class _Stratum(NamedTuple):
    """The wrong or the right answers of one model."""

    outcome: str
    sample: pd.DataFrame
    population: int


def compute_tag_rates(
    results: pd.DataFrame, correct: int = 15, wrong: int = 15, seed: int = 0, *, untagged_reviewed: bool = False
) -> pd.DataFrame:
    """Return the percentage of each model's `wrong`, `right` and `all` answers that would get each tag.

    Only the questions of `draw_sample(results, correct, wrong, seed)` count, so `results` needs labels attached.
    An outcome gets rates once each of its sampled questions has a tag or a note, because a user who skips
    questions does not skip them at random. `untagged_reviewed` declares that the others were read too.
    """
    return compute_sample_tag_rates(results, SampleSettings(correct, wrong, seed), untagged_reviewed)


def compute_sample_tag_rates(results: pd.DataFrame, settings: SampleSettings, untagged_reviewed: bool) -> pd.DataFrame:
    """`compute_tag_rates` for the sample of `settings`. An InputError reports a sample that is not random."""
    _require_random_sample(settings)
    require_columns(results, "tags", "note")
    results, rows = normalize_results(results), []
    scored = results.loc[results["scored"], ["model", "right"]]
    for model, sample in settings.draw(results).groupby("model", observed=True):
        is_right = scored.loc[scored["model"] == model, "right"]
        strata = [
            _Stratum(outcome, sample[sample["right"] == value], int((is_right == value).sum()))
            for outcome, value in (("wrong", False), ("right", True))
        ]
        strata = [
            stratum
            for stratum in strata
            if len(stratum.sample) and (untagged_reviewed or not _count_unlabeled(stratum.sample))
        ]
        tags = {tag for stratum in strata for text in stratum.sample["tags"] for tag in text.split(TAG_SEPARATOR)}
        rows += [row for tag in sorted(tags - {""}) for row in _estimate_rates(str(model), tag, strata)]
    return pd.DataFrame(rows, columns=_COLUMNS)


def describe_unlabeled(sample: pd.DataFrame) -> str:
    """Return a notice on the questions of `sample` that have neither a tag nor a note, or "" if there is none."""
    if not (unlabeled_count := _count_unlabeled(sample)):
        return ""
    return (
        f"No tag or note yet on {unlabeled_count:,} of the {sample['question_key'].nunique():,} sampled questions. "
        "A rate needs a label on each of a model's sampled wrong (or right) answers."
    )


def _count_unlabeled(sample: pd.DataFrame) -> int:
    return sample.loc[(sample["tags"] == "") & (sample["note"] == ""), "question_key"].nunique()


def _require_random_sample(settings: SampleSettings) -> None:
    if settings.stratify:
        raise InputError(
            f"A sample spread evenly over {settings.stratify} overrepresents its rare groups, so it gives no rate. "
            "Draw a sample without that."
        )
    for text in settings.where:
        if filters.Filter.parse(text).attribute.casefold() in _LABEL_ATTRIBUTES:
            raise InputError(
                f"The filter '{text}' can select questions by their labels, so the sample gives no rate. Remove it."
            )


def _estimate_rates(model: str, tag: str, strata: list[_Stratum]) -> Iterator[tuple[object, ...]]:
    """Yield a row of `_COLUMNS` for each of `strata` and, if there are two, for their union."""
    tag_filter, estimates, counts = filters.format_equality_filter("tag", tag), [], []
    for outcome, sample, population in strata:
        has_tag = np.array([tag in text.split(TAG_SEPARATOR) for text in sample["tags"]])
        estimates.append(100 * np.concatenate(ClusteredEstimator(sample["passage_key"]).estimate_mean(has_tag)))
        counts.append((int(has_tag.sum()), len(sample), population))
        outcome_filter = filters.format_equality_filter("right", "yes" if outcome == "right" else "no", model)
        yield model, outcome, tag, *counts[-1], *estimates[-1], (tag_filter, outcome_filter)
    if len(strata) > 1:
        # Strata are weighted by their sizes, and their intervals combined by variance estimates recovery (MOVER).
        weights = np.array([stratum.population for stratum in strata]) / sum(stratum.population for stratum in strata)
        means, lows, highs = np.transpose(estimates) * weights
        rate = means.sum()
        interval = (rate - np.linalg.norm(means - lows), rate + np.linalg.norm(highs - means))
        yield model, "all", tag, *np.sum(counts, axis=0), rate, *interval, (tag_filter,)

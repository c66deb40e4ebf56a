"""Plants seeded faults in dev's gold answers, and counts those that `find_label_errors` and two baselines rank first.

It needs the directory `predictions/` beside SPANSCOPE_DATA.
"""

import json
import os
import random
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import mean
from typing import NamedTuple

import pandas as pd

import qa_data
from analysis import Study, find_label_errors
from benchmarks.measurement import Row
from qa_data import Answer, Dataset, Example
from qa_data.metrics import OFFICIAL
from qa_data.squad import REPORT_ARTICLES

FAULT_COUNT, REVIEW_COUNT = 200, 500
SEEDS = range(100, 105)
"""The ranking's constants were chosen on seeds below 100, with the questions of dev-tune only."""
ANSWERABLE_FAULTS = ("random span", "other question's answer", "shifted span", "marked unanswerable")
FAULT_KINDS = (*ANSWERABLE_FAULTS, "given a random span", "given its plausible answer")
LEADERBOARD = ("bert", "nlnet", "bidaf-elmo")
MODEL_SETS = (LEADERBOARD, (*LEADERBOARD, "xlnet"), ("bert",), ("xlnet",))


class Scenario(NamedTuple):
    weights: tuple[float, ...]
    """One for each of `FAULT_KINDS`."""
    keeps_count: bool
    """Whether a wrong answer is repeated once per annotator, so that the number of gold answers gives no hint."""


# A third each: a wrong span, a lost answer, and an answer to an unanswerable question.
SCENARIOS = {
    "3 kinds": Scenario((1, 0, 0, 1, 1, 0), keeps_count=False),
    "6 kinds, same count": Scenario((2, 2, 2, 6, 3, 3), keeps_count=True),
}


class FaultPlanter:
    def __init__(self, data: Dataset) -> None:
        self.data = data
        self.answers_by_passage: dict[str, list[tuple[Answer, ...]]] = {}
        for example in data:
            if example.answers:
                self.answers_by_passage.setdefault(example.context, []).append(example.answers)
        articles = json.loads(qa_data.resolve_dataset_path("dev").read_bytes())["data"]
        self.plausible_answers = {
            entry["id"]: Answer(answer["text"], answer["answer_start"])
            for article in articles
            for paragraph in article["paragraphs"]
            for entry in paragraph["qas"]
            for answer in entry.get("plausible_answers", [])[:1]
        }

    def plant_faults(self, scenario: Scenario, seed: int) -> tuple[Dataset, dict[str, str]]:
        """Return the data with `FAULT_COUNT` faults, and the kind of each fault by id. Every offset is valid."""
        rng, examples, kinds = random.Random(seed), list(self.data), dict[str, str]()
        for kind in rng.choices(FAULT_KINDS, scenario.weights, k=FAULT_COUNT):
            answers = None
            while answers is None:
                example = rng.choice(self.data)
                if example.id not in kinds and bool(example.answers) == (kind in ANSWERABLE_FAULTS):
                    answers = self._draw_answers(example, kind, rng)
            annotator_count = len(example.answers or self.answers_by_passage.get(example.context, [answers])[0])
            faulty = example._replace(answers=answers * annotator_count if scenario.keeps_count else answers)
            examples[self.data.positions[example.id]], kinds[example.id] = faulty, kind
        return replace(self.data, examples=tuple(examples)), kinds

    def _draw_answers(self, example: Example, kind: str, rng: random.Random) -> tuple[Answer, ...] | None:
        """Return the faulty gold answers, or None if this draw gives no fault."""
        if kind == "marked unanswerable":
            return ()
        if kind == "given its plausible answer":
            answer = self.plausible_answers.get(example.id)
        elif kind == "other question's answer":
            answer = rng.choice(self.answers_by_passage[example.context])[0]
        else:
            words = [match.span() for match in re.finditer(r"\w+(?:[-'.,]\w+)*", example.context)]
            index, length = rng.randrange(len(words)), rng.randint(1, 4)
            if kind == "shifted span" and example.answers:
                start, end = example.answers[0].span or (0, 0)
                index = sum(word_end <= start for _, word_end in words) + rng.choice((-2, -1, 1, 2))
                length = sum(start < word_end and word_start < end for word_start, word_end in words)
            if not (length and 0 <= index <= len(words) - length):
                return None
            start, end = words[index][0], words[index + length - 1][1]
            answer = Answer(example.context[start:end], start)
        if answer is None or not OFFICIAL.tokenize(answer.text) or OFFICIAL.score(answer.text, example.gold_texts)[0]:
            return None
        return (answer,)


def count_votes(results: pd.DataFrame) -> pd.Series:
    """Return, by question id, the largest number of models that give the same wrong answer."""
    errors = results[~results["right"]]
    answers = errors["prediction"].map(lambda text: " ".join(OFFICIAL.tokenize(text)))
    return errors.groupby(["id", answers]).size().groupby("id").max()


def count_hits(scores: pd.Series, fault_ids: Collection[str]) -> float:
    """Return the expected number of faults among the `REVIEW_COUNT` highest `scores`, with ties broken at random."""
    is_fault = pd.Series(scores.index.isin(fault_ids), scores.index)
    return float(is_fault.groupby(scores).transform("mean")[scores.nlargest(REVIEW_COUNT).index].sum())


def build_results(data: Dataset) -> pd.DataFrame:
    directory = Path(os.environ["SPANSCOPE_DATA"]).resolve().parent / "predictions"
    paths = [*(directory / f"{name}.json" for name in LEADERBOARD), directory / "xlnet"]
    return Study.open(data, paths).results()


def measure_label_errors() -> Iterator[Row]:
    """Yield the faults found in the first `REVIEW_COUNT`, and the audit's recall by kind and on dev-report."""
    data = qa_data.load("dev")
    planter, report_ids = FaultPlanter(data), {example.id for example in data if example.title in REPORT_ARTICLES}
    for scenario_name, scenario in SCENARIOS.items():
        hit_counts: dict[Sequence[str], dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
        outcomes: dict[Sequence[str], dict[str, list[bool]]] = defaultdict(lambda: defaultdict(list))
        for seed in SEEDS:
            faulty_data, kinds = planter.plant_faults(scenario, seed)
            all_results = build_results(faulty_data)
            for names in MODEL_SETS:
                results = all_results[all_results["model"].isin(names)]
                hit_ids = kinds.keys() & find_label_errors(results)["id"].head(REVIEW_COUNT)
                hit_counts[names]["Plain vote"].append(count_hits(count_votes(results), kinds))
                hit_counts[names]["Lowest mean F1"].append(count_hits(-results.groupby("id")["f1"].mean(), kinds))
                hit_counts[names]["audit"].append(len(hit_ids))
                for question_id, kind in kinds.items():
                    outcomes[names][kind].append(question_id in hit_ids)
                    if question_id in report_ids:
                        outcomes[names]["dev-report"].append(question_id in hit_ids)
        for names in MODEL_SETS:
            counts = {
                ranking: f"{mean(values):.0f} ({min(values):.0f}–{max(values):.0f})"
                for ranking, values in hit_counts[names].items()
            }
            recalls = {group: f"{mean(values):.0%}" for group, values in sorted(outcomes[names].items())}
            yield {"Faults": scenario_name, "Models": ", ".join(names), **counts, **recalls}

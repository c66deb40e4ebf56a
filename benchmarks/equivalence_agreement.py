"""Prints the agreement of the metric `equivalent` with human ratings.

Usage: python -m benchmarks.equivalence_agreement FILE...
Each line of a file is a JSON object with `question`, `answers`, `prediction` and the boolean `human`.
"""

import json
import sys
import zlib
from pathlib import Path

import numpy as np

from analysis.results.metrics import score_answers
from qa_data import Answer, Example
from qa_data.metrics import OFFICIAL
from qa_models.abstention import extract_answer


def measure_agreement(path: Path) -> dict[str, float]:
    """Return the percent agreement on all of `path`, and on its halves by a checksum of the question."""
    rows = [json.loads(line) for line in path.read_bytes().splitlines()]
    examples = [Example("", row["question"], "", tuple(Answer(text, None) for text in row["answers"])) for row in rows]
    texts = [extract_answer(row["prediction"], "") for row in rows]
    agrees = score_answers(texts, examples, [OFFICIAL] * len(rows))["equivalent"] == [row["human"] for row in rows]
    is_held_out = np.array([zlib.crc32(row["question"].encode()) % 2 for row in rows], bool)
    subsets = {"development": agrees[~is_held_out], "held out": agrees[is_held_out], "all": agrees}
    return {f"{name} ({len(values):,})": 100 * float(values.mean()) for name, values in subsets.items()}


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        print(argument, *(f"{name}: {value:.1f}%" for name, value in measure_agreement(Path(argument)).items()))

"""Prints the precision, recall and F1 of the attribute `mismatch` against annotators' reasons for unanswerability.

Usage: python -m benchmarks.mismatch_agreement FILE
The file is a JSON object from ids of SQuAD's dev set to reasons. The halves are split by a checksum of the title.
"""

import json
import sys
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path

import pandas as pd

import qa_data
from analysis.mismatch.alignment import align_question
from qa_data import Example

REASONS = ("negation", "number", "entity", "antonym")


def measure_agreement(examples: Iterable[Example], reasons: Mapping[str, str]) -> pd.DataFrame:
    """Return a row per half and reason, with the rates at which it is assigned to the half's other questions too."""
    frame = pd.DataFrame(
        {
            "half": "held out" if zlib.crc32(example.title.encode()) % 2 else "development",
            "answerable": bool(example.answers),
            "reason": reasons.get(example.id),
            "mismatch": align_question(example.question, example.context).mismatch,
        }
        for example in examples
    )
    records = []
    for half, questions in frame.groupby("half"):
        for reason in REASONS:
            is_assigned = questions["mismatch"] == reason
            is_expected, is_predicted = questions["reason"] == reason, is_assigned & questions["reason"].notna()
            true_count = (is_expected & is_predicted).sum()
            records.append(
                {
                    "half": half,
                    "reason": reason,
                    "questions": is_expected.sum(),
                    "precision": true_count / is_predicted.sum(),
                    "recall": true_count / is_expected.sum(),
                    "f1": 2 * true_count / (is_expected.sum() + is_predicted.sum()),
                    "unanswerable_rate": is_assigned[~questions["answerable"]].mean(),
                    "answerable_rate": is_assigned[questions["answerable"]].mean(),
                }
            )
    return pd.DataFrame(records)


if __name__ == "__main__":
    table = measure_agreement(qa_data.load("dev"), json.loads(Path(sys.argv[1]).read_bytes()))
    print(table.to_string(index=False, float_format="{:.3f}".format))

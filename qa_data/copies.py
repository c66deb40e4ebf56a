"""Finds the questions of a data set that are adversarial copies of another of its questions."""

import re
from functools import lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from qa_data.dataset import Dataset, Example

ORIGINAL_ID_COLUMN = "original_id"
_ID_SEPARATOR = re.compile(r"[-_:#./]")
_MAX_PREFIX_LENGTH = 200


@lru_cache(maxsize=4)
def find_original_ids(data: Dataset) -> dict[str, str]:
    """Map the id of each adversarial copy in `data` to the id of its original.

    A column `original_id` in the file decides. Without it, a copy has the id of its original plus a suffix, the same
    question and gold answers, and a longer passage that contains the original's, as in Jia and Liang (2017).
    """
    if any(ORIGINAL_ID_COLUMN in example.extra for example in data):
        declared_ids = {example.id: example.extra.get(ORIGINAL_ID_COLUMN, "").strip() for example in data}
        return {key: value for key, value in declared_ids.items() if value != key and value in data.positions}
    return {example.id: original.id for example in data if (original := _infer_original(example, data))}


def _infer_original(example: Example, data: Dataset) -> Example | None:
    for separator in _ID_SEPARATOR.finditer(example.id, 0, _MAX_PREFIX_LENGTH):
        if (index := data.positions.get(example.id[: separator.start()])) is not None:
            original = data[index]
            is_same_task = (original.question, set(original.gold_texts)) == (example.question, set(example.gold_texts))
            if is_same_task and original.context != example.context and original.context.strip() in example.context:
                return original
    return None

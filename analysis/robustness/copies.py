"""The attribute `variant`, which tells a data set's adversarial copies from their originals."""

import pandas as pd

from qa_data import Dataset
from qa_data.copies import find_original_ids

VARIANTS = ORIGINAL, ADVERSARIAL, UNPAIRED = ("original", "adversarial", "unpaired")


def build_variant_column(data: Dataset) -> pd.Categorical[str] | None:
    """Return one of `VARIANTS` for each example, or None if `data` has no adversarial copy."""
    if not (original_ids := find_original_ids(data.root)):
        return None
    variants = dict.fromkeys(original_ids.values(), ORIGINAL) | dict.fromkeys(original_ids, ADVERSARIAL)
    return pd.Categorical([variants.get(example.id, UNPAIRED) for example in data], VARIANTS)

"""Lets a subset or sample reuse the tables of the data set that it was taken from."""

import numpy as np
from numpy.typing import NDArray

from qa_data import Dataset


def locate_in_source(data: Dataset) -> tuple[Dataset, NDArray[np.int64]]:
    """Return the whole data set and the index there of each example of `data`.

    A data set that has no parent, or whose examples were edited, is its own source.
    """
    if (parent := data.parent) is not None:
        indices = [parent.positions.get(example.id, 0) for example in data]
        if all(parent.examples[index] == example for index, example in zip(indices, data, strict=True)):
            return parent, np.array(indices, np.int64)
    return data, np.arange(len(data))

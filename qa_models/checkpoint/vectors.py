"""The frozen table of word vectors: int8 rows with a scale each, commonest word first."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

FORMAT_VERSION = 1
NULL_ROW, UNKNOWN_ROW, FIRST_WORD_ROW = 0, 1, 2


@dataclass(frozen=True, eq=False)
class WordVectors:
    words: list[str]
    """Lower case. Word `i` has row `FIRST_WORD_ROW + i`; the null and unknown rows are zero."""
    values: NDArray[np.int8]
    scales: NDArray[np.float32]

    @classmethod
    def from_matrix(cls, words: list[str], matrix: NDArray[np.float32]) -> WordVectors:
        matrix = np.pad(matrix, ((FIRST_WORD_ROW, 0), (0, 0)))
        scales = (np.abs(matrix).max(axis=1, keepdims=True) / 127).clip(min=1e-12).astype(np.float32)  # (rows, 1)
        return cls(words, np.rint(matrix / scales).astype(np.int8), scales)

    @classmethod
    def read(cls, path: Path) -> WordVectors:
        tensors = safetensors.numpy.load_file(path)
        return cls(json.loads(tensors["words"].tobytes()), tensors["values"], tensors["scales"])

    def to_bytes(self) -> bytes:
        words = json.dumps(self.words, separators=(",", ":")).encode()
        tensors: dict[str, np.ndarray] = {
            "words": np.frombuffer(words, np.uint8),
            "values": self.values,
            "scales": self.scales,
        }
        return safetensors.numpy.save(tensors, {"format_version": str(FORMAT_VERSION)})

    @property
    def size(self) -> int:
        return int(self.values.shape[1])

    @cached_property
    def rows(self) -> dict[str, int]:
        return {word: row for row, word in enumerate(self.words, FIRST_WORD_ROW)}

    def lookup_vectors(self, rows: NDArray[np.int64]) -> NDArray[np.float32]:
        return self.values[rows] * self.scales[rows]

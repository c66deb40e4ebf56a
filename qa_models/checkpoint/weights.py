"""A network's weights, and the compressed form in which they are shipped."""

import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

Weights = dict[str, NDArray[Any]]

MIN_COMPRESSED_SIZE = 4096
_HIGH_BYTES_SUFFIX, _SCALES_SUFFIX = ":high", ":scales"
_RERANKER_PREFIX = "second_reader."


def merge_reranker_weights(weights: Weights, reranker_weights: Weights) -> Weights:
    return weights | {_RERANKER_PREFIX + name: tensor for name, tensor in reranker_weights.items()}


def split_reranker_weights(weights: Weights) -> tuple[Weights, Weights]:
    """Return the main network's weights and the reranker's, which are empty if there is no reranker."""
    main = {name: tensor for name, tensor in weights.items() if not name.startswith(_RERANKER_PREFIX)}
    return main, {name.removeprefix(_RERANKER_PREFIX): tensor for name, tensor in weights.items() if name not in main}


def compress_weights(weights: Weights) -> Weights:
    """Round the large matrices of `weights` to bf16, as bf16 inference does, and store about 11 bits a weight.

    The low bytes are stored raw. The high bytes hold sign and exponent, and are Huffman-coded.
    """
    stored = dict(weights)
    for name, tensor in weights.items():
        if tensor.ndim == 2 and tensor.size >= MIN_COMPRESSED_SIZE:
            bits = tensor.astype(np.float32).view(np.uint32)
            rounded = (bits + 0x7FFF + (bits >> 16 & 1)) >> 16  # Round half to even.
            compressor = zlib.compressobj(strategy=zlib.Z_HUFFMAN_ONLY)
            high_bytes = compressor.compress((rounded >> 8).astype(np.uint8).tobytes()) + compressor.flush()
            stored[name] = rounded.astype(np.uint8)
            stored[name + _HIGH_BYTES_SUFFIX] = np.frombuffer(high_bytes, np.uint8)
    return stored


def decompress_weights(stored: Weights) -> Weights:
    names = (name for name in stored if not name.endswith((_HIGH_BYTES_SUFFIX, _SCALES_SUFFIX)))
    return {name: _decompress_tensor(name, stored) for name in names}


def _decompress_tensor(name: str, stored: Weights) -> NDArray[Any]:
    tensor = stored[name]
    if (compressed := stored.get(name + _HIGH_BYTES_SUFFIX)) is not None:
        high_bytes = np.frombuffer(zlib.decompress(compressed.tobytes()), np.uint8).reshape(tensor.shape)
        return (high_bytes.astype(np.uint32) << 24 | tensor.astype(np.uint32) << 16).view(np.float32)
    if (scales := stored.get(name + _SCALES_SUFFIX)) is not None:  # Checkpoint format 1: int8, with a scale per row.
        return tensor * scales
    return tensor

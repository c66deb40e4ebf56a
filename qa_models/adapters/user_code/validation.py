"""Validates the return values of user code, and converts NumPy scalars to built-in types."""

import math
from numbers import Integral, Real

import numpy as np

from qa_models.interface import Explanation, Prediction, Span


def validate_prediction(prediction: Prediction, context: str) -> Prediction:
    """Return `prediction` with built-in types. Raises `TypeError` or `ValueError` if it does not match `context`."""
    return Prediction(
        *_validate_span(Span(*prediction[:4]), context),
        _validate_score(prediction.no_answer_score),
        _validate_score(prediction.no_answer_probability),
        tuple(_validate_span(span, context) for span in prediction.runners_up),
    )


def _validate_span(span: Span, context: str) -> Span:
    if not isinstance(span, Span):
        raise TypeError(f"runners_up must contain qa_models.Span objects, not {span!r:.40}")
    text, start, end, probability = span
    if not isinstance(text, str):
        raise TypeError(f"text must be a str, not {text!r:.40}")
    if start is None and end is None:
        return Span(str(text), probability=_validate_score(probability))
    if not (isinstance(start, Integral) and isinstance(end, Integral)):
        raise TypeError(f"start and end must both be integers or both be None, not {start!r:.20} and {end!r:.20}")
    if not 0 <= int(start) <= int(end) <= len(context) or context[int(start) : int(end)] != text:
        raise ValueError(
            f"text {text!r:.40} must equal context[{start}:{end}], since offsets are half-open and count characters"
        )
    return Span(str(text), int(start), int(end), _validate_score(probability))


def _validate_score(value: object) -> float | None:
    if value is not None and not (isinstance(value, Real) and math.isfinite(value)):
        raise ValueError(f"scores and probabilities must be finite floats or None, not {value!r:.40}")
    return None if value is None else float(value)


def has_consistent_shapes(explanation: Explanation) -> bool:
    """Whether every array in `explanation` has one entry per token on its token axes."""
    shape = (len(explanation.passage),)
    return np.shape(explanation.start_probabilities) == np.shape(explanation.end_probabilities) == shape and all(
        np.ndim(attention.weights) in (2, 4)
        and np.shape(attention.weights)[-2:] == (len(attention.rows.tokens), len(attention.columns.tokens))
        for attention in explanation.maps
    )

"""Selects the adapter for a model that is given as a Python object."""

from collections.abc import Mapping
from typing import Any

from qa_data import InputError
from qa_data.io.memory import copy_object, is_collection
from qa_models.adapters.prediction_files import read_memory_predictions
from qa_models.adapters.user_code import wrap_user_object
from qa_models.interface import Model, ModelInfo, Prediction, Settings

DEFAULT_ANSWERS_NAME = "answers"


def load_object(target: Any, settings: Settings | None = None, name: str | None = None) -> Model:
    """Adapt `target`: stored answers in any collection, a function, or an object with `predict`.

    A `Model` is returned unchanged. `name` replaces the default name of any other `target`.
    """
    has_predict = callable(getattr(type(target), "predict", None)) or (
        not is_collection(target) and hasattr(target, "predict")  # A frame's attribute can be a column.
    )
    if has_predict and isinstance(getattr(target, "info", None), ModelInfo) and not isinstance(target, type):
        return target
    if has_predict or callable(target):
        return wrap_user_object(target, name)
    if not is_collection(target):
        raise InputError(
            f"The model {target!r:.40} has the type {type(target).__name__}. Give a model's name or path, a dict of "
            "answers by id, a DataFrame of predictions, or a function (question, passage) -> answer."
        )
    if isinstance(target, Mapping) and Prediction in set(map(type, target.values())):
        target = {key: _convert_prediction(value) for key, value in target.items() if value is not None}
    source = copy_object(target, name or DEFAULT_ANSWERS_NAME)
    return read_memory_predictions(source, dict((settings or Settings()).columns))


def _convert_prediction(value: Any) -> dict[str, Any]:
    """Return the row that a predictions file would have for `value`, a `Prediction` or an answer."""
    prediction = value if isinstance(value, Prediction) else Prediction(value)
    fields = ("start", "probability", "no_answer_score", "no_answer_probability")
    return {"prediction": prediction.text} | {
        name: field for name in fields if (field := getattr(prediction, name)) is not None
    }

"""Adapts a user's object or function to the prediction interface."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

from qa_data import Example, InputError
from qa_models.adapters.user_code.calling import CodeLocation, enter_user_code
from qa_models.adapters.user_code.validation import has_consistent_shapes, validate_prediction
from qa_models.interface import Explanation, ModelInfo, Prediction

QUESTIONS_PER_CALL = 32  # The speed of user code is unknown, so progress is reported often.


class UserModel:
    """Validates the return values of `target`. It has an optional method only if `target` has it."""

    def __init__(self, location: CodeLocation, default_name: str, target: Any) -> None:
        self._location, self._target = location, target
        with enter_user_code(location, "when its attributes were read"):
            self._has_predict = callable(getattr(target, "predict", None))
            info = getattr(target, "info", None)
            method_names = [name for name in _OPTIONAL_METHODS if callable(getattr(target, name, None))]
        if not self._has_predict and not callable(target):
            raise InputError(
                f"{location} is a {type(target).__name__}, not a model. "
                "Name a function (question, passage) -> answer, or an object with predict(examples)."
            )
        if info is not None and not isinstance(info, ModelInfo):
            raise InputError(f"The info of {location} is a {type(info).__name__}. Make it a qa_models.ModelInfo.")
        self.info = info or ModelInfo(default_name, description=str(location), questions_per_call=QUESTIONS_PER_CALL)
        for name in method_names:
            setattr(self, name, partial(_OPTIONAL_METHODS[name], self))

    def predict(self, examples: Sequence[Example]) -> list[Prediction | None]:
        if not self._has_predict:
            return [self._call_function(example) for example in examples]
        results = self._call_batch_method("predict", examples, len(examples))
        return [
            None if result is None else self._convert_result(result, example)
            for result, example in zip(results, examples, strict=True)
        ]

    def _call_function(self, example: Example) -> Prediction:
        with enter_user_code(self._location, f"when called with the question and the passage of '{example.id}'"):
            result = self._target(example.question, example.context)
        return self._convert_result("" if result is None else result, example)

    def _explain(self, example: Example, span: tuple[int, int] | None = None) -> Explanation:
        with enter_user_code(self._location, "in explain(example, span)"):
            explanation = self._target.explain(example, span)
            if not isinstance(explanation, Explanation):
                raise self._build_error(f"a {type(explanation).__name__} from explain", "a qa_models.Explanation")
            if not has_consistent_shapes(explanation):
                raise self._build_error("arrays that do not fit their tokens from explain", "one value per token")
        return explanation

    def _review(self, examples: Sequence[Example]) -> list[str]:
        return [str(notice) for notice in self._call_batch_method("review", examples)]

    def _count_answer_tokens(self, answers: Sequence[str]) -> list[int]:
        return self._call_batch_method("answer_lengths", answers, len(answers))

    def _call_batch_method(self, name: str, inputs: Sequence[Any], expected_count: int | None = None) -> list[Any]:
        with enter_user_code(self._location, f"in {name}"):
            results = getattr(self._target, name)(list(inputs))
            if isinstance(results, str | Mapping | Prediction) or not isinstance(results, Iterable):
                raise self._build_error(f"a {type(results).__name__} from {name}", "a list")
            results = list(results)
        if expected_count is not None and len(results) != expected_count:
            raise self._build_error(
                f"{len(results):,} results for {expected_count:,} inputs from {name}", "one per input, in order"
            )
        return results

    def _convert_result(self, result: object, example: Example) -> Prediction:
        if isinstance(result, str):
            return Prediction(str(result))
        if not isinstance(result, Prediction):
            raise self._build_error(
                f"a {type(result).__name__} for '{example.id}'", "text, None or a qa_models.Prediction"
            )
        try:
            return validate_prediction(result, example.context)
        except (TypeError, ValueError) as error:
            raise InputError(f"{self._location} returned an invalid Prediction for '{example.id}': {error}.") from error

    def _build_error(self, actual: str, expected: str) -> InputError:
        return InputError(f"{self._location} returned {actual}. Return {expected}.")


_OPTIONAL_METHODS: dict[str, Callable[..., Any]] = {
    "explain": UserModel._explain,
    "review": UserModel._review,
    "answer_lengths": UserModel._count_answer_tokens,
}

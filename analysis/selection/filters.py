"""The filter syntax that the URL, the sidebar and `--where` share. No filter is evaluated as code."""

import math
import re
from collections.abc import Iterable
from decimal import Decimal
from operator import eq, ge, gt, le, lt
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.results import attributes
from analysis.results.coverage import normalize_results
from analysis.results.schema import categorize_column, get_columns, normalize_column, require_columns
from qa_data import InputError

Mask = NDArray[np.bool_]
Condition = tuple[str, str]
"""An operator and its operand."""
NO_VALUE = "(none)"
SEARCHED_COLUMNS = ("question", "context", "gold_answers", "prediction", "note")
"""The columns in which `text~` finds substrings. It also matches a whole `id`."""
_MAX_LISTED_CATEGORIES = 12
_SYNTAX = re.compile(
    r"\s*(?:(?P<bound>-?[\d.]+(?:e[-+]?\d+)?%?)\s*(?P<bound_operator><=?))?"
    r"(?P<attribute>[^=<>~!@]+)(?:@(?P<model>[^=<>~!]+))?(?P<operator><=|>=|!=|==?|<|>|~)(?P<value>.*)",
    re.DOTALL,
)
_COMPARISONS = {"<": lt, "<=": le, ">": gt, ">=": ge, "=": eq}
_COMPARISON_TEMPLATES = {
    "<": "under {}",
    "<=": "up to {}",
    ">": "over {}",
    ">=": "{} or more",
    "=": "{}",
    "!=": "not {}",
}
_LIST_COLUMNS = {"word": ("question_words", " "), "tag": ("tags", "; ")}  # The column, and the separator of its items.


class Filter(NamedTuple):
    attribute: str
    conditions: tuple[Condition, ...]
    """A row must satisfy all of them."""
    model: str | None = None
    """If set, questions are selected by this model's value, and kept for every model."""

    @classmethod
    def parse(cls, text: str) -> Filter:
        match = _SYNTAX.fullmatch(text)
        if not match or not match["value"].strip():
            raise InputError(
                f"Cannot read the filter '{text}'. Write it like answerable=no, "
                "100<=context_length<150, question~why or right@MODEL=no."
            )
        conditions = [(match["bound_operator"].replace("<", ">"), match["bound"])] if match["bound"] else []
        conditions.append((match["operator"].replace("==", "="), match["value"].strip()))
        return cls(match["attribute"].strip(), tuple(conditions), (match["model"] or "").strip() or None)

    def __str__(self) -> str:
        *bounds, (operator, value) = self.conditions
        lower_bound = "".join(bound + bound_operator.replace(">", "<") for bound_operator, bound in bounds)
        model_suffix = f"@{self.model}" if self.model else ""
        separator = " " if value.startswith("=") else ""  # Otherwise the operator would absorb the "=".
        return f"{lower_bound}{self.attribute}{model_suffix}{operator}{separator}{value}"


def format_equality_filter(attribute: str, value: str, model: str | None = None) -> str:
    return str(Filter(attribute, (("=", value),), model))


def format_bound(number: float, thousands_separator: str = "") -> str:
    """Return the shortest text that parses back to exactly `number`."""
    return format(float(number), thousands_separator).removesuffix(".0")


def apply_filters(results: pd.DataFrame, where: str | Iterable[str]) -> pd.DataFrame:
    """Return the rows of `results` that pass every filter in `where`."""
    results = normalize_results(results)
    masks = [compute_filter_mask(results, text) for text in ([where] if isinstance(where, str) else where)]
    return results[np.logical_and.reduce(masks)] if masks else results


def compute_filter_mask(results: pd.DataFrame, text: str) -> Mask:
    """Return which rows of `results` pass the filter `text`."""
    results = normalize_results(results)
    name, conditions, model = resolve_filter(results, text)
    mask = np.logical_and.reduce([_evaluate_condition(results, name, *condition) for condition in conditions])
    if attributes.get_attribute(name).is_model_dependent and name != "missing":
        mask &= (results["scored"] | ~results["missing"]).to_numpy()  # A skipped row is neither right nor wrong.
    if model is None:
        return mask
    if model not in results["model"].cat.categories:
        raise InputError(f"The filter '{text}' is about the model {model}, which is not among those chosen.")
    keys = results["question_key"]
    return keys.isin(keys.to_numpy()[mask & (results["model"] == model).to_numpy()]).to_numpy(copy=True)


def describe_filter(results: pd.DataFrame, text: str, named: bool = True) -> str:
    """Return the filter `text` as a short phrase. `named=False` omits the attribute and model, as for an axis label."""
    name, conditions, model = resolve_filter(results, text)
    operator, value = conditions[-1]
    attribute = attributes.get_attribute(name, results.attrs.get("unspaced", False))
    label, is_negated = attribute.label.lower(), operator == "!="
    negation = "not " if is_negated else ""
    if name == "tag":
        phrase = f"{negation}tagged “{value}”"
    elif name == "word":
        phrase = f"question {'lacks' if is_negated else 'has'} “{value}”"
    elif operator == "~":
        phrase = f"{label} contains “{value}”"
    elif (column := normalize_column(results[name])).dtype == bool:
        phrase = attribute.flag_words[_parse_flag(name, value) != is_negated]
        phrase = f"{label}: {phrase}" if named and phrase in ("yes", "no") else phrase
    elif value == NO_VALUE or not pd.api.types.is_numeric_dtype(column):
        is_one_level = "|" not in value or column.eq(value).any()
        phrase = negation + (value if is_one_level else value.replace("|", " or "))
        phrase = f"{label}: {phrase}" if named else phrase
    else:
        phrase = _describe_range(conditions, attribute.unit, name)
        phrase = f"{label} {phrase}" if named else phrase
    return f"{model}: {phrase}" if model and named else phrase


def resolve_filter(results: pd.DataFrame, text: str) -> Filter:
    """Parse `text`, resolve its attribute to a column of `results`, and validate its operators and numbers."""
    name, conditions, model = Filter.parse(text)
    names = list(dict.fromkeys([*attributes.list_filter_columns(results), "text", "note", *_LIST_COLUMNS]))
    name = attributes.resolve_attribute(results, name, names)
    if name in results and name in ("text", *_LIST_COLUMNS):
        raise InputError(f"The column '{name}' has the name of a built-in filter. Rename the column.")
    operators = {operator for operator, _ in conditions}
    if name in _LIST_COLUMNS:
        if not operators <= {"=", "!="}:
            raise InputError(f"Cannot read the filter '{text}'. Write {name}=VALUE or {name}!=VALUE.")
    elif name == "text":
        if operators != {"~"}:
            raise InputError(f"Cannot read the filter '{text}'. Search all text with text~WORDS.")
    elif name not in results:  # Only `note`, which needs the labels.
        require_columns(results, name)
    elif (column := normalize_column(results[name])).dtype.kind in "iuf":
        if "~" in operators:
            raise InputError(f"{name} cannot be tested with ~. Use = instead.")
        conditions = tuple(
            (operator, value)
            if value == NO_VALUE and operator in ("=", "!=")
            else (operator, _normalize_number(column, value))
            for operator, value in conditions
        )
    return Filter(name, conditions, model)


def _normalize_number(column: pd.Series, value: str) -> str:
    """Return `value` as a plain number in the unit of `column`. Reject one that is evidently on the wrong scale."""
    name = str(column.name)
    attribute = attributes.get_attribute(name)
    is_percentage = value.endswith("%") and (attribute.is_fraction or attribute.unit == "%")
    number = _parse_number(name, value.removesuffix("%") if is_percentage else value)
    if is_percentage and attribute.is_fraction:
        number = float(Decimal(repr(number)) / 100)
    # A prediction file may give probabilities above 1, which must remain selectable.
    if attribute.is_fraction and number > 1 and not column.max() > 1:
        hint = f" For {value}%, write {number / 100:g}." if number <= 100 and not is_percentage else ""
        raise InputError(f"{name} runs from 0 to 1 for each question, so {value} is out of range.{hint}")
    if attribute.unit == "%" and 0 < number < 1 and not is_percentage:
        raise InputError(
            f"{name} is a whole percentage from 0 to 100, so {value} is ambiguous. Write {number * 100:g}."
        )
    return format_bound(number) if is_percentage else value


def _describe_range(conditions: tuple[Condition, ...], unit: str, name: str) -> str:
    bounds = dict(conditions)
    if bounds.keys() == {">=", "<"}:
        low, high = float(bounds[">="]), float(bounds["<"])
        if unit and low.is_integer() and high.is_integer():  # Attributes with a unit are integers.
            high -= 1
        # The user's numbers may be years or ids, which take no thousands separator.
        separator = "," if name in attributes.ATTRIBUTES else ""
        phrase = "–".join(format_bound(bound, separator) for bound in dict.fromkeys((low, high))) + unit
    else:
        phrase = ", ".join(_COMPARISON_TEMPLATES[operator].format(value + unit) for operator, value in conditions)
    return "1 word" if phrase == "1 words" else phrase


def _evaluate_condition(results: pd.DataFrame, name: str, operator: str, value: str) -> Mask:
    if operator == "!=":
        return ~_evaluate_condition(results, name, "=", value)
    if name == "text":
        require_columns(results, "id")
        masks = [_match_substring(results[column], value) for column in SEARCHED_COLUMNS if column in results]
        return np.logical_or.reduce([(results["id"].str.lower() == value.lower()).to_numpy(bool), *masks])
    if name in _LIST_COLUMNS:
        column_name, separator = _LIST_COLUMNS[name]
        if name == "tag" and column_name not in results:
            return np.zeros(len(results), bool)
        require_columns(results, column_name)
        return _match_substring(separator + results[column_name] + separator, separator + value + separator)

    column = normalize_column(results[name])
    if name in attributes.ATTRIBUTES or name not in get_columns():
        column = column if column.dtype.kind in "biuf" else categorize_column(column)
    if value == NO_VALUE and operator == "=":
        return column.isna().to_numpy()
    if column.dtype == bool:
        if operator != "=":
            raise InputError(f"{name} cannot be tested with {operator}. Use = instead.")
        return column.to_numpy() == _parse_flag(name, value)
    if pd.api.types.is_numeric_dtype(column):
        return _COMPARISONS[operator](column.to_numpy(), float(value))
    if operator == "~":
        return _match_substring(column, value)
    if operator != "=":
        raise InputError(f"{name} is not a number, so it cannot be tested with {operator}. Use =, != or ~.")
    return column.isin(_resolve_categories(column, name, value)).to_numpy()


def _match_substring(column: pd.Series, text: str) -> Mask:
    return column.str.contains(text, case=False, regex=False, na=False).to_numpy(bool)


def _resolve_categories(column: pd.Series, name: str, value: str) -> list[str]:
    """Return the category equal to `value`, else those that match its `|`-separated alternatives in any case."""
    if not isinstance(column.dtype, pd.CategoricalDtype):
        return [value, *value.split("|")]
    categories = list(column.cat.categories)
    if exact_matches := [category for category in categories if category.strip() == value]:
        return exact_matches
    selected = []
    for alternative in value.split("|"):
        folded = alternative.strip().casefold()
        if not (matches := [category for category in categories if category.strip().casefold() == folded]):
            choices = [category[:40] for category in categories[:_MAX_LISTED_CATEGORIES]]
            if len(categories) > _MAX_LISTED_CATEGORIES:
                choices.append("…")
            raise InputError(f"{name} is never '{alternative}' here. It can be: {', '.join(choices)}.")
        selected += matches
    return selected


def _parse_flag(name: str, value: str) -> bool:
    false_label, true_label = attributes.get_attribute(name).flag_words
    if value.casefold() in ("yes", "true", "1", true_label):
        return True
    if value.casefold() in ("no", "false", "0", false_label):
        return False
    raise InputError(f"{name} is yes or no, not '{value}'.")


def _parse_number(name: str, value: str) -> float:
    try:
        number = float(value)
    except ValueError:
        number = math.nan
    if math.isnan(number):
        raise InputError(f"{name} is a number, and '{value}' is not. Write it like 1500 or 0.5.")
    return number

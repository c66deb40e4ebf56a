"""A seeded suite of behavioral tests, each a rewrite of answerable questions and an expected response."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from functools import cache, partial
from itertools import islice
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from analysis import rewrites
from analysis.explanation.counterfactuals import (
    list_live_models,
    require_inference_support,
    score_rewritten_examples,
    select_rewritable_rows,
)
from analysis.results.schema import check_model_names, draw_random_keys
from analysis.results.study import ProgressBars, Study
from qa_data import Example, InputError

DEFAULT_TEST_SIZE = 200
NEGATION_TEST, CONTROL_TEST = "harmless-negation", "harmless-phrase"


class RobustnessTest(NamedTuple):
    expectation: Literal["invariance", "abstention"]
    description: str
    build_rewrite: Callable[..., rewrites.Rewrite]
    """Takes the keyword argument `seed`."""


TESTS = {
    "typos": RobustnessTest("invariance", "Typos in a quarter of the question's longer words", rewrites.add_typos),
    "distractor": RobustnessTest(
        "invariance", "An added sentence that answers a similar question", rewrites.add_distractor
    ),
    "renamed": RobustnessTest("invariance", "A name changed in both question and passage", rewrites.rename_entity),
    NEGATION_TEST: RobustnessTest("invariance", "A phrase such as “Not to pry, but”", rewrites.add_harmless_phrase),
    CONTROL_TEST: RobustnessTest(
        "invariance", "Its control, such as “Sorry to pry, but”", partial(rewrites.add_harmless_phrase, negated=False)
    ),
    "negated": RobustnessTest("abstention", "The question's main verb negated", lambda seed: rewrites.negate_question),
    "swapped-entity": RobustnessTest("abstention", "A name that the passage lacks", rewrites.swap_entity),
    "swapped-number": RobustnessTest("abstention", "A number that the passage lacks", rewrites.swap_number),
}


def check_test_names(names: Iterable[str]) -> None:
    for name in names:
        if name not in TESTS:
            raise InputError(f"No robustness test '{name}'. Choose from: {', '.join(TESTS)}.")


def run_robustness_suite(
    study: Study,
    results: pd.DataFrame,
    models: str | Sequence[str] | None = None,
    tests: str | Sequence[str] | None = None,
    size: int = DEFAULT_TEST_SIZE,
    seed: int = 0,
    progress: ProgressBars = lambda _label: nullcontext(),
) -> pd.DataFrame:
    """Return a pair frame, as from `try_rewrite`, with the further columns `model` and `test`.

    Each test rewrites the first `size` answerable questions of `results` that it applies to, in an order that `seed`
    determines. `results` supplies the answers to the originals. `tests` defaults to all, and `models` to those that
    can answer new questions.
    """
    models, tests = ([names] if isinstance(names, str) else names for names in (models, tests))
    models = list(dict.fromkeys(models or list_live_models(study) or study.runs))
    tests = list(dict.fromkeys(tests or TESTS))
    check_model_names(models, study.runs)
    check_test_names(tests)
    if not isinstance(size, int | np.integer) or not isinstance(seed, int | np.integer) or size < 1 or seed < 0:
        raise InputError(f"size ({size!r}) must be at least 1, and seed ({seed!r}) at least 0. Both are integers.")
    for model in models:
        require_inference_support(study.runs[model].model)
    rewrite_by_test = {test: TESTS[test].build_rewrite(seed=seed) for test in tests}

    @cache
    def rewrite_question(test: str, question_id: str) -> Example | None:
        rewritten = rewrite_by_test[test](study.data[study.data.positions[question_id]])
        return rewritten and rewritten._replace(id=f"{question_id} {test}")

    frames = []
    for model in models:
        rows = select_rewritable_rows(study, results, model)
        rows = rows[rows["answerable"]]
        rows = rows.take(np.argsort(draw_random_keys(rows["question_key"], seed)))
        cases = [
            (test, *case)
            for test in tests
            for case in _select_cases(partial(rewrite_question, test), rows["id"].tolist(), size)
        ]
        if cases:
            # All tests are one run, so that a metered model asks once, for the total number of requests.
            test_names, indices, examples = zip(*cases, strict=True)
            with progress(f"Testing {model}") as progress_bar:
                pairs = score_rewritten_examples(study, rows.take(list(indices)), model, examples, progress_bar)
            frames.append(pairs.assign(model=model, test=np.take(test_names, pairs.index)))
    if not frames:
        raise InputError(
            f"None of the tests ({', '.join(tests)}) applies to these questions. "
            "Every test needs answerable questions, and most need English."
        )
    return pd.concat(frames, ignore_index=True)


def list_suite_notices(study: Study, tried: pd.DataFrame, tests: Iterable[str] = TESTS) -> list[str]:
    """Return a notice on each model of `study` that cannot be tested, and on the `tests` that `tried` lacks."""
    notices = [
        f"{name} is left out: a file of stored answers cannot answer a new question."
        for name in study.runs
        if name not in list_live_models(study)
    ]
    if skipped_tests := [test for test in tests if not (tried["test"] == test).any()]:
        notices.append(f"No question here suits these tests: {', '.join(skipped_tests)}.")
    return notices


def _select_cases(
    rewrite_question: Callable[[str], Example | None], question_ids: Sequence[str], size: int
) -> Iterable[tuple[int, Example]]:
    """Return the index and the rewritten example of the first `size` of `question_ids` that can be rewritten."""
    cases = ((index, example) for index, example in enumerate(map(rewrite_question, question_ids)) if example)
    return islice(cases, size)

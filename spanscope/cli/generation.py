"""The options of generative models, and the confirmation of paid requests."""

import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from qa_data import InputError
from qa_data.text.messages import format_count
from qa_models import Model, Settings
from qa_models.metering import RequestPlan, confirm_requests
from qa_models.prompts import read_template
from qa_models.specs import PROMPT_SEPARATOR, parse_spec, split_name
from spanscope.cli.console import print_notices, sanitize_terminal_text

Prompts = Annotated[
    list[Path] | None,
    Option(
        metavar="FILE",
        help="A generative model's prompt, with {context} and {question}. Give it once for all models, or once for "
        f"each. MODEL{PROMPT_SEPARATOR}FILE also sets one model's prompt.",
    ),
]
Concurrency = Annotated[int, Option(min=1, max=256, help="The requests that an openai: model has in flight.")]
Timeout = Annotated[float, Option(metavar="SECONDS", help="The time limit for each attempt of an openai: request.")]
NoExtract = Annotated[bool, Option("--no-extract", help="Score each reply as written.")]
AnswerPatterns = Annotated[list[str] | None, Option(metavar="REGEX", help="The answer is this pattern's first group.")]
NoAnswerPatterns = Annotated[list[str] | None, Option(metavar="REGEX", help="A reply that matches abstains.")]
Judge = Annotated[str | None, Option(metavar="MODEL", help="A generative model that decides the metric Equivalent.")]
Yes = Annotated[
    bool, Option("--yes", "-y", help=f"Send more than {Settings.max_unconfirmed_requests} requests without asking.")
]


@dataclass(frozen=True)
class GenerationOptions:
    """A command's parameter of this type or a subclass becomes an option per field: see `expand_option_groups`."""

    prompt: Prompts = None
    concurrency: Concurrency = Settings.concurrency
    timeout: Timeout = Settings.timeout_seconds
    no_extract: NoExtract = False
    answer_pattern: AnswerPatterns = None
    no_answer_pattern: NoAnswerPatterns = None

    def build_settings(self) -> Settings:
        return Settings(
            prompt=read_template(self.prompt[0]) if self.prompt and len(self.prompt) == 1 else None,
            concurrency=self.concurrency,
            timeout_seconds=self.timeout,
            extract_answers=not self.no_extract,
            answer_patterns=tuple(self.answer_pattern or ()),
            no_answer_patterns=tuple(self.no_answer_pattern or ()),
        )

    def split_models(self, texts: Sequence[str]) -> list[tuple[str | None, str]]:
        """Return the name, if any, and the spec of each `[NAME=]MODEL` in `texts`, after `assign_prompts`."""
        pairs = list(map(split_name, texts))
        return list(zip([name for name, _ in pairs], self.assign_prompts([spec for _, spec in pairs]), strict=True))

    def assign_prompts(self, specs: Sequence[str]) -> list[str]:
        """If `--prompt` is repeated, pair its files in order with the `specs` that can take one."""
        if not self.prompt or len(self.prompt) == 1:
            return list(specs)
        parsed_specs = list(map(parse_spec, specs))
        indices = [index for index, spec in enumerate(parsed_specs) if spec.accepts_prompt and not spec.prompt_path]
        if len(indices) != len(self.prompt):
            raise InputError(
                f"Got {len(self.prompt)} --prompt files for {format_count(len(indices), 'generative model')}. "
                "Give one file for all models, or repeat the model for each file."
            )
        for index, path in zip(indices, self.prompt, strict=True):
            parsed_specs[index] = replace(parsed_specs[index], prompt_path=path)
        return list(map(str, parsed_specs))

    def check_prompt_is_used(self, models: Sequence[Model]) -> None:
        if self.prompt and not any(model.info.is_generative and model.info.reads_text for model in models):
            raise InputError("--prompt applies to a generative hf: or openai: model, and no MODEL is one. Remove it.")


def confirm_on_terminal(is_confirmed: bool) -> AbstractContextManager[None]:
    """In this block, a large paid run is announced, and starts if `is_confirmed` or if the user then agrees."""

    def confirm_plan(plan: RequestPlan) -> bool:
        if is_confirmed:
            print_notices([plan.describe()])
            return True
        if not (sys.stdin and sys.stdin.isatty()):
            return False
        return typer.confirm(sanitize_terminal_text(f"{plan.describe()} Send them?"), abort=True, err=True)

    return confirm_requests(confirm_plan)

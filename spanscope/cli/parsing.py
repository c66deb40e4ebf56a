"""Additions to Typer: option groups declared once as dataclasses, a check for repeated options, and help sections."""

import inspect
from collections import Counter
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from itertools import groupby
from typing import Any

from typer.core import TyperCommand, TyperGroup, TyperOption

from qa_data import InputError


def expand_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Wrap `command` so that Typer sees each field of a dataclass parameter as an option."""
    groups: dict[str, type] = {}
    parameters: list[inspect.Parameter] = []
    for name, parameter in inspect.signature(command).parameters.items():
        if isinstance(parameter.annotation, type) and is_dataclass(parameter.annotation):
            groups[name] = parameter.annotation
        else:
            parameters.append(parameter.replace(kind=parameter.KEYWORD_ONLY))
    # The help lists the most specific options first: the command's own, then a subclass's before its base class's.
    parameters += [
        inspect.Parameter(field.name, inspect.Parameter.KEYWORD_ONLY, default=field.default, annotation=field.type)
        for group in reversed(groups.values())
        for owner in group.__mro__
        for field in fields(group)
        if field.name in inspect.get_annotations(owner)
    ]

    def run_command(**arguments: Any) -> None:
        for name, group in groups.items():
            arguments[name] = group(**{field.name: arguments.pop(field.name) for field in fields(group)})
        command(**arguments)

    run_command.__name__, run_command.__doc__ = command.__name__, command.__doc__
    run_command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run_command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run_command


class SectionedGroup(TyperGroup):
    """Lists the commands under their `rich_help_panel`, which Typer's plain help ignores, with whole summaries."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        name_width = max(map(len, self.commands))
        for title, commands in groupby(self.commands.items(), lambda item: getattr(item[1], "rich_help_panel", "")):
            with formatter.section(title):
                formatter.write_dl([(name.ljust(name_width), command.short_help) for name, command in commands])


class StrictCommand(TyperCommand):
    """Rejects a single-valued option given with different values. Typer would keep the last one."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, occurrences = self.make_parser(ctx).parse_args(list(args))
        for option, count in Counter(occurrences).items():
            if count > 1 and isinstance(option, TyperOption) and not (option.multiple or option.is_flag):
                option.multiple = True  # The parser then collects every value.
                values = list(dict.fromkeys(self.make_parser(ctx).parse_args(list(args))[0][str(option.name)]))
                option.multiple = False
                if len(values) > 1:
                    raise InputError(format_repeated_option(option.opts[0], values))
        return super().parse_args(ctx, args)


def format_repeated_option(name: str, values: list[str]) -> str:
    return f"This command takes one {name}, but got {' and '.join(map(repr, values))}. Give one value."

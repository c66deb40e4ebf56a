"""Resolves an import path, `MODULE:OBJECT`, or a Python object to a model."""

import importlib
import inspect
from functools import partial
from pathlib import Path
from typing import Any

from qa_data import InputError
from qa_models.adapters.user_code.calling import CodeLocation, enter_user_code, extend_sys_path
from qa_models.adapters.user_code.model import UserModel
from qa_models.interface import Model


def load_user_model(import_path: str, default_name: str) -> Model:
    """Load an object with `predict`, a function `(question, passage) -> answer`, or a class of either.

    `default_name` names the model unless the object at `import_path` has an `info`.
    """
    location = CodeLocation(f"py:{import_path}", str(Path.cwd()))
    return _create_model(location, default_name, _import_object(import_path, location))


def wrap_user_object(target: Any, name: str | None = None) -> Model:
    """Like `load_user_model`, for the object `target` itself. `name` defaults to that of its function or class."""
    function = target.func if isinstance(target, partial) else target
    name = name or str(getattr(function, "__name__", type(function).__name__)).strip("<>")
    return _create_model(CodeLocation(name, str(Path.cwd())), name, target)


def _create_model(location: CodeLocation, default_name: str, target: Any) -> Model:
    if inspect.isclass(target):
        with enter_user_code(location, "when it was created without arguments"):
            target = target()
    return UserModel(location, default_name, target)


def _import_object(import_path: str, location: CodeLocation) -> Any:
    module_name, _, object_path = import_path.partition(":")
    identifiers = f"{module_name}.{object_path}".split(".")
    if module_name.endswith(".py") or not all(identifier.isidentifier() for identifier in identifiers):
        raise InputError(f"Cannot read '{location}'. For `answer` in ./my_model.py, write py:my_model:answer.")
    with enter_user_code(location, "when it was imported"):
        target: Any = _import_module(module_name, location.directory)
        origin = getattr(target, "__file__", None) or module_name
        for attribute in object_path.split("."):
            if not hasattr(target, attribute):
                raise InputError(f"{origin} has no '{object_path}'. Name a function, class or object that it defines.")
            target = getattr(target, attribute)
    return target


def _import_module(name: str, directory: str) -> Any:
    """`directory` is first on `sys.path` for this import only, so that it cannot shadow libraries that load later."""
    importlib.invalidate_caches()
    with extend_sys_path(directory, prepend=True):
        try:
            return importlib.import_module(name)
        except ModuleNotFoundError as error:
            if not f"{name}.".startswith(f"{error.name}."):
                raise  # The module exists, and one of its imports failed.
            raise InputError(f"No module '{name}'. Run from the directory that contains it, or install it.") from error

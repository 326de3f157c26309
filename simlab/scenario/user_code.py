"""Functions that a scenario names as `module:function`."""

import importlib
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from simlab.scenario.errors import KeyPath, SettingError
from simlab.scenario.unsure import stable_key


def _module(name: str, folders: list[Path]) -> ModuleType:
    files = ((folder / f"{name.replace('.', '/')}.py").resolve() for folder in folders)
    file = next((file for file in files if file.is_file()), None)
    if file is None:
        return importlib.import_module(name)
    # Named by its place and content, so that two scenarios' `faults.py` are never confused.
    unique_name = f"_simlab_user_{stable_key(str(file), file.read_bytes()):x}"
    if unique_name not in sys.modules:
        module = ModuleType(unique_name)
        module.__file__ = str(file)
        sys.modules[unique_name] = module
        try:
            exec(compile(file.read_bytes(), file, "exec"), module.__dict__)
        except BaseException:
            del sys.modules[unique_name]
            raise
    return sys.modules[unique_name]


def find_function(reference: str, folders: list[Path], path: KeyPath) -> Callable[..., Any]:
    """Looks in the folders first, then among installed modules."""
    module_name, _, function_name = reference.partition(":")
    try:
        function = getattr(_module(module_name.strip(), folders), function_name.strip())
    except Exception as error:
        message = f"can't load `{reference}`: {type(error).__name__}: {error}"
        raise SettingError(path, message) from error
    if not callable(function):
        raise SettingError(path, f"`{reference}` is not a function")
    return function  # type: ignore[no-any-return]

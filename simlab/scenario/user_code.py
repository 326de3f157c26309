"""Functions that a scenario names as `module:function`."""

import importlib
import os
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from simlab.scenario.errors import KeyPath, SettingError
from simlab.scenario.unsure import stable_key

_added_to_path: list[str] = []


def _open_for_imports(folder: Path) -> None:
    """One scenario's folder at a time, so that two `settings.py` are never confused."""
    if str(folder) in sys.path:
        return
    if _added_to_path:
        earlier = _added_to_path.pop()
        sys.path[:] = [entry for entry in sys.path if entry != earlier]
        for name, module in list(sys.modules.items()):
            top = os.path.join(earlier, name.partition(".")[0])
            if str(getattr(module, "__file__", "")).startswith((f"{top}.py", top + os.sep)):
                del sys.modules[name]
    _added_to_path.append(str(folder))
    sys.path.append(str(folder))  # Last, so that it hides no installed module.


def _module(name: str, folders: list[Path]) -> ModuleType:
    relative = f"{name.replace('.', '/')}.py"
    folder = next((each for each in folders if (each / relative).is_file()), folders[0]).resolve()
    _open_for_imports(folder)
    file = folder / relative
    if not file.is_file():
        return importlib.import_module(name)
    # Named by its place and content, so that two scenarios' `faults.py` are never confused.
    unique_name = f"_simlab_user_{stable_key(str(file), file.read_bytes()):x}"
    if unique_name not in sys.modules:
        module = ModuleType(unique_name)
        module.__file__ = str(file)
        module.__package__ = name.rpartition(".")[0]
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

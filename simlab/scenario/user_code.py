"""Functions that a scenario names as `module:function`."""

import importlib
import pkgutil
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from simlab.scenario.errors import KeyPath, SettingError
from simlab.scenario.unsure import stable_key

_added_to_path: list[Path] = []


def _open_for_imports(folder: Path) -> None:
    """One scenario's folder at a time, so that two `settings.py` are never confused."""
    if str(folder) in sys.path:
        return
    sys.path[:] = [entry for entry in sys.path if Path(entry) not in _added_to_path]
    sys.path.append(str(folder))  # Last, so that it hides no installed module.
    for own in pkgutil.iter_modules([str(folder)]):
        if _came_from_another_scenario(own.name, folder):
            for name in [name for name in sys.modules if name.partition(".")[0] == own.name]:
                del sys.modules[name]
    _added_to_path.append(folder)


def _came_from_another_scenario(name: str, folder: Path) -> bool:
    file = Path(getattr(sys.modules.get(name), "__file__", None) or "")
    home = file.parent.parent if file.name == "__init__.py" else file.parent
    return home != folder and home in _added_to_path


def _module(name: str, folders: list[Path]) -> ModuleType:
    relative = f"{name.replace('.', '/')}.py"
    folder = next((each.resolve() for each in folders if (each / relative).is_file()), None)
    if folder is None:
        return importlib.import_module(name)
    _open_for_imports(folder)
    file = folder / relative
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

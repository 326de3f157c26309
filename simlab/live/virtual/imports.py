"""Patch a library when it's first imported, so that nobody pays for one they don't use."""

import sys
from collections.abc import Callable, Sequence
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

Patch = Callable[[Any], None]

_patches: dict[str, Patch] = {}


def when_imported(name: str, patch: Patch) -> None:
    if sys.modules.get(name) is not None:
        patch(sys.modules[name])
    _patches[name] = patch
    if _finder not in sys.meta_path:
        sys.meta_path.insert(0, _finder)


class _PatchingLoader(Loader):
    def __init__(self, real: Loader, patch: Patch) -> None:
        self._real, self._patch = real, patch

    def __getattr__(self, name: str) -> Any:
        return getattr(self._real, name)

    def create_module(self, spec: ModuleSpec) -> ModuleType | None:
        return self._real.create_module(spec)

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__ is not None
        vars(module)["__loader__"] = module.__spec__.loader = self._real
        self._real.exec_module(module)
        self._patch(module)


class _Finder:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in _patches:
            return None
        for finder in sys.meta_path:
            if finder is not self and (spec := finder.find_spec(name, path, target)):
                if spec.loader is not None:
                    spec.loader = _PatchingLoader(spec.loader, _patches[name])
                return spec
        return None


_finder = _Finder()


class ModuleView:
    """A module as one library sees it, with some names replaced."""

    def __init__(self, module: ModuleType, **replacements: object) -> None:
        self._module = module
        vars(self).update(replacements)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._module, name)

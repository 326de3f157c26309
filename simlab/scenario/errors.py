"""Bad input, and how to say what is wrong with it."""

import difflib
from collections.abc import Iterable

KeyPath = tuple[str | int, ...]


class ScenarioError(ValueError):
    """Bad input. The message names the place, the cause and, where it can, the fix."""


class SettingError(ValueError):
    """A bad setting, known by its key but not yet by its file and line."""

    def __init__(self, path: KeyPath, message: str) -> None:
        super().__init__(message)
        self.path = path


def show(value: object) -> str:
    text = str(value)
    return f"`{text if len(text) <= 60 else text[:57] + '...'}`"


def unknown(what: str, name: object, known: Iterable[str], cutoff: float = 0.7) -> str:
    names = list(known)
    by_folded = {candidate.casefold(): candidate for candidate in names}
    close = difflib.get_close_matches(str(name)[:100].casefold(), by_folded, n=1, cutoff=cutoff)
    if close:
        return f"unknown {what} {show(name)}; did you mean `{by_folded[close[0]]}`?"
    if not names:
        return f"unknown {what} {show(name)}; the scenario has none"
    listed = ", ".join(names[:40]) + (", ..." if len(names) > 40 else "")
    return f"unknown {what} {show(name)}; choose from {listed}"


def find_name(what: str, name: str, known: Iterable[str], path: KeyPath) -> str:
    """The known name that `name` means, in any letter case."""
    names = list(known)
    if name in names:
        return name
    matches = [candidate for candidate in names if candidate.casefold() == name.strip().casefold()]
    if len(matches) != 1:
        raise SettingError(path, unknown(what, name, names))
    return matches[0]

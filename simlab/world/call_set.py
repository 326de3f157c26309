"""A set of call signatures."""

from typing import Final, final

from mypy_extensions import i64, mypyc_attr

_MOST_IN_MASK: Final = 60


@final
@mypyc_attr(acyclic=True, free_list_len=1)
class CallSet:
    """Nearly all signatures are small, and a bit for each is far quicker than a `set`."""

    def __init__(self) -> None:
        self._small: i64 = 0
        self._large: set[int] | None = None

    def add(self, signature: i64) -> bool:
        """True if it is new."""
        if 0 <= signature <= _MOST_IN_MASK:
            before = self._small
            self._small |= 1 << signature
            return self._small != before
        if self._large is None:
            self._large = set()
        is_new = signature not in self._large
        self._large.add(signature)
        return is_new

    def clear(self) -> None:
        self._small = 0
        self._large = None

"""The parts of a report, in no particular format. Every string in them is plain text."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Text:
    text: str


@dataclass(frozen=True)
class Bullets:
    items: list[str]


@dataclass(frozen=True)
class Table:
    header: list[str]
    rows: list[list[str]]
    text_columns: int = 1
    """These come first, and may fold. The others hold figures."""

    @staticmethod
    def of_columns(columns: dict[str, list[str]]) -> Table:
        return Table(list(columns), [list(row) for row in zip(*columns.values(), strict=True)])


@dataclass(frozen=True)
class Code:
    text: str


Block = Text | Bullets | Table | Code


@dataclass(frozen=True)
class Section:
    """It is false, and left out of a report, if it has nothing to show."""

    title: str
    parts: Sequence[Block]
    note: str = ""
    """How to read it, for those who get the page without having run simlab."""

    @property
    def blocks(self) -> list[Block]:
        return [part for part in self.parts if _has_content(part)]

    def __bool__(self) -> bool:
        return bool(self.blocks)


def _has_content(block: Block) -> bool:
    if isinstance(block, Bullets):
        return bool(block.items)
    return bool(block.rows if isinstance(block, Table) else block.text)

"""A report as GitHub's Markdown, for a pull request."""

import re

from simlab.analysis.analysis import Analysis
from simlab.engine.saved import REPORT_MARK
from simlab.report import findings as study
from simlab.report import sections
from simlab.report.blocks import Block, Bullets, Code, Section, Table, Text
from simlab.report.figures import Findings
from simlab.report.formats import printable, verbatim

# No backslash keeps GitHub from making these a mention, a link, an issue or an emoji.
_LINKED = re.compile(r"(\S*(?:@|://|www\.|#\d|\bGH-\d|:[\w+-]+:)\S*?)(?=[.,;:]?(?:\s|$))", re.I)
_MARKUP = re.compile(r"[\\`*\[\]<>~&#$]|(?<![^\W_])_|_(?![^\W_])")
_LIST_MARKER = re.compile(r"^(\d+(?=[.)](?: |$))|(?=[-+=]))")


def render_markdown(analysis: Analysis, findings: Findings | None = None) -> str:
    scenario = analysis.scenario
    leading = [sections.conclusion(analysis), sections.benchmark(analysis)]
    alarm, details = sections.alarm(analysis), sections.details(analysis)
    if findings is not None:
        leading.insert(0, study.conclusion(findings))
        numbers = filter(None, map(study.numbers, findings.figures))
        details[:0] = [Section(each.title, [Text(each.note), *each.parts]) for each in numbers]
    parts = [
        REPORT_MARK,
        f"## {_inline(scenario.name)}",
        _line(f"{scenario.spec.description or ''} Simulated: {sections.size(analysis)}."),
        *map(_section, leading),
        alarm and f"**Note:** {_inline(alarm)}",
        "<details><summary>Details and assumptions</summary>",
        *map(_section, details),
        "</details>",
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def _section(section: Section) -> str:
    return "\n\n".join([f"### {_inline(section.title)}", *map(_block, section.blocks)])


def _block(block: Block) -> str:
    match block:
        case Text(text):
            return _line(text)
        case Bullets(items):
            return "\n".join(f"- {_line(item)}" for item in items)
        case Table(header, rows, text_columns):
            rule = "|:--" * text_columns + "|--:" * (len(header) - text_columns) + "|"
            return "\n".join([_row(header), rule, *map(_row, rows)])
        case Code(text):
            fence = _fence(text, 3)
            return f"{fence}\n{verbatim(text)}\n{fence}"


def _row(cells: list[str]) -> str:
    return "| " + " | ".join(_inline(cell).replace("|", r"\|") for cell in cells) + " |"


def _line(text: str) -> str:
    return _LIST_MARKER.sub(r"\1\\", _inline(text))


def _inline(text: str) -> str:
    pieces = _LINKED.split(printable(text).strip())
    return "".join(
        _code_span(piece) if index % 2 else _MARKUP.sub(r"\\\g<0>", piece)
        for index, piece in enumerate(pieces)
    )


def _code_span(word: str) -> str:
    fence, space = _fence(word, 1), " " * ("`" in word)
    return f"{fence}{space}{word}{space}{fence}"


def _fence(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])

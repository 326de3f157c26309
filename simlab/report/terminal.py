"""A report as text, 100 columns wide."""

from simlab.analysis.analysis import Analysis
from simlab.report import sections
from simlab.report.blocks import Block, Bullets, Code, Section, Table, Text
from simlab.report.formats import bullets, table, verbatim, wrap


def render(analysis: Analysis) -> str:
    scenario = analysis.scenario
    title = f"{scenario.name}: {sections.size(analysis)}"
    return as_page(
        [
            Section(title, [Text(scenario.spec.description or "")]),
            Section("", sections.benchmark(analysis).parts),
            Section("", sections.conclusion(analysis).parts),
            *sections.details(analysis),
        ]
    )


def as_page(shown: list[Section]) -> str:
    return "\n\n".join(
        "\n".join(filter(None, [wrap(section.title), *map(_as_text, section.blocks)]))
        for section in shown
    )


def _as_text(block: Block) -> str:
    match block:
        case Text(text):
            return wrap(text)
        case Bullets(items):
            return bullets("", items).lstrip("\n")
        case Table(header, rows, text_columns):
            return table(header, rows, text_columns)
        case Code(text):
            return verbatim(text)

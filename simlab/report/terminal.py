"""A report as text, 100 columns wide."""

from simlab.analysis.analysis import Analysis
from simlab.report import sections
from simlab.report.blocks import Block, Bullets, Code, Section, Table, Text
from simlab.report.formats import bullets, table, verbatim, wrap


def render(analysis: Analysis) -> str:
    scenario = analysis.scenario
    title = f"{scenario.name}: {sections.size(analysis)}"
    parts = [
        _titled(Section(title, [Text(scenario.spec.description or "")])),
        _body(sections.benchmark(analysis)),
        _body(sections.conclusion(analysis)),
        *map(_titled, sections.details(analysis)),
    ]
    return "\n\n".join(parts)


def _titled(section: Section) -> str:
    return f"{wrap(section.title)}\n{_body(section)}".rstrip()


def _body(section: Section) -> str:
    return "\n".join(map(as_text, section.blocks))


def as_text(block: Block) -> str:
    match block:
        case Text(text):
            return wrap(text)
        case Bullets(items):
            return bullets("", items).lstrip("\n")
        case Table(header, rows, text_columns):
            return table(header, rows, text_columns)
        case Code(text):
            return verbatim(text)

"""A report as one self-contained HTML page."""

from simlab.analysis.analysis import Analysis
from simlab.report import sections, terminal
from simlab.report.figures import Findings


def render_html(analysis: Analysis, findings: Findings | None = None) -> str:
    from jinja2 import Environment, PackageLoader

    shown = [sections.found(findings)] if findings else []
    shown += [sections.conclusion(analysis), sections.benchmark(analysis)]
    templates = Environment(loader=PackageLoader("simlab.report"), autoescape=True)
    return templates.get_template("page.html.jinja").render(
        name=analysis.scenario.name,
        sections=shown + sections.details(analysis),
        as_text=terminal.as_text,
    )

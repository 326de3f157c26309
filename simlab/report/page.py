"""A report as HTML: one self-contained page, or a fragment for a notebook."""

from dataclasses import dataclass
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from simlab.analysis.analysis import Analysis
from simlab.analysis.summary import PolicySummary
from simlab.engine.saved import REPORT_MARK
from simlab.report import findings as study
from simlab.report import panels, sections
from simlab.report.blocks import Section
from simlab.report.figures import Findings
from simlab.report.formats import a_few, format_of, percent, usd, verbatim
from simlab.scenario.scenario import Scenario


@dataclass(frozen=True)
class Highlight:
    title: str
    value: str
    interval: str
    policy: str
    context: str
    """The other side of the bargain: the cheapest policy may seldom succeed."""


def render_html(analysis: Analysis, findings: Findings | None = None) -> str:
    page = _templates().get_template("page.html.jinja")
    return page.render(
        mark=REPORT_MARK,
        scenario=analysis.scenario,
        size=sections.size(analysis),
        findings=findings and study.conclusion(findings),
        figures=[panels.of_figure(figure) for figure in findings.figures] if findings else [],
        verdict=sections.conclusion(analysis),
        highlights=_highlights(analysis),
        alarm=sections.alarm(analysis),
        panels=panels.of_result(analysis),
    )


def render_for_notebook(analysis: Analysis) -> str:
    leading = [sections.conclusion(analysis), sections.benchmark(analysis)]
    details, alarm = sections.details(analysis), sections.alarm(analysis)
    return notebook_fragment(analysis.scenario, sections.size(analysis), leading, details, alarm)


def notebook_fragment(
    scenario: Scenario, size: str, leading: list[Section], details: list[Section], alarm: str = ""
) -> str:
    """No charts, style sheet or colours: it is quick, and takes on the notebook's theme."""
    blocks = [block for section in leading for block in section.blocks]
    fragment = _templates().get_template("notebook.html.jinja")
    return fragment.render(
        scenario=scenario, size=size, leading=blocks, alarm=alarm, details=details
    )


def _highlights(analysis: Analysis) -> list[Highlight]:
    """The best estimate of each. With a winner, or one policy, all are that policy's."""
    if any(pair.is_confounded for pair in analysis.comparisons):
        return []  # They would rank what the verdict refuses to.
    policies = analysis.policies
    subject = analysis.winner if len(policies) > 1 else next(iter(policies))
    found = []
    for title, metric, best in (
        ("cost per success", "cost_per_success", min),
        ("success rate", "success_rate", max),
        ("p95 latency", "latency_p95", min),
    ):
        values = {
            name: value
            for name, policy in policies.items()
            if subject in (None, name) and (value := policy[metric].value) is not None
        }
        if not values:
            continue
        tied = [name for name, value in values.items() if value == best(values.values())]
        estimate, show = policies[tied[0]][metric], format_of(metric)
        high = "unbounded" if estimate.high is None else show(estimate.high)
        superlative = "lowest" if best is min else "highest"
        found.append(
            Highlight(
                (title if subject else f"{superlative} {title}").capitalize(),
                show(estimate.value),
                f"{show(estimate.low or 0.0)} to {high}",
                a_few(tied, 2),
                "" if subject or tied[1:] else _context(policies[tied[0]], metric),
            )
        )
    return found


def _context(policy: PolicySummary, metric: str) -> str:
    if metric == "success_rate":
        return f", at {usd(policy['cost_per_success'].value)} each"
    return f", at {percent(policy['success_rate'].value)} success"


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("simlab.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_without_controls,
    )
    templates.filters["kind"] = lambda part: type(part).__name__
    return templates


def _without_controls(value: object) -> object:
    """Markup, which is a subclass of str, is the templates' own and passes."""
    return verbatim(value) if type(value) is str else value

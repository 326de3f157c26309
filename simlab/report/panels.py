"""What the page shows, in order: the shared sections, with pictures set among them."""

from collections.abc import Sequence
from dataclasses import dataclass

import yaml

from simlab.analysis.analysis import Analysis
from simlab.analysis.compare import DEFAULT_MARGIN
from simlab.engine import saved
from simlab.report import features, sections, timeline
from simlab.report import findings as study
from simlab.report.blocks import Block, Bullets, Code, Section, Table, Text
from simlab.report.charts import curves, lanes, latency, scatter, strips
from simlab.report.charts.strips import Strips
from simlab.report.charts.vega import Plot
from simlab.report.figures import Curves, Frontier, Tornado
from simlab.report.formats import a_few
from simlab.report.matrix import Matrix, tier_by_effort
from simlab.report.telling_runs import TellingRun, telling_runs

_MOST_STRIPS = 30
_MOST_ROWS_UNFOLDED = 6
_LONGEST_SCENARIO = 50_000


@dataclass(frozen=True)
class Folded:
    title: str
    parts: Sequence[Block]


@dataclass(frozen=True)
class Panel:
    title: str
    parts: Sequence[Block | Strips | Plot | Matrix | Folded | Panel | None]
    note: str = ""

    @staticmethod
    def of(
        section: Section, picture: Strips | Plot | None = None, aside: str = "", fold: bool = False
    ) -> Panel:
        """A table is folded away if it is long, or only repeats the figures beside the picture."""

        def is_in_the_way(block: Block) -> bool:
            if not isinstance(block, Table) or not (picture or fold):
                return False
            return len(block.rows) > _MOST_ROWS_UNFOLDED or len(block.header) == 2

        parts = [
            Folded("The numbers", [each]) if is_in_the_way(each) else each
            for each in section.blocks
        ]
        return Panel(section.title, [picture, *parts], section.note + aside)


def of_figure(figure: Curves | Tornado | Frontier) -> Panel:
    match figure:
        case Curves():
            return Panel.of(study.numbers(figure), curves.plot(figure))
        case Tornado():
            return Panel.of(study.numbers(figure), strips.tornado(figure))
        case Frontier():
            return Panel.of(study.numbers(figure), scatter.candidates(figure))


def of_result(analysis: Analysis) -> list[Panel]:
    best_first = scatter.by_merit(analysis)
    drawn = [name for name in analysis.policies if name in best_first[:_MOST_STRIPS]]
    aside = ""
    if len(drawn) < len(best_first):
        aside = f" Drawn for {len(drawn)} of {len(best_first)}: the frontier, then the cheapest."
    spend, failures = sections.spend(analysis), sections.failures(analysis)
    times, matrix = latency.histograms(analysis, drawn), tier_by_effort(analysis, best_first)
    times_note = "From a task's arrival to its end, failed runs included, on a log scale."
    matrix_note = (
        "Success, and cost per success, of policies that differ only in their one route."
        " Darker succeeds more often."
    )
    runs = [_of_run(each) for each in telling_runs(analysis, best_first)]
    runs_note = "Each command rebuilds its run exactly, from the folder where this one was started."
    panels = [
        _trade_off(analysis),
        _benchmark(sections.benchmark(analysis), drawn),
        spend and Panel.of(spend, strips.spend(analysis, drawn), aside),
        times and Panel("How long runs take", [times], times_note + aside),
        failures and Panel.of(failures, strips.failures(analysis, drawn), aside),
        matrix and Panel("Tier by effort", [matrix], matrix_note),
        *map(Panel.of, filter(None, features.sections(analysis))),
        Panel.of(sections.work(analysis), fold=len(drawn) > 2 * _MOST_ROWS_UNFOLDED),
        *map(Panel.of, filter(None, sections.warnings(analysis))),
        runs and Panel("Telling runs", runs, runs_note),
        Panel.of(sections.assumptions(analysis)),
        _manifest(analysis),
    ]
    return [panel for panel in panels if isinstance(panel, Panel)]


def _trade_off(analysis: Analysis) -> Panel | None:
    if len(analysis.policies) < 2 or (plot := scatter.policies(analysis)) is None:
        return None
    note = (
        "Up and to the left is better. The frontier joins the policies whose estimates no other"
        " beats on both counts; the verdict says which gaps are more than noise."
    )
    if any(pair.is_confounded for pair in analysis.comparisons):
        note += " Some models were measured on different tasks, so gaps may be the tasks' doing."
    policies = analysis.policies.items()
    if never := [name for name, each in policies if each["cost_per_success"].value is None]:
        note += f" Not drawn, for want of any success: {a_few(never)}."
    return Panel("Success against cost", [plot], note)


def _benchmark(section: Section, drawn: list[str]) -> Panel:
    (whole,) = section.parts
    if not isinstance(whole, Table) or len(whole.rows) == len(drawn):
        return Panel.of(section)
    best = Table(whole.header, [row for row in whole.rows if row[0] in drawn])
    return Panel(
        section.title, [best, Folded(f"All {len(whole.rows)} policies", [whole])], section.note
    )


def _of_run(run: TellingRun) -> Panel:
    trace = run.trace
    if trace is None:
        return Panel(run.title, [Code(run.command)], run.why_no_trace)
    broken = timeline.broken_invariants(trace)
    parts = [
        lanes.of_run(trace) if timeline.is_timed(trace) and trace.seconds and trace.spans else None,
        Bullets(broken) if broken else None,
        Folded("Step by step", [timeline.steps(trace)]) if trace.spans else None,
        Code(run.command),
    ]
    return Panel(run.title, parts, " ".join(timeline.ending(trace)))


def _manifest(analysis: Analysis) -> Panel:
    manifest = saved.manifest(analysis.scenario, [])
    versions = ", ".join(f"{name} {version}" for name, version in manifest["versions"].items())
    margin = [] if analysis.margin == DEFAULT_MARGIN else ["--margin", f"{analysis.margin:g}"]
    command = None if analysis.runs.served else analysis.scenario.command("run", *margin)
    scenario: Block = Text("It is too long for this page, and stands whole in manifest.json.")
    if len(str(manifest["scenario"])) < _LONGEST_SCENARIO:
        scenario = Code(
            yaml.safe_dump(
                manifest["scenario"], sort_keys=False, allow_unicode=True, default_flow_style=None
            )
        )
    parts: list[Block | Folded | None] = [
        Text(f"{sections.size(analysis)}. Made with {versions}."),
        Code(command) if command else None,
        Folded("The whole scenario", [scenario]),
    ]
    return Panel("Manifest", parts, "What it takes to get the same result again.")

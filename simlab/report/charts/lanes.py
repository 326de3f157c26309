"""One run over time, with a lane for each route, tool and check."""

from simlab.engine.trace import Span, Trace
from simlab.report.charts import palette
from simlab.report.charts.palette import Key
from simlab.report.charts.strips import Bar, Strip, Strips
from simlab.report.formats import seconds, usd

_MOST_LANES = 10
_MOST_TRACKS = 8
_SLOTS = 400  # Steps that fall on the same slots are drawn once, however long the run.

_STEP = Key("step", palette.STEEL)
_GOOD = Key("right answer or passed check", palette.GREEN)
_BAD = Key("wrong answer or failed check", palette.INK)
_FAULT = Key("fault", palette.ORANGE)
_BACK_TO_FRONT = [_STEP, _GOOD, _BAD, _FAULT]


def of_run(trace: Trace) -> Strips:
    length = max(trace.seconds, *(span.end for span in trace.spans))
    is_busy = len({(span.kind, span.name) for span in trace.spans}) > _MOST_LANES
    lanes: dict[str, list[Span]] = {}
    for span in trace.spans:
        name = span.name if span.kind == "model" else f"{span.kind} {span.name}"
        lanes.setdefault(span.kind if is_busy else name, []).append(span)
    rows = [_lane(name, spans, length) for name, spans in lanes.items()]
    used = {_key_of(span) for span in trace.spans}
    return Strips(
        rows,
        [key for key in _BACK_TO_FRONT if key in used],
        [(share, seconds(share * length)) for share in (0.0, 0.5, 1.0)],
        is_tall=any(bar.top for row in rows for bar in row.bars),
    )


def _lane(name: str, spans: list[Span], length: float) -> Strip:
    """Steps that overlap in time lie side by side, on tracks."""
    busy_until = [0.0] * _MOST_TRACKS
    marks = set()
    for span in spans:
        _, track = min((max(end, span.start), track) for track, end in enumerate(busy_until))
        busy_until[track] = span.end
        start = min(round(span.start / length * _SLOTS), _SLOTS - 2)
        end = max(round(span.end / length * _SLOTS), start + 2)
        marks.add((_BACK_TO_FRONT.index(_key_of(span)), start, end, track))
    tracks = 1 + max(track for *_, track in marks)
    bars = [
        Bar(
            start / _SLOTS,
            end / _SLOTS,
            _BACK_TO_FRONT[rank].colour,
            "",
            track / tracks,
            (track + 1) / tracks,
        )
        for rank, start, end, track in sorted(marks)
    ]
    cost = sum(span.cost for span in spans)
    return Strip(name, bars, usd(cost) if cost else "")


def _key_of(span: Span) -> Key:
    if span.truth.get("troubles") or span.truth.get("took_effect", 0) > 1:
        return _FAULT
    if span.kind == "check":
        return _GOOD if span.outcome == "pass" else _BAD
    if "right" in span.truth:
        return _GOOD if span.truth["right"] else _BAD
    return _STEP

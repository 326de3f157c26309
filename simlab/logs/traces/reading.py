"""Tell what kind of trace a file is, and read it."""

import re
from itertools import chain, islice
from pathlib import Path

from simlab.logs.log import Log
from simlab.logs.traces import claude_code, inspect_logs, otel, spans
from simlab.logs.traces.documents import objects_in, reading
from simlab.logs.traces.record import Recording
from simlab.logs.traces.rows import as_log

_HEAD_BYTES = 1_000_000
_JSON_START = re.compile(rb"(\xef\xbb\xbf)?\s*[\[{]")
_TELLING_KEY = re.compile(
    rb'"(resourceSpans|resource_spans|parentUuid|leafUuid)"\s*:|"batches"\s*:\s*\['
    rb'|"eval"\s*:\s*\{|"context"\s*:\s*\{[^{}]*"span_id"'
)
_MOST_BEFORE = 1000  # Metrics may come before spans, and summaries before a transcript.


def read_trace_log(path: Path) -> Log | None:
    """One row a run or sub-agent. None if the file is no trace, as a table isn't."""
    recording = read_recording(path)
    with reading(path, "a trace"):
        return None if recording is None else as_log(recording, path.name)


def read_recording(path: Path) -> Recording | None:
    if path.suffix.lower() == ".eval":
        return inspect_logs.read_archive(path)
    with reading(path, "a trace"), path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    if not _JSON_START.match(head) or not _TELLING_KEY.search(head):
        return None
    documents = objects_in(path)
    for first in islice(documents, _MOST_BEFORE):
        rest = chain([first], documents)
        if spans.holds_spans(first[1]):
            return otel.read_spans(rest)
        if inspect_logs.is_log(first[1]):
            return inspect_logs.read_json(rest)
        if claude_code.is_line(first[1]):
            return claude_code.read_transcript(path, rest)
    return None

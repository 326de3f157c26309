"""An incident's scenario as a short, commented YAML file."""

from simlab.report.formats import wrap
from simlab.scenario.document import Data, as_flow

MARK = "# Written by `simlab import`"
REFERENCE = "recorded"

_BLOCKS = ("models", "tools", "policies", "expect")
_COMMENTS = {
    "models": "Turns, in order. Equal `args` stand for equal arguments. When the script runs out,"
    " the model answers rightly.",
    "tools": "Each tool's tries, in order; any further ones succeed. A trace can't say whether a"
    " tool is safe to repeat, or whether a try that timed out took effect, so the dangerous case"
    " is ASSUMED: no tool is `idempotent` unless it says so here, and timeouts are `committed`."
    " Errors are not. For your own agent, a tool needs `replaces: module:function`.",
    "policies": f"`{REFERENCE}` is simlab's own loop, acting as the traced agent did.",
    "expect": f"What `simlab check` requires. `{REFERENCE}` shows the incident, so it is expected"
    " to break what the incident broke.",
}


def as_text(scenario: Data, remarks: list[str]) -> str:
    lines = [f"{MARK}. It holds no prompts, arguments, results or error texts."]
    lines += map(_comment, remarks)
    for key, value in scenario.items():
        lines += ["", _comment(_COMMENTS[key])] if key in _COMMENTS else [""]
        if key not in _BLOCKS:
            lines.append(f"{key}: {as_flow(value)}")
            continue
        lines.append(f"{key}:")
        for name, settings in value.items():
            lines += _entry(name, settings, in_one_line=key == "expect")
    return "\n".join(lines) + "\n"


def _entry(name: str, settings: Data, *, in_one_line: bool) -> list[str]:
    if in_one_line or (len(settings) == 1 and "script" not in settings):
        return [f"  {as_flow(name)}: {as_flow(settings)}"]
    lines = [f"  {as_flow(name)}:"]
    for key, value in settings.items():
        if key == "script":
            lines += ["    script:", *(f"      - {as_flow(line)}" for line in value)]
        else:
            lines.append(f"    {key}: {as_flow(value)}")
    return lines


def _comment(text: str) -> str:
    return wrap(text, "# ", "# ")

"""Installing virtual time can't be undone, so each file in cases/ runs in a process of its own."""

import ast
import functools
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

CASES = Path(__file__).with_name("cases")
INHERITED = {
    "OPENAI_API_KEY": "inherited",
    "GROQ_API_KEY": "inherited",
    "ANTHROPIC_AUTH_TOKEN": "inherited",
    "OPENAI_BASE_URL": "inherited",
    "GOOGLE_GENAI_USE_VERTEXAI": "inherited",
    "https_proxy": "inherited",
    "OPENAI_MAX_TOKENS": "100",
    "TZ": "Asia/Tokyo",
}


def cases():
    return [
        (path.stem, node.name.removeprefix("case_"))
        for path in sorted(CASES.glob("*.py"))
        for node in ast.parse(path.read_text()).body
        if isinstance(node, ast.FunctionDef) and node.name.startswith("case_")
    ]


@functools.cache
def process_of(module):
    return subprocess.run(
        [sys.executable, str(CASES / "harness.py"), module],
        env=os.environ | INHERITED,
        capture_output=True,
        text=True,
        timeout=300,
    )


@pytest.mark.parametrize(("module", "name"), cases())
def test_in_a_patched_process(module, name):
    process = process_of(module)
    assert process.returncode == 0, process.stderr
    failure = json.loads(process.stdout)[name]
    assert not failure, failure

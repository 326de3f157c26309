"""The processes that agents run in."""

import pytest
from worlds import agent_world

import simlab

STUCK_IN_C = """
import re
from simlab.engine import agent_worker

agent_worker._GRACE_S = 0.5

def solve(task):
    re.match("(a+)+$", "a" * 99 + "b")
"""


def test_compiled_code_that_never_returns_ends_the_job(tmp_path, monkeypatch, capfd):
    (tmp_path / "stuck_in_c.py").write_text(STUCK_IN_C)
    monkeypatch.syspath_prepend(tmp_path)
    data = agent_world("stuck_in_c:solve", policy={"wall_timeout": 0.5})
    with pytest.raises(simlab.ScenarioError, match=r"at p:0\.0"):
        simlab.run(data, tasks=1, workers=1)
    assert "stuck_in_c.py" in capfd.readouterr().err

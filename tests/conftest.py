import json
from dataclasses import dataclass

import pytest
from hypothesis import HealthCheck, settings

from simlab.cli.app import main

pytest_plugins = ["pytester"]

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@dataclass
class Printed:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out, parse_constant=pytest.fail)


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """The `simlab` command, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        return Printed(stopped.value.code or 0, *capsys.readouterr())

    return run

import json

import pytest
from worlds import world

import simlab


def project(folder, effort, router):
    """Its router takes the route from a module beside it."""
    folder.mkdir()
    (folder / "route_settings.py").write_text(f"ROUTE = 'm@{effort}'\n")
    (folder / "router.py").write_text(router)
    data = world({"efforts": {"low": {}, "high": {}, "max": {}}})
    data["policies"] = {"p": {"route": {"function": "router:choose", "default": "m@low"}}}
    (folder / "s.yaml").write_text(json.dumps(data))
    return folder / "s.yaml"


AT_THE_TOP = "from route_settings import ROUTE\ndef choose(situation):\n    return ROUTE\n"
WITHIN = "def choose(situation):\n    import route_settings\n    return route_settings.ROUTE\n"


@pytest.mark.parametrize("router", [AT_THE_TOP, WITHIN])
def test_a_router_imports_its_own_neighbours(tmp_path, router):
    for effort in ("high", "max"):
        run = simlab.replay(project(tmp_path / effort, effort, router), "p:0")
        assert run.spans_of("model")[0].name == f"m@{effort}"


def test_a_replay_file_in_another_folder_finds_the_router(tmp_path):
    saved = tmp_path / "elsewhere" / "run.json"
    simlab.replay(project(tmp_path / "app", "high", AT_THE_TOP), "p:0").save(saved)
    simlab.load(project(tmp_path / "other", "max", AT_THE_TOP))
    assert simlab.replay(saved).drift is None

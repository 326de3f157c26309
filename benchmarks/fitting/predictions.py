"""Every prediction goes through a fitted file and an ordinary run."""

import tempfile
from pathlib import Path

import simlab


def simulate(log, policies, *, exact=True, tasks=20_000, scenario=None, seed=1, **options):
    """With `exact`, the fit's uncertainty is left out, which changes no value."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "fitted.yaml")
        simlab.fit(log, held_out=False, **options).save(file)
        data = {"include": [file], "policies": policies} | (scenario or {})
        settings = {"uncertainty": "off"} if exact else {}
        return simlab.run(data, settings, tasks=tasks, seed=seed, workers=1)


def figures(result, policy):
    return result[policy]["success_rate"].value, result[policy]["cost_per_success"].value


def ladder(*routes):
    return {"route": {"ladder": list(routes)}}

"""Contests whose costs per success can be worked out on paper."""

from worlds import world


def duel(tasks=1000, attempts=1, **models):
    """A policy for each model, given as its accuracy and its cents a call. Luck is independent."""
    data = world(defaults={"limits": {"attempts": attempts}}, workload={"tasks": tasks})
    data["tools"] = {}
    data["models"] = {
        name: {"accuracy": accuracy, "price": {"output": 10}, "output_tokens": cents * 1000}
        for name, (accuracy, cents) in models.items()
    }
    return data | {"policies": {name: {"route": name} for name in models}}


def holds(estimate, truth):
    return estimate.low <= truth <= estimate.high


def words(result):
    text = str(result)
    assert max(map(len, text.splitlines())) <= 100
    return " ".join(text.split())

"""Drop the models that nothing in a scenario can reach."""

from simlab.scenario.document import Data


def without_models_but(used: set[str], data: Data) -> Data:
    """Also keeps any that a tier or a setting may name, since a spare model only costs time."""
    rest = {key: item for key, item in data.items() if key not in ("models", "uncertainty")}
    mentioned = repr(rest).casefold()
    return rest | {
        "models": {
            name: model
            for name, model in data["models"].items()
            if name in used or "tier" in model or repr(name)[1:-1].casefold() in mentioned
        }
    }

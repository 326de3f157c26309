"""`uncertainty`: how far the values that were fitted to one log may be off."""

from typing import Any

from pydantic import Field

from simlab.scenario.schema.values import Names, Spec


class UncertaintySpec(Spec):
    notes: Names = Field(default_factory=list)
    """What the log couldn't tell. Shown with results."""
    unmatched: Names = Field(default_factory=list)
    """Routes that met tasks of their own. Comparisons that turn on them are inconclusive."""
    errors: dict[str, Any] = Field(default_factory=dict)
    """Nested as the settings are: a list of standard errors, or `{range: [low, high]}`."""

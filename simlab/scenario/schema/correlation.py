"""`correlation`, of the workload and of a model."""

from pydantic import model_validator

from simlab.scenario.errors import SettingError
from simlab.scenario.schema.values import Probability, Spec


class CorrelationSpec(Spec):
    task: Probability = 0.5
    """Share of the variance of success that belongs to the task, whatever the model."""
    model: Probability | None = None
    """Share that belongs to the task and model together. It wins over `model_of_rest`."""
    model_of_rest: Probability = 0.4
    """The same, as a share of what `task` leaves."""

    @property
    def model_share(self) -> float:
        return self.model_of_rest * (1 - self.task) if self.model is None else self.model

    @model_validator(mode="after")
    def _at_most_one(self) -> CorrelationSpec:
        self.refuse_more_than_one()
        return self

    def refuse_more_than_one(self, path: tuple[str, ...] = ()) -> None:
        if self.task + self.model_share > 1 + 1e-12:
            raise SettingError(
                path, f"task ({self.task:g}) and model ({self.model_share:g}) add up to more than 1"
            )


class WorkloadCorrelationSpec(CorrelationSpec):
    size: Probability = 0.5
    """Between the `attempt` totals of two attempts at one task, difficulty aside."""

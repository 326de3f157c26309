import pytest
import yaml

import simlab


@pytest.mark.parametrize("latency", [(), ("40s", "4m")])
def test_a_retry_of_a_failed_task_costs_more_than_the_average_run(latency):
    data = yaml.safe_load(simlab.starter("$1", "50%", *latency))
    data["workload"]["correlation"] = {"task": 0.7}
    data["models"]["agent"]["efforts"] = {"today": data["models"]["agent"]["efforts"]["today"]}
    data["policies"] = {"retry": data["policies"]["retry"]}
    attempts = simlab.run(data, tasks=4000, workers=1).attempt_table()
    first, second = (attempts.filter(attempt=number)["cost"].mean() for number in (1, 2))
    assert first == pytest.approx(1, abs=0.1)
    assert second > 1.1 * first

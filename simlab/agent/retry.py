"""Whether, and when, to send a failed request again."""

from typing import final

from simlab.plan.policy import ProviderRules
from simlab.world.operations import Reply, closes_account, rejects_request


@final
class Retries:
    """The retries of one request on one route."""

    def __init__(self, rules: ProviderRules) -> None:
        self._rules = rules
        self._by_loop = 0
        self._by_client = 0

    def delay_after(self, reply: Reply) -> float | None:
        """Seconds to wait before the next try, or None to give this route up."""
        rules = self._rules
        if rules.classify and (closes_account(reply.failure) or rejects_request(reply.failure)):
            return None
        # A client that retries by itself sits below the loop, so their counts multiply.
        if self._by_client < rules.client_retries:
            delay = rules.backoff.delay(self._by_client)
            self._by_client += 1
        elif self._by_loop < rules.retries:
            delay = rules.backoff.delay(self._by_loop)
            self._by_loop += 1
            self._by_client = 0
        else:
            return None
        return max(delay, reply.retry_after) if rules.honour_retry_after else delay

"""The run's clock: a SimPy environment with alarms that are exact and can be cancelled."""

from collections.abc import Callable
from heapq import heappop, heappush
from typing import cast

import simpy
from simpy.events import NORMAL

# A delay too small to change a float would leave a "sleep for what remains" loop stuck.
DELAY_S_MIN = 1e-9


class Alarm(simpy.Event):
    def __init__(self, clock: Clock, action: Callable[[], object], owner: object) -> None:
        super().__init__(clock)
        self.callbacks.append(self._ring)
        self._ok, self._value = True, None
        self.action: Callable[[], object] | None = action
        self.owner = owner
        self.delay_s = 0.0
        self.rang = False

    def cancel(self) -> None:
        self.action = None

    def _ring(self, _: simpy.Event) -> None:
        self.rang = True
        if self.action is not None:
            self.action()


class Clock(simpy.Environment):
    def __init__(self) -> None:
        super().__init__(0.0)

    def after(self, delay_s: float) -> float:
        return self._now + max(delay_s, DELAY_S_MIN) if delay_s > 0 else self._now

    def set_alarm(self, at: float, action: Callable[[], object], owner: object) -> Alarm:
        alarm = Alarm(self, action, owner)
        self._enqueue(alarm, max(float(at), self._now))
        return alarm

    def next_alarm_at(self) -> float | None:
        """None when no alarm is set, which differs from one that is due at infinity."""
        queue = self._queue
        while queue and cast(Alarm, queue[0][3]).action is None:
            heappop(queue)
        return queue[0][0] if queue else None

    def ring_alarms(self, at: float) -> None:
        while self.peek() == at:
            self.step()

    def skip_to(self, at: float) -> None:
        self._now = at

    def restart(self, keeps: Callable[[object], bool]) -> None:
        """Go back to zero. The alarms of owners that are kept start their delays again."""
        alarms = [cast(Alarm, entry[3]) for entry in sorted(self._queue, key=lambda e: e[2])]
        self._queue.clear()
        self._now = 0.0
        for alarm in alarms:
            if alarm.action is not None and keeps(alarm.owner):
                self._enqueue(alarm, alarm.delay_s)

    def _enqueue(self, alarm: Alarm, at: float) -> None:
        alarm.delay_s = at - self._now
        # SimPy's `schedule` takes a delay, and now + (at - now) isn't always `at`.
        heappush(self._queue, (at, NORMAL, next(self._eid), alarm))

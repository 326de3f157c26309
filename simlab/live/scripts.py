"""Scripted turns that the agent has made needless, by retrying a tool in its own code."""

from bisect import bisect_right
from itertools import accumulate

from simlab.live.evidence import Reading
from simlab.live.session import Session
from simlab.plan.fakes import Model


def skip_answered_turns(session: Session, model: Model, reading: Reading) -> None:
    if not model.script:
        return
    lines = session.catalog.scenario.spec.models[model.name].script
    ends = list(accumulate(line.times for line in lines))
    answered = {turn.call.signature for turn in reading.results}
    scene = reading.line.world.scene
    played = (scene.commons.counts or {}).get(id(model.script), 0)
    for position in range(played, len(model.script)):
        is_optional = lines[bisect_right(ends, position)].if_missing
        if not (is_optional and model.script[position].signature in answered):
            return
        scene.next_cue(model.script)

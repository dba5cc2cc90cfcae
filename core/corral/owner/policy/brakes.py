"""Showing an agent's brakes, and telling the owner of one that has tripped."""

from collections.abc import Iterable

from corral.model.brakes import Brakes, Trip
from corral.owner import alarms
from corral.owner.alarms import Alarm
from corral.owner.context import Owner
from corral.owner.policy import TOPIC, brake_book
from corral.owner.records import Agent

UNDELIVERED = "Its daemon gets the new brakes when it is next reached while Corral is unlocked."


def of(owner: Owner, agent: Agent) -> Brakes:
    return brake_book.learn(owner.store, owner.keys.device, agent).brakes


def _pulled(owner: Owner) -> dict[str, Trip]:
    """By agent: the brakes that this computer has tripped, where a daemon did not."""
    return owner.store.fact("brakes_pulled", dict[str, Trip], {})


def keep_pulled(owner: Owner, agent_id: str, trip: Trip | None) -> None:
    with owner.store.writing():
        pulled = _pulled(owner) | {agent_id: trip}
        owner.store.save_fact("brakes_pulled", {key: each for key, each in pulled.items() if each})
        owner.store.touch(TOPIC)


def tripped(owner: Owner, agent: Agent) -> Alarm | None:
    """Which brake holds this agent, and why."""
    ours = _pulled(owner).get(agent.id) if agent.frozen or agent.freeze_queued else None
    if not (trip := ours or (None if agent.thaw_queued else agent.info.trip)):
        return None
    text = (
        f"Corral saw {trip.why}, and its daemon did not stop. Its machine may be taken over."
        if ours
        else f"Its daemon stopped at {trip.why}."
    )
    return Alarm(
        f"brake/{agent.id}",
        f"The {trip.brake.label.lower()} brake stopped {agent.name}",
        f"{text} Check its history before you unfreeze it.",
        severe=True,
        agent_id=agent.id,
    )


def sound(owner: Owner, agents: Iterable[Agent]) -> None:
    """Raise the alarms that hold now, and clear those that no longer do."""
    pulled = _pulled(owner)
    for agent in agents:
        if (agent.info.trip or agent.id in pulled) and (alarm := tripped(owner, agent)):
            alarms.raise_alarm(owner, alarm)
            continue
        alarms.clear(owner, f"brake/{agent.id}")
        if agent.id in pulled:
            keep_pulled(owner, agent.id, None)

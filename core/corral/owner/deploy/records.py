"""The journal of deployments: what was asked for, how far it got, and where the agent lives."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from enum import StrEnum

from msgspec import Struct
from msgspec.structs import replace

from corral.model.errors import CorralError
from corral.model.limits import Limit
from corral.owner.context import Owner
from corral.owner.leases import records as lease_records
from corral.owner.records import Place

_FACT, SEAL = "deployments", "deployment"


class Funding(Struct, frozen=True):
    amount: str
    asset: str


class Plan(Struct, frozen=True, kw_only=True):
    name: str
    network: str
    limits: dict[str, Limit] = {}  # by asset id
    folder: str = ""  # on this computer, to copy into the workspace
    funding: tuple[Funding, ...] = ()  # from the owner's own address
    relay: str = ""
    pixi: bool = False
    without_store: bool = False  # the owner's word that this computer's mirror is enough


class Stage(StrEnum):
    """What a deployment does next. Until `WALLET` it has spent nothing, and can be undone."""

    HOST = "host"
    FOLDER = "folder"
    PAIR = "pair"
    RELAY = "relay"
    WALLET = "wallet"
    FUNDS = "funds"
    HARNESS = "harness"
    DONE = "done"

    @property
    def committed(self) -> bool:
        return self in (Stage.WALLET, Stage.FUNDS, Stage.HARNESS, Stage.DONE)


class Deployment(Struct, frozen=True, kw_only=True):
    slot: str
    host: str
    python: str
    plan: Plan
    harness: bytes  # sealed, since its variables are secrets
    started: float
    stage: Stage = Stage.HOST
    agent_id: str = ""
    sending: tuple[str, ...] = ()  # assets whose transfer may have left: never sent again
    trouble: str = ""  # why it last stopped, if it knows


def _all(owner: Owner) -> dict[str, Deployment]:
    return owner.store.fact(_FACT, dict[str, Deployment], {})


def unfinished(owner: Owner) -> list[Deployment]:
    return [each for each in _all(owner).values() if each.stage is not Stage.DONE]


def of_agent(owner: Owner, agent_id: str) -> Deployment | None:
    return next((each for each in _all(owner).values() if each.agent_id == agent_id), None)


def get(owner: Owner, slot: str) -> Deployment | None:
    return _all(owner).get(slot)


def save(owner: Owner, deployment: Deployment) -> Deployment:
    with owner.store.writing():
        owner.store.save_fact(_FACT, _all(owner) | {deployment.slot: deployment})
        # The agent carries its place, and from there it gets into the fleet record.
        if (agent := owner.store.agent(deployment.agent_id)) and not agent.place:
            place = Place(deployment.host, deployment.python, deployment.slot)
            owner.store.update_agent(agent.id, place=lease_records.located(owner, place))
    return deployment


def reseal(owner: Owner) -> None:
    keys = owner.keys.need_owner()
    book = {k: replace(d, harness=keys.resealed(SEAL, d.harness)) for k, d in _all(owner).items()}
    owner.store.save_fact(_FACT, book)


def moved(owner: Owner, agent_id: str) -> None:
    """The agent has another place now, or none that Corral manages."""
    if deployment := of_agent(owner, agent_id):
        drop(owner, deployment.slot)
        if place := owner.agent(agent_id).place:
            save(owner, replace(deployment, host=place.host, python=place.python, slot=place.slot))


def drop(owner: Owner, slot: str) -> None:
    with owner.store.writing():
        owner.store.save_fact(_FACT, {key: d for key, d in _all(owner).items() if key != slot})


def working_on(owner: Owner, agent_id: str) -> AbstractContextManager[None]:
    deployment = of_agent(owner, agent_id)
    return exclusively(owner, deployment.plan.name if deployment else owner.agent(agent_id).name)


@contextmanager
def exclusively(owner: Owner, name: str) -> Iterator[None]:
    """One run for each agent's name, across processes. A kill lets go of it."""
    import hashlib

    from filelock import FileLock, Timeout

    file = owner.home / "locks" / hashlib.sha256(name.casefold().encode()).hexdigest()[:16]
    file.parent.mkdir(exist_ok=True)
    lock = FileLock(file, timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise CorralError(
            "deployment_busy", f"Corral is working on {name} elsewhere. Let that finish first."
        ) from None
    try:
        yield
    finally:
        lock.release()
